from django.apps import AppConfig


class AnnotationsConfig(AppConfig):
    name = "annotations"

    def ready(self) -> None:
        from bugstudy.jobs.services import register

        register("train_suggestions", "annotations.suggestions.training.train")
