from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("annotations", "0012_move_into_the_log_and_the_store")]

    operations = [
        migrations.DeleteModel(
            name="PredictionSighting",
        ),
        migrations.DeleteModel(
            name="Suggestion",
        ),
        migrations.DeleteModel(
            name="SuggestionSighting",
        ),
        migrations.DeleteModel(
            name="SuggestionSet",
        ),
    ]
