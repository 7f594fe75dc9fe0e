"""What a run would ask, of which items, before anything is sent."""

import hashlib
from dataclasses import fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from django.db.models import Max, Q

from annotations.access.leaving import needs_permission
from annotations.access.viewer import Viewer
from annotations.llm.replies import PROMPT_TOO_LONG
from annotations.llm.schemas import PortableSchema
from annotations.models import CandidateQuerySet, ModelRun, Prediction, RunExample, Study
from annotations.models.predictions import WITHDRAWN, ids_in_open_rounds
from annotations.predictions.kinship import Kinship
from annotations.predictions.reading import tried_ids
from annotations.predictions.sources.language_model.continuing import asks_the_same
from annotations.predictions.sources.language_model.examples import (
    ExampleSet,
    examples_choose,
    examples_private,
    examples_unreadable,
    viewer_in,
)
from annotations.predictions.sources.language_model.options import NO_EXAMPLES, Extent, Settings
from annotations.predictions.sources.language_model.prompts import Prompt, prompts_of, with_evidence
from annotations.predictions.sources.language_model.questions import LabellingTask
from annotations.text import name_checked, text_check
from bugstudy.database.bulk import IdList
from bugstudy.errors import Choice, Refusal

CHARACTERS_A_TOKEN = 3.5
PROMPTS_MEASURED = 20
PRIVATE_EXAMPLES = "Items with private evidence or an imported description serve only if you send those."
WITHOUT_EXAMPLES = Choice("examples", (NO_EXAMPLES,), "go without examples")


class ExampleOrigin(NamedTuple):
    # A value of `ModelRun.ExampleSource`, or "" for no examples.
    kind: str = ""
    # None also where that study has been deleted.
    study: Study | None = None

    @classmethod
    def of(cls, study: Study, source: Study | None) -> Self:
        kinds = {study.repeated_study_id: ModelRun.ExampleSource.REPEATED, study.id: ModelRun.ExampleSource.OWN}
        return cls(kinds.get(source.id, ModelRun.ExampleSource.OTHER), source) if source else cls()

    @classmethod
    def after(cls, study: Study, earlier: ModelRun | None) -> Self:
        """What a run takes by default: the earlier run's source, or else the study that this one repeats."""
        if earlier and earlier.basis:
            return cls(earlier.example_source, earlier.example_study)
        return cls.of(study, study.repeated_study)


def latest_run(study: Study, model: str = "") -> ModelRun | None:
    """The run whose settings the next one takes. It is this model's if that has one, or else any model's.

    A run that a lead chose comes first, then the one last worked on. Trials and runs that were taken out come last.
    """
    runs = study.model_runs.filter(source=ModelRun.Source.LANGUAGE_MODEL)
    runs = runs.annotate(worked_on=Max("predictions__id", filter=Q(predictions__is_trial=False), default=0))

    def rank(run: Any) -> tuple[Any, ...]:
        is_chosen, is_out = run.choice == ModelRun.Choice.CHOSEN, run.choice == ModelRun.Choice.TAKEN_OUT
        return not is_out, is_chosen, run.worked_on, run.id

    return max(runs.filter(model=model), key=rank, default=None) or runs.last()


class RunPlan:
    def __init__(self, viewer: Viewer, model: str, instructions: str, settings: Settings, extent: Extent) -> None:
        text_check(instructions, "The instructions")
        self.viewer, self.study, self.model = viewer, viewer.study, name_checked(model, "The model's name")
        self.settings, self.extent = settings, extent
        self.question = LabellingTask(self.study, instructions.replace("\r\n", "\n").strip())
        # The run that this goes on with. None where the model, prompt, examples or settings are new.
        self.run: ModelRun | None = None
        self.origin, self._examples = ExampleOrigin(), list[RunExample]()
        self._kinship: Kinship | None = None
        # Why the examples that it would take by default are not used.
        self.lack_of_examples = ""

    @classmethod
    def of(cls, viewer: Viewer, model: str, **given: Any) -> Self:
        """Plan from the given options. What is not given stays as it was when the model was last asked."""
        earlier = latest_run(viewer.study, " ".join(model.split()))
        own, of_extent = (
            {field.name: given[field.name] for field in fields(kind) if field.name in given}
            for kind in (Settings, Extent)
        )
        instructions = given.get("instructions", earlier.instructions if earlier else "")
        plan = cls(viewer, model, instructions, replace(Settings.after(earlier), **own), Extent(**of_extent))
        slug = given.get("examples")
        plan._take_examples(_named_origin(viewer, slug) if slug else ExampleOrigin.after(viewer.study, earlier))
        if slug and plan.lack_of_examples:
            raise Refusal(plan.lack_of_examples, WITHOUT_EXAMPLES)
        return plan

    @classmethod
    def continuing(cls, viewer: Viewer, run: ModelRun, extent: Extent) -> Self:
        """Plan to go on with a run, under the codes as they now stand."""
        plan = cls(viewer, run.model, run.instructions, Settings.of(run), extent)
        if not run.schema:
            raise Refusal("This run was not made by asking a model here, so it cannot go on. Start a new run.")
        # A run from before 0.4.0 has no basis. Its new prompt goes on record as a revision, like any other.
        if run.basis and not asks_the_same(run.basis, plan.question, allows_tidying=True):
            raise Refusal("The codebook has changed since this run began, and not just by merges. Start a new run.")
        plan.run, plan._examples = run, list(run.examples.all())
        plan.origin = ExampleOrigin(run.example_source, run.example_study)
        return plan

    def _take_examples(self, origin: ExampleOrigin) -> None:
        self.origin = origin
        if run := self.matching_run():
            self.run, self._examples = run, list(run.examples.all())
        elif origin.kind:
            if source := viewer_in(origin.study, self.viewer):
                count, private = self.settings.example_count, self.extent.private
                self._kinship = Kinship({self.study.id, source.study.id})
                self._examples = examples_choose(self.study, source, count, private=private, kinship=self._kinship)
            if not self._examples:
                which = ModelRun.ExampleSource(origin.kind).label
                hint = "" if self.extent.private == "send" else f" {PRIVATE_EXAMPLES}"
                self.lack_of_examples = (
                    f"There are no examples: {which} has no decision that can serve as one.{hint}"
                    if source
                    else f"There are no examples: they would come from {which}, and you are not a member of it."
                )
                self._take_examples(ExampleOrigin())

    def matching_run(self) -> ModelRun | None:
        """Find the run with this model, question, examples and settings."""
        runs = self.study.model_runs.filter(model=self.model, source=ModelRun.Source.LANGUAGE_MODEL)
        runs = runs.filter(example_source=self.origin.kind, example_study=self.origin.study)
        matching = (
            run
            for run in runs.order_by("-is_current", "-id")
            if Settings.of(run) == self.settings and asks_the_same(run.basis, self.question)
        )
        return next(matching, None)

    @cached_property
    def examples(self) -> ExampleSet:
        withheld = {each.number for each in examples_unreadable(self.study, self._examples)}
        if self.extent.private == "skip":
            withheld |= {each.number for each in examples_private(self._examples)}
        return ExampleSet(self.study, self.origin.study, self._examples, withheld, kinship=self._kinship)

    @cached_property
    def wording(self) -> dict[str, Any]:
        """The template and schema as they are sent, and as a run records them."""
        return {"template": self.question.template, "schema": PortableSchema(self.question.schema).schema}

    @cached_property
    def tainted_ids(self) -> list[int]:
        return list(self.examples.tainted_ids(self.run)) if self.run else []

    def unasked(self) -> CandidateQuerySet:
        # A prompt that was too long may fit today.
        asked = Prediction.objects.filter(run=self.run or 0).exclude(problem__in=[PROMPT_TOO_LONG, WITHDRAWN])
        # A second trial of one prompt takes the same items, and so finds nothing left to ask.
        asked = asked.filter(is_trial=False) if self.extent.trial else asked
        asked = asked.exclude(candidate__in=IdList(self.tainted_ids))
        return self.study.candidates.selected().exclude(id__in=asked.values("candidate_id"))

    @cached_property
    def candidate_ids(self) -> list[int]:
        """In a fixed random order, so that a part of a run is a fair sample."""
        wanted = with_evidence(self.unasked())
        wanted = wanted.exclude(needs_permission("item__")) if self.extent.private == "skip" else wanted
        ids = sorted(wanted.values_list("id", flat=True), key=lambda id: hashlib.sha256(b"%d" % id).digest())
        if not self.extent.trial:
            return ids[: self.extent.limit]
        # A tried item is lost to the accuracy, so the same few serve each time. Decided ones show what went wrong.
        tried, decided = tried_ids(self.study), set(wanted.with_every_label().values_list("id", flat=True))
        free = set(wanted.exclude(id__in=ids_in_open_rounds()).values_list("id", flat=True))
        ids = sorted(filter(free.__contains__, ids), key=lambda id: (id not in tried, id not in decided))
        done = set(Prediction.objects.filter(run=self.run or 0).values_list("candidate_id", flat=True))
        return [id for id in ids[: self.extent.trial] if id not in done]

    def count_among(self, candidates: CandidateQuerySet) -> int:
        return len(set(candidates.values_list("id", flat=True)).intersection(self.candidate_ids))

    @cached_property
    def private_count(self) -> int:
        """The items and examples that would be sent only after a yes."""
        examples = [each for each in examples_private(self._examples) if each.number not in self.examples.withheld]
        items = self.count_among(self.study.candidates.filter(needs_permission("item__")))
        return items + len(examples) if self.candidate_ids else 0

    def prompts(self, candidate_ids: list[int], budget: int | None = None) -> dict[int, Prompt]:
        sends_private = self.extent.private == "send"
        return prompts_of(self.study, candidate_ids, budget=budget or self.settings.budget, sends_private=sends_private)

    @cached_property
    def samples(self) -> list[Prompt]:
        prompts = self.prompts(ids := self.candidate_ids[:PROMPTS_MEASURED])
        return [prompts[id] for id in ids if id in prompts]


def _named_origin(viewer: Viewer, slug: str) -> ExampleOrigin:
    if slug == NO_EXAMPLES:
        return ExampleOrigin()
    text_check(slug, "The study of the examples")
    if not viewer_in(source := Study.objects.filter(slug=slug).first(), viewer):
        raise Refusal(f"You have no study {slug[:80]!r} to take examples from.", WITHOUT_EXAMPLES)
    return ExampleOrigin.of(viewer.study, source)
