from django.apps import AppConfig
from django.db.models.signals import post_migrate


class AnnotationsConfig(AppConfig):
    name = "annotations"

    def ready(self) -> None:
        from annotations.merging import candidates_follow, projects_follow
        from annotations.rounds.model_votes import mark_follow, upgrade_finish
        from annotations.teams.signals import model_mark_changed
        from bugstudy.jobs.services import register
        from scrapers.storing.signals import items_merging, repositories_merging

        register("train_suggestions", "annotations.suggestions.training.train")
        repositories_merging.connect(projects_follow)
        items_merging.connect(candidates_follow)
        model_mark_changed.connect(mark_follow)
        post_migrate.connect(upgrade_finish, self)
