from collections.abc import Callable

from django.apps import AppConfig
from django.utils.module_loading import import_string

from scrapers.storing.signals import items_merging, repositories_merging


def imported_on_use(path: str) -> Callable[..., None]:
    return lambda **arguments: import_string(path)(**arguments)


class AnnotationsConfig(AppConfig):
    name = "annotations"

    def ready(self) -> None:
        from bugstudy.jobs.services import register

        register("train_suggestions", "annotations.suggestions.training.train")
        repositories_merging.connect(imported_on_use("annotations.merging.projects_follow"), weak=False)
        items_merging.connect(imported_on_use("annotations.merging.candidates_follow"), weak=False)
