from django.apps import AppConfig


class ScrapersConfig(AppConfig):
    name = "scrapers"

    def ready(self) -> None:
        from bugstudy.jobs.services import register
        from scrapers.sources.table import JOBS

        for kind, handler in JOBS.items():
            register(kind, handler)
