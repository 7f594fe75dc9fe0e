import django.db.models.deletion
import django.utils.timezone
from django.apps.registry import Apps
from django.db import migrations, models


def presume_seen(apps: Apps, _: object) -> None:
    """Nothing recorded who read what before now, so everyone may have read everything."""
    Member, Sighting = apps.get_model("annotations", "Member"), apps.get_model("annotations", "Sighting")
    Sighting.objects.bulk_create(
        Sighting(study_id=study_id, member_id=member_id, extent="everything")
        for member_id, study_id in Member.objects.exclude(user=None).values_list("id", "study_id")
    )


class Migration(migrations.Migration):
    dependencies = [
        ("annotations", "0007_give_studies_their_items"),
    ]

    operations = [
        migrations.CreateModel(
            name="Handover",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("task", models.BigIntegerField()),
                ("draft", models.JSONField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Remedy",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("reopened", "Reopened"),
                            ("voided", "Voided"),
                            ("continued", "Continued"),
                            ("set_aside", "Set Aside"),
                            ("counted_again", "Counted Again"),
                        ],
                        max_length=13,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("item_count", models.PositiveIntegerField(default=0)),
                ("rating_count", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Sighting",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "extent",
                    models.CharField(
                        choices=[("totals", "Totals"), ("item", "Item"), ("everything", "Everything")], max_length=10
                    ),
                ),
                ("seen_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="round",
            name="round_has_the_record_of_its_state",
        ),
        migrations.AddField(
            model_name="member",
            name="is_set_aside",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="study",
            name="archived_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AlterField(
            model_name="round",
            name="state",
            field=models.CharField(
                choices=[("planned", "Planned"), ("open", "Open"), ("closed", "Closed"), ("voided", "Voided")],
                default="planned",
                max_length=7,
            ),
        ),
        migrations.AddConstraint(
            model_name="round",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("closed_at", None), ("closed_by", None), ("opened_at", None), ("state", "planned")),
                    models.Q(("closed_at", None), ("closed_by", None), ("opened_at__isnull", False), ("state", "open")),
                    models.Q(
                        ("closed_at__isnull", False),
                        ("codebook__isnull", False),
                        ("opened_at__isnull", False),
                        ("state__in", ["closed", "voided"]),
                    ),
                    _connector="OR",
                ),
                name="round_has_the_record_of_its_state",
            ),
        ),
        migrations.AddField(
            model_name="handover",
            name="candidate",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="annotations.candidate"
            ),
        ),
        migrations.AddField(
            model_name="handover",
            name="rater",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="handovers", to="annotations.member"
            ),
        ),
        migrations.AddField(
            model_name="handover",
            name="round",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="handovers", to="annotations.round"
            ),
        ),
        migrations.AddField(
            model_name="remedy",
            name="member",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="remedies",
                to="annotations.member",
            ),
        ),
        migrations.AddField(
            model_name="remedy",
            name="round",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="remedies",
                to="annotations.round",
            ),
        ),
        migrations.AddField(
            model_name="remedy",
            name="sequel",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="annotations.round",
            ),
        ),
        migrations.AddField(
            model_name="remedy",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="remedies", to="annotations.study"
            ),
        ),
        migrations.AddField(
            model_name="sighting",
            name="candidate",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="annotations.candidate",
            ),
        ),
        migrations.AddField(
            model_name="sighting",
            name="member",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="sightings",
                to="annotations.member",
            ),
        ),
        migrations.AddField(
            model_name="sighting",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="sightings", to="annotations.study"
            ),
        ),
        migrations.AddConstraint(
            model_name="sighting",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("candidate__isnull", False), ("extent", "item")),
                    models.Q(models.Q(("extent", "item"), _negated=True), ("candidate", None)),
                    _connector="OR",
                ),
                name="sighting_of_an_item_names_it",
            ),
        ),
        migrations.AddField(
            model_name="roundrater", name="barred_ids", field=models.JSONField(blank=True, default=list)
        ),
        migrations.RunPython(presume_seen, migrations.RunPython.noop),
    ]
