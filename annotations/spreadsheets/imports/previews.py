"""Show how a file was read, before it is imported."""

from collections import Counter
from dataclasses import dataclass, field

from annotations.spreadsheets.imports.codes import Label
from annotations.spreadsheets.imports.plans import Plan
from annotations.spreadsheets.imports.reports import places_named

SHOWN_ROWS = 8
SHOWN_CODES = 12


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
                for label, count in Counter(entry.bug.get(key) for entry in plan.entries).items():
                    names = [node.path_name for node in label] if isinstance(label, tuple) else []
                    counts.update(dict.fromkeys(names or [_text(label) or "(empty)"], count))
                self.tallies.append(
                    (dimension.name, counts.most_common(SHOWN_CODES), max(len(counts) - SHOWN_CODES, 0))
                )
