from django.db import models
from django.utils import timezone

from annotations.models.append_only import AppendOnly
from annotations.models.studies import Member, Study


class OneTimeLink(models.Model):
    """Only the hash of its secret is kept. It works only while the one who made it leads the study."""

    secret_hash = models.CharField(max_length=64, unique=True)
    created_by = models.ForeignKey(Member, on_delete=models.PROTECT, related_name="+")
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True


class Invitation(OneTimeLink):
    study = models.ForeignKey(Study, on_delete=models.PROTECT, related_name="invitations")
    note = models.CharField(max_length=200, blank=True, help_text="Whom it is for.")
    roles = models.JSONField(default=list, blank=True)


class PasswordReset(OneTimeLink):
    member = models.ForeignKey(Member, on_delete=models.PROTECT, related_name="password_resets")


class TeamEvent(AppendOnly):
    """A line of the log on the Team page."""

    study = models.ForeignKey(Study, on_delete=models.PROTECT, related_name="team_events")
    summary = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
