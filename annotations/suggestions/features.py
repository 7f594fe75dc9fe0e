"""What the classifier reads of an item: TF-IDF of its words and of the paths that it changes, in blocks."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

from annotations.suggestions.word_vectors import WordVectors
from bugstudy.database.batching import batches

LONGEST_BODY = 4000
MOST_PATHS = 100
MOST_TERMS_IN_A_BLOCK = 50_000
LIKENESS = {"title": 0.35, "text": 0.3, "places": 0.35}
LEAST_LIKENESS = 0.15

# Splits snake_case and CamelCase as well as prose.
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
LINK = re.compile(r"https?://\S+")
# A template's hidden instructions and stock headings, and a commit's trailers.
BOILERPLATE = re.compile(
    r"<!--.*?(?:-->|\Z)"
    r"|^[ \t>*]*(?:[\w-]+-(?:by|id)|Pull Request resolved|Differential Revision|(?:Reviewed|Pulled) By):[^\n]*"
    r"|^[ \t#*]*(?:Summary|Test Plan|Documentation|Description|Testing)\**:",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)
TEST_WORDS = {"test", "tests", "unittest", "unittests", "testing"}


@dataclass(frozen=True)
class Document:
    title: str
    body: str = ""
    paths: tuple[str, ...] = ()

    @property
    def has_features(self) -> bool:
        return bool(self.paths or text_words(self))


def _words(text: str) -> list[str]:
    return [word.lower() for word in WORD.findall(LINK.sub(" ", text))]


def _content_words(text: str) -> list[str]:
    return [word for word in _words(text) if len(word) > 1 and word not in ENGLISH_STOP_WORDS]


def word_fragments(word: str) -> list[str]:
    """These let "dtype" count towards "type", and "optimizer" towards "optimization"."""
    padded = f" {word} "
    return [padded[start : start + size] for size in (3, 4, 5) for start in range(len(padded) - size + 1)]


def _title_words(document: Document) -> list[str]:
    words = _content_words(document.title)
    return words + [f"{first} {second}" for first, second in pairwise(words)]


def _title_fragments(document: Document) -> list[str]:
    return [fragment for word in _content_words(document.title) for fragment in word_fragments(word)]


def text_words(document: Document) -> list[str]:
    return _content_words(f"{document.title}\n{BOILERPLATE.sub(' ', document.body[:LONGEST_BODY])}")


def _text_fragments(document: Document) -> list[str]:
    return [fragment for word in text_words(document) for fragment in word_fragments(word)]


def _places(document: Document) -> list[str]:
    paths = document.paths[:MOST_PATHS]
    return [*paths, *(f"{folder}/" for path in paths for folder in PurePosixPath(path).parents[:-1])]


def _path_words(document: Document) -> list[str]:
    return [word for path in document.paths[:MOST_PATHS] for word in _words(path)]


def _shape(document: Document) -> list[str]:
    if not (paths := document.paths[:MOST_PATHS]):
        return []
    sources = [PurePosixPath(path) for path in paths if TEST_WORDS.isdisjoint(_words(path))]
    size = "at most 1" if len(sources) < 2 else "2 or 3" if len(sources) < 4 else "4 or more"
    kinds = sorted({f"*{path.suffix}" if path.suffix else path.name for path in sources})
    return [f"({size} source files)", "(a changed test)" if len(sources) < len(paths) else "(no changed test)", *kinds]


BLOCKS: dict[str, Callable[[Document], list[str]]] = {
    "title": _title_words,
    "fragments": _title_fragments,
    "text": text_words,
    "text fragments": _text_fragments,
    "places": _places,
    "path words": _path_words,
    "shape": _shape,
}
# Their columns are the words that have vectors.
MEANING_BLOCKS: dict[str, Callable[[Document], list[str]]] = {
    "title meaning": lambda document: _content_words(document.title),
    "text meaning": text_words,
}


class Features:
    """The vocabulary of some documents. A block in which none of them has anything is left out."""

    def __init__(self, documents: Sequence[Document], word_vectors: WordVectors | None = None) -> None:
        self._word_vectors = word_vectors
        # In a path it is the common words, such as a top folder's, that tell most, so rare ones get no extra weight.
        self._vectorizers = {
            name: TfidfVectorizer(
                analyzer=read, sublinear_tf=True, use_idf=name != "path words", max_features=MOST_TERMS_IN_A_BLOCK
            )
            for name, read in BLOCKS.items()
            if any(map(read, documents))
        }
        self.matrix = self._joined([each.fit_transform(documents) for each in self._vectorizers.values()], documents)
        self.terms = [(name, term) for name, each in self._vectorizers.items() for term in each.get_feature_names_out()]
        if word_vectors:
            self.terms += [(name, word) for name in MEANING_BLOCKS for word in word_vectors.words]

    def read(self, documents: Sequence[Document]) -> Any:
        return self._joined([each.transform(documents) for each in self._vectorizers.values()], documents)

    def _joined(self, blocks: list[Any], documents: Sequence[Document]) -> Any:
        if self._word_vectors:
            blocks += [self._word_vectors.read(map(read, documents)) for read in MEANING_BLOCKS.values()]
        return sparse.hstack(blocks, "csr")

    def scales(self, weights: Mapping[str, float]) -> np.ndarray:
        """What to multiply each column by, so that each block has its weight in a dot product."""
        return np.sqrt([weights.get(block, 0) for block, _ in self.terms])

    def view(self, weights: Mapping[str, float]) -> Any:
        """What to multiply the matrix by for a linear model. It scales the blocks, and sums the words' vectors."""
        scales = self.scales(weights)
        view = sparse.diags(scales, format="csr")
        if self._word_vectors and not weights.keys().isdisjoint(MEANING_BLOCKS):
            vectors = [self._word_vectors.vectors] * len(MEANING_BLOCKS)
            others = sparse.identity(len(scales) - sum(map(len, vectors)))
            view = view @ sparse.block_diag([others, *vectors], "csr")
        return view[:, view.getnnz(axis=0) > 0] if view.nnz else view


def scaled(matrix: Any, scales: np.ndarray) -> Any:
    return matrix @ sparse.diags(scales)


def most_similar(documents: Mapping[int, Document], *, among: Sequence[int], most: int = 5) -> dict[int, list[int]]:
    """For each document's key: the other keys in `among` whose documents are most like it."""
    features = Features([documents[key] for key in among])
    scales = features.scales(LIKENESS)
    known = scaled(features.matrix, scales).T
    similar = {}
    for keys in batches(documents, 1000):
        likeness = (scaled(features.read([documents[key] for key in keys]), scales) @ known).toarray()
        for key, row in zip(keys, likeness, strict=True):
            nearest = (among[place] for place in np.argsort(-row)[: most + 1] if row[place] >= LEAST_LIKENESS)
            similar[key] = [other for other in nearest if other != key][:most]
    return similar
