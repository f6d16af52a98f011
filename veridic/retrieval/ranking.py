"""Two rankings of passages, by meaning and by words, and their fusion. A ranking lists positions, best first."""

import sys
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from veridic.retrieval.embedder import DIMENSIONS, Vectors, embed
from veridic.text.words import words

_HAS_FAISS = sys.platform != "darwin"
_FUSION_OFFSET = 60  # The usual constant of reciprocal rank fusion.


class Dense:
    """Exact search by cosine similarity. On macOS, faiss and torch each bring an OpenMP, and together they crash."""

    def __init__(self, vectors: Vectors) -> None:
        self._vectors, self._index = vectors, None
        if _HAS_FAISS:
            import faiss

            self._index = faiss.IndexFlatIP(DIMENSIONS)
            self._index.add(vectors)

    def rank(self, query: str, depth: int) -> list[int]:
        return self.nearest(embed([query])[0], depth)

    def nearest(self, vector: Vectors, depth: int) -> list[int]:
        if self._index is None:
            return np.argsort(-(self._vectors @ vector), kind="stable")[:depth].tolist()
        _, positions = self._index.search(vector[None], min(depth, self._index.ntotal))
        return positions[0].tolist()


class Bm25:
    """BM25 over words, less English stop words. A passage that shares no word with the query has no rank."""

    def __init__(self, texts: Sequence[str]) -> None:
        from veridic.retrieval.tamed import bm25s

        stop_words = frozenset(bm25s.stopwords.STOPWORDS_EN_PLUS)
        corpus = [[word for word in words(text) if word not in stop_words] for text in texts]
        self._vocabulary = frozenset(word for text in corpus for word in text)
        self._index = bm25s.BM25()
        if self._vocabulary:  # bm25s cannot index a corpus without a word.
            self._index.index(corpus, show_progress=False)

    def rank(self, query: str, depth: int) -> list[int]:
        terms = [word for word in words(query) if word in self._vocabulary]
        if not terms:
            return []
        scores = self._index.get_scores(terms)
        matches = np.flatnonzero(scores > 0)
        return matches[np.argsort(-scores[matches], kind="stable")[:depth]].tolist()


def fuse(*rankings: Sequence[int]) -> list[int]:
    """Reciprocal rank fusion. Ties go to the earlier ranking."""
    scores: dict[int, float] = defaultdict(float)
    for ranking in rankings:
        for rank, position in enumerate(ranking, start=1):
            scores[position] += 1 / (_FUSION_OFFSET + rank)
    return sorted(scores, key=lambda position: -scores[position])
