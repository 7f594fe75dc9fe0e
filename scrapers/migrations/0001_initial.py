import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Repository",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(help_text="OWNER/NAME, as it is spelled today", max_length=200)),
                ("github_id", models.BigIntegerField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Item",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("pull_request", "Pull request"),
                            ("issue", "Issue"),
                            ("commit", "Commit"),
                            ("link", "Link"),
                            ("finding", "Fuzzer finding"),
                        ],
                        max_length=12,
                    ),
                ),
                ("number", models.PositiveIntegerField(blank=True, null=True)),
                ("commit", models.CharField(blank=True, max_length=64)),
                ("url", models.TextField(blank=True)),
                ("title", models.TextField(blank=True)),
                ("body", models.TextField(blank=True)),
                ("author", models.CharField(blank=True, max_length=200)),
                (
                    "state",
                    models.CharField(
                        blank=True, help_text="open or closed; `landed_at` tells a landing", max_length=10
                    ),
                ),
                ("labels", models.JSONField(blank=True, default=list)),
                ("created_at", models.DateTimeField(blank=True, null=True)),
                ("updated_at", models.DateTimeField(blank=True, null=True)),
                ("closed_at", models.DateTimeField(blank=True, null=True)),
                ("landed_at", models.DateTimeField(blank=True, null=True)),
                ("scraped_at", models.DateTimeField(blank=True, null=True)),
                ("withheld", models.JSONField(blank=True, default=list)),
                ("is_from_github", models.BooleanField(default=False)),
                ("is_from_git", models.BooleanField(default=False)),
                ("details_are_due", models.BooleanField(default=False)),
                ("head_commit", models.CharField(blank=True, max_length=64)),
                (
                    "repository",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="items",
                        to="scrapers.repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RepositoryName",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=200, unique=True)),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="names", to="scrapers.repository"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Scrape",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source", models.CharField(choices=[("github", "GitHub"), ("git", "git history")], max_length=6)),
                ("since", models.DateField(blank=True, null=True)),
                ("until", models.DateField(blank=True, null=True)),
                ("any_date", models.BooleanField(default=False)),
                ("changes_until", models.DateTimeField(blank=True, null=True)),
                ("newest_commit", models.CharField(blank=True, max_length=64)),
                ("finished_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="scrapes", to="scrapers.repository"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Comment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("comment", "Comment"), ("review", "Review"), ("review_comment", "Review Comment")],
                        default="comment",
                        max_length=14,
                    ),
                ),
                ("source_id", models.CharField(max_length=100)),
                ("author", models.CharField(blank=True, max_length=200)),
                ("body", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(blank=True, null=True)),
                ("review_state", models.CharField(blank=True, max_length=20)),
                ("path", models.TextField(blank=True)),
                ("line", models.PositiveIntegerField(blank=True, null=True)),
                ("is_on_old_side", models.BooleanField(default=False)),
                ("diff_hunk", models.TextField(blank=True)),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="comments", to="scrapers.item"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("item", "kind", "source_id"), name="comment_is_unique")
                ],
            },
        ),
        migrations.CreateModel(
            name="ChangedFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("filename", models.TextField()),
                ("previous_filename", models.TextField(blank=True)),
                (
                    "status",
                    models.CharField(help_text="added, modified, removed, renamed, copied or changed", max_length=10),
                ),
                ("additions", models.PositiveIntegerField(blank=True, null=True)),
                ("deletions", models.PositiveIntegerField(blank=True, null=True)),
                ("patch", models.TextField(blank=True, null=True)),
                ("patch_note", models.CharField(blank=True, max_length=200)),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="files", to="scrapers.item"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("item", "filename"), name="changed_file_is_unique")],
            },
        ),
        migrations.CreateModel(
            name="ItemLink",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(choices=[("closes", "Closes"), ("mentions", "Mentions")], max_length=8)),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="links_out", to="scrapers.item"
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="links_in", to="scrapers.item"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("source", "target"), name="item_link_is_unique")],
            },
        ),
        migrations.CreateModel(
            name="Landing",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("commit", models.CharField(max_length=64)),
                ("landed_at", models.DateTimeField()),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="landings",
                        to="scrapers.repository",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("repository", "number"), name="landing_is_unique")],
            },
        ),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.UniqueConstraint(fields=("repository", "number"), name="item_number_is_unique"),
        ),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kind", "commit")), fields=("repository", "commit"), name="item_commit_is_unique"
            ),
        ),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.UniqueConstraint(
                condition=models.Q(("repository", None)), fields=("url",), name="item_url_is_unique"
            ),
        ),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("kind__in", ["pull_request", "issue"]),
                        ("number__isnull", False),
                        ("repository__isnull", False),
                    ),
                    models.Q(
                        ("kind", "commit"),
                        ("number", None),
                        ("repository__isnull", False),
                        models.Q(("commit", ""), _negated=True),
                    ),
                    models.Q(
                        ("kind__in", ["link", "finding"]),
                        ("number", None),
                        ("repository", None),
                        models.Q(("url", ""), _negated=True),
                    ),
                    _connector="OR",
                ),
                name="item_has_the_key_of_its_kind",
            ),
        ),
    ]
