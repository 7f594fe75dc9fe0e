from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotations.models.imports import Import
from annotations.models.studies import Study
from scrapers.models import Item, Repository


class Allowance(models.Model):
    """The installation's owner lets a study see a repository's evidence, should that be private.

    A row that is withdrawn allows nothing. It stays, so that only the owner's own word allows the repository again.
    """

    repository = models.ForeignKey(Repository, on_delete=models.CASCADE, related_name="allowances")
    # Empty for every study.
    study = models.ForeignKey(Study, null=True, blank=True, on_delete=models.CASCADE, related_name="allowances")
    created_at = models.DateTimeField(default=timezone.now)
    is_withdrawn = models.BooleanField(default=False)
    # The owner's import that named the repository, if nothing else did. Undoing it takes the allowance back.
    source_import = models.ForeignKey(
        Import, null=True, blank=True, on_delete=models.SET_NULL, related_name="allowances"
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(name="allowance_is_unique", fields=["repository", "study"]),
            models.UniqueConstraint(name="allowance_for_all_is_unique", fields=["repository"], condition=Q(study=None)),
        ]


class KeptText(models.Model):
    """What imports say of an item whose own row holds evidence, such as a copy from when its repository was public."""

    item = models.OneToOneField(Item, on_delete=models.CASCADE, related_name="kept_text")
    title = models.TextField(blank=True)
    body = models.TextField(blank=True)


class Overwritten(models.Model):
    """What a study's own item held before an import wrote to it. Null where the import said nothing."""

    source_import = models.ForeignKey(Import, on_delete=models.CASCADE, related_name="overwritten")
    item = models.ForeignKey(Item, on_delete=models.CASCADE, related_name="+")
    title = models.TextField(null=True, blank=True)  # noqa: DJ001
    body = models.TextField(null=True, blank=True)  # noqa: DJ001
    landed_at = models.TextField(null=True, blank=True, help_text="In ISO 8601.")  # noqa: DJ001
    paths = models.TextField(null=True, blank=True, help_text="One on each line.")  # noqa: DJ001
