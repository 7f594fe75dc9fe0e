from django.apps import AppConfig
from django.db.backends.signals import connection_created

from bugstudy.database.waiting import wait_closely


class BugStudyConfig(AppConfig):
    name = "bugstudy"

    def ready(self) -> None:
        connection_created.connect(wait_closely)
