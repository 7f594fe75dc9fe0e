"""Candidates that the rule may not delete."""

from typing import NamedTuple

from django.db.models import PROTECT

from annotations.models import Candidate, ModelExchange, Prediction, Study

MODELS_WORK = (Prediction, ModelExchange)


class Use(NamedTuple):
    # Someone's work hangs on them: assignments, decisions, disputes, or a duplicate's reference. They stay selected.
    by_people: set[int]
    # A model has labelled them, or a draw could have taken them. That holds of nearly all, so it keeps none selected.
    by_models: set[int]


def candidates_in_use(study: Study) -> Use:
    use = Use(set(), set())
    for relation in Candidate._meta.get_fields(include_hidden=True):
        if getattr(relation, "on_delete", None) is PROTECT:
            name = relation.remote_field.name  # type: ignore[union-attr]
            rows = relation.related_model._base_manager.filter(**{f"{name}__study": study})  # type: ignore[union-attr]
            ids = use.by_models if relation.related_model in MODELS_WORK else use.by_people
            ids.update(rows.values_list(name, flat=True).distinct())
    use.by_models.update(id for ids in study.strata.values_list("member_ids", flat=True) for id in ids)
    return use
