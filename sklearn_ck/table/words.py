"""Text as numbers: tf-idf on the character n-grams within words, reduced by a truncated SVD.

This is latent semantic analysis. N-grams need no tokeniser for each language, and forgive typos.
Each counts once in a cell, which predicts better than its frequency does.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from .._base.memory import slices
from .._base.types import Array
from .._stored.plain import Record
from .groups import Explicit, Group, Limits, Linear

#: Only the start of a cell is read, about two pages, so that no cell can stall a fit.
MAX_CHARACTERS = 5000

#: The n-grams and components are learned from so many distinct texts, which takes a few seconds.
MAX_TEXTS = 5000

#: These predict as well as all n-grams do, where 30 have up to twice the loss.
N_COMPONENTS = 256

#: The commonest so many n-grams are kept. Their components then take 20 MB.
MAX_NGRAMS = 20_000

#: The components' total variance, beside a line's 1: about that of a number with its steps.
VARIANCE = 4.0

#: Chinese and Japanese have no spaces, and words too short for a 3-gram.
_IDEOGRAPH = re.compile("[\u3400-\u9fff]")

_ngrams_within_words = CountVectorizer(analyzer="char_wb", ngram_range=(3, 4)).build_analyzer()


@dataclass(frozen=True)
class Vocabulary(Record, tag="vocabulary"):
    """The n-grams that several rows have, with an idf and a row of components for each."""

    ngrams: tuple[str, ...] = field(repr=False)
    idf: Array
    components: Array

    @classmethod
    def fit(cls, counts: dict[str, int]) -> Vocabulary:
        """Learn from distinct texts, given the number of rows that have each."""
        vectorizer = CountVectorizer(analyzer=_ngrams, binary=True)
        tf, rows = vectorizer.fit_transform(counts), np.array(list(counts.values()))
        df = rows @ tf
        kept = np.sort(np.argsort(-df, kind="stable")[: min(MAX_NGRAMS, np.sum(df > 1))])
        if not len(kept):
            return cls((), np.zeros(0), np.zeros((0, 0), np.float32))
        idf = 1 + np.log((1 + rows.sum()) / (1 + df[kept]))
        matrix = sparse.diags(np.sqrt(rows)) @ _tf_idf(tf[:, kept], idf)
        rank = min(N_COMPONENTS, *matrix.shape)
        _, sizes, components = randomized_svd(matrix, rank, n_iter=3, random_state=0)
        components = components[sizes > 1e-6 * sizes[0]].T.astype(np.float32, order="C")
        return cls(tuple(vectorizer.get_feature_names_out()[kept]), idf, components)

    @property
    def width(self) -> int:
        """The number of components."""
        return int(self.components.shape[1])

    def transform(self, texts: list[str]) -> Array:
        """Return their components. Text without a known n-gram has zeros."""
        result = np.zeros((len(texts), self.width))
        for part in slices(len(texts), MAX_TEXTS) if self.width else ():
            tf = self._vectorizer.transform(texts[part])
            result[part] = _tf_idf(tf, self.idf).astype(np.float32) @ self.components
        return result

    @cached_property
    def _vectorizer(self) -> CountVectorizer:
        return CountVectorizer(analyzer=_ngrams, binary=True, vocabulary=self.ngrams)


@dataclass(frozen=True)
class Words(Linear, tag="words"):
    """The components, centred. They share one scale, and one weight in the kernel."""

    means: Array
    scale: float

    @classmethod
    def of(cls, values: Array, source: int) -> list[Group]:
        """Return the group of the values from `source` on, unless they are constant."""
        components = values[:, source:]
        if (variance := components.var(axis=0).sum()) < 1e-10:  # A text's squares sum to 1.
            return []
        scale = float(np.sqrt(VARIANCE / variance))
        return [cls(components.mean(axis=0), scale, source=source, name=" words")]

    @property
    def width(self) -> int:
        return len(self.means)

    def features(self, values: Array) -> Array:
        return self.scale * (values[:, self.source : self.source + self.width] - self.means)

    def explicit(self, values: Array, limits: Limits) -> Explicit:
        return Explicit([f" {i + 1}" for i in range(self.width)], self.features(values))


def _ngrams(text: str) -> list[str]:
    return _ngrams_within_words(text) + _IDEOGRAPH.findall(text)


def _tf_idf(tf: Any, idf: Array) -> Any:
    """Return rows of unit length."""
    return normalize(sparse.csr_matrix(tf.multiply(idf)))
