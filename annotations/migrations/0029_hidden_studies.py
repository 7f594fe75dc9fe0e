from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotations", "0028_rater_experience"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="hidden_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
    ]
