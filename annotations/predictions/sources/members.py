"""Keep what members marked as models answered in closed rounds as their predictions."""

from collections import defaultdict

from annotations.models import Assignment, ModelRun, Prediction, Study
from annotations.predictions.reading import Predicted, Predictions
from annotations.predictions.storing import predictions_erase, predictions_store
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.storage import answers_read


def member_predictions_refresh(study: Study) -> None:
    """Call after ratings have begun or ceased to count. The caller holds a transaction."""
    runs = study.model_runs.filter(source=ModelRun.Source.MEMBER)
    given = Assignment.objects.counted().filter(rater__study=study, rater__is_model=True, annotation__isnull=False)
    fields = "rater_id", "candidate_id", "annotation__verdict_id", "annotation__note", "base_decision_id"
    rows = list(given.order_by("round__closed_at", "id").values_list(*fields))
    answers, found = answers_read(row[2] for row in rows), defaultdict[int, Predictions](dict)
    for member_id, candidate_id, verdict_id, note, is_partial in rows:
        predicted, earlier = Predicted(answers[verdict_id], {}, note, verdict_id), found[member_id].get(candidate_id)
        if is_partial and earlier and len(earlier.answer.bugs) == len(predicted.answer.bugs):
            predicted = Predicted(predicted.answer.added_to(earlier.answer), {}, note)
        found[member_id][candidate_id] = predicted
    predictions_erase(Prediction.objects.filter(run__in=runs))
    runs.exclude(member__in=found).delete()
    for member in study.members.filter(id__in=found):
        run, _ = runs.update_or_create(
            study=study,
            source=ModelRun.Source.MEMBER,
            member=member,
            defaults={"model": member.name},
            create_defaults={"model": member.name, "is_current": True},
        )
        predictions_store(run, found[member.id], codebook_of(study))
