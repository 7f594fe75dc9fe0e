"""Studies, their codebooks and their rounds."""

from typing import Any

from django.db.models import Prefetch, QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.access import figures_are_withheld, memberships
from annotations.api.base import StudyListView, StudyView
from annotations.models import Code, Dimension, ExclusionReason, Member, Project, Round, RoundRater, Study
from annotations.rounds.plans import counts_are_hidden
from bugstudy.api.views import ApiView

ROLES = ["lead", "rater", "adjudicator"]


class ProjectSerializer(serializers.ModelSerializer[Project]):
    repositories: Any = serializers.SlugRelatedField(slug_field="name", many=True, read_only=True)

    class Meta:
        model = Project
        fields = read_only_fields = ["id", "name", "repositories", "since", "until"]


class MemberSerializer(serializers.ModelSerializer[Member]):
    roles = serializers.SerializerMethodField(help_text="A member with none is a viewer.")

    class Meta:
        model = Member
        fields = read_only_fields = ["id", "name", "roles", "is_model", "has_left"]

    def get_roles(self, member: Member) -> list[str]:
        return [role for role in ROLES if getattr(member, f"is_{role}")]


class StudySerializer(serializers.ModelSerializer[Study]):
    class Meta:
        model = Study
        fields = read_only_fields = ["slug", "name", "description", "credit", "is_synthetic", "created_at"]


class StudyDetailSerializer(StudySerializer):
    projects = ProjectSerializer(many=True, read_only=True)
    members = MemberSerializer(many=True, read_only=True)
    selection = serializers.DictField(read_only=True, help_text="The selection rule.")
    you = serializers.SerializerMethodField()
    results_are_withheld = serializers.SerializerMethodField(
        help_text="You rate in an open round that repeats earlier items, so tables, agreement and exports are refused."
    )

    class Meta(StudySerializer.Meta):
        fields = read_only_fields = [
            *StudySerializer.Meta.fields,
            *("projects", "members", "selection", "kappa_threshold", "you", "results_are_withheld"),
        ]

    @extend_schema_field(MemberSerializer)
    def get_you(self, study: Study) -> Any:
        return MemberSerializer(self.context["member"]).data

    def get_results_are_withheld(self, study: Study) -> bool:
        return figures_are_withheld(self.context["member"])


class StudyList(ListModelMixin, ApiView):
    topic = "Studies"
    serializer_class = StudySerializer
    queryset = Study.objects.none()

    def get_queryset(self) -> QuerySet[Study]:
        return Study.objects.filter(id__in=memberships(self.user).values("study_id"))

    @extend_schema(operation_id="list_studies", summary="The studies of which you are a member")
    def get(self, request: Request) -> Response:
        return self.list(request)


class StudyDetail(StudyView):
    topic = "Studies"
    serializer_class = StudyDetailSerializer

    @extend_schema(operation_id="get_study", summary="A study, with its projects, members and selection rule")
    def get(self, request: Request, slug: str) -> Response:
        study = Study.objects.prefetch_related("projects__repositories", "members").get(id=self.study.id)
        return Response(StudyDetailSerializer(study, context={"member": self.member}).data)


class CodeSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    name = serializers.CharField()
    path = serializers.CharField(help_text="From the top level down. A merged code has the path that it counts under.")
    parent_id = serializers.IntegerField(allow_null=True)
    definition = serializers.CharField()
    example = serializers.CharField()
    state = serializers.ChoiceField(Code.State.values)
    merged_into_id = serializers.IntegerField(allow_null=True)
    can_be_chosen = serializers.BooleanField()


class DimensionSerializer(serializers.Serializer[Any]):
    key = serializers.CharField()
    name = serializers.CharField()
    definition = serializers.CharField()
    kind = serializers.ChoiceField(Dimension.Kind.values)
    is_optional = serializers.BooleanField()
    allows_many = serializers.BooleanField()
    none_name = serializers.CharField(help_text="The answer that no code applies. Empty where there is none.")
    only_under_id = serializers.IntegerField(allow_null=True, help_text="It applies only to bugs with this code.")
    is_retired = serializers.BooleanField()
    codes = CodeSerializer(many=True)


class ExclusionSerializer(serializers.ModelSerializer[ExclusionReason]):
    class Meta:
        model = ExclusionReason
        fields = read_only_fields = ["id", "name", "is_retired"]


class CodebookSerializer(serializers.Serializer[Any]):
    inclusion_question = serializers.CharField()
    exclusions = ExclusionSerializer(many=True)
    dimensions = DimensionSerializer(many=True)


class CodebookDetail(StudyView):
    topic = "Studies"
    serializer_class = CodebookSerializer

    @extend_schema(operation_id="get_codebook", summary="The codebook as it stands")
    def get(self, request: Request, slug: str) -> Response:
        dimensions = []
        for dimension in self.vocabulary.codebook.dimensions:
            codes = [
                vars(code) | {"path": dimension.path_name(code.id), "can_be_chosen": dimension.can_be_chosen(code.id)}
                for code in dimension.codes
            ]
            dimensions.append(vars(dimension) | {"codes": codes})
        codebook = {
            "inclusion_question": self.study.inclusion_question,
            "exclusions": self.study.exclusion_reasons.all(),
            "dimensions": dimensions,
        }
        return Response(CodebookSerializer(codebook).data)


HIDDEN_COUNT = "Null while a round with one rater an item is open: it would measure the share that is rated twice."


class RoundRaterSerializer(serializers.ModelSerializer[RoundRater]):
    name = serializers.CharField(source="member.name", read_only=True)
    assigned_count = serializers.IntegerField(allow_null=True, read_only=True, help_text=HIDDEN_COUNT)
    submitted_count = serializers.IntegerField(allow_null=True, read_only=True, help_text=HIDDEN_COUNT)

    class Meta:
        model = RoundRater
        fields = ["name", "assigned_count", "submitted_count"]

    def to_representation(self, place: RoundRater) -> dict[str, Any]:
        hidden = ["assigned_count", "submitted_count"] * counts_are_hidden(place.round)
        return super().to_representation(place) | dict.fromkeys(hidden)


class RoundSerializer(serializers.ModelSerializer[Round]):
    raters = RoundRaterSerializer(many=True, read_only=True)
    only_dimensions = serializers.ListField(
        child=serializers.CharField(), read_only=True, help_text="Where given, the round asks only these."
    )

    class Meta:
        model = Round
        fields = read_only_fields = [
            *("id", "name", "state", "seed", "is_training", "is_imported", "shows_suggestions"),
            *("only_dimensions", "opened_at", "closed_at", "raters"),
        ]


class RoundFilters(filters.FilterSet):
    name = filters.CharFilter()
    state = filters.ChoiceFilter(choices=Round.State.choices)

    class Meta:
        model = Round
        fields: list[str] = []


class RoundRoute(StudyView):
    topic = "Rounds"
    serializer_class = RoundSerializer

    def visible_rows(self) -> QuerySet[Round]:
        return self.study.rounds.prefetch_related(Prefetch("raters", RoundRater.objects.select_related("member")))


class RoundList(RoundRoute, StudyListView):
    filterset_class = RoundFilters

    @extend_schema(operation_id="list_rounds", summary="Rounds, with each rater's progress")
    def get(self, request: Request, slug: str) -> Response:
        return self.list(request)


class RoundDetail(RoundRoute):
    @extend_schema(operation_id="get_round", summary="One round")
    def get(self, request: Request, slug: str, id: int) -> Response:
        return Response(RoundSerializer(self.row_or_404(id, "round")).data)
