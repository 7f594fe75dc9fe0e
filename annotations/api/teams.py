"""Invitations and roles. As on the pages, nobody is put in a study without accepting an invitation."""

from typing import Any

from django.db.models import QuerySet
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.access.roles import require_role
from annotations.api.base import StudyView
from annotations.api.studies import MemberSerializer, StudySerializer
from annotations.models import Member
from annotations.teams.invitations import LONGEST_DAYS, LONGEST_NOTE, invitation_accept, invitation_create
from annotations.teams.members import ROLES, member_remove, member_roles_set
from bugstudy.api.requests import BoundedList, Input
from bugstudy.api.views import ApiView


class RolesInput(Input):
    roles = BoundedList(child=serializers.ChoiceField(list(ROLES)), max_length=len(ROLES), help_text="[]: a viewer.")


class InvitationInput(RolesInput):
    note = serializers.CharField(required=False, allow_blank=True, max_length=LONGEST_NOTE, help_text="Whom it is for.")
    days = serializers.IntegerField(required=False, min_value=1, max_value=LONGEST_DAYS, help_text="Until it expires.")


class InvitationSerializer(serializers.Serializer[Any]):
    link = serializers.CharField(help_text="For a browser. Someone without an account makes one there.")
    secret = serializers.CharField(help_text="For `POST /api/v1/join/`. It is shown only now.")


class Invite(StudyView):
    topic = "Team"

    @extend_schema(
        operation_id="invite",
        summary="Make an invitation, which lets one person join",
        request=InvitationInput,
        responses={201: InvitationSerializer},
    )
    def post(self, request: Request, slug: str) -> Response:
        require_role(self.member, "lead")
        secret = invitation_create(member=self.member, **InvitationInput.read(request.data))
        link = request.build_absolute_uri(reverse("invitation", args=[secret]))
        return Response({"link": link, "secret": secret}, 201)


class JoinInput(Input):
    secret = serializers.CharField(max_length=200)


class Join(ApiView):
    topic = "Team"

    @extend_schema(operation_id="join", summary="Accept an invitation", request=JoinInput, responses=StudySerializer)
    def post(self, request: Request) -> Response:
        member = invitation_accept(user=self.user, **JoinInput.read(request.data))
        return Response(StudySerializer(member.study).data)


class MemberRoute(StudyView):
    topic = "Team"
    serializer_class = MemberSerializer

    def visible_rows(self) -> QuerySet[Member]:
        return self.study.members.all()

    def member_response(self, id: int) -> Response:
        return Response(MemberSerializer(self.row_or_404(id, "member")).data)


class MemberRoles(MemberRoute):
    @extend_schema(operation_id="set_roles", summary="Give a member these roles, and no others", request=RolesInput)
    def post(self, request: Request, slug: str, id: int) -> Response:
        require_role(self.member, "lead")
        member_roles_set(member=self.member, colleague=self.row_or_404(id, "member"), **RolesInput.read(request.data))
        return self.member_response(id)


class MemberRemove(MemberRoute):
    @extend_schema(operation_id="remove_member", summary="Remove a member. Their labels stay", request=None)
    def post(self, request: Request, slug: str, id: int) -> Response:
        require_role(self.member, "lead")
        colleague = self.row_or_404(id, "member")
        if not colleague.has_left:
            member_remove(member=self.member, colleague=colleague)
        return self.member_response(id)
