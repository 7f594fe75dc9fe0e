"""What a lead does to measured dimensions. They have no labels, so a change moves their values at once."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from annotations.codebooks.additions import code_add, depth_check, measured_codes_check, patterns_text
from annotations.codebooks.changes import change_log
from annotations.codebooks.dimensions import dimension_create, dimension_edit
from annotations.evidence.measuring.field_values import value_placer, values_proposed
from annotations.evidence.measuring.placing import folders_of_tests, left_out, placer, proposed_patterns
from annotations.evidence.measuring.values import Measurer
from annotations.models import Code, Dimension, Member, Study
from annotations.text import name_checked
from annotations.verdicts.current_codebook import codebook_of
from bugstudy.analysis import codebook as values
from bugstudy.analysis.measures import MEASURES, field_of
from bugstudy.errors import Refusal

# By a code's path, its patterns.
Patterns = dict[tuple[str, ...], str]
MOST_UNMATCHED_SHOWN = 25


def patterns_parse(text: str) -> list[str]:
    return re.findall(r"[^\s,;]+", text)


def codes_parse(text: str) -> Patterns:
    """From lines such as `Runtime: /src/runtime/ *.cu`. A parent that has no line of its own gets no patterns."""
    codes: Patterns = {}
    spelled: dict[tuple[str, ...], tuple[str, ...]] = {(): ()}
    given = set()
    for line in filter(str.strip, text.splitlines()):
        name, colon, patterns = line.rpartition(":")
        if not colon:
            raise Refusal(
                f"The line {line[:80]!r} needs a name, a colon and then its paths, as in “Runtime: /src/runtime/”."
            )
        parts = name.split(values.PATH_SEPARATOR)
        depth_check(name_checked(parts[-1], "A code's name"), len(parts))
        key: tuple[str, ...] = ()
        for part in parts:
            parent, key = key, (*key, values.name_key(part))
            codes.setdefault(spelled.setdefault(key, (*spelled[parent], name_checked(part, "A code's name"))), "")
        if key in given:
            raise Refusal(f"{name.strip()} has two lines. Put all its paths on one.")
        given.add(key)
        codes[spelled[key]] = patterns_text(patterns_parse(patterns))
    return codes


def codes_text(dimension: values.Dimension) -> str:
    in_use = (code for code in dimension.walk() if code.state == Code.State.ACTIVE)
    return "\n".join(f"{dimension.path_name(code.id)}: {' '.join(code.paths.splitlines())}".strip() for code in in_use)


def measured_drafted(measure: str, *, without: str, codes: Patterns, allows_many: bool) -> values.Dimension:
    """The dimension as it would be, with ids of its own."""
    ids = {path: id for id, path in enumerate(codes, 1)}
    drafts = tuple(values.Code(id, path[-1], ids.get(path[:-1]), paths=codes[path]) for path, id in ids.items())
    kind = MEASURES[measure].kind
    draft = values.Dimension(0, "", "", drafts, kind=kind, allows_many=allows_many, measure=measure, without=without)
    measured_codes_check(draft)
    return draft


@dataclass(frozen=True)
class Preview:
    """Of all the study's candidates. It rests on no label, so it shows a lead who rates nothing hidden."""

    items: int
    known: int
    # For codes: how many items get one, each code's items, and the folders or values that match none.
    placed: int = 0
    counts: tuple[tuple[str, int], ...] = ()
    unmatched: tuple[tuple[str, int, str], ...] = ()
    more_unmatched: int = 0
    # Patterns of folders that seem to hold tests and are not taken for that, each with its items.
    test_folders: tuple[tuple[str, int], ...] = ()


def study_measurer(study: Study) -> Measurer:
    """One for the proposals and the preview of a page, so that the evidence is read once."""
    return Measurer(study.id, study.candidates.selected().values_list("id", flat=True))


def measured_preview(measurer: Measurer, draft: values.Dimension) -> Preview:
    items = len(measurer.candidate_ids)
    found, missed = measurer(draft), tuple(_missed_tests(measurer, draft).items())
    if draft.kind != Dimension.Kind.CODES:
        return Preview(items, len(found), test_folders=missed)
    given = [value for value in found.values() if isinstance(value, tuple) and value]
    counts = Counter(id for value in given for id in {step.id for each in value for step in draft.path(each)})
    folders, examples = Counter[str](), dict[str, str]()
    for unmatched in _unmatched(measurer, draft):
        folders.update(unmatched.keys())
        examples |= unmatched
    return Preview(
        items,
        len(found),
        len(given),
        tuple((draft.path_name(code.id), counts[code.id]) for code in draft.walk()),
        tuple((folder, count, examples[folder]) for folder, count in folders.most_common(MOST_UNMATCHED_SHOWN)),
        max(len(folders) - MOST_UNMATCHED_SHOWN, 0),
        missed,
    )


def _unmatched(measurer: Measurer, draft: values.Dimension) -> list[dict[str, str]]:
    """For each item, the values that no code takes, or the folders of such files with an example of each."""
    if field_of(draft):
        place, items = value_placer(draft), measurer.field_values(draft).values()
        return [{value: "" for value in own if not place(value)} for own in items]
    place, fixes = placer(draft), measurer.counted_files(draft).values() if draft.measure != "has_test" else ()
    return [{file.path.rpartition("/")[0] + "/": file.path for file in own if not place(file.path)} for own in fixes]


def _missed_tests(measurer: Measurer, draft: values.Dimension) -> dict[str, int]:
    """Only of a dimension that looks for tests, or leaves them out."""
    if draft.measure != "has_test" and "tests" not in draft.without.splitlines():
        return {}
    fixes = [[file.path for file in files] for files in measurer.facts.files.values()]
    is_left_out, place = left_out(draft.without), placer(draft)
    return folders_of_tests(
        fixes, lambda path: is_left_out(path) or (draft.measure == "has_test" and bool(place(path)))
    )


def tests_proposed(measurer: Measurer) -> list[str]:
    """Patterns of the projects' own test folders, beyond the usual places."""
    return list(_missed_tests(measurer, values.Dimension(0, "", "", measure="files", without="tests")))


def components_proposed(measurer: Measurer, without: str) -> dict[str, list[str]]:
    files = measurer.counted_files(values.Dimension(0, "", "", measure="component", without=without))
    return proposed_patterns([[file.path for file in each] for each in files.values() if each])


def field_values_proposed(measurer: Measurer, measure: str) -> list[str]:
    return values_proposed(measurer.field_values(values.Dimension(0, "", "", measure=measure)).values())


@transaction.atomic
def measured_save(*, member: Member, dimension: Dimension | None, draft: values.Dimension, **fields: Any) -> Dimension:
    """Add a measured dimension, or change `dimension`. `fields` are its name, and others that any dimension has."""
    fields |= {"without": draft.without, "allows_many": draft.allows_many}
    if dimension:
        dimension_edit(member=member, dimension=dimension, **fields)
    else:
        dimension = dimension_create(member=member, measure=draft.measure, **fields)
    before = codebook_of(member.study_id, with_measured=True).by_id[dimension.id]
    if codes_text(before) != codes_text(draft):
        kept = _codes_save(dimension, draft, None, None)
        dimension.codes.exclude(id__in=kept).update(state=Code.State.RETIRED)
        change_log(member, "dimension", f"Set the paths of {fields['name']}:\n{codes_text(draft)}")
    return dimension


def _codes_save(dimension: Dimension, draft: values.Dimension, draft_id: int | None, parent: Code | None) -> list[int]:
    """A new name for the same patterns is the same code, so that claims follow it."""
    wanted, kept = draft.children(draft_id), []
    dropped = dimension.codes.filter(parent=parent, state=Code.State.ACTIVE)
    dropped = dropped.exclude(name_key__in=[values.name_key(each.name) for each in wanted])
    # Without patterns, a code of a field stands for the value that it is named after.
    dropped = dropped.exclude(paths="") if field_of(draft) else dropped
    for position, each in enumerate(wanted):
        code = dimension.codes.named(each.name, parent) or dropped.filter(paths=each.paths).first()
        code = code or code_add(dimension=dimension, parent=parent, name=each.name)
        code.name, code.paths, code.position, code.state = each.name, each.paths, position, Code.State.ACTIVE
        code.save()
        kept += [code.id, *_codes_save(dimension, draft, each.id, code)]
    return kept
