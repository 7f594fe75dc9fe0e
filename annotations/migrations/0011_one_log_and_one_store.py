import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("annotations", "0010_measured_dimensions")]

    operations = [
        migrations.RenameModel("Sighting", "LabelView"),
        migrations.RenameField("study", "has_model_votes", "is_upgrading"),
        migrations.RemoveConstraint(
            model_name="labelview",
            name="sighting_of_an_item_names_it",
        ),
        migrations.RemoveConstraint(
            model_name="modelrun",
            name="model_has_one_current_run",
        ),
        migrations.AddField(
            model_name="labelview",
            name="decision",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="annotations.decision",
            ),
        ),
        migrations.AddField(
            model_name="labelview",
            name="may_sway",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="labelview",
            name="model",
            field=models.CharField(blank=True, max_length=220),
        ),
        migrations.AddField(
            model_name="labelview",
            name="round",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="suggestion_views",
                to="annotations.round",
            ),
        ),
        migrations.AddField(
            model_name="modelrun",
            name="accuracy",
            field=models.JSONField(blank=True, default=dict),
        ),
        migrations.AddField(
            model_name="modelrun",
            name="member",
            field=models.OneToOneField(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="annotations.member",
            ),
        ),
        migrations.AddField(
            model_name="modelrun",
            name="source",
            field=models.CharField(
                choices=[
                    ("language_model", "A prompt"),
                    ("import", "An import"),
                    ("classifier", "Training on the decisions"),
                    ("member", "A member marked as a model"),
                ],
                default="language_model",
                max_length=14,
            ),
        ),
        migrations.AddField(
            model_name="prediction",
            name="guesses",
            field=models.JSONField(blank=True, default=dict),
        ),
        migrations.AddField(
            model_name="prediction",
            name="similar",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="prediction",
            name="was_learnt",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="labelview",
            name="extent",
            field=models.CharField(
                choices=[
                    ("totals", "Totals"),
                    ("item", "Item"),
                    ("everything", "Everything"),
                    ("prediction", "Prediction"),
                    ("suggestions", "Suggestions"),
                ],
                max_length=11,
            ),
        ),
        migrations.AlterField(
            model_name="labelview",
            name="member",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="label_views",
                to="annotations.member",
            ),
        ),
        migrations.AlterField(
            model_name="labelview",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="label_views", to="annotations.study"
            ),
        ),
        migrations.AddConstraint(
            model_name="labelview",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("candidate__isnull", False), ("extent__in", ["item", "prediction"])),
                    models.Q(models.Q(("extent__in", ["item", "prediction"]), _negated=True), ("candidate", None)),
                    _connector="OR",
                ),
                name="view_of_an_item_names_it",
            ),
        ),
        migrations.AddConstraint(
            model_name="labelview",
            constraint=models.UniqueConstraint(
                condition=models.Q(("extent", "prediction")),
                fields=("candidate", "member", "model", "may_sway"),
                name="prediction_view_is_unique",
            ),
        ),
        migrations.AddConstraint(
            model_name="labelview",
            constraint=models.UniqueConstraint(fields=("round", "member"), name="suggestion_view_is_unique"),
        ),
        migrations.AddConstraint(
            model_name="modelrun",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_current", True), ("member", None)),
                fields=("study", "model"),
                name="model_has_one_current_run",
            ),
        ),
        migrations.AddField(
            model_name="annotation",
            name="dimensions",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("ratings", "Ratings"),
                            ("adjudication", "Adjudication"),
                            ("import", "Import"),
                            ("review", "Review"),
                        ],
                        max_length=12,
                    ),
                ),
                ("dimensions", models.JSONField(blank=True, default=list)),
                ("decides_item", models.BooleanField(default=True)),
                ("reason", models.TextField(blank=True)),
                ("model", models.CharField(blank=True, max_length=220)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "candidate",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="events", to="annotations.candidate"
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="annotations.member",
                    ),
                ),
                (
                    "round",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="events",
                        to="annotations.round",
                    ),
                ),
                (
                    "source_import",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="events",
                        to="annotations.import",
                    ),
                ),
                (
                    "verdict",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="events",
                        to="annotations.verdict",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="decision",
            name="event",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="annotations.event",
            ),
        ),
        migrations.CreateModel(
            name="LabelOrigin",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField()),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("agreement", "Agreement"),
                            ("adjudication", "Adjudication"),
                            ("single_rater", "Single Rater"),
                            ("import", "Import"),
                            ("waiting", "Waiting"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "decision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="label_origins",
                        to="annotations.decision",
                    ),
                ),
                (
                    "dimension",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="annotations.dimension",
                    ),
                ),
                (
                    "event",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="annotations.event"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="event",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("kind", "ratings"), ("round__isnull", False)),
                    models.Q(("kind", "adjudication"), ("member__isnull", False), ("verdict__isnull", False)),
                    models.Q(("kind", "import"), ("source_import__isnull", False), ("verdict__isnull", False)),
                    ("kind", "review"),
                    _connector="OR",
                ),
                name="event_has_the_record_of_its_kind",
            ),
        ),
    ]
