"""Who may do and see what. Every page, API route, export and filter goes through here.

Blindness is one rule. Nobody sees another's labels of an open round. Whoever rates in an open round also sees nothing
else about that round's items: no earlier labels of others, no decision, and no figure made from them.
"""

from contextvars import ContextVar
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponseRedirect
from django.http.response import HttpResponseBase

from annotations.access.log import Reading, command_sighting_record
from annotations.access.roles import View, current_request
from annotations.models import (
    VERDICT,
    Annotation,
    Assignment,
    Candidate,
    CandidateQuerySet,
    Decision,
    Dispute,
    DisputeQuerySet,
    Member,
    Prediction,
    PredictionQuerySet,
    Round,
    Study,
)
from bugstudy.accounts.models import User
from bugstudy.accounts.views import signed_in_user
from bugstudy.errors import Conflict, Forbidden

# By member, what the request has begun to read.
_readings: ContextVar[dict[int, Reading] | None] = ContextVar("readings", default=None)


def reading_note(member: Member) -> None:
    """Call before reading anything that rests on others' labels. It is put on record when the request ends."""
    if (readings := _readings.get()) is not None and member.id not in readings:
        readings[member.id] = Reading.begin(member.study_id, member.id)


def blinding_rounds(member: Member) -> QuerySet[Round]:
    return Round.objects.filter(state=Round.State.OPEN, raters__member=member)


def blind_candidate_ids(member: Member) -> QuerySet[Assignment, Any]:
    """A subquery of the items about which the member may learn nothing but their own labels."""
    return Assignment.objects.filter(round__in=blinding_rounds(member)).values("candidate_id")


def unblinded_candidates(member: Member) -> CandidateQuerySet:
    """The items whose decision, state and history the member may see, or filter by."""
    reading_note(member)
    return Candidate.objects.filter(study=member.study_id).exclude(id__in=blind_candidate_ids(member))


def visible_history(member: Member) -> QuerySet[Annotation]:
    """Every revision that the member may see, with those that no longer count."""
    reading_note(member)
    finished = Q(assignment__round__closed_at__isnull=False) & ~Q(assignment__candidate__in=blind_candidate_ids(member))
    return Annotation.objects.filter(Q(assignment__rater=member) | finished, assignment__round__study=member.study_id)


def visible_annotations(member: Member) -> QuerySet[Annotation]:
    """Without voided rounds and set-aside members. The current ones have `assignment__annotation=F("id")`."""
    withdrawn = Q(assignment__round__state=Round.State.VOIDED) | Q(assignment__rater__is_set_aside=True)
    return visible_history(member).exclude(withdrawn)


def _hidden_outcomes(member: Member) -> Q:
    """A round that was reopened has decisions and disputes from its first close."""
    reading_note(member)
    open_rounds = Round.objects.filter(study=member.study_id, state=Round.State.OPEN)
    return Q(candidate__in=blind_candidate_ids(member)) | Q(round__in=open_rounds)


def visible_decisions(member: Member) -> QuerySet[Decision]:
    """Every revision that the member may see. The current ones have `candidate__decision=F("id")`."""
    return Decision.objects.filter(candidate__study=member.study_id).exclude(_hidden_outcomes(member))


def visible_disputes(member: Member) -> DisputeQuerySet:
    return Dispute.objects.filter(candidate__study=member.study_id).exclude(_hidden_outcomes(member))


def prediction_candidates(member: Member) -> CandidateQuerySet:
    """The items on which the member may see a model's answer. It would sway a rater whose turn is yet to come."""
    known = unblinded_candidates(member)
    return known.with_decision() | known.disputed() if member.is_rater and not member.is_lead else known


def visible_predictions(member: Member) -> PredictionQuerySet:
    return Prediction.objects.filter(candidate__in=prediction_candidates(member))


def require_unblinded(member: Member, candidate: Candidate) -> None:
    if blind_candidate_ids(member).filter(candidate=candidate).exists():
        raise Forbidden("This item is in an open round in which you rate. Its labels are hidden until that closes.")
    reading_note(member)


def figures_are_withheld(member: Member) -> bool:
    """Whether tables, kappas and whole exports would tell the member about an item that they are rating.

    Leaving those items out would give a wrong figure, and one from which the rest could be worked out.
    """
    decided = Q((f"candidate__{VERDICT}__isnull", False))
    earlier = decided | Q(candidate__assignments__round__state=Round.State.CLOSED)
    return blind_candidate_ids(member).filter(earlier).exists()


def require_figures(member: Member) -> None:
    if figures_are_withheld(member):
        raise Forbidden(
            "You rate in an open round that repeats earlier items, so results are hidden from you until it closes."
        )
    reading_note(member)


def request_middleware(get_response: View) -> View:
    """Tell `figures_guard` who is asking, so that no page or route has to, and record what they read."""

    def remembering(request: HttpRequest) -> HttpResponseBase:
        readings: dict[int, Reading] = {}
        request_token, readings_token = current_request.set(request), _readings.set(readings)
        try:
            response = get_response(request)
        finally:
            current_request.reset(request_token)
            _readings.reset(readings_token)
        outdated = [reading for reading in readings.values() if not reading.record(request)]
        if outdated and request.method == "GET":
            return HttpResponseRedirect(request.get_full_path())
        return response

    return remembering


def asking_user() -> User | None:
    """Whoever made the request that is being answered. None in commands, jobs and notebooks."""
    return signed_in_user(request) if (request := current_request.get()) else None


def figures_guard(study: Study) -> None:
    """Whatever reads a study's labels as a whole starts here. Commands, jobs and notebooks pass."""
    if study.has_model_votes:
        raise Conflict("An upgrade of this study was interrupted. Run `bugstudy migrate` to finish it.")
    if (user := asking_user()) and (member := study.members.filter(user=user).first()):
        require_figures(member)
    elif not user:
        command_sighting_record(study.id)


def predictions_guard(study: Study) -> None:
    """For files that hold every prediction outside open rounds. Leaving some out would pass for the whole."""
    if (user := asking_user()) and (member := study.members.filter(user=user).first()):
        shared = Prediction.objects.filter(run__study=study, candidate__is_selected=True).outside_open_rounds()
        if shared.exclude(candidate__in=prediction_candidates(member)).exists():
            raise Forbidden("This file holds a model's answers for items that you may yet rate. A lead can get it.")


def decided_items(study: Study) -> CandidateQuerySet:
    """The items that tables and counts are made of."""
    figures_guard(study)
    return study.candidates.decided()
