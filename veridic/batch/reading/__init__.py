"""Users' files, data sets and data frames as rows."""
