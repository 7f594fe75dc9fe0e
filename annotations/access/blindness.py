"""Who may see which labels. Every page, API route, export and filter goes through here.

Blindness is one rule. Nobody sees another's labels of an open round. Whoever rates in an open round also sees nothing
else about that round's items: no earlier labels of others, no decision, and no figure made from them.
"""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotations.access.evidence import shared_id
from annotations.access.log import prediction_views_record, reading_note
from annotations.access.viewer import Viewer, member_of
from annotations.models import (
    VERDICT,
    Annotation,
    Assignment,
    Candidate,
    CandidateQuerySet,
    Decision,
    Dispute,
    DisputeQuerySet,
    FixChoice,
    Member,
    ModelRun,
    Prediction,
    PredictionQuerySet,
    Round,
    RunExample,
    Snapshot,
    Study,
)
from annotations.models.decisions import rests_on_an_open_round
from bugstudy.database.transactions import read_once
from bugstudy.errors import Conflict, Forbidden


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
    # The member's coding agent sees no label of an open round, not even the member's own.
    allowed = finished if member.agent_token else Q(assignment__rater=member) | finished
    return Annotation.objects.filter(allowed, assignment__round__study=member.study_id)


def visible_annotations(member: Member) -> QuerySet[Annotation]:
    """Without voided rounds and set-aside members. The current ones have `assignment__annotation=F("id")`."""
    withdrawn = Q(assignment__round__state=Round.State.VOIDED) | Q(assignment__rater__is_set_aside=True)
    return visible_history(member).exclude(withdrawn)


def visible_decisions(member: Member) -> QuerySet[Decision]:
    """Every revision that the member may see. The current ones have `candidate__decision=F("id")`."""
    return Decision.objects.filter(candidate__in=unblinded_candidates(member)).exclude(rests_on_an_open_round())


def visible_disputes(member: Member) -> DisputeQuerySet:
    """A round that was reopened has disputes from its first close, which are hidden again."""
    return Dispute.objects.filter(candidate__in=unblinded_candidates(member)).exclude(round__state=Round.State.OPEN)


def waiting_fix_choices(study_id: int) -> QuerySet[FixChoice]:
    """What raters have said of the fixes of an open round's items. Until it closes, each holds for its rater alone."""
    rated = Assignment.objects.annotate(report_id=shared_id("candidate__item__")).filter(
        report_id=OuterRef("report_id"),
        round__state=Round.State.OPEN,
        round__opened_at__lte=OuterRef("created_at"),
        round__raters__member=OuterRef("member_id"),
    )
    return FixChoice.objects.filter(Exists(rated), study=study_id)


def prediction_candidates(member: Member, *, is_asked: bool = False) -> CandidateQuerySet:
    """The items on which the member may see a machine's answer. It would sway a rater whose turn is yet to come.

    So a rater sees one for an undecided item only on asking: a lead for any item, and others for one in dispute.
    """
    known = unblinded_candidates(member)
    if not member.is_rater or (is_asked and member.is_lead):
        return known
    return known.with_every_label() | known.disputed() if is_asked else known.with_every_label()


def visible_predictions(viewer: Viewer, *, is_asked: bool = False) -> PredictionQuerySet:
    if not (member := member_of(viewer)):
        return Prediction.objects.filter(run__study=viewer.study)
    allowed = Prediction.objects.filter(candidate__in=prediction_candidates(member, is_asked=is_asked))
    # An undo moves runs to a hidden study before it erases them.
    discarded = ModelRun.objects.filter(study__hidden_at__isnull=False)
    return allowed.exclude(run__in=runs_hidden_from(member)).exclude(run__in=discarded)


def runs_hidden_from(member: Member) -> QuerySet[ModelRun, Any]:
    """A subquery of the runs that learnt from an item which the member is rating again. They could give it away."""
    learnt = Prediction.objects.filter(was_learnt=True, candidate__in=blind_candidate_ids(member))
    examples = RunExample.objects.filter(candidate__in=blind_candidate_ids(member))
    runs = ModelRun.objects.filter(study=member.study_id)
    return runs.filter(Q(id__in=learnt.values("run_id")) | Q(id__in=examples.values("run_id"))).values("id")


def require_unblinded(member: Member, candidate: Candidate) -> None:
    if blind_candidate_ids(member).filter(candidate=candidate).exists():
        raise Forbidden("This item is in an open round in which you rate. Its labels are hidden until that closes.")
    reading_note(member)


@read_once
def figures_are_withheld(member: Member) -> bool:
    """Whether tables, kappas and whole exports would tell the member about an item that they are rating.

    Leaving those items out would give a wrong figure, and one from which the rest could be worked out.
    """
    decided = Q((f"candidate__{VERDICT}__isnull", False))
    earlier = decided | Q(candidate__assignments__round__state=Round.State.CLOSED)
    return blind_candidate_ids(member).filter(earlier).exists()


def require_figures(viewer: Viewer) -> Study:
    """Give the viewer's study, if they may read its labels as a whole. Whatever reads them so starts here."""
    if (member := member_of(viewer)) and figures_are_withheld(member):
        raise Forbidden(
            "You rate in an open round that repeats earlier items, so results are hidden from you until it closes."
        )
    if viewer.study.is_upgrading:
        raise Conflict("An upgrade of this study was interrupted. Run `bugstudy migrate` to finish it.")
    reading_note(viewer)
    return viewer.study


def require_snapshot(viewer: Viewer, snapshot: Snapshot) -> None:
    """A snapshot keeps decisions that have been taken back since, and whose items may be in a round again."""
    if (member := member_of(viewer)) and snapshot.entries.filter(
        decision__candidate__in=blind_candidate_ids(member)
    ).exists():
        raise Forbidden("This snapshot holds items that you are rating, so it is hidden from you until that closes.")


def is_blind_to_a_screen(member: Member) -> bool:
    """Whether a closed draw's strata would tell the member what a model said of the items that they are rating."""
    screened = Round.objects.filter(study=member.study_id, state=Round.State.CLOSED, sampling__drawn__has_key="screen")
    return blinding_rounds(member).exists() and screened.exists()


def require_all_predictions(viewer: Viewer, *, is_handed_over: bool = True) -> None:
    """Check and log a file that holds every prediction outside open rounds. A part would pass for the whole."""
    if member := member_of(viewer):
        shared = Prediction.objects.filter(
            run__study=member.study_id, candidate__is_selected=True
        ).outside_open_rounds()
        if shared.exclude(id__in=visible_predictions(member, is_asked=True)).exists():
            raise Forbidden(
                "This file holds a model's answers for items that you may still have to rate. A lead can get it."
            )
        if is_handed_over and member.is_rater:
            undecided = shared.exclude(candidate__in=member.study.candidates.with_every_label())
            prediction_views_record(member, list(undecided.values_list("candidate_id", "run__model")))


def decided_items(viewer: Viewer) -> CandidateQuerySet:
    """The items that tables and counts are made of."""
    return require_figures(viewer).candidates.decided()
