"""Release 0.1.0's reading of the history missed landings, so a scrape that it began starts over when it is resumed."""

from typing import Any

from django.db import migrations


def scrapes_restart(apps: Any, schema_editor: Any) -> None:
    jobs = apps.get_model("jobs", "Job").objects.filter(kind="scrape_github", checkpoint__has_key="api")
    for job in jobs.exclude(checkpoint__has_key="totals").exclude(state="done"):
        job.checkpoint |= {"step": "overview", "is_catching_up": False}
        job.save(update_fields=["checkpoint"])


class Migration(migrations.Migration):
    dependencies = [("scrapers", "0007_clones_marked_as_public"), ("jobs", "0002_stalled_and_dismissed")]

    operations = [migrations.RunPython(scrapes_restart, migrations.RunPython.noop)]
