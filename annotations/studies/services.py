"""Create and find studies."""

import re
from collections.abc import Iterable
from datetime import date

from django.db import transaction
from django.dispatch import Signal
from django.utils.text import slugify

from annotations.codebooks.files import CodebookFile, codebook_read, codebook_store
from annotations.models import Project, Study
from annotations.studies.presets import PAPER_PRESET, preset_folder, preset_read
from annotations.text import name_checked
from bugstudy.accounts.models import User
from bugstudy.errors import Refusal
from scrapers.items.repositories import repository_get_or_create
from scrapers.models import Repository

# A study has been made from a preset, or upgraded from an earlier release. Sent inside the transaction.
study_ready = Signal()


def study_get(slug: str) -> Study:
    """For commands and notebooks, whose user can read the whole database anyway."""
    if study := Study.objects.shown().filter(slug=slug).first():
        return study
    slugs = ", ".join(Study.objects.shown().order_by("slug").values_list("slug", flat=True))
    hint = f"The studies are: {slugs}." if slugs else "Make one with `bugstudy reproduce` or `bugstudy import_labels`."
    raise Refusal(f"There is no study {slug!r}. {hint}")


def free_slug(name: str) -> str:
    stem = slugify(name)[:70].strip("-_") or "study"
    taken = set(Study.objects.filter(slug__startswith=stem).values_list("slug", flat=True))
    return next(slug for slug in (stem, *(f"{stem}-{n}" for n in range(2, len(taken) + 2))) if slug not in taken)


def study_create(*, slug: str, name: str, lead: User, codebook_file: bytes | None = None) -> Study:
    """The one who starts a study holds every role in it."""
    codebook = CodebookFile() if codebook_file is None else codebook_read(codebook_file)
    return _study_store(slug, name, lead, codebook)


def slug_check(slug: str) -> None:
    """Refuse a slug that a new study cannot have."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,80}", slug):
        raise Refusal(f"{slug[:80]!r} cannot name a study. Use up to 80 letters, digits, hyphens and underscores.")
    if Study.objects.filter(slug=slug).exists():
        raise Refusal(f"There already is a study {slug!r}. Choose another name.")


@transaction.atomic
def _study_store(slug: str, name: str, lead: User, codebook: CodebookFile) -> Study:
    slug_check(slug)
    study = Study.objects.create(slug=slug, name=name_checked(name, "A study's name"))
    study.members.create(user=lead, name=lead.shown_name, is_lead=True, is_rater=True, is_adjudicator=True)
    codebook_store(study=study, file=codebook)
    if not study.exclusion_reasons.exists():
        study.exclusion_reasons.create(name="Not a bug")
    return study


@transaction.atomic
def study_create_from_preset(*, slug: str, lead: User, name: str = "", preset: str = PAPER_PRESET) -> Study:
    folder = preset_folder(preset)
    definition = preset_read("study.yaml", preset)
    codebook_file = (folder / "codebook.yaml").read_bytes()
    study = study_create(slug=slug, name=name or definition["name"], lead=lead, codebook_file=codebook_file)
    study.preset, study.description, study.selection = preset, definition["description"], definition["selection"]
    study.save()
    for project in definition["projects"]:
        repositories = [repository_get_or_create(**repository) for repository in project.pop("repositories")]
        project_add(study=study, repositories=repositories, **project)
    study_ready.send(Study, study=study)
    return study


@transaction.atomic
def project_add(
    *,
    study: Study,
    name: str,
    repositories: Iterable[Repository] = (),
    since: date | None = None,
    until: date | None = None,
) -> Project:
    name = name_checked(name, "A project's name")
    if study.projects.filter(name=name).exists():
        raise Refusal(f"The study already has a project named {name!r}.")
    if since and until and since > until:
        raise Refusal(f"The window of {name} ends on {until}, before it begins on {since}.")
    project = study.projects.create(name=name, since=since, until=until)
    project.repositories.set(repositories)
    return project
