from typing import Self

from django.conf import settings
from django.db import models
from django.db.models import F, Q
from django.urls import reverse
from django.utils import timezone

from bugstudy.accounts.models import ApiToken
from scrapers.models import Repository


class StudyQuerySet(models.QuerySet["Study"]):
    def shown(self) -> Self:
        return self.filter(hidden_at=None)


class Study(models.Model):
    slug = models.SlugField(max_length=80, unique=True)
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    credit = models.TextField(blank=True, help_text="Who labelled the data, where that was not this team.")
    # Invented items with labels made by a model. Every page and output says so.
    is_synthetic = models.BooleanField(default=False)
    preset = models.CharField(max_length=80, blank=True)
    inclusion_question = models.CharField(max_length=300, default="Does it fix a bug?")
    selection = models.JSONField(default=dict, blank=True)
    # Named periods for trends: [{"name": ..., "since": "2021-05-28"}], in order.
    eras = models.JSONField(default=list, blank=True)
    # In words, the study that this one repeats, whose shares its claims hold.
    repeats = models.TextField(blank=True)
    # The study from which this one was made as a repeat, if it is still in this installation.
    repeated_study = models.ForeignKey("self", null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    # The earlier study's selection rule. Empty where it is not on record.
    repeated_selection = models.JSONField(default=dict, blank=True)
    kappa_threshold = models.FloatField(default=0.8)
    # A lead's description of the raters' experience and training, for the methods.
    rater_experience = models.TextField(blank=True)
    # From an upgrade until its end: what today's code derives from the migrated records is yet to be made.
    is_upgrading = models.BooleanField(default=False)
    # An archived study can be read, and changed by no page or API route.
    archived_at = models.DateTimeField(null=True, blank=True)
    # Set while a package's import builds the study, or while it is erased. No page, command or SQL view has it then.
    hidden_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects = StudyQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("study", args=[self.slug])

    @property
    def job_scope(self) -> str:
        return f"study:{self.id}"


class Project(models.Model):
    study = models.ForeignKey(Study, on_delete=models.PROTECT, related_name="projects")
    name = models.CharField(max_length=200)
    repositories = models.ManyToManyField(Repository, blank=True, related_name="projects")
    since = models.DateField(null=True, blank=True)
    until = models.DateField(null=True, blank=True)
    # Empty until the selection rule has run on scraped items. Until then the number of candidates is unknown.
    selected_at = models.DateTimeField(null=True, blank=True)
    # What was done when the rule was last applied. `annotations.selection.records` has the keys.
    selection_record = models.JSONField(default=dict, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(name="project_name_is_unique", fields=["study", "name"]),
            models.CheckConstraint(
                name="project_window_runs_forward",
                condition=Q(since=None) | Q(until=None) | Q(since__lte=F("until")),
            ),
        ]

    def __str__(self) -> str:
        return self.name


class Member(models.Model):
    """Someone in a study. A member with no other role is a viewer. Imported raters have no account."""

    study = models.ForeignKey(Study, on_delete=models.PROTECT, related_name="members")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, null=True, blank=True, on_delete=models.PROTECT, related_name="memberships"
    )
    name = models.CharField(max_length=200)
    is_lead = models.BooleanField(default=False)
    is_rater = models.BooleanField(default=False)
    is_adjudicator = models.BooleanField(default=False)
    # A model, not a person: its labels are predictions, and decide nothing.
    is_model = models.BooleanField(default=False)
    # Someone who leaves loses access. Their labels stay.
    has_left = models.BooleanField(default=False)
    # Their labels stay on record, and count in no decision, kappa or export.
    is_set_aside = models.BooleanField(default=False)

    # Not stored. It is set while a coding agent asks in this member's name.
    agent_token: ApiToken | None = None

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(name="member_account_is_unique", fields=["study", "user"]),
            models.UniqueConstraint(name="member_name_is_unique", fields=["study", "name"]),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def has_a_role(self) -> bool:
        return self.is_lead or self.is_rater or self.is_adjudicator


def study_lock(study: Study) -> Study:
    """Changes to a study take turns. Returns the study as it now stands."""
    return Study.objects.select_for_update(no_key=True).get(id=study.id)
