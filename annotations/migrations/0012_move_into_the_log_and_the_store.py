"""Move the rows of the classifier and of two logs. It is apart from the changes of schema, for PostgreSQL's sake."""

from typing import Any

from django.db import migrations

from annotations.migrations._earlier_studies import study_upgrade


def logs_move(apps: Any, schema_editor: Any) -> None:
    LabelView = apps.get_model("annotations", "LabelView")
    for name, extent, fields in (
        ("PredictionSighting", "prediction", ["candidate_id", "decision_id"]),
        ("SuggestionSighting", "suggestions", ["round_id"]),
    ):
        rows = apps.get_model("annotations", name).objects.order_by("id")
        LabelView.objects.bulk_create(
            LabelView(extent=extent, study_id=row.pop("member__study"), seen_at=row.pop("first_at"), **row)
            for row in rows.values("member__study", "member_id", "first_at", *fields)
        )


def classifiers_move(apps: Any, schema_editor: Any) -> None:
    names = "ModelRun", "Prediction", "Confidence", "Verdict", "Bug", "Label", "SuggestionSet"
    ModelRun, Prediction, Confidence, Verdict, Bug, Label, SuggestionSet = (
        apps.get_model("annotations", name) for name in names
    )
    ModelRun.objects.exclude(source_import=None).update(source="import")
    for trained in SuggestionSet.objects.order_by("id"):
        dimensions, verdicts, name = dict(trained.study.dimensions.values_list("key", "id")), {}, "the classifier"
        run = ModelRun.objects.create(
            study_id=trained.study_id,
            model=name,
            source="classifier",
            is_current=not ModelRun.objects.filter(study=trained.study_id, model=name, is_current=True).exists(),
            accuracy=trained.accuracy,
            created_at=trained.created_at,
        )
        telling = {
            key
            for key, n in trained.accuracy.items()
            if 5 * (n["first"] - n["commonest"]) >= n["bugs"] - n["commonest"]
        }
        predictions = []
        for old in trained.suggestions.order_by("id").iterator():
            firsts = tuple((dimensions[key], guesses[0]["code"] or None) for key, guesses in old.guesses.items())
            if firsts not in verdicts:
                verdicts[firsts] = Verdict.objects.create(bug_count=1)
                bug = Bug.objects.create(verdict=verdicts[firsts], position=0)
                Label.objects.bulk_create(Label(bug=bug, dimension_id=id, code_id=code_id) for id, code_id in firsts)
            kept = {name: getattr(old, name) for name in ("candidate_id", "guesses", "similar")}
            predictions.append(
                Prediction(
                    run=run,
                    verdict=verdicts[firsts],
                    was_learnt=bool(old.learnt_from_id),
                    created_at=run.created_at,
                    **kept,
                )
            )
        Confidence.objects.bulk_create(
            Confidence(
                prediction=each, dimension_id=dimensions[key], value=min(max(each.guesses[key][0]["score"], 0), 1)
            )
            for each in Prediction.objects.bulk_create(predictions, batch_size=1000)
            for key in telling & each.guesses.keys()
        )


def studies_upgrade(apps: Any, schema_editor: Any) -> None:
    studies = apps.get_model("annotations", "Study").objects
    for study_id in studies.values_list("id", flat=True):
        study_upgrade(apps, study_id)
    studies.update(is_upgrading=True)


class Migration(migrations.Migration):
    dependencies = [("annotations", "0011_one_log_and_one_store")]

    operations = [
        migrations.RunPython(step, migrations.RunPython.noop) for step in (logs_move, classifiers_move, studies_upgrade)
    ]
