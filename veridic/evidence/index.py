"""A searchable knowledge base, kept in step with its documents. docs/retrieval.md describes it."""

import logging
import os
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from veridic import settings
from veridic.digests import digest
from veridic.errors import UsageError
from veridic.retrieval import embedder, store
from veridic.retrieval.documents import read_documents
from veridic.retrieval.passages import SETTINGS, split
from veridic.retrieval.ranking import Bm25, Dense, fuse
from veridic.types import Passage

log = logging.getLogger(__name__)

Stored = tuple[store.Contents, embedder.Vectors]

_DEPTH = 50  # How far down each ranking fusion looks.
# On 60 of VAST's dev targets with two questions, 87% and 95% of their own passages reach it, and 1% and 3% of others.
_LEAST_COSINE = 0.25


class Index:
    """Passages, searched by meaning and by words. Make one with `open` or `from_passages`; threads may share it.

    `location` is the folder where it is stored, if it is. `sources` counts the different sources of its passages.
    `fingerprint` changes with the documents, the embedder and the splitting settings, and not with their place on disk.
    """

    def __init__(self, contents: store.Contents, vectors: embedder.Vectors, location: Path | None = None) -> None:
        self.location = location
        self.fingerprint = contents.fingerprint
        self.sources = len({passage.source for passage in contents.passages})
        self.passages = contents.passages
        self._contents = contents
        self._vectors = vectors
        self._dense = Dense(vectors)
        self._bm25 = Bm25([passage.text for passage in contents.passages])

    @classmethod
    def from_passages(cls, passages: Sequence[Passage]) -> Self:
        """An index in memory. Long texts are split."""
        return cls(*_build(passages))

    @classmethod
    def open(cls, path: Path, *, encoding: str | None = None) -> Self:
        """The index of a folder or file of documents, or a saved index. It is built if missing or out of date."""
        path = path.expanduser()
        stored: Stored | None
        if store.holds_index(path):
            folder, stored = path, store.read(path)
            contents = stored[0]
            if others := store.other_entries(folder):
                log.warning("%s holds a saved index, so its other files, such as %s, are not read.", folder, others[0])
            # On another machine the source may name a closed folder, for which Path.exists raises.
            if contents.source is None or not os.path.exists(contents.source):  # noqa: PTH110
                _check_embedder(contents, folder)
                return cls(*stored, folder)
            source, encoding = contents.source, encoding or contents.encoding
        else:
            folder = settings.home() / "indexes" / digest(str(path.resolve()))[:16]
            source, stored = path, _read_cache(folder)

        documents = read_documents(source, encoding)
        if stored:
            if stored[0].fingerprint == _fingerprint(documents):
                return cls(*stored, folder)
            log.warning("%s, or the way it is indexed, has changed. Rebuilding its index in %s.", source, folder)
        index = cls(*_build(documents, source.resolve(), encoding, stored))
        try:
            index.save(folder)
        except UsageError as error:
            log.warning("The index is kept in memory only, and will be built again next time. %s", error)
        return index

    def save(self, folder: Path) -> None:
        """Stores the index, all or nothing, in a folder that is new, empty or holds only an index."""
        folder = folder.expanduser()
        store.write(folder, self._contents, self._vectors)
        self.location = folder

    def search(self, query: str, k: int = 3, *, using: Literal["fused", "dense", "bm25"] = "fused") -> list[Passage]:
        """At most `k` passages, best first. A blank query finds none."""
        rankers: dict[str, list[Dense | Bm25]] = {
            "fused": [self._dense, self._bm25],
            "dense": [self._dense],
            "bm25": [self._bm25],
        }
        if using not in rankers:
            raise UsageError(f"Unknown ranking {using!r}. Choose from: {', '.join(rankers)}.")
        if k < 1:
            raise UsageError(f"Bad k {k}: ask for at least one passage.")
        if not query.strip():
            return []
        return self._distinct(fuse(*(ranker.rank(query, max(k, _DEPTH)) for ranker in rankers[using])), k)

    def relevant(self, query: str, k: int = 3) -> list[Passage]:
        """As `search`, without the passages that are on another subject. So it may find none."""
        vector, depth = embedder.embed([query])[0], max(k, _DEPTH)
        positions = fuse(self._dense.nearest(vector, depth), self._bm25.rank(query, depth))
        alike = self._vectors[positions] @ vector >= _LEAST_COSINE
        return self._distinct(list(compress(positions, alike)), k)

    def _distinct(self, positions: Sequence[int], k: int) -> list[Passage]:
        """Of passages with the same words, such as a copied file's, only the first."""
        found: dict[str, Passage] = {}
        for passage in (self.passages[position] for position in positions):
            found.setdefault(" ".join(passage.text.casefold().split()), passage)
        return list(found.values())[:k]

    def __len__(self) -> int:
        return len(self._contents.passages)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Optimizers copy a program for each candidate. The passages never change, so all share them."""
        return self


def _build(
    documents: Sequence[Passage], source: Path | None = None, encoding: str | None = None, earlier: Stored | None = None
) -> Stored:
    """Embeds only the passages that the `earlier` index lacks, so that a small edit is a short wait."""
    passages = split(documents)
    if not passages:
        raise UsageError("There is nothing to index. Give at least one passage that holds some text.")
    known = {}
    if earlier and earlier[0].embedder == embedder.NAME:
        known = {passage.text: vector for passage, vector in zip(earlier[0].passages, earlier[1], strict=True)}
    missing = list(dict.fromkeys(passage.text for passage in passages if passage.text not in known))
    known.update(zip(missing, embedder.embed(missing), strict=True))
    contents = store.Contents(
        fingerprint=_fingerprint(documents), embedder=embedder.NAME, source=source, encoding=encoding, passages=passages
    )
    return contents, np.stack([known[passage.text] for passage in passages])


def _read_cache(folder: Path) -> Stored | None:
    if not store.holds_index(folder):
        return None
    try:
        return store.read(folder)
    except UsageError:
        log.warning("The cached index in %s cannot be read. Rebuilding it.", folder)
        return None


def _check_embedder(contents: store.Contents, folder: Path) -> None:
    if contents.embedder != embedder.NAME:
        raise UsageError(
            f"The index in {folder} was embedded by {contents.embedder}, not {embedder.NAME}. "
            "Build it again from its documents with `veridic index`."
        )


def _fingerprint(documents: Sequence[Passage]) -> str:
    return digest([embedder.NAME, SETTINGS, [(document.source, document.text) for document in documents]])
