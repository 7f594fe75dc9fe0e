"""What a run would ask, of which items, before anything is sent."""

import hashlib
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any

from django.db.models import F

from annotations.access.leaving import needs_permission
from annotations.evidence.fixes.files import ids_with_a_patch
from annotations.models import CandidateQuerySet, ModelRun, Prediction, Study
from annotations.models.predictions import ids_in_open_rounds
from annotations.predictions.reading import tried_ids
from annotations.predictions.sources.language_model.prompts import Prompt, prompts_of, with_evidence
from annotations.predictions.sources.language_model.questions import LabellingTask
from annotations.text import name_checked, text_check
from bugstudy.database.bulk import IdList
from bugstudy.errors import Refusal

CHARACTERS_A_TOKEN = 3.5
PROMPTS_MEASURED = 20
# The least and the most of each number that a lead gives.
RANGES = {
    "budget": (200, 400_000),
    "temperature": (0, 2),
    "reply_tokens": (50, 100_000),
    "seed": (0, 2**31 - 1),
    "limit": (1, 10_000_000),
    "trial": (1, 50),
    "requests": (1, 64),
}
HELP = {
    "model": "The model's name, as the server knows it.",
    "instructions": "Your own words to the model, besides the codebook. Quote no item of the study.",
    "budget": "Characters of evidence for each item. Source comes before tests.",
    "temperature": "With none, the server's default is used, which some reasoning models need.",
    "reply_tokens": "The longest reply, in tokens. A reasoning model's thoughts count.",
    "seed": "Another seed makes another run, to see how far the model agrees with itself.",
    "limit": "Label only this many more items, taken at random.",
    "trial": "Try the prompt on this many items. They are left out of the model's accuracy.",
    "requests": "How many requests are under way at once. A local server may want fewer.",
}


def _ranges_check(values: Any) -> None:
    for name, value in asdict(values).items():
        if name in RANGES and value is not None and not RANGES[name][0] <= value <= RANGES[name][1]:
            raise Refusal("{} must be from {:,} to {:,}.".format(name.replace("_", " ").capitalize(), *RANGES[name]))


@dataclass(frozen=True)
class Settings:
    """What can change a model's answers, besides its prompt."""

    budget: int = 12_000
    temperature: float | None = 0
    reply_tokens: int = 2000
    seed: int | None = None

    def __post_init__(self) -> None:
        _ranges_check(self)

    @classmethod
    def of(cls, run: ModelRun | None) -> "Settings":
        try:
            return cls(**run.settings) if run else cls()
        except (TypeError, Refusal):
            # The run came in a package, which may hold anything.
            return cls()


@dataclass(frozen=True)
class Extent:
    """How much of a run one job does."""

    limit: int | None = None
    trial: int | None = None
    requests: int = 8
    # "send" or "skip". Empty until someone is asked.
    private: str = ""

    def __post_init__(self) -> None:
        _ranges_check(self)


def latest_run(study: Study, model: str = "") -> ModelRun | None:
    """Of this model if it has one, or else of any: a second model mostly gets the first one's prompt."""
    runs = study.model_runs.filter(source=ModelRun.Source.LANGUAGE_MODEL)
    return runs.filter(model=model).order_by("is_current", "id").last() or runs.last()


class RunPlan:
    def __init__(self, study: Study, model: str, instructions: str, settings: Settings, extent: Extent) -> None:
        text_check(instructions, "The instructions")
        self.study, self.model = study, name_checked(model, "The model's name")
        self.settings, self.extent = settings, extent
        self.question = LabellingTask(study, instructions.replace("\r\n", "\n").strip())

    @classmethod
    def of(cls, study: Study, model: str, **given: Any) -> "RunPlan":
        """What is not given stays as it was when the model was last asked."""
        earlier = latest_run(study, " ".join(model.split()))
        own, of_extent = (
            {field.name: given[field.name] for field in fields(kind) if field.name in given}
            for kind in (Settings, Extent)
        )
        settings = replace(Settings.of(earlier), **own)
        instructions = given.get("instructions", earlier.instructions if earlier else "")
        return cls(study, model, instructions, settings, Extent(**of_extent))

    def is_of(self, run: ModelRun) -> bool:
        asked = self.model, asdict(self.settings), self.question.template, self.question.schema
        return asked == (run.model, run.settings, run.template, run.schema)

    def run(self) -> ModelRun | None:
        """The run that this goes on with. None where the model, prompt or settings are new."""
        return next(
            filter(self.is_of, self.study.model_runs.filter(model=self.model, source=ModelRun.Source.LANGUAGE_MODEL)),
            None,
        )

    def _unasked(self) -> CandidateQuerySet:
        asked = Prediction.objects.filter(run=self.run() or 0)
        # A second trial of one prompt takes the same items, and so finds nothing left to ask.
        asked = asked.filter(is_trial=False) if self.extent.trial else asked
        return self.study.candidates.selected().exclude(id__in=asked.values("candidate_id"))

    @cached_property
    def candidate_ids(self) -> list[int]:
        """In a fixed random order, so that a part of a run is a fair sample."""
        wanted = with_evidence(self._unasked())
        wanted = wanted.exclude(needs_permission("item__")) if self.extent.private == "skip" else wanted
        ids = sorted(wanted.values_list("id", flat=True), key=lambda id: hashlib.sha256(b"%d" % id).digest())
        if not self.extent.trial:
            return ids[: self.extent.limit]
        # A tried item is lost to the accuracy, so the same few serve each time. Decided ones show what went wrong.
        tried, decided = tried_ids(self.study), set(wanted.with_every_label().values_list("id", flat=True))
        free = set(wanted.exclude(id__in=ids_in_open_rounds()).values_list("id", flat=True))
        ids = sorted(filter(free.__contains__, ids), key=lambda id: (id not in tried, id not in decided))
        done = set(Prediction.objects.filter(run=self.run() or 0).values_list("candidate_id", flat=True))
        return [id for id in ids[: self.extent.trial] if id not in done]

    def _count(self, candidates: CandidateQuerySet) -> int:
        return len(set(candidates.values_list("id", flat=True)).intersection(self.candidate_ids))

    @cached_property
    def private_count(self) -> int:
        return self._count(self.study.candidates.filter(needs_permission("item__")))

    def prompts(self, candidate_ids: list[int], budget: int | None = None) -> dict[int, Prompt]:
        sends_private = self.extent.private == "send"
        return prompts_of(self.study, candidate_ids, budget=budget or self.settings.budget, sends_private=sends_private)

    @cached_property
    def samples(self) -> list[Prompt]:
        prompts = self.prompts(ids := self.candidate_ids[:PROMPTS_MEASURED])
        return [prompts[id] for id in ids if id in prompts]

    @cached_property
    def tokens(self) -> int:
        """Of the prompts, to two figures. Each model counts in its own way."""
        mean = sum(len(prompt.text) for prompt in self.samples) / max(len(self.samples), 1)
        characters = len(self.candidate_ids) * (len(self.question.template) + mean)
        return int(float(f"{characters / CHARACTERS_A_TOKEN:.2g}"))

    @property
    def summary(self) -> str:
        run = self.run()
        which = f"This goes on with run {run.id}." if run else "This is a new run."
        return f"{which} Items to ask about: {len(self.candidate_ids):,}, in about {self.tokens:,} tokens of prompts."

    def remarks(self) -> list[str]:
        unasked = self._unasked()
        changes = unasked.filter(item__kind__in=["pull_request", "commit", "issue"])
        patched_ids = ids_with_a_patch(self.study.id, list(changes.values_list("item", flat=True)))
        is_new = not self.extent.trial and not self.run()
        counts = {
            "Items with nothing to read, which are left out until they are scraped": (
                unasked.count() - with_evidence(unasked).count()
            ),
            "Items with no patch, which the model would judge by their text": (
                self._count(changes.exclude(item__in=IdList(patched_ids)))
            ),
            "Answers from before their item's last scrape, which stay unless another seed starts a new run": (
                Prediction.objects.filter(run=self.run() or 0, created_at__lt=F("candidate__item__scraped_at")).count()
            ),
            "Items with private evidence or an imported description": self.private_count,
            "Items with private evidence or an imported description, which are left out": (
                unasked.filter(needs_permission("item__")).count() if self.extent.private == "skip" else 0
            ),
            "Predictions of the model's earlier run, which this run replaces in figures": (
                Prediction.objects.current().filter(run__study=self.study, run__model=self.model).count()
                if is_new
                else 0
            ),
        }
        return [f"{text}: {count:,}." for text, count in counts.items() if count]
