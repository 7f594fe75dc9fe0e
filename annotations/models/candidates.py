"""An item's place in a study, and the rules that say where it stands."""

from collections import Counter
from collections.abc import Collection
from datetime import date
from typing import Any, Self

from django.db import models
from django.db.models import Case, Count, Exists, F, Func, OuterRef, Q, QuerySet, Sum, When
from django.db.models.functions import Cast, Coalesce, Left

from annotations.models.studies import Project, Study
from scrapers.models import Item

# From a candidate to what its current decision says. Empty where there is no decision, or it was retracted.
VERDICT = "decision__verdict"
_DROPPED = Q(origin__in=["rule", "recall"], matched__isnull=True) & (
    Q(project__selected_at__isnull=False) | Q(project__selection_record__has_key="is_covered")
)


def item_moment(which: str, path: str = "") -> F | Func | Case:
    """When an item was "created", "closed" or "landed". Git knows only the landing, and an issue lands by closing."""
    closed = Coalesce(f"{path}closed_at", f"{path}landed_at")
    landed = Case(When(Q((f"{path}kind", Item.Kind.ISSUE)), then=closed), default=f"{path}landed_at")
    return F(f"{path}created_at") if which == "created" else closed if which == "closed" else landed


def study_moment(study: Study, path: str = "") -> Func:
    """An item's date in samples and tables: the one that the study's rule goes by, or else the last that it has."""
    others = (f"{path}{name}" for name in ("landed_at", "closed_at", "created_at"))
    return Coalesce(item_moment(study.selection.get("date", "landed"), path), *others)


def study_day(study: Study, path: str = "") -> Func:
    """The UTC day of `study_moment` as text, for `day_of`. That is several times quicker to read than a time."""
    return Left(Cast(study_moment(study, path), models.TextField()), len("2020-01-31"))


def day_of(text: str | None) -> date | None:
    return date.fromisoformat(text) if text else None


class CandidateQuerySet(models.QuerySet["Candidate"]):
    def selected(self) -> Self:
        return self.filter(is_selected=True)

    def dropped_by_the_rule(self) -> Self:
        """Those that came by the rule, which has since been applied and did not take them."""
        return self.filter(_DROPPED)

    def in_population(self) -> Self:
        """Those that today's rule takes or a person added. One that was removed by hand stays, as an exclusion."""
        is_by_hand = ~Q(reason="") & Q(is_undone=False)
        return self.filter(Q(is_selected=True) & (is_by_hand | ~_DROPPED) | is_by_hand & ~_DROPPED)

    def with_decision(self) -> Self:
        return self.filter(**{f"{VERDICT}__isnull": False})

    def with_every_label(self) -> Self:
        """Those with a decision in which no label is still missing because it waits for an adjudicator."""
        return self.with_decision().exclude(decision__label_origins__origin="waiting")

    def undecided(self) -> Self:
        return self.filter(**{VERDICT: None})

    def decided(self) -> Self:
        """What the findings are made of."""
        return self.selected().with_decision()

    def with_bugs(self) -> Self:
        return self.filter(**{f"{VERDICT}__bug_count__gt": 0})

    def without_bugs(self) -> Self:
        """Decided as excluded or as a duplicate."""
        return self.filter(**{f"{VERDICT}__bug_count": 0})

    def excluded(self) -> Self:
        return self.filter(**{f"{VERDICT}__exclusion__isnull": False})

    def duplicates(self) -> Self:
        return self.filter(**{f"{VERDICT}__duplicate_of__isnull": False})

    def duplicates_of(self, originals: "Collection[int] | QuerySet[Candidate]") -> Self:
        return self.filter(**{f"{VERDICT}__duplicate_of__in": originals})

    def original_ids(self) -> QuerySet[Any, int | None]:
        return self.values_list(f"{VERDICT}__duplicate_of", flat=True)

    def having(self, *choices: QuerySet[Any], to_verdict: str = "verdict") -> Self:
        """Those whose decision has one of the given bugs or, with `to_verdict="bug__verdict"`, labels."""
        found = (Exists(rows.filter(**{to_verdict: OuterRef(VERDICT)})) for rows in choices)
        return self.filter(Q(*found, _connector=Q.OR))

    def disputed(self) -> Self:
        return self.filter(id__in=self._open_disputes())

    def undisputed(self) -> Self:
        return self.exclude(id__in=self._open_disputes())

    def _open_disputes(self) -> QuerySet[Any, Any]:
        disputes: Any = self.model._meta.get_field("disputes").related_model
        return disputes.objects.open().values("candidate_id")

    def count_by(self, *fields: str) -> Counter[Any]:
        """By one field's values, or by tuples of several."""
        rows = self.order_by().values_list(*fields).annotate(Count("id"))
        return Counter({row[0] if len(fields) == 1 else row[:-1]: row[-1] for row in rows})

    def bugs_by_project(self) -> Counter[int]:
        return Counter(
            dict(self.order_by().values_list("project_id").annotate(Sum(f"{VERDICT}__bug_count", default=0)))
        )


class Candidate(models.Model):
    """An item's place in a study. Assignments and decisions hang on this, not on the item."""

    class Origin(models.TextChoices):
        RULE = "rule", "Selection rule"
        HAND = "hand", "Added by hand"
        IMPORT = "import", "Imported"
        RECALL = "recall", "Drawn to estimate recall"

    study = models.ForeignKey(Study, on_delete=models.PROTECT, related_name="candidates")
    item = models.ForeignKey(Item, on_delete=models.PROTECT, related_name="candidates")
    project = models.ForeignKey(Project, on_delete=models.PROTECT, related_name="candidates")
    origin = models.CharField(max_length=6, choices=Origin)
    # Why the selection rule takes the item. Null where it does not.
    matched = models.JSONField(null=True, blank=True)
    # False for an item that was removed, or drawn only to estimate recall. Such items stay out of the findings.
    is_selected = models.BooleanField(default=True)
    reason = models.TextField(blank=True, help_text="Why it was added or removed by hand.")
    # Left behind by an import that was undone, which is nobody's choice against it.
    is_undone = models.BooleanField(default=False)
    # It turned out to be the same item as another candidate, and stays only to hold its history.
    is_merged_away = models.BooleanField(default=False)
    # The latest revision.
    decision = models.OneToOneField("Decision", null=True, blank=True, on_delete=models.PROTECT, related_name="+")

    objects = CandidateQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(name="candidate_is_unique", fields=["study", "item"])]
