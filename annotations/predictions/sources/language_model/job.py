"""The job: keep several requests under way, and store each reply as it comes."""

import math
import time
from collections import deque
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import islice
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models.functions import Length
from django.utils import timezone

from annotations.llm.address import storable
from annotations.llm.server import Failed, Filtered, ModelServer, Rejected, Reply, TooLong, Unreachable
from annotations.models import ModelRun
from annotations.predictions.sources.language_model.plans import RANGES, Extent
from annotations.predictions.sources.language_model.prompts import Prompt
from annotations.predictions.sources.language_model.questions import InvalidAnswer
from annotations.predictions.sources.language_model.services import plan_of_run
from annotations.predictions.storing import predictions_store, run_make_current
from bugstudy.accounts.permissions import Permission, require
from bugstudy.errors import Refusal
from bugstudy.jobs.runner import Postpone, Run

MOST_INVALID_REPLIES = 2
MOST_FAILURES = 8
MOST_RATE_LIMITS = 30
FIRST_BACKOFF, LONGEST_BACKOFF = 0.25, 30
# After a longer Retry-After, the job frees its worker.
LONGEST_PAUSE = 60
# The first request goes alone for this long, so that a wrong key is tried once.
SECONDS_ALONE = 2
# The least that a request is given, once the server has shown how fast it is.
SHORTEST_TIMEOUT = 20
PROMPTS_AHEAD = 23
MOST_SET_ASIDE_IN_A_ROW = 3
MOST_MISSING_BEFORE_ANY_ANSWER = 25
TOO_LONG = "The prompt is too long for the model."


def run_job(job: Run) -> dict[str, Any]:
    require(job.job.created_by, Permission.MODEL_KEY)
    labelling = _Labelling(job)
    if labelling.waiting:
        with ModelServer() as server:
            labelling.ask_all(server)
    return labelling.finish()


@dataclass
class _Task:
    candidate_id: int
    budget: int
    prompt: Prompt | None = None
    invalid_replies: int = 0
    last_problem: str = ""
    failures: int = 0
    rate_limits: int = 0
    # On the monotonic clock.
    not_before: float = 0
    sent_at: float = 0


class _Labelling:
    def __init__(self, job: Run) -> None:
        arguments = dict(job.arguments)
        self.job, self.run = job, ModelRun.objects.select_related("study").get(id=arguments.pop("run_id"))
        extent = Extent(**arguments)
        # Nobody has said yes for private items that arrived after the start.
        self.plan = plan_of_run(self.run, replace(extent, limit=None, private=extent.private or "skip"))
        self.done = job.job.done
        ids = self.plan.candidate_ids[: max(extent.limit - self.done, 0) if extent.limit else None]
        self.total = self.done + len(ids)
        self.waiting = deque(self._tasks(ids))
        self.prepared: dict[int, Prompt] = {}
        self.retrying: list[_Task] = []
        self.asked: dict[Future[Reply], _Task] = {}
        self.set_aside: list[str] = []
        self.set_aside_in_a_row = self.missing = self.unfit = self.replies = 0
        self.paused_until = self.slowest = 0.0
        self.has_answers = self.run.predictions.answered().exists()
        self.message = ""

    def _tasks(self, ids: list[int]) -> list[_Task]:
        """Each goes on from its stored replies."""
        tasks = {id: _Task(id, self.plan.settings.budget) for id in ids}
        earlier = self.run.exchanges.exclude(problem="").order_by("id")
        for id, problem, was_too_long, size in earlier.values_list(
            "candidate_id", "problem", "was_too_long", Length("prompt")
        ):
            if (task := tasks.get(id)) and was_too_long:
                task.budget = _halved(task.budget, size)
            elif task:
                task.invalid_replies, task.last_problem = task.invalid_replies + 1, problem
        return list(tasks.values())

    def ask_all(self, server: ModelServer) -> None:
        self._report()
        started_at = time.monotonic()
        while self.waiting or self.retrying or self.asked:
            if (pause := self.paused_until - time.monotonic()) > LONGEST_PAUSE and not self.asked:
                raise Postpone(self.message, until=timezone.now() + timedelta(seconds=pause))
            is_trusted = self.replies or time.monotonic() > started_at + SECONDS_ALONE
            while not self._has_news() and (task := self._next(self.plan.extent.requests if is_trusted else 1)):
                self._send(server, task)
            if self.asked:
                wait(self.asked, timeout=0.25, return_when=FIRST_COMPLETED)
            else:
                time.sleep(0.1)
            self._drop_overdue()
            self._collect()

    def _has_news(self) -> bool:
        """A reply that has come may be a Retry-After, so it is read before more is sent."""
        return any(future.done() for future in self.asked)

    def _next(self, width: int) -> _Task | None:
        """An item that waits to be asked again keeps its place, so a failing server gets fewer requests."""
        now = time.monotonic()
        if now < self.paused_until or len(self.asked) >= width:
            return None
        if task := next((task for task in self.retrying if task.not_before <= now), None):
            self.retrying.remove(task)
            return task
        return self.waiting.popleft() if self.waiting and len(self.asked) + len(self.retrying) < width else None

    def _send(self, server: ModelServer, task: _Task) -> None:
        if self._is_gone(task):
            return
        prompt = self._prompt(task)
        if prompt.is_private and self.plan.extent.private != "send":
            # A scrape or an allowance has brought private evidence since the job began.
            self.total -= 1
            return
        if task.last_problem:
            note = f"Your last reply could not be used. {task.last_problem} Reply with the JSON object alone."
            prompt = replace(prompt, text=f"{prompt.text}\n\n{note}")
        question, chosen = self.plan.question, self.plan.settings
        body = {
            "model": self.run.model,
            "messages": [{"role": "system", "content": question.template}, {"role": "user", "content": prompt.text}],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "labels", "strict": True, "schema": question.schema},
            },
            "max_completion_tokens": chosen.reply_tokens,
            "temperature": chosen.temperature,
            "seed": chosen.seed,
        }
        task.prompt, task.sent_at = prompt, time.monotonic()
        self.asked[server.ask({key: value for key, value in body.items() if value is not None})] = task

    def _prompt(self, task: _Task) -> Prompt:
        if task.prompt or task.budget != self.plan.settings.budget:
            return self.plan.prompts([task.candidate_id], task.budget)[task.candidate_id]
        if task.candidate_id not in self.prepared:
            ahead = [each.candidate_id for each in islice(self.waiting, PROMPTS_AHEAD)]
            self.prepared = self.plan.prompts([task.candidate_id, *ahead])
        return self.prepared.pop(task.candidate_id)

    def _patience(self, task: _Task) -> float:
        """In seconds. It follows the replies as they come, so it also ends a hang among the first requests."""
        learnt = max(SHORTEST_TIMEOUT, 10 * self.slowest) * 2**task.failures if self.replies else math.inf
        return float(min(learnt, settings.MODEL_TIMEOUT_SECONDS))

    def _drop_overdue(self) -> None:
        for future, task in self.asked.items():
            if time.monotonic() > task.sent_at + self._patience(task):
                future.cancel()

    def _collect(self) -> None:
        """Whatever came is stored before a refusal stops the job."""
        refusal = None
        with transaction.atomic():
            for future in [future for future in self.asked if future.done()]:
                try:
                    self._take(future, self.asked.pop(future))
                except Refusal as error:
                    refusal = error
            self._report()
        if refusal:
            raise refusal

    def _report(self) -> None:
        self.job.report(done=self.done, total=self.total, message=self.message)

    def _is_gone(self, task: _Task) -> bool:
        """The selection may change while the job runs."""
        is_gone = not self.run.study.candidates.selected().filter(id=task.candidate_id).exists()
        self.total -= is_gone
        return is_gone

    def _take(self, future: Future[Reply], task: _Task) -> None:
        if self._is_gone(task):
            return
        try:
            self._replied(task, future.result())
        except CancelledError:
            self._failed(task, Failed(f"The model server gave no reply in {self._patience(task):.0f} seconds."))
        except Filtered as error:
            self._replied(task, Reply(str(error), "The server's filter refused the evidence."))
        except TooLong as error:
            self._too_long(task, str(error))
        except Rejected as error:
            self._set_aside(str(error))
        except Failed as error:
            self._failed(task, error)

    def _replied(self, task: _Task, reply: Reply) -> None:
        self.replies, self.set_aside_in_a_row = self.replies + 1, 0
        self.slowest = max(self.slowest, time.monotonic() - task.sent_at)
        self.message = self.message if time.monotonic() < self.paused_until else ""
        try:
            if reply.problem:
                raise InvalidAnswer(reply.problem)
            predicted = self.plan.question.read(reply.text)
        except InvalidAnswer as error:
            self._record(task, reply, problem=str(error))
            task.invalid_replies, task.last_problem = task.invalid_replies + 1, str(error)
            if task.invalid_replies < MOST_INVALID_REPLIES:
                return self.retrying.append(task)
            return self._record_missing(task, str(error))
        self._record(task, reply)
        is_trial, predicted = bool(self.plan.extent.trial), replace(predicted, reason=storable(predicted.reason))
        predictions_store(self.run, {task.candidate_id: predicted}, self.plan.question.codebook, is_trial=is_trial)
        self.done, self.has_answers = self.done + 1, True
        if not is_trial and not self.run.is_current:
            run_make_current(self.run)

    def _too_long(self, task: _Task, said: str) -> None:
        assert task.prompt
        if (shorter := _halved(task.budget, len(task.prompt.text))) < task.budget:
            self._record(task, Reply(said), problem=TOO_LONG, was_too_long=True)
            task.budget = shorter
            self.retrying.append(task)
        elif self.has_answers:
            self._record(task, Reply(said), problem=TOO_LONG, was_too_long=True)
            self._record_missing(task, TOO_LONG)
        else:
            # The next items tell whether this one is at fault, or the model's context is too small for any.
            self.unfit += 1
            if self.unfit >= MOST_SET_ASIDE_IN_A_ROW:
                raise Refusal(f"The codebook and the longest reply do not fit the model's context. It says: {said}")
            self.waiting.append(task)

    def _failed(self, task: _Task, failure: Failed) -> None:
        if isinstance(failure, Unreachable) and not (self.replies or task.failures or task.rate_limits):
            raise Refusal(str(failure))
        task.rate_limits += failure.is_limit
        task.failures += not failure.is_limit
        backoff = min(FIRST_BACKOFF * 2 ** (task.failures + task.rate_limits - 1), LONGEST_BACKOFF)
        task.not_before = time.monotonic() + max(backoff, failure.wait or 0)
        if failure.wait is not None or failure.is_limit:
            self.paused_until = max(self.paused_until, task.not_before)
        if task.failures >= MOST_FAILURES or task.rate_limits >= MOST_RATE_LIMITS:
            return self._set_aside(str(failure))
        self.message = f"{failure} Asking again."
        self.retrying.append(task)

    def _set_aside(self, cause: str) -> None:
        """Nothing is recorded, since the fault is not the model's. Resuming asks again."""
        self.set_aside.append(cause)
        self.set_aside_in_a_row += 1
        if self.set_aside_in_a_row >= MOST_SET_ASIDE_IN_A_ROW:
            raise self._unfinished()

    def _unfinished(self) -> Refusal:
        return Refusal(f"{self.set_aside[-1]} Items left: {self.total - self.done:,}. Resume, or run `rate` again.")

    def _record(self, task: _Task, reply: Reply, **outcome: Any) -> None:
        assert task.prompt
        self.run.exchanges.create(
            candidate_id=task.candidate_id,
            prompt=task.prompt.text,
            cuts=task.prompt.cuts,
            is_private=task.prompt.is_private,
            reply=reply.text,
            served_model=reply.model,
            served_build=reply.build,
            prompt_tokens=reply.prompt_tokens,
            reply_tokens=reply.reply_tokens,
            **outcome,
        )

    def _record_missing(self, task: _Task, problem: str) -> None:
        is_trial = bool(self.plan.extent.trial)
        self.run.predictions.create(candidate_id=task.candidate_id, problem=problem, is_trial=is_trial)
        self.done, self.missing = self.done + 1, self.missing + 1
        if not self.has_answers and self.missing >= MOST_MISSING_BEFORE_ANY_ANSWER:
            raise Refusal(f"None of {self.missing} items got a valid answer. {problem} Change the model or settings.")

    def finish(self) -> dict[str, Any]:
        if self.set_aside:
            raise self._unfinished()
        answered, missing = self.run.predictions.answered().count(), self.run.predictions.filter(verdict=None).count()
        self.message = (
            f"Run {self.run.id} of {self.run.model}: {answered:,} labelled, {missing:,} with no valid answer."
        )
        self._report()
        return {"run": self.run.id, "labelled": answered, "missing": missing}


def _halved(budget: int, prompt_length: int) -> int:
    return max(min(budget, prompt_length) // 2, RANGES["budget"][0])
