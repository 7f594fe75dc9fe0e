"""Show how a file was read, before it is imported."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import combinations, groupby, product
from operator import itemgetter

from annotations.models import Assignment, Study
from annotations.spreadsheets.imports.codes import Label
from annotations.spreadsheets.imports.names import listed
from annotations.spreadsheets.imports.plans import Plan
from annotations.spreadsheets.imports.reports import places_named
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.storage import answers_read
from bugstudy.analysis.table import fixed
from bugstudy.wording import counted

SHOWN_ROWS = 8
SHOWN_CODES = 12
SHOWN_PAIRS = 6


def _text(label: Label | None) -> str:
    if isinstance(label, tuple):
        return "; ".join(node.path_name for node in label) or "None applies"
    return label or ""


@dataclass
class Preview:
    headings: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    # For each dimension: its name, its most frequent labels with their counts, and the number of the others.
    tallies: list[tuple[str, list[tuple[str, int]], int]] = field(default_factory=list)

    def fill(self, plan: Plan) -> None:
        dimensions = {key: draft.dimension for key, draft in plan.draft.dimensions.items()}
        has_raters = bool(plan.report.bugs_by_rater)
        self.headings = ["From", "Item", *["Rater"] * has_raters, *(each.name for each in dimensions.values())]
        self.rows = [
            [
                places_named([entry.place]),
                str(entry.reference),
                *[entry.rater] * has_raters,
                *(_text(entry.bug.get(key)) for key in dimensions),
            ]
            for entry in plan.entries[:SHOWN_ROWS]
        ]
        for key, dimension in dimensions.items():
            if dimension.kind == "codes":
                counts: Counter[str] = Counter()
                for label, count in Counter(e.bug.get(key) for e in plan.entries if key in e.keys).items():
                    names = [node.path_name for node in label] if isinstance(label, tuple) else []
                    counts.update(dict.fromkeys(names or [_text(label) or "(empty)"], count))
                self.tallies.append(
                    (dimension.name, counts.most_common(SHOWN_CODES), max(len(counts) - SHOWN_CODES, 0))
                )


class RatedPairs:
    """The imported round as a dry run has left it. Its kappas are worked out later, outside the transaction."""

    def __init__(self, study: Study, plan: Plan) -> None:
        self.report = plan.report
        # By dimension and two raters: their top-level codes for each item where both gave one bug with that label.
        self.pairs: dict[tuple[str, str, str], list[tuple[frozenset[int], ...]]] = {}
        self.raters: set[str] = set()
        if not self.report.bugs_by_rater:
            return
        given = Assignment.objects.filter(round__study=study, round__is_imported=True, annotation__isnull=False)
        rows = list(given.order_by("candidate", "rater").values_list("candidate", "rater__name", "annotation__verdict"))
        answers, codebook = answers_read(row[2] for row in rows), codebook_of(study)
        rated = frozenset().union(*{entry.keys for entry in plan.entries if entry.rater})
        dimensions = [
            d for key in plan.draft.dimensions if key in rated and (d := codebook.by_key[key]).kind == "codes"
        ]
        self.names, self.raters = [dimension.name for dimension in dimensions], {row[1] for row in rows}
        top = {code.id: dimension.path(code.id)[0].id for dimension in dimensions for code in dimension.codes}
        for _, ratings in groupby(rows, itemgetter(0)):
            bugs = {name: answers[id].bugs[0] for _, name, id in ratings if len(answers[id].bugs) == 1}
            for dimension, pair in product(dimensions, combinations(bugs, 2)):
                if all(dimension.key in bugs[name] for name in pair):
                    labels = tuple(frozenset(top[int(id)] for id in bugs[name][dimension.key]) for name in pair)
                    self.pairs.setdefault((dimension.name, *pair), []).append(labels)

    def lines(self) -> list[str]:
        if self.report.model:
            return []
        if not self.raters:
            return ["No kappa: no rater is named, so the labels count as final decisions."]
        if len(self.raters) == 1:
            return [f"No kappa yet: {listed(self.raters)} is the only rater. Import another's labels of these items."]
        from bugstudy.analysis.agreement import cohen_kappa

        lines = []
        for name in self.names:
            own = sorted((key for key in self.pairs if key[0] == name), key=lambda key: -len(self.pairs[key]))
            for key in own[:SHOWN_PAIRS]:
                kappa = cohen_kappa((first, second) for first, second in self.pairs[key])
                whose = f"{name} between {key[1]!r} and {key[2]!r}, over {counted(kappa.n, 'item')}"
                lines.append(
                    f"No kappa for {whose}: {kappa.reason}"
                    if kappa.value is None
                    else f"Kappa for {whose}: {fixed(kappa.value, 3)}."
                )
            if len(own) > SHOWN_PAIRS:
                lines.append(f"{name} has a kappa for {counted(len(own) - SHOWN_PAIRS, 'more pair')} of raters.")
            if not own:
                lines.append(f"No kappa for {name}: on no item have two raters each given one bug with this label.")
        return lines
