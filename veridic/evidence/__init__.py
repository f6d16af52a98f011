"""`Index`, the knowledge base that users import. Its parts are in `veridic.retrieval`."""
