"""Who may have read others' answers, and when. Reopening a round and joining one late both go by it.

`access.py` reports every reading here. What cannot be narrowed down counts as a reading of everything.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from django.db import DatabaseError, transaction
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from annotations.models import Candidate, CandidateQuerySet, Remedy, Round, Sighting, Study, study_lock

# By their routes' names: pages that show only counts, and pages that show only the item in their address.
TOTALS_ROUTES = {"study", "round", "codebook", "codebook-log", "collect", "collect-funnel", "label-submit"}
TOTALS_ROUTES |= {"agreement", "round-agreement", "findings"}
ITEM_ROUTES = {"item", "item-remark", "item-reopen", "dispute", "dispute-settle"}


@dataclass(frozen=True)
class Reading:
    """A request's use of a study's labels."""

    study_id: int
    member_id: int
    reopenings: int

    @classmethod
    def begin(cls, study_id: int, member_id: int) -> "Reading":
        return cls(study_id, member_id, _reopenings(study_id))

    def record(self, request: HttpRequest) -> bool:
        """False where a round was reopened meanwhile, so that what was read may no longer be shown."""
        route = request.resolver_match
        if route and route.url_name in ITEM_ROUTES:
            sighting_record(self.study_id, self.member_id, Sighting.Extent.ITEM, route.kwargs["candidate_id"])
        else:
            is_totals = route and route.url_name in TOTALS_ROUTES
            extent = Sighting.Extent.TOTALS if is_totals else Sighting.Extent.EVERYTHING
            sighting_record(self.study_id, self.member_id, extent)
        return _reopenings(self.study_id) == self.reopenings


def _reopenings(study_id: int) -> int:
    return Remedy.objects.filter(study=study_id, kind=Remedy.Kind.REOPENED).count()


def sighting_record(study_id: int, member_id: int | None, extent: str, candidate_id: int | None = None) -> None:
    """Writes only where a round has opened or closed since the last such sighting, so most readings stay reads."""
    fields = {"study_id": study_id, "member_id": member_id, "extent": extent, "candidate_id": candidate_id}
    rounds = Round.objects.filter(study=study_id).exclude(opened_at=None)
    if last := Sighting.objects.filter(**fields).values_list("seen_at", flat=True).first():
        rounds = rounds.filter(Q(opened_at__gt=last) | Q(closed_at__gt=last))
    if rounds.exists():
        with transaction.atomic():
            # A reopening under way either finds this sighting, or has ended before it is stored.
            study_lock(Study(id=study_id))
            if not Sighting.objects.filter(**fields).update(seen_at=timezone.now()):
                Sighting.objects.create(**fields)


def command_sighting_record(study_id: int) -> None:
    """For a command or a notebook, whose database account may be one that can only read."""

    def record() -> None:
        with suppress(DatabaseError):
            sighting_record(study_id, None, Sighting.Extent.EVERYTHING)

    # The caller's own transaction may be one that cannot write.
    transaction.on_commit(record)


def sightings_since(study_id: int, moment: datetime | None) -> QuerySet[Sighting]:
    return Sighting.objects.filter(study=study_id, seen_at__gte=moment)


def items_seen(sightings: Collection[Sighting], candidates: CandidateQuerySet) -> CandidateQuerySet:
    """Those of the items whose own labels were in view. An item's page also lists its duplicates."""
    if any(sighting.extent == Sighting.Extent.EVERYTHING for sighting in sightings):
        return candidates
    opened = Candidate.objects.filter(id__in=[each.candidate_id for each in sightings if each.candidate_id])
    return candidates.filter(id__in=opened) | candidates.duplicates_of(opened)
