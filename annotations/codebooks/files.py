"""The codebook file: YAML, described in docs/codebook-file.md."""

from typing import Any

import yaml
from django.db import transaction

from annotations.codebooks.additions import code_add, dimension_add
from annotations.judgements.current_codebook import codebook_of
from annotations.models import Code, Dimension, Study
from annotations.text import name_checked
from bugstudy.analysis import codebook as values
from bugstudy.errors import Refusal

FORMAT = 1
LARGEST_FILE = 2**20
MOST_CODES = 5000
MOST_DIMENSIONS = 100
MOST_REASONS = 200
DEEPEST_YAML = 30
FLAGS = {"true": True, "yes": True, "false": False, "no": False, "": False}


@transaction.atomic
def codebook_load(*, study: Study, content: bytes) -> None:
    """Give a new study the file's question, reasons for exclusion and dimensions."""
    lists = {"exclusion_reasons", "dimensions"}
    document = _fields(_parse(content), "the file", texts={"format", "inclusion_question"}, lists=lists)
    if document["format"] not in ("", str(FORMAT)):
        raise Refusal(
            f"The codebook has format {document['format'][:20]}, and this release reads {FORMAT}. Upgrade it."
        )
    if (
        len(document["dimensions"]) > MOST_DIMENSIONS
        or len(document["exclusion_reasons"]) > MOST_REASONS
        or sum(map(_codes_below, document["dimensions"])) > MOST_CODES
    ):
        raise Refusal(
            f"A codebook file may have {MOST_DIMENSIONS} dimensions, {MOST_CODES:,} codes "
            f"and {MOST_REASONS} reasons for exclusion."
        )
    if document["inclusion_question"]:
        study.inclusion_question = name_checked(document["inclusion_question"], "The inclusion question")
        study.save(update_fields=["inclusion_question"])
    for reason in document["exclusion_reasons"]:
        name = _fields(_named(reason), "a reason for exclusion", texts={"name"})["name"]
        study.exclusion_reasons.get_or_create(name=name_checked(name, "A reason for exclusion"))
    for dimension in document["dimensions"]:
        _dimension_load(study, dimension)


def _codes_below(entry: Any) -> int:
    codes = entry.get("codes") if isinstance(entry, dict) else None
    return len(codes) + sum(map(_codes_below, codes)) if isinstance(codes, list) else 0


def _parse(content: bytes) -> Any:
    if len(content) > LARGEST_FILE:
        raise Refusal("The codebook file is larger than the limit of 1 MiB.")
    try:
        depth = entries = 0
        for event in yaml.parse(content, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            entries += isinstance(event, yaml.ScalarEvent)
            if isinstance(event, yaml.AliasEvent) or depth > DEEPEST_YAML or entries > MOST_CODES * 8:
                raise Refusal(
                    f"A codebook file may have no aliases (*name), 8 levels of codes and {MOST_CODES:,} codes."
                )
        return yaml.load(content, TextLoader)
    except yaml.YAMLError as error:
        raise Refusal(f"The codebook is not YAML in UTF-8: {' '.join(str(error).split())}") from error


class TextLoader(yaml.BaseLoader):
    """Reads every value as text, so that codes named No or 1.10 stay so, and refuses a key given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) != len(node.value):
            raise Refusal(f"The entry at line {node.start_mark.line + 1} has a key twice. Is a '- ' missing in it?")
        return mapping


def _named(entry: Any) -> Any:
    return {"name": entry} if isinstance(entry, str) else entry


def _fields(entry: Any, what: str, *, texts: set[str], lists: set[str] | None = None) -> dict[str, Any]:
    """Every known field of an entry, with those that it leaves out empty."""
    kinds: dict[str, type] = dict.fromkeys(texts, str) | dict.fromkeys(lists or (), list)
    known = ", ".join(sorted(kinds))
    if not isinstance(entry, dict):
        raise Refusal(f"In the codebook, {what} must be a mapping with some of: {known}.")
    for key, value in entry.items():
        if key not in kinds:
            raise Refusal(f"In the codebook, {what} has the unknown key {key[:80]!r}. Its keys are: {known}.")
        if value and not isinstance(value, kinds[key]):
            raise Refusal(f"In the codebook, {key!r} of {what} must be {'text' if key in texts else 'a list'}.")
    return {key: entry.get(key) or kind() for key, kind in kinds.items()}


def _flag(fields: dict[str, Any], key: str) -> bool:
    if fields[key].lower() not in FLAGS:
        raise Refusal(f"In the codebook, {key!r} of {fields['name'][:80]} must be true or false.")
    return FLAGS[fields[key].lower()]


def _dimension_load(study: Study, entry: Any) -> None:
    texts = {"key", "name", "definition", "kind", "optional", "several", "none", "retired"}
    fields = _fields(entry, "a dimension", texts=texts, lists={"codes", "only_under"})
    dimension = dimension_add(
        study=study,
        key=fields["key"],
        name=fields["name"] or fields["key"],
        definition=fields["definition"],
        kind=fields["kind"].lower() or Dimension.Kind.CODES,
        is_optional=_flag(fields, "optional"),
        allows_many=_flag(fields, "several"),
        none_name=fields["none"],
        is_retired=_flag(fields, "retired"),
        only_under=_code_at(study, fields["only_under"]) if fields["only_under"] else None,
    )
    _codes_load(dimension, None, fields["codes"])


def _code_at(study: Study, path: list[Any]) -> Code:
    key, *names = map(str, path)
    code = None
    for name in names:
        if not (code := Code.objects.filter(dimension__study=study, dimension__key=key).named(name, code)):
            break
    if code is None:
        raise Refusal(f"only_under must list an earlier dimension's key and the path to a code, not {str(path)[:200]}.")
    return code


def _codes_load(dimension: Dimension, parent: Code | None, entries: list[Any]) -> None:
    for entry in entries:
        texts = {"name", "definition", "example", "retired"}
        fields = _fields(_named(entry), f"a code of {dimension.name}", texts=texts, lists={"codes"})
        code = code_add(
            dimension=dimension,
            parent=parent,
            name=fields["name"],
            definition=fields["definition"],
            example=fields["example"],
            state=Code.State.RETIRED if _flag(fields, "retired") else Code.State.ACTIVE,
        )
        _codes_load(dimension, code, fields["codes"])


def codebook_dump(study: Study) -> str:
    """The codebook as it stands, without the codes that were merged away or only proposed."""
    codebook = codebook_of(study)
    document = {
        "format": FORMAT,
        "inclusion_question": study.inclusion_question,
        "exclusion_reasons": [reason.name for reason in study.exclusion_reasons.filter(is_retired=False)],
        "dimensions": [_dimension_entry(codebook, dimension) for dimension in codebook.dimensions],
    }
    return yaml.safe_dump(document, allow_unicode=True, sort_keys=False, width=120)


def _given(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}


def _dimension_entry(codebook: values.Codebook, dimension: values.Dimension) -> dict[str, Any]:
    only_under = []
    if dimension.only_under_id:
        parent = codebook.dimension_of(dimension.only_under_id)
        only_under = [parent.key, *(code.name for code in parent.path(dimension.only_under_id))]
    return _given(
        key=dimension.key,
        name=dimension.name,
        definition=dimension.definition,
        kind=dimension.kind,
        optional=dimension.is_optional,
        several=dimension.allows_many,
        none=dimension.none_name,
        retired=dimension.is_retired,
        only_under=only_under,
        codes=_code_entries(dimension, None),
    )


def _code_entries(dimension: values.Dimension, parent_id: int | None) -> list[dict[str, Any]]:
    return [
        _given(
            name=code.name,
            definition=code.definition,
            example=code.example,
            retired=code.state == Code.State.RETIRED,
            codes=_code_entries(dimension, code.id),
        )
        for code in dimension.children(parent_id)
        if code.state != Code.State.PROPOSED
    ]
