"""Set up BugStudy's side, which is not timed. These run inside the installation, through `bugstudy shell`."""

from django.db import transaction

from annotations.models import Candidate, Study
from annotations.rounds.opening import round_open
from annotations.verdicts.storage import answers_read
from benchmarks.peers.tool import examples
from bugstudy.database.bulk import rows_insert
from scrapers.models import Item, Repository
from tests.team import decisions_import


@transaction.atomic
def add_items(count: int, *, are_decided: bool) -> None:
    """To a study that an import has made. The decided ones get the labels of its first item."""
    first, repository = Candidate.objects.earliest("id"), Repository.objects.create(name="synthetic/more")
    rows = ((item.number, item.title, item.text) for item in examples(count))
    ids = rows_insert(Item, ["number", "title", "body"], rows, kind="pull_request", repository_id=repository.id)
    ids = rows_insert(
        Candidate, ["item_id"], zip(ids), study_id=first.study_id, project_id=first.project_id, origin="rule"
    )
    if are_decided:
        decision = first.decisions.get()
        [answer] = answers_read([decision.verdict_id]).values()
        decisions_import(decision.source_import, ids, [answer] * count)


def open_a_round(count: int) -> None:
    """Of the latest items, for the one member."""
    study = Study.objects.get()
    rater = study.members.get()
    latest = sorted(study.candidates.order_by("-id").values_list("id", flat=True)[:count])
    round_open(round=study.rounds.create(name="Benchmark"), pairs=[(candidate_id, rater.id) for candidate_id in latest])
