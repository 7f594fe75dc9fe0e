from django.apps import AppConfig, apps
from django.db.models.signals import post_migrate, pre_migrate, pre_save

from bugstudy.backups.dependents import OWN_VIEWS
from findings.sql.schema import VIEWS, views_create, views_drop


class FindingsConfig(AppConfig):
    name = "findings"

    def ready(self) -> None:
        from bugstudy.jobs.services import register
        from findings.claims.terms import before_a_name_changes

        register("package", "findings.replication.job.make", is_short=True)
        OWN_VIEWS.update(VIEWS)
        # The signals come once for each app that has models.
        sender = apps.get_app_config("annotations")
        pre_migrate.connect(views_drop, sender=sender)
        post_migrate.connect(views_create, sender=sender)
        for model in ("Code", "Dimension", "Project"):
            pre_save.connect(before_a_name_changes, sender=sender.get_model(model))
