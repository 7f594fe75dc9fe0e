from django.apps.registry import Apps
from django.db import migrations, models


def states_read(apps: Apps, _: object) -> None:
    """Release 0.1.0 told these states by their wording."""
    unselected = apps.get_model("annotations", "Candidate").objects.filter(is_selected=False)
    unselected.filter(reason="Its import was undone.").update(is_undone=True)
    unselected.filter(item__url__regex=r"#merged-[0-9]+$").update(is_merged_away=True)
    apps.get_model("annotations", "Dispute").objects.filter(reason="The raters differ.").update(raters_differ=True)


class Migration(migrations.Migration):
    dependencies = [
        ("annotations", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="candidate",
            name="is_merged_away",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="candidate",
            name="is_undone",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="dispute",
            name="raters_differ",
            field=models.BooleanField(default=False),
        ),
        migrations.RunPython(states_read, migrations.RunPython.noop),
    ]
