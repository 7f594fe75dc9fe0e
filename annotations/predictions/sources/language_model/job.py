"""The job: keep several questions under way, and store each result as it comes."""

from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from itertools import islice
from typing import Any

from django.db import transaction

from annotations.access.viewer import Owner
from annotations.llm.address import storable
from annotations.llm.client import LARGER_CONTEXT, ModelClient, Outcome, Result
from annotations.models import Candidate, ModelRun, Prediction
from annotations.predictions.choosing import standing_of
from annotations.predictions.reading import Predicted
from annotations.predictions.sources.language_model.exchanges import exchange_rows, exchanges_store
from annotations.predictions.sources.language_model.preparing import ItemTask, Preparer
from annotations.predictions.sources.language_model.services import plan_of_job, revision_record
from annotations.predictions.sources.withdrawing import predictions_withdraw
from annotations.predictions.storing import prediction_erase, predictions_store, rivals, run_offer
from bugstudy.accounts.permissions import Permission, require
from bugstudy.database.bulk import IdList
from bugstudy.errors import Refusal
from bugstudy.jobs.runner import Postpone, Run

# Results that come this close together are stored together.
SECONDS_TO_GATHER = 0.03
MOST_FAILURES_IN_A_ROW = 3
MOST_INVALID_BEFORE_ANY_ANSWER = 10
# In characters. An item is not labelled from less evidence just because the server has no room for more.
SHORTEST_EVIDENCE = 750


def run_job(job: Run) -> dict[str, Any]:
    require(job.job.created_by, Permission.MODEL_KEY)
    labelling = _Labelling(job)
    if labelling.waiting:
        chosen, tokens = labelling.plan.settings, labelling.plan.settings.reply_tokens
        limits = {"reply_tokens": tokens, "most_reply_tokens": tokens} if tokens else {}
        with ModelClient(labelling.run.model, temperature=chosen.temperature, seed=chosen.seed, **limits) as client:
            labelling.ask_all(client)
    return labelling.finish()


def _selection_read(candidate_ids: list[int]) -> dict[int, bool]:
    """Whether each is still selected. That may change while the job runs."""
    if not candidate_ids:
        return {}
    selected = set(Candidate.objects.selected().filter(id__in=IdList(candidate_ids)).values_list("id", flat=True))
    return {id: id in selected for id in candidate_ids}


class _Labelling:
    def __init__(self, job: Run) -> None:
        self.job, self.run = job, ModelRun.objects.select_related("study").get(id=job.arguments["run_id"])
        self.plan = plan_of_job(Owner(self.run.study), job.job)
        # One fold after another, so that a server with one cache can keep it. The folds are random too.
        ids = sorted(self.plan.candidate_ids, key=self.plan.examples.fold)
        self.revision = revision_record(self.run, self.plan) if ids else 0
        self.done, self.total, self.labelled, self.shortened = job.job.done, job.job.done + len(ids), 0, 0
        # Candidate ids, each with its budget of evidence. Every job starts with the whole budget.
        self.waiting = deque((id, self.plan.settings.budget) for id in ids)
        self.preparer = Preparer(self.plan)
        self.asked: dict[Future[Result[Predicted]], ItemTask] = {}
        # For the items that have just been answered, and for those that are sent next.
        self.is_selected: dict[int, bool] = {}
        # These are filled and stored within one transaction.
        self.exchanges: list[dict[str, Any]] = []
        self.answers: dict[int, Predicted] = {}
        self.has_answers = self.run.predictions.answered().exists()
        # Until this job has an answer, a failure may be the fault of the setup, so it is not yet stored.
        self.doubtful: list[tuple[ItemTask, Result[Predicted]]] = []
        self.not_served: Result[Predicted] | None = None
        self.last_missing: Result[Predicted] | None = None
        self.failures_in_a_row = 0
        self.postponement: Postpone | None = None

    def ask_all(self, client: ModelClient) -> None:
        self._report("")
        while self.asked or (self.waiting and not self.postponement):
            self._send_more(client)
            if wait(self.asked, timeout=0.25, return_when=FIRST_COMPLETED).done:
                wait(self.asked, timeout=SECONDS_TO_GATHER)
            self._collect(client)
        if self.postponement:
            raise self.postponement

    def _has_room(self, client: ModelClient) -> bool:
        # A failure that has come may stop the job, so it is read before more is sent.
        has_failure = any(each.done() and (each.exception() or not each.result().answer) for each in self.asked)
        if not self.waiting or self.postponement or has_failure:
            return False
        return len(self.asked) < self.plan.extent.requests and client.is_ready_for_more

    def _next_ids(self) -> list[int]:
        return [id for id, _ in islice(self.waiting, self.plan.extent.requests)]

    def _send_more(self, client: ModelClient) -> None:
        while self._has_room(client):
            if self.waiting[0][0] not in self.is_selected:
                self.is_selected = _selection_read(self._next_ids())
            id, budget = self.waiting.popleft()
            task = self.preparer.task(id, budget, (each for each, _ in self.waiting)) if self.is_selected[id] else None
            # A scrape or an allowance may have brought private evidence since the job began.
            if task and (not task.prompt.is_private or self.plan.extent.private == "send"):
                self.asked[client.submit(self.preparer.question(task))] = task
            else:
                self.total -= 1

    def _collect(self, client: ModelClient) -> None:
        """Store whatever has come, before a refusal stops the job."""
        refusal = None
        with transaction.atomic():
            done = {future: self.asked.pop(future) for future in list(self.asked) if future.done()}
            ids = [*(task.candidate_id for task in done.values()), *self._next_ids()]
            self.is_selected = _selection_read(ids if done else [])
            for future, task in done.items():
                try:
                    result = future.result()
                    if self.is_selected[task.candidate_id]:
                        self._take(task, result)
                    else:
                        self.total -= 1
                except Refusal as error:
                    refusal = error
                except Postpone as postponement:
                    self.postponement = postponement
            self._store()
            self._report(client.notice)
        if refusal:
            raise refusal

    def _store(self) -> None:
        exchanges_store(self.run, self.revision, self.exchanges)
        tried = self._make_room(list(self.answers)) if self.answers else set()
        for is_trial in (True, False):
            if answers := {id: each for id, each in self.answers.items() if (id in tried) == is_trial}:
                predictions_store(self.run, answers, self.plan.question.codebook, is_trial=is_trial)
        self.exchanges, self.answers = [], {}

    def _report(self, message: str) -> None:
        self.job.report(done=self.done, total=self.total, message=message)

    def _take(self, task: ItemTask, result: Result[Predicted]) -> None:
        self.exchanges += exchange_rows(task, result)
        shorter = max(min(task.budget, len(task.prompt.text)) // 2, SHORTEST_EVIDENCE)
        if result.answer:
            self._record_answer(task, result.answer)
        elif result.outcome is Outcome.TOO_LONG and shorter < min(task.budget, len(task.prompt.text)):
            self.waiting.appendleft((task.candidate_id, shorter))
        elif result.outcome is Outcome.NOT_SERVED:
            # Nothing is stored, since the fault is not the model's. Resuming asks again.
            self.not_served, self.failures_in_a_row = result, self.failures_in_a_row + 1
            if self.failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
                raise self._unfinished(result)
        elif self.labelled or (self.has_answers and result.outcome is Outcome.TOO_LONG):
            self._record_missing(task, result)
        else:
            self.doubtful.append((task, result))
            too_long = sum(each.outcome is Outcome.TOO_LONG for _, each in self.doubtful)
            if too_long >= MOST_FAILURES_IN_A_ROW or len(self.doubtful) >= MOST_INVALID_BEFORE_ANY_ANSWER:
                raise self._labelled_nothing()

    def _record_answer(self, task: ItemTask, predicted: Predicted) -> None:
        self.answers[task.candidate_id] = replace(predicted, reason=storable(predicted.reason))
        self.done, self.labelled, self.has_answers, self.failures_in_a_row = self.done + 1, self.labelled + 1, True, 0
        self.shortened += task.budget < self.plan.settings.budget
        self._record_doubtful()

    def _record_doubtful(self) -> None:
        is_selected = _selection_read([task.candidate_id for task, _ in self.doubtful])
        while self.doubtful:
            task, result = self.doubtful.pop()
            if is_selected[task.candidate_id]:
                self._record_missing(task, result)
            else:
                self.total -= 1

    def _record_missing(self, task: ItemTask, result: Result[Predicted]) -> None:
        is_trial = task.candidate_id in self._make_room([task.candidate_id])
        self.run.predictions.create(candidate_id=task.candidate_id, problem=result.problem, is_trial=is_trial)
        self.done, self.last_missing = self.done + 1, result

    def _make_room(self, candidate_ids: list[int]) -> set[int]:
        """Erase the predictions of items that were asked again. Return those on which a prompt has been tried."""
        tried = set(candidate_ids if self.plan.extent.trial else ())
        for earlier in Prediction.objects.filter(run=self.run.id, candidate__in=IdList(candidate_ids)).only(
            "candidate", "verdict", "is_trial"
        ):
            prediction_erase(earlier)
            if earlier.is_trial:
                tried.add(earlier.candidate_id)
        return tried

    def _unfinished(self, result: Result[Predicted]) -> Refusal:
        return Refusal(f"{result.explanation()} Items left: {self.total - self.done:,}. Resume, or run `rate` again.")

    def _labelled_nothing(self) -> Refusal:
        task, last = self.doubtful[-1]
        if last.outcome is not Outcome.TOO_LONG:
            return Refusal(f"No item got a valid answer, of {len(self.doubtful)} asked. {last.explanation()}")
        fewer = " Or lower the example count, or set the examples to none." if task.shown.examples else ""
        return Refusal(f"The instructions and the reply do not fit the model's context. {last.explanation()}{fewer}")

    def finish(self) -> dict[str, Any]:
        if self.doubtful and (not self.has_answers or len(self.doubtful) >= MOST_FAILURES_IN_A_ROW):
            raise self._labelled_nothing()
        # A tie between two items may have come to light while the job ran.
        predictions_withdraw(ModelRun.objects.filter(id=self.run.id))
        with transaction.atomic():
            self._record_doubtful()
            if not self.plan.extent.trial and self._is_fit_for_figures():
                run_offer(self.run)
            self._report("")
        if self.not_served:
            raise self._unfinished(self.not_served)
        answered, missing = self.run.predictions.answered().count(), self.run.predictions.failed().count()
        lines = [f"Run {self.run.id} of {self.run.model}: {answered:,} labelled, {missing:,} with no valid answer."]
        if not answered:
            cure = "Another seed starts a new run." if missing else "Its items have turned private, or left the study."
            raise Refusal(f"{lines[0]} {cure}")
        if self.shortened:
            lines.append(f"Items whose evidence was shortened to fit the server: {self.shortened:,}. {LARGER_CONTEXT}")
        if failed := self.last_missing:
            # The model's own words stay out, since they may be about an item that the lead has yet to rate.
            cure = f" {LARGER_CONTEXT}" if failed.outcome is Outcome.TOO_LONG and not self.shortened else ""
            lines.append(f"The last failure: {failed.problem}{cure}")
        self.run.refresh_from_db(fields=["is_current"])
        self._report(" ".join([*lines, *([] if self.run.is_current else [standing_of(self.run)])]))
        return {"run": self.run.id, "labelled": answered, "missing": missing, "shortened": self.shortened}

    def _is_fit_for_figures(self) -> bool:
        """A part of a run does not take the place of a run that has labelled more."""
        counts = [
            run.predictions.answered().filter(candidate__is_selected=True).count()
            for run in (self.run, *rivals(self.run).filter(is_current=True))
        ]
        is_whole = not self.job.arguments["limit"] and not self.not_served
        return counts[0] > 0 and (is_whole or counts[0] == max(counts))
