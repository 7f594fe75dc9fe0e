"""Make a synthetic study. This runs inside release 0.1.0, so that both releases are measured on the same rows."""

import random
from datetime import UTC, datetime, timedelta
from itertools import accumulate

from django.db import transaction

from annotations.codebooks.additions import code_add, dimension_add
from annotations.models import Annotation, Assignment, Candidate
from annotations.rounds.closing import round_close
from annotations.rounds.opening import round_open, round_recount
from annotations.verdicts.answers import Answer
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.storage import verdicts_create
from bugstudy.database.bulk import rows_insert, rows_update
from scrapers.models import ChangedFile, Item, Repository
from tests.team import Team

AGREEMENT = 0.96


class Texts:
    """Words as uneven in their use as real ones."""

    def __init__(self, chance):
        self.chance = chance
        self.words = ["".join(chance.choices("etaoinshrdlucmfp", k=chance.randint(3, 10))) for _ in range(8000)]
        self.weights = list(accumulate(1 / (rank + 20) for rank in range(len(self.words))))

    def __call__(self, count, between=" "):
        return between.join(self.chance.choices(self.words, cum_weights=self.weights, k=count))


def candidates_add(study, count, words, chance):
    text, projects = Texts(chance), list(study.projects.all())
    repository, start = Repository.objects.create(name=f"synthetic/{study.slug}"), datetime(2019, 1, 1, tzinfo=UTC)
    projects[0].repositories.add(repository)
    common = {"kind": "pull_request", "repository": repository, "state": "closed", "scraped_at": start}
    items = Item.objects.bulk_create(
        Item(number=n + 1, title=text(8), body=text(words), landed_at=start + timedelta(n % 600), **common)
        for n in range(count)
    )
    files = ((item.id, f"src/{text(2, '/')}{n}.cc", chance.randint(1, 80), 3) for item in items for n in range(3))
    rows_insert(ChangedFile, ["item_id", "filename", "additions", "deletions"], files, status="modified")
    places = ((item.id, chance.choice(projects).id) for item in items)
    return rows_insert(Candidate, ["item_id", "project_id"], places, study_id=study.id, origin="rule")


def answers_of(codebook, chance):
    """Two raters' answers for one item. Some codes are far commoner than others."""
    bugs = {}, {}
    for dimension in codebook.dimensions:
        codes = [code.id for code in dimension.codes if dimension.can_be_chosen(code.id)]
        first, other = chance.choices(codes, [1 / rank for rank in range(1, len(codes) + 1)], k=2)
        slips = chance.random() > AGREEMENT ** (4 / len(codebook.dimensions))
        for bug, code in zip(bugs, (first, other if slips else first), strict=True):
            if not dimension.only_under_id or (dimension.only_under_id,) in bug.values():
                bug[dimension.key] = (code,)
    return [Answer((bug,)) for bug in bugs]


@transaction.atomic
def seed(slug, items, *, projects=3, raters=2, dimensions=4, words=150, state="closed"):
    """One round, in which two raters share each item. It is left "open", "rated" or "closed"."""
    team, chance = Team(slug), random.Random(0)
    study = team.study
    for number in range(study.projects.count(), projects):
        study.projects.create(name=f"Project {number}")
    for number in range(study.dimensions.count(), dimensions):
        dimension = dimension_add(study=study, name=f"Aspect {number}")
        for code in range(6):
            code_add(dimension=dimension, name=f"Kind {code}")
    members = [team.rater_a, team.rater_b, *(team.member(f"rater-{n}", is_rater=True) for n in range(2, raters))]
    pairs = [
        (id, rater.id) for id in candidates_add(study, items, words, chance) for rater in chance.sample(members, 2)
    ]
    round_open(round=(round := study.rounds.create(name="Main")), pairs=pairs)
    if state == "open":
        return
    codebook, ids = codebook_of(study), list(round.assignments.order_by("position").values_list("id", flat=True))
    verdicts = verdicts_create([answer for _ in range(items) for answer in answers_of(codebook, chance)], codebook)
    annotations = rows_insert(Annotation, ["assignment_id", "verdict_id"], zip(ids, verdicts, strict=True), revision=1)
    rows_update(Assignment, "annotation_id", zip(ids, annotations, strict=True))
    round_recount(round=round)
    if state == "closed":
        round_close(round=round, member=team.lead)
