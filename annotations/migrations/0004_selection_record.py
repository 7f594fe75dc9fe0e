from django.apps.registry import Apps
from django.db import migrations, models


def counts_withdraw(apps: Apps, _: object) -> None:
    """The scrapes of release 0.1.0 missed changes, so a count of candidates that rests on one may be too low."""
    scraped = apps.get_model("scrapers", "Scrape").objects.values("repository_id")
    apps.get_model("annotations", "Project").objects.filter(repositories__in=scraped).update(selected_at=None)


class Migration(migrations.Migration):
    dependencies = [
        ("annotations", "0003_predictions"),
        ("scrapers", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="project",
            name="selection_record",
            field=models.JSONField(blank=True, default=dict),
        ),
        migrations.RunPython(counts_withdraw, migrations.RunPython.noop),
    ]
