"""What machines answered. A prediction is measured against decisions, and never becomes one."""

from typing import Any, Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotations.models.candidates import Candidate
from annotations.models.codebook import Code, Dimension
from annotations.models.imports import Import
from annotations.models.rounds import Assignment, Round
from annotations.models.studies import Member, Study
from annotations.models.verdicts import Verdict

# The `problem` of a prediction whose answer no longer counts. That is no failure of the model.
WITHDRAWN = "The answer was withdrawn, because the model had been shown a label of the same bug."


class ModelRun(models.Model):
    """One set of predictions: from one prompt and settings, one imported file, one training, a member or an agent."""

    class Source(models.TextChoices):
        LANGUAGE_MODEL = "language_model", "A prompt"
        IMPORT = "import", "An import"
        CLASSIFIER = "classifier", "Training on the decisions"
        MEMBER = "member", "A member marked as a model"
        AGENT = "agent", "A coding agent"

    class Choice(models.TextChoices):
        CHOSEN = "chosen", "A lead put it in the figures"
        TAKEN_OUT = "taken_out", "A lead took it out of the figures"

    class ExampleSource(models.TextChoices):
        OWN = "own", "this study"
        REPEATED = "repeated", "the study that this one repeats"
        OTHER = "other", "another study"

    study = models.ForeignKey(Study, on_delete=models.PROTECT, related_name="model_runs")
    model = models.CharField(max_length=200)
    # The run that speaks for its model in figures and estimates.
    is_current = models.BooleanField(default=False)
    # Empty unless a lead has chosen. No run enters the figures by itself against a lead's choice.
    choice = models.CharField(max_length=9, choices=Choice, blank=True)
    source_import = models.ForeignKey(
        Import, null=True, blank=True, on_delete=models.PROTECT, related_name="model_runs"
    )
    source = models.CharField(max_length=14, choices=Source, default=Source.LANGUAGE_MODEL)
    member = models.OneToOneField(Member, null=True, blank=True, on_delete=models.CASCADE, related_name="+")
    # The member whose coding agent made the run. `settings` and `instructions` then hold what the agent reported.
    run_by = models.ForeignKey(Member, null=True, blank=True, on_delete=models.PROTECT, related_name="+")
    # Only the classifier has this. By dimension key: the counts of its `Accuracy` in training.
    accuracy = models.JSONField(default=dict, blank=True)
    # Only a language model has the rest.
    settings = models.JSONField(default=dict, blank=True)
    instructions = models.TextField(blank=True)
    # The system message without its examples, and the answer's JSON schema, as the run began with them.
    template = models.TextField(blank=True)
    schema = models.JSONField(default=dict, blank=True)
    # Each {"template": ..., "schema": ...} that it went on with, as after a merge of codes. The first is revision 1.
    revisions = models.JSONField(default=list, blank=True)
    # What the first template was made from, to tell a later merge of codes from other changes.
    basis = models.JSONField(default=dict, blank=True)
    # Whose decisions the prompt gives as examples. Empty for none.
    example_source = models.CharField(max_length=8, choices=ExampleSource, blank=True)
    example_study = models.ForeignKey(Study, null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                name="model_has_one_current_run", fields=["study", "model"], condition=Q(is_current=True, member=None)
            )
        ]


def ids_in_open_rounds() -> models.QuerySet[Assignment, Any]:
    """A subquery of the candidates that someone is rating."""
    return Assignment.objects.filter(round__state=Round.State.OPEN).values("candidate_id")


class PredictionQuerySet(models.QuerySet["Prediction"]):
    def answered(self) -> Self:
        return self.exclude(verdict=None)

    def failed(self) -> Self:
        return self.filter(verdict=None).exclude(problem=WITHDRAWN)

    def withdrawn(self) -> Self:
        return self.filter(verdict=None, problem=WITHDRAWN)

    def current(self) -> Self:
        return self.filter(run__is_current=True)

    def outside_open_rounds(self) -> Self:
        """What may go into a file or a view that does not know who will read it."""
        return self.exclude(candidate__in=ids_in_open_rounds())


class Prediction(models.Model):
    run = models.ForeignKey(ModelRun, on_delete=models.CASCADE, related_name="predictions", db_index=False)
    candidate = models.ForeignKey(Candidate, on_delete=models.PROTECT, related_name="predictions")
    # Empty where the model gave no valid answer, or its answer was withdrawn. `problem` then says why.
    verdict = models.ForeignKey(Verdict, null=True, blank=True, on_delete=models.PROTECT, related_name="predictions")
    problem = models.TextField(blank=True)
    reason = models.TextField(blank=True)
    # The prompt was tried on this item, and so may have been fitted to it.
    is_trial = models.BooleanField(default=False)
    # The words of the evidence that led the classifier to a code. By dimension key: a list for each probability.
    words = models.JSONField(default=dict, blank=True)
    # The ids of decided candidates, the most alike first.
    similar = models.JSONField(default=list, blank=True)
    # The run learnt from this item's decision. The item's own prediction comes from a fold that did not.
    was_learnt = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    objects = PredictionQuerySet.as_manager()

    class Meta:
        # Most figures ask for these few rows among many.
        indexes = [
            models.Index(name="prediction_trials", fields=["run"], condition=Q(is_trial=True)),
            models.Index(name="prediction_problems", fields=["run"], condition=Q(verdict=None)),
        ]
        constraints = [
            models.UniqueConstraint(name="prediction_is_unique", fields=["run", "candidate"]),
            models.CheckConstraint(
                name="prediction_has_an_answer_or_a_problem",
                condition=Q(verdict__isnull=False, problem="") | (Q(verdict=None) & ~Q(problem="")),
            ),
        ]


class Probability(models.Model):
    """The probability that a model gives to one code of one bug. That of the label that it gave is its confidence.

    With no dimension, it is the probability of the verdict: that the item holds a bug, or that it holds none.
    """

    prediction = models.ForeignKey(Prediction, on_delete=models.CASCADE, related_name="probabilities")
    position = models.PositiveIntegerField(default=0)
    dimension = models.ForeignKey(
        Dimension, null=True, blank=True, on_delete=models.PROTECT, related_name="+", db_index=False
    )
    # As it was given, so that a merge of codes can be undone. Empty for "none applies", and for a plain value.
    code = models.ForeignKey(Code, null=True, blank=True, on_delete=models.PROTECT, related_name="+", db_index=False)
    value = models.FloatField()
    # The model does little better than naming the commonest code. The value orders codes, and is no confidence.
    only_ranks = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.CheckConstraint(name="probability_is_from_0_to_1", condition=Q(value__gte=0, value__lte=1))
        ]


class RunExample(models.Model):
    """A decided item that a run's prompts show to the model. It is frozen when the run begins."""

    run = models.ForeignKey(ModelRun, on_delete=models.CASCADE, related_name="examples")
    # Its place among the run's examples, from 1.
    number = models.PositiveIntegerField()
    # It may be another study's.
    candidate = models.ForeignKey(Candidate, null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    # The folds whose items are shown this example.
    folds = models.JSONField(default=list)
    is_private = models.BooleanField(default=False)
    key = models.TextField(blank=True)
    text = models.TextField(blank=True)
    # The decision, in the codes of the run's study.
    answer = models.JSONField(default=dict, blank=True)
    # The decision as each revision of the prompt worded it.
    wordings = models.JSONField(default=list, blank=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(name="run_example_is_unique", fields=["run", "number"])]


class ModelExchange(models.Model):
    """A prompt and the server's reply to it, valid or not."""

    run = models.ForeignKey(ModelRun, on_delete=models.CASCADE, related_name="exchanges")
    candidate = models.ForeignKey(Candidate, on_delete=models.PROTECT, related_name="+")
    # The user message. Before it went this revision of the run's template, and this fold's examples.
    prompt = models.TextField(blank=True)
    revision = models.PositiveIntegerField(default=0)
    fold = models.PositiveIntegerField(default=0)
    # The numbers of the fold's examples that were not sent with this item.
    examples_left_out = models.JSONField(default=list, blank=True)
    # The request's format, temperature, seed and limit of tokens. Empty before release 0.4.0.
    parameters = models.JSONField(default=dict, blank=True)
    # What was left out of the evidence, a sentence each.
    cuts = models.JSONField(default=list, blank=True)
    is_private = models.BooleanField(default=False)
    reply = models.TextField(blank=True)
    problem = models.TextField(blank=True)
    # The server rejected the prompt for its length, or cut it.
    was_too_long = models.BooleanField(default=False)
    # The model and its build, as the server names them.
    served_model = models.TextField(blank=True)
    served_build = models.TextField(blank=True)
    prompt_tokens = models.PositiveIntegerField(null=True, blank=True)
    reply_tokens = models.PositiveIntegerField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
