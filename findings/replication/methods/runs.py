"""What a language model was asked in each run: the sentences for the methods, and the files for the package."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from django.db.models import Count, Max, Min, Q, Sum, TextField
from django.db.models.functions import Cast
from django.db.models.lookups import Exact

from annotations.models import ModelRun
from annotations.predictions.kept import kept
from annotations.predictions.reading import CLASSIFIER
from annotations.predictions.sources.language_model.examples import FOLDS, numbers_hidden
from annotations.predictions.sources.language_model.options import Settings
from annotations.predictions.sources.language_model.questions import ABOUT_EXAMPLES
from bugstudy.wording import counted
from findings.replication.contents import Contents, PackageFile
from findings.replication.methods.phrases import listed

FORMATS = {
    "json_schema": "a JSON schema for the server to enforce",
    "json_object": "the server's JSON mode and the schema in the system message",
    "text": "the schema in the system message only",
}


class Exchanges(NamedTuple):
    """A run's exchanges that were sent alike and answered by one build of a model."""

    # As JSON.
    parameters: str
    served_model: str
    served_build: str
    first: datetime
    last: datetime
    answers: int
    prompt_tokens: int | None
    reply_tokens: int | None
    last_revision: int
    with_cuts: int


def exchanges_of(run: ModelRun) -> list[Exchanges]:
    """Sum up a run's exchanges. They may be added or deleted, but the summed fields of one never change."""
    last = run.exchanges.order_by("id").values_list("id", "created_at").last()
    return kept(f"exchanges:{run.id}", (last, run.exchanges.count()), partial(_exchanges_read, run))


def _exchanges_read(run: ModelRun) -> list[Exchanges]:
    """It takes one pass, since each row holds a whole prompt."""
    groups = run.exchanges.values_list(Cast("parameters", TextField()), "served_model", "served_build").annotate(
        first=Min("created_at"),
        last=Max("created_at"),
        answers=Count("id", filter=Q(problem="")),
        prompts=Sum("prompt_tokens"),
        replies=Sum("reply_tokens"),
        last_revision=Max("revision"),
        with_cuts=Count("id", filter=~Q(Exact(Cast("cuts", TextField()), "[]"))),
    )
    return list(map(Exchanges._make, groups.order_by("first")))


def items_asked(run: ModelRun, condition: Q) -> int:
    """Count the items that have such an exchange."""
    return run.exchanges.filter(condition).values("candidate").distinct().count()


def request_sentences(run: ModelRun, exchanges: list[Exchanges]) -> Iterator[str]:
    """Say what the requests held that got a valid answer. A server may have rejected what the lead set."""
    settings, sent = Settings.of(run), Counter[str]()
    for each in (each for each in exchanges if each.answers):
        sent[_request(json.loads(each.parameters), settings)] += each.answers
    if len(sent) == 1:
        yield f"Each request had {next(iter(sent))}."
    else:
        yield from (f"For {counted(count, 'answer')}, the request had {text}." for text, count in sent.most_common())
    yield f"Evidence was limited to {settings.budget:,} characters an item. Other settings were the server's defaults."
    if any(each.last_revision for each in exchanges) and (later := items_asked(run, Q(problem="", revision__gt=0))):
        yield f"It asked about {counted(later, 'item')} with a later prompt, which had the codes as they then stood."


def _request(parameters: Any, settings: Settings) -> str:
    # Before 0.4.0 the settings were sent as they were. A package's record may hold anything.
    as_set = asdict(settings) | {"max_tokens": settings.reply_tokens}
    sent = parameters if parameters and isinstance(parameters, dict) else as_set
    temperature, seed = sent.get("temperature"), sent.get("seed")
    limit = sent.get("max_tokens") or sent.get("max_completion_tokens")
    return listed(
        [
            f"the temperature {temperature:g}" if isinstance(temperature, int | float) else "no temperature",
            "no seed" if seed is None else f"the seed {seed}",
            *([f"a limit of {limit:,} tokens for the reply"] if isinstance(limit, int) else []),
            FORMATS.get(str(sent.get("response_format")), FORMATS["json_schema"]),
        ]
    )


def example_sentences(run: ModelRun) -> Iterator[str]:
    """Say where a run's examples came from, how they were chosen, and what kept an item's own label from it."""
    if not (examples := list(run.examples.all())):
        yield "The prompt was zero-shot, apart from any examples in the team's instructions."
        return
    sizes = Counter(fold for each in examples for fold in each.folds)
    size = " to ".join(f"{n:,}" for n in sorted({min(sizes.values()), max(sizes.values())}))
    yield (
        f"The system message ended with examples ({size} in a prompt) from the decisions of "
        f"{run.get_example_source_display()}, as they stood on {run.created_at:%Y-%m-%d}, outside open rounds. Each "
        "showed a title, two paths, the start of the changed lines or of the description, and the decision. They were "
        "taken in a random order: first one for each code and reason for exclusion, and then others. Excluded "
        "items could fill at most a third of the places."
    )
    if set(sizes) != {0}:
        yield (
            f"All candidates were split at random into {FOLDS} folds, and a fold's examples came only from the other "
            "folds, so no prediction rested on a label of its own fold."
        )
    yield (
        "An item was not shown an example that was known to be the same item, a duplicate, a backport, a revert, or a "
        "report or fix of the same bug, or that had the same title."
    )


def choice_sentences(runs: Iterable[ModelRun]) -> Iterator[str]:
    """Say which runs a lead put in the figures or took out. A reader may wonder whether results swayed that."""
    for run in runs:
        name = CLASSIFIER if run.source == ModelRun.Source.CLASSIFIER else f"run {run.id}"
        is_in = run.choice == ModelRun.Choice.CHOSEN
        yield f"A lead chose {name} for the figures." if is_in else f"A lead took {name} out of the figures."


def example_files(contents: Contents, run: ModelRun) -> Iterator[PackageFile]:
    """A run's examples as JSON Lines. One that is private, is being rated, or is not the viewer's has no text."""
    if not (examples := list(run.examples.all())):
        return
    withheld = numbers_hidden(contents.viewer, examples, run.example_study)
    rows = (row for row in contents.records["run_examples"] if row["run_id"] == run.id)
    withheld |= {row["number"] for row in rows if row.get("is_withheld")}
    lines: list[dict[str, Any]] = [{"introduction": ABOUT_EXAMPLES}]
    for each in examples:
        # An item with no repository has its key from a team, which may not be this one.
        shown = {"item": "" if contents.anonymous else each.key, "text": each.text, "decisions": each.wordings}
        given = {"is_withheld": True} if each.number in withheld else shown
        lines.append({"number": each.number, "folds": each.folds} | given)
    text = "".join(json.dumps(contents.without_names(line)) + "\n" for line in lines)
    description = "Its examples: each one's folds, and its decision as each revision of the prompt worded it"
    yield PackageFile(f"models/examples-of-run-{run.id}.jsonl", text, description)
