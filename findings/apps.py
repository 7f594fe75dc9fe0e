from django.apps import AppConfig, apps
from django.db.models.signals import post_migrate, pre_migrate

from findings.sql.schema import views_create, views_drop


class FindingsConfig(AppConfig):
    name = "findings"

    def ready(self) -> None:
        # The signals come once for each app that has models.
        sender = apps.get_app_config("annotations")
        pre_migrate.connect(views_drop, sender=sender)
        post_migrate.connect(views_create, sender=sender)
