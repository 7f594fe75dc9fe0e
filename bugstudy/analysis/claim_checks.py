"""Judge claims on a dataset.

On the data that a claim was made from, its figures must be right as printed. On a new sample they are compared by
interval, and an order counts only where the bootstrap supports it.
"""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bugstudy.analysis import inference
from bugstudy.analysis.axes import dimension_named, overlaps, project_axis, top_axis
from bugstudy.analysis.claims import BOUNDS, Check, Claim
from bugstudy.analysis.codebook import Dimension, name_key
from bugstudy.analysis.dataset import Dataset
from bugstudy.analysis.table import fixed, rounded
from bugstudy.errors import Refusal
from bugstudy.wording import counted

Outcome = Literal["holds", "does not hold", "cannot be told"]
HOLDS: Outcome = "holds"
FAILS: Outcome = "does not hold"
UNTOLD: Outcome = "cannot be told"
SUPPORT = 0.95
# Of a 99% interval. For rank correlations a 95% one is too narrow: it refutes up to a tenth of true claims.
CORRELATION_TAIL = 0.005
# With fewer bugs, an interval takes in nearly any share, and the bootstrap only repeats the sample.
FEWEST_BUGS = 30
TOO_FEW = f"Fewer than {FEWEST_BUGS} bugs are too few to tell."


@dataclass(frozen=True)
class CheckResult:
    subject: str
    stated: str
    computed: str
    outcome: Outcome
    remark: str = ""
    # Whether the stated figure is not the computed one, be it only by rounding. Never set on a new sample.
    differs: bool = False
    # What the bugs behind the figure meet.
    conditions: tuple[str, ...] | None = None


@dataclass(frozen=True)
class ClaimResult:
    text: str
    checks: tuple[CheckResult, ...]

    @property
    def outcome(self) -> Outcome:
        outcomes = {check.outcome for check in self.checks}
        return next((outcome for outcome in (FAILS, UNTOLD) if outcome in outcomes), HOLDS)

    @property
    def differences(self) -> list[CheckResult]:
        return [check for check in self.checks if check.differs]


def claim_evaluate(dataset: Dataset, claim: Claim, *, is_new_sample: bool) -> ClaimResult:
    results = []
    for check in claim.checks:
        try:
            results.append(check_evaluate(dataset, check, is_new_sample=is_new_sample))
        except Refusal as refusal:
            subject = " or ".join(check.get("code", [check["dimension"]]))
            results.append(CheckResult(subject, _stated(check), "–", UNTOLD, str(refusal)))
    return ClaimResult(claim.text, tuple(results))


def check_evaluate(dataset: Dataset, check: Check, *, is_new_sample: bool) -> CheckResult:
    """Refuses a check that names a dimension, code or project which the dataset lacks."""
    judge = _Judge(dataset, check, is_new_sample)
    kinds = {"rank": judge.rank, "share": judge.share, "more": judge.more, "occurs": judge.occurs}
    return kinds.get(check["kind"], judge.correlation)()


def _stated(check: Check) -> str:
    bound = next((field for field in BOUNDS if field in check), "")
    figure = f"{bound.replace('_', ' ')} {check.get(bound)}".removeprefix("is ")
    return {
        "rank": f"rank {figure}",
        "share": f"{figure}%",
        "more": "more",
        "occurs": "all but " + " and ".join(check["except"]) if "except" in check else "all",
    }.get(check["kind"], figure)


def _any_of(dimension: Dimension, names: list[str]) -> str:
    return "code:" + ",".join(str(dimension.code_named(name).id) for name in names)


class _Judge:
    def __init__(self, dataset: Dataset, check: Check, is_new_sample: bool) -> None:
        self.dataset, self.check, self.is_new_sample = dataset, check, is_new_sample
        self.dimension = dimension_named(dataset, check["dimension"])
        among = check.get("among", {})
        self.base = (f"coded:{self.dimension.id}", *(_any_of(dimension_named(dataset, k), among[k]) for k in among))
        self.where = "".join(f", among {' or '.join(names)}" for names in among.values())
        if name := check.get("project"):
            ids = [project.id for project in dataset.projects if name_key(project.name) == name_key(name)]
            if not ids:
                raise Refusal(f"There is no project {name[:80]!r} here.")
            self.base, self.where = (*self.base, f"project:{ids[0]}"), f"{self.where}, in {name}"
        self.name = " or ".join(check.get("code", []))
        self.cell = (*self.base, _any_of(self.dimension, check["code"])) if self.name else self.base
        self.total, self.count = dataset.count(*self.base), dataset.count(*self.cell)

    def result(self, subject: str, computed: str, outcome: Outcome, remark: str, differs: bool = False) -> CheckResult:
        if not self.total:
            computed, outcome, remark, differs = "–", UNTOLD, "There are no bugs to count.", False
        differs = not self.is_new_sample and (differs or outcome == FAILS)
        return CheckResult(subject + self.where, _stated(self.check), computed, outcome, remark, differs, self.cell)

    def by_bootstrap(self, is_seen: bool, survives: NDArray[np.bool_], size: int) -> tuple[Outcome, str]:
        support = float(survives.mean())
        remark = f"True in {fixed(100 * support, 1)}% of {inference.RESAMPLES:,} resamples."
        if not self.is_new_sample:
            return HOLDS if is_seen else FAILS, remark
        if size < FEWEST_BUGS:
            return UNTOLD, TOO_FEW
        is_clear = (support if is_seen else 1 - support) >= SUPPORT
        return (HOLDS if is_seen else FAILS) if is_clear else UNTOLD, remark

    def rank(self) -> CheckResult:
        code, wanted = self.dimension.code_named(self.name), int(self.check["is"])
        rivals = self.dimension.children(code.parent_id)
        cells, index = [(*self.base, f"code:{rival.id}") for rival in rivals], rivals.index(code)
        counts = np.array([[self.dataset.count(*cell) for cell in cells]], dtype=float)
        rank, tied = 1 + int((counts > self.count).sum()), int((counts == self.count).sum()) - 1
        size = self.dataset.count(*self.base, "code:" + ",".join(str(rival.id) for rival in rivals))
        outcome, remark = self.by_bootstrap(
            bool(inference.holds_rank(counts, index, wanted)[0]),
            inference.holds_rank(inference.bootstrap_counts(self.dataset, cells), index, wanted),
            size,
        )
        if not size or ((tied or not self.count) and rank <= wanted <= rank + tied):
            outcome = UNTOLD
        under = f" within {self.dimension.by_id[code.parent_id].name}" if code.parent_id else ""
        computed = f"rank {rank}{', tied' if tied else ''} ({counted(self.count, 'bug')})"
        return self.result(f"Rank of {self.name}{under}", computed, outcome, remark)

    def more(self) -> CheckResult:
        rival = (*self.base, _any_of(self.dimension, self.check["than"]))
        other, resamples = self.dataset.count(*rival), inference.bootstrap_counts(self.dataset, [self.cell, rival])
        size = self.count + other
        outcome, remark = self.by_bootstrap(self.count > other, resamples[:, 0] > resamples[:, 1], size)
        subject = f"{self.name} against {' or '.join(self.check['than'])}"
        return self.result(subject, f"{self.count:,} against {other:,}", outcome if size else UNTOLD, remark)

    def share(self) -> CheckResult:
        subject = f"Share of {self.name}"
        if not self.total:
            return self.result(subject, "", UNTOLD, "")
        bound = next(field for field in BOUNDS if field in self.check)
        stated, decimals = float(self.check[bound]), len(self.check[bound].partition(".")[2])
        share, (low, high) = 100 * self.count / self.total, inference.share_interval(self.count, self.total)
        computed = f"{fixed(share, max(decimals, 2))}% ({self.count:,} of {self.total:,})"
        remark = f"95% interval: {fixed(low)} to {fixed(high)}%."
        if bound != "is":
            ends = (low, high) if self.is_new_sample else (share,)
            meets = {end >= stated if bound == "at_least" else end <= stated for end in ends}
            outcome = UNTOLD if len(meets) > 1 else HOLDS if meets.pop() else FAILS
            return self.result(subject, computed, outcome, remark)
        if not self.is_new_sample:
            if rounded(share, decimals) == stated:
                return self.result(subject, computed, HOLDS, remark)
            if 100 * 10**decimals * self.count // self.total == round(stated * 10**decimals):
                return self.result(
                    subject, computed, HOLDS, "They differ only in rounding the last digit.", differs=True
                )
            return self.result(subject, computed, FAILS, remark)
        is_inside = low <= stated <= high
        if "of" in self.check:
            # The stated share comes from a sample too, and has an error of its own.
            earlier = round(stated * int(self.check["of"]) / 100), int(self.check["of"])
            low, high = inference.difference_interval(earlier, (self.count, self.total))
            is_inside = low <= 0 <= high
            remark += f" Its difference from the stated share: {fixed(low)} to {fixed(high)} points."
        if is_inside and self.total < FEWEST_BUGS:
            return self.result(subject, computed, UNTOLD, f"{remark} {TOO_FEW}")
        return self.result(subject, computed, HOLDS if is_inside else FAILS, remark)

    def occurs(self) -> CheckResult:
        other = dimension_named(self.dataset, self.check["with"])
        excepted = {other.code_named(name) for name in self.check.get("except", [])}
        expected = [code for code in other.children() if code.state == "active" and code not in excepted]
        counts = {code: self.dataset.count(*self.cell, f"code:{code.id}") for code in (*expected, *excepted)}
        absent = [code.name for code in expected if not counts[code]]
        found = sorted((code for code in excepted if counts[code]), key=lambda code: code.id)
        parts = [f"{counted(counts[code], 'bug')} with {code.name}" for code in found]
        parts += [f"none with {', '.join(absent)}"] if absent else []
        outcome, remark = (FAILS if parts else HOLDS), ""
        if found:
            self.cell = (*self.cell, "code:" + ",".join(str(code.id) for code in found))
        elif absent and self.is_new_sample:
            outcome, remark = UNTOLD, "What a sample lacks may still occur."
        subject = f"Codes of {other.name} that occur with {self.name}"
        return self.result(subject, "; ".join(parts) or _stated(self.check), outcome, remark)

    def correlation(self) -> CheckResult:
        subject, stated = f"Rank correlation of {self.dimension.name} between projects", float(self.check["at_least"])
        dataset, codes = self.dataset, top_axis(self.dataset, self.dimension)
        projects = {name: each for name, each in project_axis(dataset).items() if dataset.count(*self.base, each)}
        used = [code for code in codes.values() if dataset.count(*self.base, code)]
        if len(projects) < 2:
            return self.result(subject, "–", UNTOLD, "It needs bugs in two projects.")
        cells = [(*self.base, code, project) for code in used for project in projects.values()]
        counts = np.array([dataset.count(*cell) for cell in cells]).reshape(len(used), len(projects))
        matrix = inference.rank_correlations(counts)
        if np.isnan(matrix).any():
            return self.result(subject, "–", UNTOLD, "In some project all codes have the same count.")
        first, second = min(combinations(range(len(projects)), 2), key=lambda pair: matrix[pair])
        lowest, names = float(matrix[first, second]), list(projects)
        is_seen = lowest >= stated or math.isclose(lowest, stated)
        decimals = max(2, len(self.check["at_least"].partition(".")[2]))
        by_rounding = not (is_seen or self.is_new_sample) and rounded(lowest, decimals) >= stated
        resamples = inference.rank_correlations(inference.bootstrap_counts(dataset, cells).reshape(-1, *counts.shape))
        lowests = np.nan_to_num(resamples.min(axis=(1, 2)), nan=-1)
        survives = lowests >= stated - 1e-9
        outcome, remark = self.by_bootstrap(is_seen or by_rounding, survives, int(counts.sum(axis=0).min()))
        # Noise scrambles ranks, so a sample falls short of the truth as its resamples fall short of it.
        reach = 2 * lowest - float(np.quantile(lowests, CORRELATION_TAIL))
        if self.is_new_sample and outcome == FAILS and reach >= stated - 1e-9:
            outcome = UNTOLD
            remark += " Sampling alone lowers a rank correlation, and could explain this shortfall."
        if by_rounding:
            remark = f"It reaches {self.check['at_least']} once rounded."
        test = "" if overlaps(dataset, codes) else inference.association(counts)
        if not isinstance(test, str) and test.p_value < 1 - SUPPORT:
            remark += f" This is about ranks: the shares do differ between projects ({test})."
        computed = f"{fixed(lowest, decimals + 1)} (lowest: {names[first]} against {names[second]})"
        return self.result(subject, computed, outcome, remark, differs=by_rounding)
