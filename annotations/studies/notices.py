"""What a reader of a study's labels or figures must be told about where they came from."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotations.models import Assignment, Decision, Study


def provenance_sentences(*, is_synthetic: bool, model_names: Iterable[str], credit: str) -> list[str]:
    sentences = ["Synthetic study: its items are invented, and its prepared labels are model-labelled."] * is_synthetic
    sentences += [
        f"{name} is a model: its labels are model-labelled, and count as predictions." for name in model_names
    ]
    return [*sentences, credit] if credit else sentences


def study_notices(study: Study) -> list[str]:
    model_names = study.members.filter(is_model=True).values_list("name", flat=True)
    sentences = provenance_sentences(is_synthetic=study.is_synthetic, model_names=model_names, credit=study.credit)
    return sentences + (_withdrawal(study) if model_names else [])


def _withdrawal(study: Study) -> list[str]:
    left = study.candidates.selected().undecided().filter(id__in=decided_by_models(study).values("candidate_id"))
    sentence = "Items that only a model had decided have left the findings, and keep their history: {:,}."
    return [sentence.format(count)] if (count := left.count()) else []


def decided_by_models(study: Study) -> QuerySet[Decision]:
    by_people = Assignment.objects.filter(
        round=OuterRef("round"), candidate=OuterRef("candidate"), rater__is_model=False, annotation__isnull=False
    )
    by_raters = Q(origin__in=[Decision.Origin.AGREEMENT, Decision.Origin.SINGLE_RATER]) & ~Exists(by_people)
    adjudicated = Q(origin=Decision.Origin.ADJUDICATION, member__is_model=True)
    return Decision.objects.filter(by_raters | adjudicated, candidate__study=study, verdict__isnull=False)


def study_caveat(study: Study, snapshot: str = "") -> str:
    """The same in a few words, for where a sentence has no room."""
    if study.is_synthetic:
        return "synthetic, model-labelled"
    # A snapshot keeps what it was taken with, decisions by a model too.
    if snapshot and decided_by_models(study).filter(snapshot_entries__snapshot__name=snapshot).exists():
        return "model-labelled in part or whole"
    return ""
