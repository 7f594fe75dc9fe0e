import errno
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db import OperationalError, ProgrammingError, connection, transaction
from django.urls import reverse
from django.utils import timezone

from bugstudy.errors import Refusal
from bugstudy.jobs import dispatching, runner, services, tasks
from bugstudy.jobs.dispatching import Dispatcher, repeat
from bugstudy.jobs.models import Job, Worker
from bugstudy.jobs.runner import LeaseLost, Postpone, job_claim, job_run
from bugstudy.jobs.services import job_cancel, job_resume, job_start

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def counting(monkeypatch):
    """A job that counts to four, and meets `counting.mishap` once after two."""

    def count(run):
        for step in range(run.checkpoint.get("next", 0), 4):
            if step == 2 and (mishap := count.__dict__.pop("mishap", None)):
                mishap(run.job)
            run.checkpoint["next"] = step + 1
            run.report(done=step + 1, total=4)
            count.steps.append(step)
        return {"counted": 4}

    monkeypatch.setitem(services.HANDLERS, "count", "count")
    monkeypatch.setattr(runner, "import_string", lambda name: count)
    count.steps, count.job = [], job_start(kind="count", title="Count", arguments={})
    return count


def raising(error):
    def mishap(job):
        raise error

    return mishap


def after_a_run(job):
    job_run(job.id)
    job.refresh_from_db()
    return job.state


def test_the_same_job_is_not_queued_twice(counting):
    assert job_start(kind="count", title="Count", arguments={}) == counting.job


def test_a_job_that_two_people_start_at_once_is_queued_once(counting):
    def start(pause):
        with closing(connection), transaction.atomic():
            job = job_start(kind="count", title="Count", arguments={"again": True})
            # Until this commits, the other cannot see the job.
            time.sleep(pause)
        return job

    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(start, [0.3, 0.3]))) == 1


def test_a_postponed_job_frees_its_worker_and_goes_on_when_due(counting):
    counting.mishap = raising(Postpone("Waiting.", until=timezone.now() + timedelta(hours=1)))
    assert [after_a_run(counting.job), after_a_run(counting.job), counting.steps] == ["queued", "queued", [0, 1]]

    Job.objects.update(run_after=timezone.now())

    assert [after_a_run(counting.job), counting.steps, counting.job.result] == ["done", [0, 1, 2, 3], {"counted": 4}]


@pytest.mark.parametrize(
    ("mishap", "state", "message"),
    [
        (lambda job: job_cancel(job=job), "cancelled", "Cancelled."),
        (raising(Refusal("No such repository.")), "failed", "No such repository."),
        (
            raising(KeyError("a secret")),
            "failed",
            "BugStudy met an unexpected error. The server's log has the details.",
        ),
    ],
)
def test_a_stopped_job_resumes_from_its_checkpoint(counting, mishap, state, message):
    counting.mishap = mishap
    assert [after_a_run(counting.job), counting.job.message] == [state, message]
    job_resume(job=counting.job)
    assert [after_a_run(counting.job), counting.steps] == ["done", [0, 1, 2, 3]]


def test_a_database_outage_does_not_fail_a_job(counting):
    counting.mishap = raising(OperationalError("database or disk is full"))
    assert after_a_run(counting.job) == "running"
    Job.objects.update(lease_until=timezone.now())
    assert [after_a_run(counting.job), counting.steps] == ["done", [0, 1, 2, 3]]


def test_a_job_waits_for_space_on_a_full_disk(counting):
    counting.mishap = raising(OSError(errno.ENOSPC, "No space left on device"))
    assert [after_a_run(counting.job), "is full" in counting.job.message] == ["queued", True]
    Job.objects.update(run_after=timezone.now())
    assert [after_a_run(counting.job), counting.steps] == ["done", [0, 1, 2, 3]]


@pytest.mark.parametrize(("reached", "state"), [([2, 2, 2, 2], "failed"), ([1, 2, 3, 4], "done")])
def test_a_job_that_keeps_killing_its_worker_fails_unless_it_gets_further(counting, monkeypatch, reached, state):
    monkeypatch.setattr(runner, "MOST_CLAIMS_WITHOUT_PROGRESS", 2)
    for done in reached:
        run = job_claim(counting.job.id)
        run.report(done=0, message="Beginning.")
        run.report(done=done)
        Job.objects.update(lease_until=timezone.now())
    assert after_a_run(counting.job) == state


def test_a_job_may_be_postponed_any_number_of_times(counting, monkeypatch):
    monkeypatch.setattr(runner, "MOST_CLAIMS_WITHOUT_PROGRESS", 2)
    for _ in range(5):
        counting.mishap = raising(Postpone("Waiting.", until=timezone.now()))
        assert after_a_run(counting.job) == "queued"


def test_the_watch_for_jobs_outlives_any_error():
    errors = [OperationalError("restarting"), ProgrammingError("not migrated yet"), SystemExit()]
    with pytest.raises(SystemExit):
        repeat(lambda: raising(errors.pop(0))(None), seconds=0)


@pytest.mark.parametrize(("busy", "count"), [(0, 2), (1, 1), (2, 0), (3, 0)])
def test_a_worker_announces_the_oldest_jobs_that_it_has_room_for(counting, monkeypatch, busy, count):
    later = [job_start(kind="count", title="Count", arguments={"number": number}).id for number in range(3)]
    announced = []
    monkeypatch.setattr(tasks, "job_announce", announced.append)
    monkeypatch.setattr(tasks, "reserved_requests", range(busy))
    tasks.announce_due_jobs(2, Dispatcher())
    assert announced == [counting.job.id, *later][:count]


@pytest.mark.parametrize("with_celery", [False, True])
def test_a_short_job_starts_however_many_long_ones_came_first(monkeypatch, with_celery):
    def fetch(items):
        return job_start(kind="fetch_items", title="Fetch", arguments={"item_ids": list(range(items))}).id

    long, short, started = [fetch(items) for items in (100, 200, 300)], fetch(1), []
    running = SimpleNamespace(poll=lambda: None)
    monkeypatch.setattr(dispatching, "start_module", lambda module, id, **_: started.append(id) or running)
    monkeypatch.setattr(tasks, "reserved_requests", range(2))
    dispatcher = Dispatcher()
    for _ in range(2):
        tasks.announce_due_jobs(2, dispatcher) if with_celery else dispatcher.start_due_jobs()
    assert started == ([short] if with_celery else [*long[:2], short])


def test_only_one_worker_holds_a_job_and_one_that_lost_it_can_no_longer_write(counting):
    first = job_claim(counting.job.id)
    assert job_claim(counting.job.id) is None

    Job.objects.update(lease_until=timezone.now())

    assert job_claim(counting.job.id) is not None
    with pytest.raises(LeaseLost):
        first.report(done=1)


@pytest.mark.parametrize(("silent_seconds", "is_stalled"), [(5, False), (300, True)])
def test_the_status_page_shows_a_stalled_worker(team, silent_seconds, is_stalled):
    Worker.objects.create(name="one", seen_at=timezone.now() - timedelta(seconds=silent_seconds))
    page = team.client(team.lead).get(reverse("status")).text
    assert ("Stalled" in page, "No worker is running" in page) == (is_stalled, is_stalled)
