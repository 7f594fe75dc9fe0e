"""The practice study: invented pull requests that a model has already labelled, so that one person can try it all."""

from datetime import UTC, datetime, timedelta
from importlib.resources import files
from typing import Any

import yaml
from django.db import transaction
from django.utils import timezone
from django.utils.text import slugify

from annotations.access.roles import memberships, require_role
from annotations.evidence.sharing import scrape_follow
from annotations.labelling.services import annotation_submit
from annotations.models import Member, Round, Study
from annotations.rounds.closing import round_close
from annotations.rounds.opening import round_open, round_recount
from annotations.studies.archiving import study_archived_set
from annotations.studies.presets import (
    PRACTICE_PRESET,
    labelled_codebook_file,
    practice_round,
)
from annotations.studies.services import free_slug, project_add, study_create
from annotations.verdicts.answers import Answer
from annotations.verdicts.current_codebook import codebook_of
from bugstudy.accounts.models import User
from bugstudy.analysis.codebook import Codebook
from bugstudy.errors import Conflict, Refusal
from scrapers.items.repositories import repository_get_or_create
from scrapers.models import Item, Repository

# No account on the default tracker has a dot in its name, so no real repository is ever taken for one of these.
OWNER = "synthetic.invalid"
FIRST_DAY = datetime(2020, 1, 6, 9, tzinfo=UTC)


@transaction.atomic
def practice_get_or_create(*, user: User) -> Study:
    """Each person practises in a copy of their own."""
    if member := memberships(user).filter(study__preset=PRACTICE_PRESET, study__archived_at=None, is_lead=True).first():
        return member.study
    codebook_file = labelled_codebook_file()
    study = study_create(slug=free_slug("practice"), name="Practice study", lead=user, codebook_file=codebook_file)
    study.preset, study.is_synthetic = PRACTICE_PRESET, True
    study.description = "Invented pull requests of two compilers that do not exist. The second rater is a model."
    study.save()
    person = study.members.get()
    model = study.members.create(name="Second rater (model)", is_rater=True, is_model=True)

    codebook, answers = codebook_of(study), {}
    for name, entries in yaml.load((files(__package__) / "items.yaml").read_bytes(), yaml.CSafeLoader).items():
        repository = repository_get_or_create(name=f"{OWNER}/{slugify(name)}")
        project = project_add(study=study, name=name, repositories=[repository])
        for number, entry in enumerate(entries, start=1):
            # Any import can leave an empty item of this name.
            filled = repository.items.filter(number=number).exclude(scraped_at=None)
            item = filled.first() or _item_create(repository, number, entry)
            candidate = study.candidates.create(item=item, project=project, origin="hand", reason="A practice item.")
            answers[candidate.id] = _answer(study, codebook, entry)

    round = study.rounds.create(name="Practice round")
    in_order = study.candidates.order_by("item__number", "id").values_list("id", flat=True)
    round_open(round=round, pairs=[(candidate, rater.id) for candidate in in_order for rater in (person, model)])
    for assignment in round.assignments.filter(rater=model):
        annotation_submit(member=model, assignment_id=assignment.id, answer=answers[assignment.candidate_id])
    return study


@transaction.atomic
def practice_restart(*, member: Member, user: User) -> Study:
    if member.study.preset != PRACTICE_PRESET:
        raise Conflict("Only a practice study can be started again.")
    study_archived_set(member=member, is_archived=True)
    return practice_get_or_create(user=user)


@transaction.atomic
def practice_finish(*, member: Member) -> Round:
    """Close the round whenever the person has had enough. Where the model differs from them, they adjudicate."""
    require_role(member, "lead")
    round = practice_round(member.study)
    if round is None or round.state != Round.State.OPEN:
        raise Conflict("There is no open practice round.")
    if not round.assignments.filter(rater=member, annotation__isnull=False).exists():
        raise Refusal("Label a few items first: kappa compares your labels with the second rater's.")
    round.assignments.filter(annotation=None).delete()
    round_recount(round=round)
    round_close(round=round, member=member)
    return round


def _item_create(repository: Repository, number: int, entry: dict[str, Any]) -> Item:
    opened = FIRST_DAY + timedelta(days=27 * number)
    landed = opened + timedelta(days=1)
    fields = {
        "kind": Item.Kind.PULL_REQUEST,
        "url": f"synthetic:{repository.name}/{number}",
        "title": entry["title"],
        "body": entry["body"],
        "author": "author",
        "state": "closed",
        "labels": ["synthetic"],
        "created_at": opened,
        "updated_at": landed,
        "closed_at": landed,
        "landed_at": landed,
        "scraped_at": timezone.now(),
    }
    item, _ = repository.items.update_or_create(number=number, defaults=fields)
    signs = [line[0] for line in entry["patch"].splitlines()]
    additions, deletions = signs.count("+"), signs.count("-")
    header = f"@@ -40,{len(signs) - additions} +40,{len(signs) - deletions} @@\n"
    patch = header + entry["patch"].rstrip("\n")
    item.files.create(filename=entry["file"], status="modified", additions=additions, deletions=deletions, patch=patch)
    for place, body in enumerate(entry["comments"]):
        author, written = ("reviewer", "author")[place % 2], opened + timedelta(hours=place + 1)
        item.comments.create(source_id=str(place), author=author, body=body, created_at=written)
    scrape_follow(items=[item])
    return item


def _answer(study: Study, codebook: Codebook, entry: dict[str, Any]) -> Answer:
    if "excluded" in entry:
        return Answer(exclusion_id=study.exclusion_reasons.get(name=entry["excluded"]).id)
    return Answer(
        tuple(
            {
                dimension.key: tuple(code.id for code in dimension.codes if code.name == name)
                for dimension, name in zip(codebook.dimensions, names, strict=False)
            }
            for names in entry["bugs"]
        )
    )
