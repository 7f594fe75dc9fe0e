import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotations", "0008_remedies"),
    ]

    operations = [
        migrations.AddField(
            model_name="snapshot",
            name="population",
            field=models.JSONField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="study",
            name="eras",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="study",
            name="repeats",
            field=models.TextField(blank=True),
        ),
        migrations.CreateModel(
            name="Stratum",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField(blank=True)),
                ("member_ids", models.JSONField()),
                ("drawn_ids", models.JSONField()),
                ("chance", models.FloatField()),
                (
                    "round",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="strata",
                        to="annotations.round",
                    ),
                ),
                (
                    "source_import",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="strata",
                        to="annotations.import",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="strata", to="annotations.study"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("round", None), ("source_import__isnull", False)),
                            models.Q(("round__isnull", False), ("source_import", None)),
                            _connector="OR",
                        ),
                        name="stratum_is_of_one_draw",
                    )
                ],
            },
        ),
    ]
