"""Prepare a job's questions, with the evidence of several items read at once."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from annotations.llm.client import ModelQuestion
from annotations.predictions.reading import Predicted
from annotations.predictions.sources.language_model.examples import Shown
from annotations.predictions.sources.language_model.plans import RunPlan
from annotations.predictions.sources.language_model.prompts import Prompt

# An older prompt is made again, because its evidence may have turned private.
FRESH_SECONDS = 5
FEWEST_AHEAD, MOST_AHEAD = 8, 128


@dataclass(frozen=True)
class ItemTask:
    candidate_id: int
    prompt: Prompt
    budget: int
    shown: Shown


class Preparer:
    def __init__(self, plan: RunPlan) -> None:
        self._plan = plan
        self._prompts: dict[int, Prompt] = {}
        self._fresh_until, self._ahead = 0.0, FEWEST_AHEAD
        examples = {each.number: each for each in plan.examples.examples}
        # Most items of a fold are shown the same examples.
        self._system_message = lru_cache(8)(
            lambda numbers: plan.question.system_message([examples[n] for n in numbers])
        )

    def task(self, candidate_id: int, budget: int, next_ids: Iterable[int]) -> ItemTask:
        """`next_ids` are the candidates that will be asked about next, in order."""
        if budget == self._plan.settings.budget:
            prompt = self._prompt(candidate_id, next_ids)
        else:
            prompt = self._plan.prompts([candidate_id], budget)[candidate_id]
        return ItemTask(candidate_id, prompt, budget, self._plan.examples.shown_to(candidate_id))

    def question(self, task: ItemTask) -> ModelQuestion[Predicted]:
        instructions = self._system_message(tuple(each.number for each in task.shown.examples))
        return ModelQuestion(instructions, task.prompt.text, self._plan.question.schema, self._plan.question.read)

    def _prompt(self, candidate_id: int, next_ids: Iterable[int]) -> Prompt:
        """The faster the server uses the prompts up, the more are made at once."""
        is_fresh = time.monotonic() < self._fresh_until
        if not is_fresh or candidate_id not in self._prompts:
            self._ahead = min(2 * self._ahead, MOST_AHEAD) if is_fresh else FEWEST_AHEAD
            self._prompts = self._plan.prompts([candidate_id, *islice(next_ids, self._ahead)])
            self._fresh_until = time.monotonic() + FRESH_SECONDS
        return self._prompts.pop(candidate_id)
