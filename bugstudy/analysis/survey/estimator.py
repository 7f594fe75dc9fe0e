"""Shares and numbers of bugs for all of a study's candidates, from a random sample of them. See docs/estimates.md."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bugstudy.analysis.codebook import Dimension
from bugstudy.analysis.dataset import Dataset
from bugstudy.analysis.shares import Conditions, Share
from bugstudy.analysis.survey.account import account_of
from bugstudy.analysis.survey.amounts import Amount, Ratio, Total, amount_of, ratio_of, with_floors
from bugstudy.analysis.survey.expectations import Expectations
from bugstudy.analysis.survey.frame import item_conditions
from bugstudy.analysis.survey.weights import Floats, Weights, is_even
from bugstudy.errors import Refusal

# Models are used where the intervals are then at most this wide, beside those from people alone.
WORTHWHILE = 0.98


def estimator_of(dataset: Dataset) -> "Estimator":
    if "estimator" not in dataset.derived:
        dataset.derived["estimator"] = Estimator(dataset)
    return dataset.derived["estimator"]


class ItemShare(NamedTuple):
    share: Share
    # By candidate id. None where the items can be taken as they are.
    weights: dict[int, float] | None


class Estimator:
    """Conditions are those of `Dataset`. A filter only narrows the result: the models are corrected on all labels."""

    def __init__(self, dataset: Dataset) -> None:
        self.account = account_of(dataset)
        self.frame = self.account.frame
        self.models = Expectations(self.account)
        self._codes: dict[tuple[int, Weights, bool], Floats] = {}
        self._ratios: dict[tuple[Conditions, Conditions, Weights, bool], Ratio] = {}
        self._helps: dict[tuple[int | None, Conditions], bool] = {}
        self._most: dict[tuple[Conditions, Weights], float] = {}
        self._all: dict[tuple[Conditions, bool], tuple[Total, Amount]] = {}

    def ratio(self, conditions: Conditions, base: Conditions, *, uses_models: bool = True) -> Ratio:
        """Of the candidates' bugs that meet `base`, the share that also meets `conditions`: a ratio of two totals."""
        cell, scope = (*base, *conditions), item_conditions(base)
        weights = self.account.weights(*base, *(each for each in conditions if each not in item_conditions(conditions)))
        codes = None if item_conditions(conditions) or not self.frame.top_codes(base) else self.frame.top_codes(cell)
        if not codes:
            return ratio_of(self._plain(cell, weights), self._plain(base, weights), weights)
        return self._ratio(cell, base, weights, uses_models and self.helps(codes[0], *scope))

    def percent(self, conditions: Conditions, base: Conditions, *, uses_models: bool = True) -> Amount | None:
        """That share with its 95% interval, which leaves room for the bugs that are already decided."""
        ratio = self.ratio(conditions, base, uses_models=uses_models)
        return self._bounded(ratio, (*base, *conditions), base) if ratio.base else None

    def bugs(self, *conditions: str, uses_models: bool = True) -> Amount:
        """Estimate how many bugs meet the conditions, as a part of all bugs, so that the codes add up to the total."""
        scope, weights = item_conditions(conditions), self.account.weights(*conditions)
        everything, amount = self._everything(scope, uses_models and self.helps(None, *scope))
        if scope == conditions:
            return amount
        codes, plain = self.frame.top_codes(conditions), self._plain(scope, weights)
        within = (f"coded:{codes[0].id}", *scope) if codes else conditions
        is_helped = bool(codes and uses_models and self.helps(codes[0], *scope))
        own, coded = (self._total(each, weights, is_helped) for each in (conditions, within))
        people = self._plain(within, weights)
        fraction, rate = own.value / (coded.value or 1), people.value / (plain.value or 1)
        size = max(rate * everything.value, people.found[weights.covered].sum())
        value = fraction * size
        if codes and codes[1] is not None:
            totals = self._by_code(codes[0], weights, is_helped)[:-1] * size / (coded.value or 1)
            value = float(with_floors(totals, (weights.covered @ self.frame.by_code(codes[0]))[:-1])[codes[1]].sum())
        errors = own.errors - fraction * (coded.errors - people.errors + rate * (plain.errors - everything.errors))
        total = Total(value, own.found, errors, is_helped or everything.uses_models)
        return self._amount(total, weights, everything.value)

    def helps(self, dimension: Dimension | None, *scope: str) -> bool:
        """Whether the models make a dimension's intervals narrower on average. With no dimension: that of the total."""
        if (key := (dimension.id if dimension else None, scope)) not in self._helps:
            base = (f"coded:{dimension.id}", *scope) if dimension else scope
            weights = self.account.weights(*base)

            def width(uses_models: bool) -> float:
                if not dimension:
                    return self._everything(scope, uses_models)[1].width
                cells = ((*base, f"code:{code.id}") for code in dimension.children())
                return sum(
                    self._bounded(self._ratio(cell, base, weights, uses_models), cell, base).width for cell in cells
                )

            is_usable = self.models.expected(dimension, weights) is not None
            self._helps[key] = is_usable and width(True) < WORTHWHILE * width(False)
        return self._helps[key]

    def names_used(self, dimension: Dimension | None) -> list[str]:
        """Name the models that sharpen a dimension's shares or, with no dimension, the number of bugs."""
        return self.models.names(dimension) if self.helps(dimension) else []

    def general(self, conditions: Conditions, base: Conditions, *, uses_models: bool = True) -> Share:
        """The share among such bugs in general, of which even all the candidates are only so many."""
        weights = self.account.general_weights(*base)
        ratio = self.ratio(conditions, base, uses_models=uses_models)
        return _generalised(ratio, self.frame.per_item((*base, *conditions)), self.frame.per_item(base), weights)

    def for_verdict(self, conditions: Conditions, base: Conditions) -> Share:
        """The same for a verdict, which speaks of every candidate, also of those that no draw could take."""
        unreached, share = self.account.unreached_share(*base), self.general(conditions, base)
        return replace(share, missing=min(1, share.missing + unreached))

    def from_people(self, conditions: Conditions, base: Conditions) -> Share:
        """The general share with no model's help. For a plain sample it is the count's own."""
        if not self.account.sample(*base).is_plain:
            return self.general(conditions, base, uses_models=False)
        count, total = self.frame.dataset.count(*base, *conditions), self.frame.dataset.count(*base)
        missing = self.ratio(conditions, base, uses_models=False).share.missing
        return Share(count / total, total, missing) if total else Share(0, 0)

    def of_items(self, ids: Collection[int], among: Collection[int], *conditions: str) -> ItemShare:
        """The general share of some decided items among others, such as those that a model got right."""
        weights, rows = self.account.general_weights(*conditions), self.frame.rows(list(among))
        own = np.append(weights.weight, 0)[rows]
        if self.frame.whole.population and not own.any():
            raise Refusal("None of these items is in the sample of today's candidates.")
        if not self.frame.whole.population or is_even(own):
            return ItemShare(Share(len(ids) / len(among), len(among), min(1, weights.missing / (own.sum() or 1))), None)
        top, bottom = (_by_people(self.frame.among(list(each)).astype(float), weights) for each in (ids, among))
        share = _generalised(ratio_of(top, bottom, weights), top.found, bottom.found, weights)
        return ItemShare(share, dict(zip(among, own.tolist(), strict=True)))

    def _ratio(self, cell: Conditions, base: Conditions, weights: Weights, uses_models: bool) -> Ratio:
        if (key := (cell, base, weights, uses_models)) not in self._ratios:
            top, bottom = (self._total(each, weights, uses_models) for each in (cell, base))
            self._ratios[key] = ratio_of(top, bottom, weights)
        ratio = self._ratios[key]
        if not uses_models:
            return ratio
        alone = self._ratio(cell, base, weights, False)
        # The allowance for a model's unseen errors must not make a code less sure than people alone are of it.
        if ratio.variance <= alone.variance and ratio.share.effective_bugs < alone.share.effective_bugs:
            return replace(ratio, share=replace(ratio.share, effective_bugs=alone.share.effective_bugs))
        return ratio

    def _bounded(self, ratio: Ratio, cell: Conditions, base: Conditions) -> Amount:
        weights, percent = self.account.weights(*cell), ratio.share.percent
        low, high = ratio.share.estimate_interval()
        if (base, weights) not in self._most:
            self._most[base, weights] = amount_of(self._plain(base, weights), weights).high
        most = max(self._most[base, weights], ratio.base, 1)
        found, found_base = (float(weights.covered @ self.frame.per_item(each)) for each in (cell, base))
        low, high = max(low, 100 * found / most), min(high, 100 - 100 * (found_base - found) / most)
        return Amount(percent, min(low, percent), max(high, percent))

    def _everything(self, scope: Conditions, uses_models: bool) -> tuple[Total, Amount]:
        if (scope, uses_models) not in self._all:
            weights = self.account.weights(*scope)
            total = self._plain(scope, weights)
            if uses_models and (expected := self.models.expected(None, weights)) is not None:
                value = _corrected(total.found[:, None], expected[:, :1], weights)[0]
                value = max(value, total.found[weights.covered].sum())
                total = Total(value, total.found, total.found - expected[:, 0], uses_models=True)
            self._all[scope, uses_models] = total, self._amount(total, weights, total.value)
        return self._all[scope, uses_models]

    def _amount(self, total: Total, weights: Weights, all_bugs: float) -> Amount:
        return amount_of(total, weights, part=total.value / (all_bugs or 1), lost=self.account.lost(weights))

    def _plain(self, conditions: Conditions, weights: Weights) -> Total:
        return _by_people(self.frame.per_item(conditions), weights)

    def _total(self, conditions: Conditions, weights: Weights, uses_models: bool) -> Total:
        if not (codes := self.frame.top_codes(conditions)):
            return self._plain(conditions, weights)
        dimension, places = codes[0], [-1] if codes[1] is None else codes[1]
        found, expected = (
            self.frame.per_item(conditions),
            self.models.expected(dimension, weights) if uses_models else None,
        )
        value = float(self._by_code(dimension, weights, uses_models)[places].sum())
        if len(places) > 1:
            # A bug with several of the codes counts once.
            value -= float(weights.weight @ (self.frame.by_code(dimension)[:, places].sum(axis=1) - found))
        errors = found if expected is None else found - expected[:, places].sum(axis=1)
        return Total(max(value, float(weights.covered @ found)), found, errors, uses_models)

    def _by_code(self, dimension: Dimension, weights: Weights, uses_models: bool) -> Floats:
        """Estimate the total of each top-level code, and last that of the bugs with any code."""
        if (key := (dimension.id, weights, uses_models)) not in self._codes:
            found = self.frame.by_code(dimension)
            expected = self.models.expected(dimension, weights) if uses_models else None
            totals = weights.weight @ found if expected is None else _corrected(found, expected, weights)
            floors = weights.covered @ found
            self._codes[key] = np.append(with_floors(totals[:-1], floors[:-1]), max(totals[-1], floors[-1]))
        return self._codes[key]


def _by_people(found: Floats, weights: Weights) -> Total:
    return Total(max(float(weights.weight @ found), float(found[weights.covered].sum())), found, found)


def _corrected(found: Floats, expected: Floats, weights: Weights) -> Floats:
    """Add what the models expect of all items and their errors on the sample, each times the items it stands for."""
    return weights.covered @ expected + weights.weight @ (found - expected)


def _generalised(ratio: Ratio, found: Floats, base: Floats, weights: Weights) -> Share:
    """Add the chance in which bugs the candidates happened to hold. The like bugs of one item count as fewer."""
    if not ratio.base:
        return ratio.share
    fraction, bugs = ratio.share.fraction, ratio.base
    if fraction in (0, 1):
        size = bugs**2 / max(float(weights.weight @ base**2), bugs)
    else:
        variance = float(weights.weight @ (found - fraction * base) ** 2) / bugs**2
        size = min(bugs, fraction * (1 - fraction) / variance) if variance else bugs
    if not math.isinf(ratio.share.effective_bugs):
        size = 1 / (1 / ratio.share.effective_bugs + 1 / size)
    return replace(ratio.share, effective_bugs=size)
