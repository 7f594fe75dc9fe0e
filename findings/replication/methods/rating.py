"""Who labelled how many items, and how."""

from collections.abc import Iterator
from datetime import datetime

from annotations.models import Round
from annotations.rounds.wording import shown_answers
from bugstudy.analysis.table import fixed
from bugstudy.wording import counted
from findings.replication.contents import Contents
from findings.replication.methods.data import selected_days
from findings.replication.methods.phrases import quoted
from findings.replication.methods.places import Piece, Place
from findings.replication.methods.raters import RatedRound, rated_rounds, raters_by_item
from findings.replication.records import Records


def pieces(contents: Contents) -> Iterator[Piece]:
    records = contents.records
    rounds, raters = rated_rounds(records), raters_by_item(records)
    if rounds:
        yield Place.RATING, f"In {counted(len(rounds), 'round')}, {_coverage(raters)}."
    if experience := " ".join(records["study"]["rater_experience"].split()):
        yield Place.RATING, f"{experience}." if experience[-1].isalnum() else experience
    own = [round for round in rounds if not round.row["is_imported"]]
    if any(not round.row["only_dimensions"] for round in own):
        question = records["study"]["inclusion_question"]
        yield Place.RATING, f"The raters first decided on inclusion (“{question}”), and then labelled each bug."
        if was_changed_after(records, "question", own[0].row["opened_at"]):
            yield Place.THREATS_OF_LABELS, "We reworded the raters' first question after labelling had begun."
    if any(len(round.rater_ids) > 1 for round in own):
        yield Place.RATING, "They worked independently: nobody could see another's labels until the round closed."
    outside = raters.keys() - selected_days(records, raters).keys()
    yield from ((Place.RATING, sentence) for sentence in _outside(rounds, outside))
    if imported := [round.name for round in rounds if round.row["is_imported"]]:
        yield (
            Place.THREATS_OF_LABELS,
            f"The labels of {quoted(imported)} were imported, so we have no record of whether they were made "
            "independently.",
        )
    shown: dict[str, list[str]] = {}
    for round in (round for round in rounds if round.row["shows_suggestions"]):
        shown.setdefault(shown_answers(Round(**round.row)), []).append(round.name)
    for what, names in shown.items():
        yield (
            Place.THREATS_OF_MODELS,
            f"In {quoted(names)}, raters could see {what}, so those items count neither in the agreement over all "
            "rounds nor in that model's accuracy.",
        )


def was_changed_after(records: Records, action: str, moment: datetime) -> bool:
    """Whether the codebook's log has a change of this setting after the moment."""
    return any(row["action"] == action and row["created_at"] > moment for row in records["codebook_changes"])


def _outside(rounds: list[RatedRound], ids: set[int]) -> Iterator[str]:
    """Account for the labelled items that are no candidates, since the other counts leave them out."""
    for_recall = {id for round in rounds if Round(**round.row).is_for_recall for id in round.raters}
    if count := len(ids & for_recall):
        yield f"Of the labelled items, {count:,} served only to validate the rule."
    if count := len(ids - for_recall):
        yield f"We later took {counted(count, 'labelled item')} out of the candidates."


def _coverage(raters: dict[int, set[int]]) -> str:
    team, twice = len(set().union(*raters.values())), sum(len(members) > 1 for members in raters.values())
    text = f"{counted(team, 'rater')} labelled {counted(len(raters), 'item')}"
    if not twice:
        return f"{text}, with one rater for each" if team > 1 else text
    share = "every item" if twice == len(raters) else f"{twice:,} of them ({fixed(100 * twice / len(raters), 1)}%)"
    return f"{text}; {'both' if team == 2 else 'two or more'} labelled {share}"
