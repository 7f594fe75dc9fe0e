"""The bases of the routes under one study."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.http import Http404
from rest_framework.mixins import ListModelMixin
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.access.agents import agent_views_record, token_member_or_404
from annotations.agents.private import HOW_TO_ALLOW, has_private_parts
from annotations.api.answers import Vocabulary
from annotations.models import CandidateQuerySet, Member, Study
from annotations.studies.notices import study_notices
from annotations.verdicts.storage import answers_read
from bugstudy.api.views import ApiView
from bugstudy.errors import Forbidden


class StudyView(ApiView):
    member: Member
    # Whether the route leaves private evidence out for an agent, or holds none.
    # An agent may read any other route only where the study has nothing private, or its token allows that.
    minds_private_evidence = False
    # Whether the answer can give away how people labelled any item. Totals cannot.
    tells_labels = True

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.member = token_member_or_404(self.token, kwargs["slug"])
        is_risky = request.method in SAFE_METHODS and not self.minds_private_evidence
        if is_risky and has_private_parts(self.member):
            raise Forbidden(f"This could hold private evidence. {HOW_TO_ALLOW}")

    def finalize_response(self, request: Request, response: Response, *args: Any, **kwargs: Any) -> Response:
        if request.method in SAFE_METHODS and response.status_code == 200 and self.member.agent_token:
            agent_views_record(self.member, self.items_told())
        return super().finalize_response(request, response, *args, **kwargs)

    def items_told(self) -> CandidateQuerySet:
        """The items whose labels an agent could learn from this answer. Its later predictions of them do not count."""
        candidates = self.study.candidates
        return candidates.all() if self.tells_labels else candidates.none()

    @property
    def study(self) -> Study:
        return self.member.study

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.study)

    def get_queryset(self) -> QuerySet[Any]:
        if getattr(self, "swagger_fake_view", False):
            # The schema is made with no study at hand.
            model = self.filterset_class._meta.model if self.filterset_class else Study
            return QuerySet[Any](model).none()
        return self.visible_rows()

    def visible_rows(self) -> QuerySet[Any]:
        """All that the member may see of this route. Filters only narrow it, so they cannot tell of the rest."""
        raise NotImplementedError

    def row_or_404(self, id: int, what: str) -> Any:
        if row := self.visible_rows().filter(id=id).first():
            return row
        raise Http404(f"There is no such {what} in this study, or you may not see it.")

    def verdict_context(self, rows: Sequence[Any]) -> dict[str, Any]:
        """What a VerdictSerializer needs for these annotations or decisions, read for all of them at once."""
        answers = answers_read(row.verdict_id for row in rows)
        # The codebook comes second: codes are never deleted, so it then has all that the answers use.
        return {"answers": answers, "vocabulary": Vocabulary(self.study)}


class StudyListView(ListModelMixin, StudyView):
    def notices(self) -> list[str]:
        return study_notices(self.study)

    def paginate_queryset(self, queryset: Any) -> Any:
        self.page = super().paginate_queryset(queryset)
        return self.page

    def items_told(self) -> CandidateQuerySet:
        return super().items_told() if any(map(self.may_tell_labels, self.page or ())) else self.study.candidates.none()

    def may_tell_labels(self, row: Any) -> bool:
        return True

    def get_paginated_response(self, data: Any) -> Response:
        response = super().get_paginated_response(data)
        response.data["notices"] = self.notices()
        return response
