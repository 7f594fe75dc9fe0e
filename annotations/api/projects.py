"""A study's projects, and the items that are selected by hand."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.access.roles import require_role
from annotations.api.base import StudyView
from annotations.api.studies import ProjectSerializer
from annotations.models import Project
from annotations.selection.by_hand import MOST_AT_ONCE, candidates_add
from annotations.selection.projects import MOST_REPOSITORIES, project_delete, project_save, repository_names
from bugstudy.api.requests import BoundedList, IdField, Input


class ProjectInput(Input):
    name = serializers.CharField()
    repositories = BoundedList(
        child=serializers.CharField(), max_length=MOST_REPOSITORIES, required=False, help_text="OWNER/NAME, or links."
    )
    since = serializers.DateField(required=False, allow_null=True, help_text="The first UTC day.")
    until = serializers.DateField(required=False, allow_null=True, help_text="The last UTC day.")


class ProjectChangeInput(ProjectInput):
    name = serializers.CharField(required=False)


class ProjectRoute(StudyView):
    topic = "Collecting"
    serializer_class = ProjectSerializer

    def visible_rows(self) -> QuerySet[Project]:
        return self.study.projects.all()

    def saved(self, project: Project | None, given: dict[str, Any]) -> Any:
        given["repositories"] = repository_names(" ".join(given.get("repositories", [])))
        return ProjectSerializer(project_save(study=self.study, project=project, **given)).data


class ProjectAdd(ProjectRoute):
    @extend_schema(
        operation_id="add_project", summary="Add a project", request=ProjectInput, responses={201: ProjectSerializer}
    )
    def post(self, request: Request, slug: str) -> Response:
        require_role(self.member, "lead")
        return Response(self.saved(None, ProjectInput.read(request.data)), 201)


class ProjectChange(ProjectRoute):
    @extend_schema(
        operation_id="change_project",
        summary="Change a project. What is not given stays, and its candidates follow when the rule is next applied",
        request=ProjectChangeInput,
    )
    def post(self, request: Request, slug: str, id: int) -> Response:
        require_role(self.member, "lead")
        project = self.row_or_404(id, "project")
        kept = {key: getattr(project, key) for key in ("name", "since", "until")}
        kept["repositories"] = [repository.name for repository in project.repositories.all()]
        return Response(self.saved(project, kept | ProjectChangeInput.read(request.data)))


class ProjectDelete(ProjectRoute):
    @extend_schema(
        operation_id="delete_project",
        summary="Delete a project that has no labels",
        request=None,
        responses={204: None},
    )
    def post(self, request: Request, slug: str, id: int) -> Response:
        require_role(self.member, "lead")
        project_delete(project=self.row_or_404(id, "project"))
        return Response(status=204)


class AdditionInput(Input):
    links = BoundedList(child=serializers.CharField(), max_length=MOST_AT_ONCE)
    reason = serializers.CharField()
    project = IdField(required=False, help_text="Without it, each goes to the project of its repository.")


class AddedSerializer(serializers.Serializer[Any]):
    items = serializers.ListField(child=serializers.IntegerField(), help_text="Their ids.")


class SelectionAdd(ProjectRoute):
    @extend_schema(
        operation_id="add_items",
        summary="Select items by hand, whatever the rule says",
        request=AdditionInput,
        responses=AddedSerializer,
    )
    def post(self, request: Request, slug: str) -> Response:
        require_role(self.member, "lead")
        given = AdditionInput.read(request.data)
        if "project" in given:
            given["project"] = self.row_or_404(given["project"], "project")
        return Response({"items": sorted(each.id for each in candidates_add(study=self.study, **given))})
