from django.apps import AppConfig, apps
from django.db.models.signals import post_migrate, pre_migrate

from bugstudy.backups.dependents import OWN_VIEWS
from findings.sql.schema import VIEWS, views_create, views_drop


class FindingsConfig(AppConfig):
    name = "findings"

    def ready(self) -> None:
        from annotations.studies.services import study_ready
        from bugstudy.jobs.services import register
        from findings.claims.terms import terms_follow

        register("package", "findings.replication.job.make", is_short=True)
        OWN_VIEWS.update(VIEWS)
        # The signals come once for each app that has models.
        sender = apps.get_app_config("annotations")
        pre_migrate.connect(views_drop, sender=sender)
        post_migrate.connect(views_create, sender=sender)
        study_ready.connect(terms_follow)
