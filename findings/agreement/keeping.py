"""Keep what was made from the closed rounds' ratings, for as long as nothing that it rests on changes."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

from django.conf import settings
from django.core.cache.backends.filebased import FileBasedCache
from django.db.models import Count, Sum

from annotations.access.blindness import figures_guard
from annotations.models import Assignment, Study
from annotations.predictions.sources.classifier.selectors import rounds_with_suggestions
from annotations.verdicts.current_codebook import codebook_of
from bugstudy.database.transactions import consistent_read
from bugstudy.home import private_folder
from findings.agreement.selectors import agreement_notices

Made = TypeVar("Made")
KEPT_SECONDS = 7 * 24 * 3600


def kept(study: Study, what: str, make: Callable[[], Made]) -> Made:
    """`what` tells the things of one study apart. They must not depend on who asks."""
    figures_guard(study)
    store = FileBasedCache(str(private_folder(settings.BUGSTUDY_HOME / "agreement")), {"TIMEOUT": KEPT_SECONDS})
    with consistent_read():
        key = hashlib.sha256(repr([what, _release(), *_grounds(study)]).encode()).hexdigest()
        if (made := store.get(key)) is not None:
            return made
        made = make()
    # On a full disk it is only made again.
    with suppress(OSError):
        store.set(key, made)
    return made


def _grounds(study: Study) -> list[object]:
    """Whole rows, so that no field can be forgotten. Ratings are append-only, so their ids stand for them."""
    ratings = Assignment.objects.counted().filter(round__study=study).values_list("round_id", "rater_id")
    sums = [Count("annotation_id"), Sum("annotation_id"), Sum("candidate_id")]
    return [
        [getattr(study, field.attname) for field in Study._meta.concrete_fields],
        list(study.rounds.order_by("id").values_list()),
        list(study.members.order_by("id").values_list()),
        # After a restore, other ratings can come to have the same ids.
        list(study.imports.order_by("id").values_list("created_at", "undone_at")),
        list(ratings.annotate(*sums).order_by("round_id", "rater_id")),
        list(study.candidates.filter(is_merged_away=True).order_by("id").values_list("id")),
        sorted(rounds_with_suggestions(study).values_list("id")),
        codebook_of(study).to_json(),
        agreement_notices(study),
    ]


@cache
def _release() -> list[int]:
    """When the code and templates that make it last changed."""
    folders = Path(__file__).parent, settings.PACKAGE_DIR / "analysis", settings.ASSET_DIR / "templates" / "agreement"
    return [
        max(path.stat().st_mtime_ns for path in folder.rglob("*") if path.suffix in (".py", ".html"))
        for folder in folders
    ]
