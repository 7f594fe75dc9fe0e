"""What a rater does."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import F, QuerySet

from annotations.access import require_role
from annotations.answers import Answer, answer_check, text_check
from annotations.codebooks.current import codebook_of
from annotations.models import Annotation, Assignment, Member, Round, RoundRater
from annotations.verdicts import answer_read, answer_references_check, verdicts_create
from bugstudy.errors import Conflict, Forbidden, Refusal

MOST_PINS = 50
LONGEST_COUNTED_SECONDS = 3600


def assignments_waiting(*, member: Member, round: Round) -> QuerySet[Assignment]:
    """The rater's queue. An index makes its head as quick at 500,000 items as at 50."""
    return Assignment.objects.filter(round=round, rater=member, annotation=None).order_by("position")


@transaction.atomic
def annotation_submit(
    *,
    member: Member,
    assignment_id: int,
    answer: Answer,
    base_revision: int = 0,
    note: str = "",
    support: Sequence[dict[str, str]] = (),
    is_flagged: bool = False,
    seconds: int | None = None,
) -> Annotation:
    """Store a new revision. `base_revision` is the one that the rater worked from, 0 for none.

    Sending again what is already stored returns that revision, so a retry or a double click is harmless.
    """
    require_role(member, "rater")
    assignment = Assignment.objects.select_for_update(no_key=True).filter(id=assignment_id, rater=member).first()
    if assignment is None:
        raise Forbidden("This item is not assigned to you, or is no longer.")
    pins = _support_checked(support)
    text_check(note, "The note")
    latest = assignment.annotation
    latest_answer = answer_read(latest.verdict_id) if latest else None
    if latest and (latest_answer, latest.note, latest.support, latest.is_flagged) == (answer, note, pins, is_flagged):
        return latest
    # Read after the lock is held, so that a close that came first is seen.
    round = assignment.round
    if round.state != Round.State.OPEN:
        raise Conflict(f"{round.name} has closed, so its labels can no longer change.")
    if base_revision != (latest.revision if latest else 0):
        raise Conflict("You answered this item elsewhere after this page was loaded. Nothing was overwritten.")

    codebook = codebook_of(member.study_id)
    base = answer_read(assignment.base_decision.verdict_id) if assignment.base_decision else None
    kept = latest_answer.code_ids if latest_answer else set()
    answer_check(answer, codebook, only=round.only_dimensions, base=base, also_allowed=kept)
    if not answer.bugs:
        answer_references_check(answer, assignment.candidate)
    annotation = Annotation.objects.create(
        assignment=assignment,
        revision=base_revision + 1,
        verdict_id=verdicts_create([answer], codebook)[0],
        note=note,
        support=pins,
        is_flagged=is_flagged,
        seconds=None if seconds is None else min(max(seconds, 0), LONGEST_COUNTED_SECONDS),
    )
    Assignment.objects.filter(id=assignment.id).update(annotation=annotation, draft=None)
    if latest is None:
        RoundRater.objects.filter(round=round, member=member).update(submitted_count=F("submitted_count") + 1)
    return annotation


def _support_checked(support: Sequence[dict[str, str]]) -> list[dict[str, str]]:
    if len(support) > MOST_PINS:
        raise Refusal(f"An answer can pin at most {MOST_PINS} quotes.")
    pins = [{"quote": str(pin.get("quote", "")), "where": str(pin.get("where", ""))} for pin in support]
    text_check("".join(pin["quote"] + pin["where"] for pin in pins), "The pinned text")
    return pins
