from django.db import models
from django.utils import timezone

from annotations.models.candidates import Candidate
from annotations.models.decisions import Decision
from annotations.models.rounds import Round
from annotations.models.studies import Member, Study


class SuggestionSet(models.Model):
    """What the classifier's latest training on a study left. The next training replaces it."""

    study = models.OneToOneField(Study, on_delete=models.CASCADE, related_name="suggestion_set")
    # By dimension key: the counts of annotations.predictions.sources.classifier.classifier.Accuracy.
    accuracy = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)


class Suggestion(models.Model):
    """A classifier's guesses for one item. Never a rater's label, and never in kappa or findings."""

    set = models.ForeignKey(SuggestionSet, on_delete=models.CASCADE, related_name="suggestions", db_index=False)
    candidate = models.ForeignKey(Candidate, on_delete=models.CASCADE, related_name="+")
    # By dimension key, best first: [{"code": id, "score": ..., "reasons": [...]}].
    guesses = models.JSONField(default=dict)
    # The ids of decided candidates, the most alike first.
    similar = models.JSONField(default=list)
    # The item's decision, where the training learnt from it. Its own guesses come from a fold that did not.
    learnt_from = models.ForeignKey(Decision, null=True, blank=True, on_delete=models.CASCADE, related_name="+")
    # How far the first guess leads that decision's code, in the dimension where it leads most.
    doubt = models.FloatField(default=0)
    doubted_dimension = models.CharField(max_length=80, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(name="suggestion_is_unique", fields=["set", "candidate"])]


class SuggestionSighting(models.Model):
    """That a rater was shown suggestions in a round. It stays true whatever the round's setting becomes."""

    round = models.ForeignKey(Round, on_delete=models.PROTECT, related_name="suggestion_sightings", db_index=False)
    member = models.ForeignKey(Member, on_delete=models.PROTECT, related_name="+")
    first_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(name="suggestion_sighting_is_unique", fields=["round", "member"])]
