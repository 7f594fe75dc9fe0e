from datetime import timedelta

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

# The fields of a job that no worker runs.
NOT_HELD = {"lease": None, "lease_until": None, "is_stalled": False}


class JobQuerySet(models.QuerySet["Job"]):
    def unfinished(self) -> "JobQuerySet":
        return self.filter(state__in=["queued", "running"])

    def due(self) -> "JobQuerySet":
        """Jobs whose time has come, and those whose worker stopped renewing its lease."""
        now = timezone.now()
        return self.filter(Q(state="queued", run_after__lte=now) | Q(state="running", lease_until__lt=now))


class Job(models.Model):
    """Background work. The row is the record of it; no queue has to remember anything."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    kind = models.CharField(max_length=50)
    title = models.TextField()
    arguments = models.JSONField(default=dict)
    # What the job belongs to, such as "study:3". It decides who may see the job.
    scope = models.CharField(max_length=100, blank=True, db_index=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, null=True, blank=True, on_delete=models.SET_NULL)
    created_at = models.DateTimeField(default=timezone.now)

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    run_after = models.DateTimeField(default=timezone.now)
    lease = models.UUIDField(null=True, blank=True)
    lease_until = models.DateTimeField(null=True, blank=True)
    claims_without_progress = models.PositiveIntegerField(default=0)
    checkpoint = models.JSONField(default=dict)

    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(null=True, blank=True)
    message = models.TextField(blank=True)
    # It is running, but the server that it asks has stopped answering.
    is_stalled = models.BooleanField(default=False)
    # Where the current run began, so that time spent waiting does not distort the estimate.
    claimed_at = models.DateTimeField(null=True, blank=True)
    done_when_claimed = models.PositiveIntegerField(default=0)
    result = models.JSONField(default=dict)
    finished_at = models.DateTimeField(null=True, blank=True)
    # Pages no longer list it.
    is_dismissed = models.BooleanField(default=False)

    objects = JobQuerySet.as_manager()

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="job_has_a_lease_while_running",
                condition=Q(state="running", lease__isnull=False, lease_until__isnull=False)
                | (~Q(state="running") & Q(lease=None, lease_until=None)),
            )
        ]

    @property
    def is_finished(self) -> bool:
        return self.state not in (self.State.QUEUED, self.State.RUNNING)

    @property
    def time_left(self) -> timedelta | None:
        done_in_this_run = self.done - self.done_when_claimed
        if self.state != self.State.RUNNING or not self.total or not self.claimed_at or done_in_this_run <= 0:
            return None
        if self.is_stalled:
            return None
        seconds_each = (timezone.now() - self.claimed_at).total_seconds() / done_in_this_run
        return timedelta(seconds=round(seconds_each * max(self.total - self.done, 0)))


class Worker(models.Model):
    """A sign of life, so that the status page can show a stalled worker."""

    name = models.CharField(max_length=255, unique=True)
    seen_at = models.DateTimeField()
