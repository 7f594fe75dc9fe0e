from django.apps import AppConfig


class AnnotationsConfig(AppConfig):
    name = "annotations"

    def ready(self) -> None:
        from annotations import merging  # noqa: F401  # It connects to the scrapers' signals.
        from bugstudy.jobs.services import register

        register("train_suggestions", "annotations.suggestions.training.train")
