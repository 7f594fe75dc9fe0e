"""Settings of the REST libraries. Everything is named by a dotted path, so that nothing is imported at start-up."""

import re
from typing import Any

from django.core.exceptions import ImproperlyConfigured


def rest_framework_settings(rate: str) -> dict[str, Any]:
    if not re.fullmatch(r"[1-9][0-9]{0,8}/(second|minute|hour|day)", rate):
        raise ImproperlyConfigured(
            f"BUGSTUDY_API_RATE is {rate!r}. Write it as 1000/second, or by minute, hour or day."
        )
    return {
        "DEFAULT_AUTHENTICATION_CLASSES": ["bugstudy.api.tokens.TokenAuthentication"],
        "DEFAULT_PERMISSION_CLASSES": ["bugstudy.api.tokens.TokenAllowsMethod"],
        "DEFAULT_THROTTLE_CLASSES": ["bugstudy.api.tokens.AccountThrottle"],
        "DEFAULT_THROTTLE_RATES": {"user": rate},
        "DEFAULT_PARSER_CLASSES": ["bugstudy.api.requests.JsonParser"],
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
        "DEFAULT_CONTENT_NEGOTIATION_CLASS": "bugstudy.api.requests.AlwaysJson",
        "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
        "DEFAULT_PAGINATION_CLASS": "bugstudy.api.paging.Paging",
        "DEFAULT_SCHEMA_CLASS": "bugstudy.api.schema.Schema",
        "DEFAULT_METADATA_CLASS": None,
        "EXCEPTION_HANDLER": "bugstudy.api.errors.exception_response",
    }


SPECTACULAR = {
    "TITLE": "BugStudy API",
    "VERSION": "1",
    "DESCRIPTION": (
        "Run a study from its creation to its replication package. "
        "Make a token under **API tokens** in BugStudy, and give it with **Authorize**. "
        "A token acts as its owner: the roles and the blindness of the pages apply."
    ),
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    # Each choice is listed where it is used, under no invented name.
    "POSTPROCESSING_HOOKS": [],
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
}
