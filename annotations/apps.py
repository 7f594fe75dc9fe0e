from django.apps import AppConfig


class AnnotationsConfig(AppConfig):
    name = "annotations"

    def ready(self) -> None:
        from annotations.merging import candidates_follow, projects_follow
        from bugstudy.jobs.services import register
        from scrapers.storing.signals import items_merging, repositories_merging

        register("train_suggestions", "annotations.suggestions.training.train")
        repositories_merging.connect(projects_follow)
        items_merging.connect(candidates_follow)
