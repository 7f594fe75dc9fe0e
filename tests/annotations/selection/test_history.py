"""The paper's rule on the real pull requests of its three compilers."""

import gzip
import json
from dataclasses import replace

from django.db.models import Count
from django.utils import timezone

from annotations.selection.outcomes import Step
from annotations.selection.rules import Rule
from annotations.selection.services import selection_apply
from scrapers.items.repositories import repository_find
from scrapers.models import Item


def test_the_papers_windows_give_its_candidates(team, shared):
    for path in (shared / "history").glob("*.jsonl.gz"):
        with gzip.open(path) as lines:
            records = [json.loads(line) for line in lines]
        fields = {"kind": "pull_request", "repository": repository_find(records[0]["repo"]), "state": "closed"}
        Item.objects.bulk_create(
            Item(**fields, number=r["number"], title=r["title"], landed_at=r["landed_at"], scraped_at=timezone.now())
            for r in records
        )

    def counts():
        return dict(team.study.candidates.values_list("project__name").annotate(Count("id")))

    plan = selection_apply(study=team.study)
    assert plan.result.scraped.total() == 19_637
    assert counts() == {"TVM": 606, "Glow": 268, "nGraph": 234}
    assert team.study.candidates.filter(item__repository__name="NervanaSystems/ngraph-onnx").count() == 5
    assert plan.result.left_out[Step.KEYWORDS].total() == (2291 + 1346 + 1436 + 146) - (606 + 268 + 234)

    selection_apply(study=team.study, rule=replace(Rule.from_json(team.study.selection), match="word_start"))
    assert counts() == {"TVM": 570, "Glow": 234, "nGraph": 206}
