"""What words mean in a project, learnt from items that nobody has labelled.

Words that keep the same company get like vectors, so a decision on an item with "dtype" also teaches about "cast".
The vectors are a truncated SVD of the positive pointwise mutual information of words that share an item.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

SIZE = 200
FEWEST_TEXTS_WITH_A_WORD = 5
# The table of their pairs takes 100 MB.
MOST_WORDS = 5000


class WordVectors:
    """`vectors` has a row for each of `words`. A text is a list of words."""

    def __init__(self, texts: Sequence[list[str]], words: list[str]) -> None:
        self.words = words
        self._vectorizer = TfidfVectorizer(analyzer=list, vocabulary=words, sublinear_tf=True, dtype=np.float32)
        # A long text says less about each of its pairs.
        presence = normalize(self._vectorizer.fit_transform(texts).sign())
        pairs = (presence.T @ presence).toarray()
        np.fill_diagonal(pairs, 0)
        totals = pairs.sum(axis=1) + 1e-9
        # The power keeps rare words from looking the most informative.
        chances = totals**0.75 / (totals**0.75).sum()
        pairs /= totals[:, None]
        pairs /= chances
        np.log(np.maximum(pairs, 1, out=pairs), out=pairs)
        directions, strengths, _ = randomized_svd(pairs, SIZE, random_state=0)
        vectors = normalize(directions * np.sqrt(strengths))
        self.vectors = normalize(vectors - vectors.mean(axis=0))

    def read(self, texts: Iterable[list[str]]) -> Any:
        """Each text's weight for each word, such that its weighted sum of `vectors` has length 1."""
        weights = self._vectorizer.transform(texts)
        lengths = np.linalg.norm(weights @ self.vectors, axis=1)
        return sparse.diags(1 / np.maximum(lengths, 1e-6)) @ weights


def word_vectors_learn(texts: Sequence[list[str]]) -> WordVectors | None:
    """None where the texts have too few words in common."""
    counts = Counter(word for text in texts for word in dict.fromkeys(text))
    words = sorted(word for word, count in counts.most_common(MOST_WORDS) if count >= FEWEST_TEXTS_WITH_A_WORD)
    return WordVectors(texts, words) if len(words) > SIZE else None
