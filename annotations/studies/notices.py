"""What a reader of a study's labels or figures must be told about where they came from."""

from collections.abc import Iterable

from annotations.models import Study


def provenance_sentences(*, is_synthetic: bool, model_names: Iterable[str], credit: str) -> list[str]:
    sentences = ["Synthetic study: its items are invented, and its prepared labels are model-labelled."] * is_synthetic
    sentences += [f"{name} is a model: its labels are model-labelled." for name in model_names]
    return [*sentences, credit] if credit else sentences


def study_notices(study: Study) -> list[str]:
    model_names = study.members.filter(is_model=True).values_list("name", flat=True)
    return provenance_sentences(is_synthetic=study.is_synthetic, model_names=model_names, credit=study.credit)


def study_caveat(study: Study) -> str:
    """The same in a few words, for where a sentence has no room."""
    if study.is_synthetic:
        return "synthetic, model-labelled"
    return "model-labelled in part or whole" if study.members.filter(is_model=True).exists() else ""
