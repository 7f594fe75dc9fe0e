"""A code that is split while a round is open keeps the labels that were already given. The close offers those."""

from django.db import transaction

from annotations.codebooks.changes import change_log
from annotations.models import CandidateQuerySet, Decision, Member, Round
from annotations.rounds.remedies import items_of
from annotations.rounds.services import round_lock
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.decisions import decided_under, reviews_request

REASON = "A code of its bug was split while the round was open. Choose among the codes that took its place."


def splits_during(round: Round) -> list[str]:
    """In the words of the codebook's log."""
    splits = round.study.codebook_changes.filter(action="split", created_at__gte=round.opened_at)
    splits = splits.filter(created_at__lte=round.closed_at) if round.closed_at else splits
    return list(splits.order_by("id").values_list("summary", flat=True))


def items_under_old_codes(round: Round) -> CandidateQuerySet:
    """The round's decided items with a code that can no longer be chosen, which no adjudicator has seen or will."""
    if not splits_during(round):
        return items_of(round).none()
    old_ids = [
        code.id
        for dimension in codebook_of(round.study_id).dimensions
        if not round.only_dimensions or dimension.key in round.only_dimensions
        for code in dimension.codes
        if not dimension.can_be_chosen(dimension.resolve(code.id).id)
    ]
    looked_at = {"decision__origin": Decision.Origin.ADJUDICATION, "decision__created_at__gte": round.closed_at}
    return decided_under(items_of(round).decided().undisputed().exclude(**looked_at), old_ids)


@transaction.atomic
def split_items_queue(*, member: Member, round: Round) -> None:
    """Their decisions count meanwhile. It tells no number, so the round can still be reopened."""
    round = round_lock(member, round, Round.State.CLOSED)
    ids = items_under_old_codes(round).order_by("id").values_list("id", flat=True)
    reviews_request(round.study_id, ids, reason=REASON, member=member, round_id=round.id)
    change_log(member, "review", f"Sent the bugs of {round.name} under split codes, if any, to the adjudicators.")
