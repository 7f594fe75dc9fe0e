"""Log what each member was shown. Reopening a round, joining one late and a model's accuracy all go by this log."""

from collections.abc import Collection
from contextlib import suppress
from contextvars import ContextVar
from datetime import datetime
from functools import partial
from typing import Any

from django.db import DatabaseError, transaction
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.utils import timezone

from annotations.access.roles import View, current_request, view_setting
from annotations.access.viewer import Viewer, member_of
from annotations.models import Candidate, CandidateQuerySet, LabelView, Member, Remedy, Round, Study, study_lock
from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList, rows_insert
from bugstudy.database.transactions import short_transaction

Extent = LabelView.Extent
# An export shows every model's answer for every item.
VIEWS_AT_ONCE = 4000
# By a member's study and id: how many reopenings there were when the request began to read, and what it read.
_readings: ContextVar[dict[tuple[int, int], tuple[int, set[str]]]] = ContextVar("readings")


def reading_note(viewer: Viewer, extent: str = "") -> None:
    """Log that the viewer is about to read others' labels. By default, it is as much as the page says that it shows."""
    if (member := member_of(viewer)) and (request := current_request.get()):
        if (key := (member.study_id, member.id)) not in (readings := _readings.get()):
            readings[key] = reopening_count(member.study_id), set()
        readings[key][1].add(extent or view_setting(request, "shows") or Extent.EVERYTHING)
    else:
        # The caller's own transaction may be one that cannot write.
        transaction.on_commit(
            partial(_record_if_possible, viewer.study.id, member.id if member else None, extent or Extent.EVERYTHING)
        )


def _record_if_possible(study_id: int, member_id: int | None, extent: str) -> None:
    """A notebook's database account may be one that can only read."""
    with suppress(DatabaseError):
        _record(study_id, member_id, extent)


def log_middleware(get_response: View) -> View:
    """Write a request's readings to the log when it ends. If a round was reopened meanwhile, load the page again."""

    def logging(request: HttpRequest) -> HttpResponseBase:
        readings: dict[tuple[int, int], tuple[int, set[str]]] = {}
        request_token, readings_token = current_request.set(request), _readings.set(readings)
        try:
            response = get_response(request)
        finally:
            current_request.reset(request_token)
            _readings.reset(readings_token)
        for (study_id, member_id), (reopenings, extents) in readings.items():
            for extent in extents:
                route = request.resolver_match
                _record(
                    study_id,
                    member_id,
                    extent,
                    route.kwargs["candidate_id"] if route and extent == Extent.ITEM else None,
                )
            if request.method == "GET" and reopening_count(study_id) != reopenings:
                response = HttpResponseRedirect(request.get_full_path())
        return response

    return logging


def reopening_count(study_id: int) -> int:
    return Remedy.objects.filter(study=study_id, kind=Remedy.Kind.REOPENED).count()


def _record(study_id: int, member_id: int | None, extent: str, candidate_id: int | None = None) -> None:
    """Writes only where a round has opened or closed since the last such entry, so most readings stay reads."""
    fields = {"study_id": study_id, "member_id": member_id, "extent": extent, "candidate_id": candidate_id}
    rounds = Round.objects.filter(study=study_id).exclude(opened_at=None)
    if last := LabelView.objects.filter(**fields).values_list("seen_at", flat=True).first():
        rounds = rounds.filter(Q(opened_at__gt=last) | Q(closed_at__gt=last))
    if rounds.exists():
        with transaction.atomic():
            # A reopening under way either finds this entry, or has ended before it is stored.
            study_lock(Study(id=study_id))
            if not LabelView.objects.filter(**fields).update(seen_at=timezone.now()):
                LabelView.objects.create(**fields)


def prediction_views_record(member: Member, shown: Collection[tuple[int, str]]) -> None:
    """Log that the member was shown these predictions, each given as a candidate's id and a model's name."""
    candidates = Candidate.objects.filter(id__in=IdList({id for id, _ in shown}))
    decided = dict(candidates.with_every_label().values_list("id", "decision_id"))
    decides = member.is_rater or member.is_adjudicator
    known = set(prediction_views(member.study).filter(member=member).values_list("candidate_id", "model", "may_sway"))
    rows = sorted({(id, model, decides and id not in decided) for id, model in shown} - known)
    fields = ["candidate_id", "model", "may_sway", "decision_id"]
    common: dict[str, Any] = {"study_id": member.study_id, "member_id": member.id, "extent": Extent.PREDICTION}
    for batch in batches(((*row, decided.get(row[0])) for row in rows), VIEWS_AT_ONCE):
        with short_transaction() if len(batch) == VIEWS_AT_ONCE else transaction.atomic():
            rows_insert(LabelView, fields, batch, skip_existing=True, **common)


def prediction_views(study: Study) -> QuerySet[LabelView]:
    return study.label_views.filter(extent=Extent.PREDICTION)


def label_views_since(study_id: int, moment: datetime | None) -> QuerySet[LabelView]:
    """The entries for people's labels, and for figures made from them."""
    extents = [Extent.TOTALS, Extent.ITEM, Extent.EVERYTHING]
    return LabelView.objects.filter(study=study_id, extent__in=extents, seen_at__gte=moment)


def items_viewed(views: Collection[LabelView], candidates: CandidateQuerySet) -> CandidateQuerySet:
    """Those of the items whose own labels were in view. An item's page also lists its duplicates."""
    if any(view.extent == Extent.EVERYTHING for view in views):
        return candidates
    opened = Candidate.objects.filter(id__in=[view.candidate_id for view in views if view.candidate_id])
    return candidates.filter(id__in=opened) | candidates.duplicates_of(opened)


def views_follow(*, spare: Candidate, lasting: Candidate) -> None:
    """Two candidates turned out to be one item. Whoever saw something of the spare one has seen it of the other."""
    copies = list(LabelView.objects.filter(candidate=spare, extent__in=[Extent.PREDICTION, Extent.AGENT]))
    for view in copies:
        view.pk, view.candidate = None, lasting
    LabelView.objects.bulk_create(copies, ignore_conflicts=True)
