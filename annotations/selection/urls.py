from django.urls import include, path

from annotations.selection import fix_views, scrape_views, views

collect = [
    path("", scrape_views.projects, name="collect"),
    path("projects/new/", scrape_views.project_edit, name="collect-project-new"),
    path("projects/<int:project_id>/", scrape_views.project_edit, name="collect-project"),
    path("projects/<int:project_id>/delete/", scrape_views.project_remove, name="collect-project-delete"),
    path("scrape/", scrape_views.scrape, name="collect-scrape"),
    path("fetch/", scrape_views.fetch, name="collect-fetch"),
    path("jobs/", scrape_views.jobs, name="collect-jobs"),
    *(
        path(f"jobs/<int:job_id>/{action}/", scrape_views.job_control, {"action": action}, name=f"collect-job-{action}")
        for action in ("cancel", "resume", "dismiss")
    ),
    path("rule/", views.rule, name="collect-rule"),
    path("candidates/", views.candidates, name="collect-candidates"),
    path("candidates/<int:candidate_id>/remove/", views.choose, {"is_selected": False}, name="collect-remove"),
    path("candidates/<int:candidate_id>/restore/", views.choose, {"is_selected": True}, name="collect-restore"),
    path("fixes/", fix_views.fixes, name="collect-fixes"),
    path("projects/<int:project_id>/phrases/", fix_views.phrase, name="collect-phrase"),
    path("funnel/", views.funnel, name="collect-funnel"),
]

urlpatterns = [path("studies/<slug:slug>/collect/", include(collect))]
