"""Cursor paging by id: the last page costs what the first does, and new rows never shift a page."""

import re
from typing import Any

from rest_framework import pagination
from rest_framework.exceptions import NotFound
from rest_framework.request import Request

from bugstudy.errors import Refusal

NOTICES = {
    "type": "array",
    "items": {"type": "string"},
    "description": "What a reader must be told: credit, synthetic or model-labelled data, rows hidden by blindness.",
}


class Paging(pagination.CursorPagination):
    ordering = "id"
    page_size = 100
    max_page_size = 1000
    page_size_query_param = "page_size"
    page_size_query_description = f"Rows on a page: {page_size} unless given, and at most {max_page_size}."
    cursor_query_description = "Comes with the `next` and `previous` links."

    def get_page_size(self, request: Request) -> int | None:
        if not re.fullmatch(r"[1-9][0-9]{0,17}", request.query_params.get("page_size", "1")):
            raise Refusal(f"page_size is a whole number from 1 to {self.max_page_size}.")
        return super().get_page_size(request)

    def decode_cursor(self, request: Request) -> pagination.Cursor | None:
        try:
            cursor = super().decode_cursor(request)
            if not cursor or cursor.position is None or re.fullmatch(r"[0-9]{1,18}", str(cursor.position)):
                return cursor
        except NotFound:
            pass
        raise Refusal("That cursor is not one of this API's. Follow the `next` link as it is given.")

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        link = {"type": "string", "nullable": True}
        properties = {"next": link, "previous": link, "results": schema, "notices": NOTICES}
        return {"type": "object", "required": ["next", "previous", "results"], "properties": properties}
