"""Make a study's bugs comparable with those of the study that it repeats, whose selection rule may differ."""

from collections.abc import Collection
from dataclasses import replace

from annotations.models import Study
from annotations.selection.outcomes import outcomes
from annotations.selection.rules import Rule
from annotations.studies.presets import preset_selection
from bugstudy.analysis.claim_shares import Likeness
from bugstudy.analysis.dataset import Dataset
from bugstudy.wording import counted

NOT_COMPARABLE = "Not comparable, so there is no verdict of change:"


def likeness_of(study: Study, dataset: Dataset) -> Likeness:
    """Narrow today's candidates to those that the earlier rule takes too. The earlier shares cannot be narrowed."""
    if not (earlier := earlier_selection(study)):
        return Likeness(dataset)
    today = study.selection if dataset.selection is None else dict(dataset.selection)
    rules = Rule.from_json(earlier), Rule.from_json(today)
    if rules[0] == rules[1] or not dataset.bugs:
        return Likeness(dataset)
    then, now = ({each.item_id for each in outcomes(study, rule) if each.matched} for rule in rules)
    if lacking := len(then - now):
        return Likeness(
            dataset,
            refusal=f"{NOT_COMPARABLE} this study's rule leaves out {counted(lacking, 'item')} that the earlier "
            "study's would take. Go back to that rule to compare the two.",
        )
    if not then:
        reason = "the two studies have different rules, and the earlier one takes none of the scraped items."
        return Likeness(dataset, refusal=f"{NOT_COMPARABLE} {reason} Scrape the projects if you have not.")
    if not (further := now - then):
        return Likeness(dataset)
    left_out = {id for id, item_id in study.candidates.values_list("id", "item_id") if item_id in further}
    remark = f"Now leaves out the {counted(len(left_out), 'candidate')} that the earlier study's rule would not take."
    return Likeness(_without(dataset, left_out), remark)


def earlier_selection(study: Study) -> dict[str, object]:
    """Give the rule that the claims' published shares were collected with, where that is on record."""
    return study.repeated_selection or (preset_selection(study.preset) if study.preset else {})


def _without(dataset: Dataset, ids: Collection[int]) -> Dataset:
    return replace(
        dataset,
        bugs=tuple(bug for bug in dataset.bugs if bug.candidate_id not in ids),
        population=dataset.population and dataset.population.without(ids),
        unfiltered=dataset.unfiltered and _without(dataset.unfiltered, ids),
    )
