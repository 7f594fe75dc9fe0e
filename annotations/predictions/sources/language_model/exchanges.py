"""Record what a model was sent, and what it replied."""

import json
from collections.abc import Iterator
from typing import Any

from annotations.llm.client import Outcome, Result
from annotations.models import ModelExchange, ModelRun
from annotations.predictions.reading import Predicted
from annotations.predictions.sources.language_model.preparing import ItemTask
from bugstudy.database.bulk import rows_insert


def exchange_rows(task: ItemTask, result: Result[Predicted]) -> Iterator[dict[str, Any]]:
    """The fields of a `ModelExchange` for each request about the item."""
    for each in result.exchanges:
        yield {
            "candidate_id": task.candidate_id,
            "prompt": each.message,
            "fold": task.shown.fold,
            "examples_left_out": json.dumps(task.shown.left_out),
            "parameters": json.dumps(each.parameters),
            "cuts": json.dumps(task.prompt.cuts),
            "is_private": task.prompt.is_private,
            "reply": each.reply.text or each.reply.reasoning,
            "problem": each.problem,
            "was_too_long": result.outcome is Outcome.TOO_LONG and each is result.exchanges[-1],
            "served_model": each.reply.model,
            "served_build": each.reply.build,
            "prompt_tokens": each.reply.prompt_tokens,
            "reply_tokens": each.reply.reply_tokens,
        }


def exchanges_store(run: ModelRun, revision: int, rows: list[dict[str, Any]]) -> None:
    """The caller holds a transaction."""
    if rows:
        values = (tuple(row.values()) for row in rows)
        rows_insert(ModelExchange, list(rows[0]), values, run_id=run.id, revision=revision)
