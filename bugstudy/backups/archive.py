"""The backup format: a zip of `manifest.json` and one JSON Lines file a table, a row being a list of its columns.

The manifest names the migrations that the database had, so any later release can rebuild that schema and migrate on.
"""

import base64
from datetime import date
from typing import Any

from django.apps.registry import Apps
from django.db.models import Field, Model

FORMAT = 1
MANIFEST = "manifest.json"
# Sessions, permissions and sign-in attempts are made anew.
APPS = ("accounts", "annotations", "findings", "jobs", "scrapers")


def stored_models(apps: Apps) -> dict[str, type[Model]]:
    return {
        model._meta.db_table: model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.app_label in APPS and model._meta.managed and not model._meta.proxy
    }


def columns(model: type[Model]) -> "dict[str, Field[Any, Any]]":
    return {field.attname: field for field in model._meta.concrete_fields}


def table_file(table: str) -> str:
    return f"tables/{table}.jsonl"


def as_text(value: object) -> str:
    """For values that JSON lacks, in the form that their field's `to_python` reads. Microseconds are kept."""
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, date) else str(value)
