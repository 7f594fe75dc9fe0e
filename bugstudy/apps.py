from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import pre_migrate

from bugstudy.database.migrating import rebuild_fewer_models
from bugstudy.database.waiting import wait_closely


class BugStudyConfig(AppConfig):
    name = "bugstudy"

    def ready(self) -> None:
        connection_created.connect(wait_closely)
        pre_migrate.connect(rebuild_fewer_models)
