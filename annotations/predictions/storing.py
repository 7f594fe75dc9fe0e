"""The only writers of predictions. The caller holds a transaction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotations.models import Candidate, Import, ModelExchange, ModelRun, Prediction, Probability, Study, study_lock
from annotations.predictions.probabilities import prediction_of
from annotations.predictions.reading import INCLUSION, Predicted, predictions_read
from annotations.text import name_checked
from annotations.verdicts.answers import Answer
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.storage import verdicts_create, verdicts_erase
from bugstudy.analysis.codebook import Codebook
from bugstudy.database.bulk import rows_insert
from bugstudy.database.erasing import rows_erase
from bugstudy.errors import Conflict


@dataclass(frozen=True)
class ImportedPrediction:
    answer: Answer
    # For each of the answer's bugs, by dimension key, from 0 to 1. It may be shorter than the bugs.
    confidences: Sequence[Mapping[str, float]] = ()
    # For each bug, by dimension key and code id. An exclusion may have one entry.
    probabilities: Sequence[Mapping[str, Mapping[int, float]]] = ()

    def checked(self, codebook: Codebook) -> Predicted:
        codes = {(place, key): each for place, bug in enumerate(self.probabilities) for key, each in bug.items()}
        confidences = {(place, key): each for place, bug in enumerate(self.confidences) for key, each in bug.items()}
        return prediction_of(self.answer, codebook, codes=codes, confidences=confidences)


def predictions_store(
    run: ModelRun,
    predictions: Mapping[int, Predicted],
    codebook: Codebook,
    *,
    is_trial: bool = False,
    **further: Mapping[int, Any],
) -> list[int]:
    """Store predictions, given by candidate id, and return their ids. One that already has a verdict keeps it.

    `further` has other fields' values by candidate id, with JSON as text.
    """
    new_ids = iter(verdicts_create([each.answer for each in predictions.values() if not each.verdict_id], codebook))
    rows = [
        (id, each.verdict_id or next(new_ids), each.reason, *(values[id] for values in further.values()))
        for id, each in predictions.items()
    ]
    fields = ["candidate_id", "verdict_id", "reason", *further]
    ids = rows_insert(Prediction, fields, rows, run_id=run.id, is_trial=is_trial)
    dimension_ids = {INCLUSION: None} | {each.key: each.id for each in codebook.dimensions}
    probabilities = (
        (id, position, dimension_ids[key], code_id or None, value, key in each.only_ranked)
        for id, each in zip(ids, predictions.values(), strict=True)
        for (position, key), given in each.probabilities.items()
        for code_id, value in given.items()
    )
    fields = ["prediction_id", "position", "dimension_id", "code_id", "value", "only_ranks"]
    rows_insert(Probability, fields, probabilities)
    return ids


def predictions_erase(predictions: QuerySet[Prediction]) -> None:
    """Remove these predictions, with the verdicts that only they had."""
    if verdict_ids := list(predictions.values_list("verdict_id", flat=True)):
        rows_erase(predictions)
        verdicts_erase(verdict_ids)


def prediction_erase(prediction: Prediction) -> None:
    """Remove one prediction, to make room for a new answer."""
    verdict_id = prediction.verdict_id
    prediction.delete()
    verdicts_erase([verdict_id] if verdict_id else [])


def run_make_current(run: ModelRun) -> None:
    """Put a run in the figures, in place of any other of its model. A member's run has no rival."""
    study_lock(run.study)
    rivals(run).update(is_current=False)
    rivals(run).filter(choice=ModelRun.Choice.CHOSEN).update(choice="")
    run.study.model_runs.filter(id=run.id).update(is_current=True)
    run.is_current = True


def rivals(run: ModelRun) -> QuerySet[ModelRun]:
    """The model's other runs, of which at most one can be in the figures."""
    others = run.study.model_runs.filter(model=run.model, member=None).exclude(id=run.id)
    return others.none() if run.member_id else others


def run_offer(run: ModelRun) -> None:
    """Put a finished run in the figures, unless a lead has taken it out or has chosen another of its model."""
    study_lock(run.study)
    run.refresh_from_db(fields=["choice", "is_current"])
    is_passed_over = not run.choice and rivals(run).filter(choice=ModelRun.Choice.CHOSEN).exists()
    if run.choice != ModelRun.Choice.TAKEN_OUT and not is_passed_over:
        run_make_current(run)


def predictions_import(*, record: Import, model: str, predictions: Mapping[int, ImportedPrediction]) -> int:
    """Store a file's labels, by candidate id, as a new run. Return how many items' predictions are new or changed.

    What earlier files gave for this model is carried over, unless this file gives it anew.
    """
    study, model = study_lock(record.study), name_checked(model, "The model's name")
    earlier = study.model_runs.filter(model=model).exclude(source_import=None).last()
    standing = predictions_read(earlier.predictions.all())[earlier.id] if earlier else {}
    codebook = codebook_of(study)
    merged = {id: _merged(standing.get(id), given.checked(codebook)) for id, given in predictions.items()}
    changed = sum(each is not standing.get(id) for id, each in merged.items())
    if changed:
        choice = earlier.choice if earlier else ""
        run = study.model_runs.create(model=model, source=ModelRun.Source.IMPORT, source_import=record, choice=choice)
        predictions_store(run, standing | merged, codebook)
        run_offer(run)
    return changed


def _merged(old: Predicted | None, new: Predicted) -> Predicted:
    answer, probabilities = new.answer, new.probabilities
    if old and answer.bugs and len(old.answer.bugs) == len(answer.bugs):
        kept = {(place, key): each for (place, key), each in old.probabilities.items() if key not in answer.bugs[place]}
        answer, probabilities = answer.added_to(old.answer), kept | probabilities
    is_same = old is not None and (old.answer, old.probabilities) == (answer, probabilities)
    return old if old and is_same else Predicted(answer, probabilities)


def runs_undone_by(record: Import) -> QuerySet[ModelRun]:
    """The runs that go when an import is undone. What the classifier learnt since, it learnt from the wrong labels."""
    trained = Q(source=ModelRun.Source.CLASSIFIER, created_at__gte=record.created_at)
    return record.study.model_runs.filter(Q(source_import=record) | trained)


def predictions_import_undo(*, record: Import, discard_into: Study) -> set[int]:
    """Take back an import's predictions. Return the ids of the candidates that it leaves with none.

    Erasing a run takes long, so it is only moved into a hidden study, which the caller erases.
    """
    own, undone = list(record.model_runs.all()), runs_undone_by(record)
    record.study.rounds.filter(shown_run__in=undone).update(shown_run=None)
    undone.update(study=discard_into, source_import=None, is_current=False)
    for run in own:
        others = record.study.model_runs.filter(model=run.model, member=None)
        if later := Import.objects.filter(model_runs__in=others.filter(id__gt=run.id)).order_by("id").last():
            raise Conflict(f"Import {later.id} ({later.filename}) added to the same labels later. Undo that one first.")
        usable = others.filter(predictions__is_trial=False).exclude(choice=ModelRun.Choice.TAKEN_OUT)
        if run.is_current and (previous := usable.last()):
            run_make_current(previous)
    left = Prediction.objects.filter(~Exists(predictions_on(record.study, "candidate")), run__in=own)
    return set(left.values_list("candidate_id", flat=True))


def predictions_on(study: Study, candidate: str) -> QuerySet[Prediction]:
    """A subquery of the study's predictions for the candidate whose id is in this field of the outer query."""
    return Prediction.objects.filter(run__in=study.model_runs.values("id"), candidate=OuterRef(candidate))


def predictions_follow(*, spare: Candidate, lasting: Candidate) -> None:
    """Two candidates turned out to be one item. Where a run answered for only the spare one, its answer moves."""
    moving = spare.predictions.exclude(run__in=lasting.predictions.values("run"))
    run_ids = list(moving.values_list("run_id", flat=True))
    ModelExchange.objects.filter(candidate=spare, run__in=run_ids).update(candidate=lasting)
    spare.predictions.filter(run__in=run_ids).update(candidate=lasting)
    spare.predictions.filter(run__source=ModelRun.Source.CLASSIFIER).delete()
