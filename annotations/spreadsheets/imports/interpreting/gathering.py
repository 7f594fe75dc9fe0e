"""Gather the rows of each item, under whichever of its names they gave it."""

from annotations.evidence.lookup import references_unify
from annotations.models import Study
from annotations.spreadsheets.imports.mapping import Mapping
from annotations.spreadsheets.imports.plans import DECIDED, Entry, Plan
from annotations.spreadsheets.imports.remedies import remedy
from annotations.spreadsheets.imports.reports import places_named
from annotations.verdicts.answers import MOST_BUGS
from bugstudy.errors import Question, Refusal

LAST, FIRST, BUGS, EACH_ROW = map(remedy, ("repeats last", "repeats first", "repeats bugs", "each_row"))


def rows_gather(plan: Plan, mapping: Mapping, study: Study) -> None:
    _items_unify(plan, study)
    for entry in plan.entries:
        group = plan.verdicts.setdefault(entry.rater, {}).setdefault(entry.reference, [])
        if group and group[0].round != entry.round:
            plan.left_out.add("a later round's rating of an item that this rater had rated before.", entry.place)
        else:
            group.append(entry)
    repeated = [group for groups in plan.verdicts.values() for group in groups.values() if len(group) > 1]
    _repeats_settle(repeated, plan, mapping)
    kept = [entry for groups in plan.verdicts.values() for group in groups.values() for entry in group]
    if len(kept) < len(plan.entries):
        plan.entries = sorted(kept, key=lambda entry: entry.place)
        plan.report.rows_used = len({entry.place for entry in kept})
        plan.draft.unused_drop(label for entry in kept for label in entry.bug.values())
    for rater, groups in plan.verdicts.items():
        bugs = sum(len(group) for group in groups.values() if not (group[0].exclusion or group[0].duplicate_of))
        if rater == DECIDED:
            plan.report.bugs = bugs
            plan.report.excluded = sum(map(len, groups.values())) - bugs
        else:
            plan.report.bugs_by_rater[rater] = bugs
    plan.report.items = len({entry.reference for entry in plan.entries})


def _items_unify(plan: Plan, study: Study) -> None:
    for entry in plan.entries:
        if entry.duplicate_of:
            plan.item_add(entry.duplicate_of, entry.place, "", None, ())
    given, plan.items = plan.items, {}
    # An export spells each item in one way.
    unified = dict(zip(given, references_unify(study, list(given), keep_urls=plan.draft.is_export), strict=True))
    for reference, facts in given.items():
        if (first := plan.items.setdefault(unified[reference], facts)) is not facts:
            plan.project_settle(reference, first, facts.project, facts.place)
            first.text, first.landed_at = first.text or facts.text, first.landed_at or facts.landed_at
    for entry in plan.entries:
        entry.reference = unified[entry.reference]
        entry.duplicate_of = entry.duplicate_of and unified[entry.duplicate_of]
        if entry.duplicate_of == entry.reference:
            raise Refusal(f"In {places_named([entry.place])}, {entry.reference} is a duplicate of itself.")


def _repeats_settle(groups: list[list[Entry]], plan: Plan, mapping: Mapping) -> None:
    """Several rows for one item and rater are several bugs, or corrections, or different parts of the item."""
    unclear = []
    for group in groups:
        group.sort(key=lambda entry: entry.position)
        is_numbered = len({entry.position for entry in group} - {0}) == len(group)
        if is_numbered or mapping.repeats == "bugs":
            _bugs_check(group)
        elif mapping.repeats:
            kept = group.pop(-1 if mapping.repeats == "last" else 0)
            message = f"a repeat. Only the {mapping.repeats} row of an item and rater is read."
            plan.left_out.add(message, *(entry.place for entry in group))
            group[:] = [kept]
        # Kappa leaves out an item with several bugs. And numbers that come again may only count another table's rows.
        elif group[0].rater or group[0].reference.url.isdecimal():
            unclear.append(group)
        else:
            _bugs_check(group)
            first = group[0]
            labels = "are alike" if all(entry.bug == first.bug for entry in group) else "differ"
            kind = "commit" if first.reference.commit else "item"
            message = f"they name one {kind}, {first.reference}, and {labels}. They count as {len(group)} bugs."
            plan.warnings.add(message, *(entry.place for entry in group))
    if unclear:
        first = unclear[0][0]
        is_alike = all(entry.bug == group[0].bug for group in unclear for entry in group)
        likeliest = (
            LAST if is_alike or mapping.raters else EACH_ROW if 2 * sum(map(len, unclear)) > len(plan.entries) else BUGS
        )
        plan.questions.add(
            f"one item has several rows{' by one rater' if first.rater else ''}, with "
            f"{'the same' if is_alike else 'different'} labels. The first such item is {first.reference}.",
            *(entry.place for group in unclear for entry in group),
            remedies=tuple(dict.fromkeys([likeliest, LAST, FIRST, BUGS, EACH_ROW])),
        )


def _bugs_check(group: list[Entry]) -> None:
    first, places = group[0], [entry.place for entry in group]
    if len(group) > MOST_BUGS:
        raise Refusal.asking(
            Question(
                f"{len(group):,} rows name {first.reference}, from {places_named(places[:1])} on. An item can hold "
                f"{MOST_BUGS} bugs.",
                (EACH_ROW, remedy("item")),
            )
        )
    if any(entry.exclusion or entry.duplicate_of for entry in group):
        raise Refusal(f"In {places_named(places)}, {first.reference} is excluded, so it can have only one row.")
