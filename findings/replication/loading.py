"""Make a new study from a package's records, under new ids. The study is hidden, and is written in batches."""

from collections import defaultdict
from functools import partial
from importlib import import_module
from typing import Any

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Model

from annotations.codebooks.additions import (
    DEEPEST_CODE,
    is_dimension_key,
    measured_codes_check,
    options_check,
    patterns_text,
)
from annotations.evidence.allowances import repositories_lock
from annotations.evidence.lookup import items_get_or_create
from annotations.evidence.measuring.facts import carried_check
from annotations.evidence.measuring.values import thawed
from annotations.evidence.sharing import candidates_realign
from annotations.models import Candidate, CarriedFacts, Code, Dimension, Study, Verdict
from annotations.predictions.sources.members import member_predictions_refresh
from annotations.rounds.opening import round_recount
from annotations.selection.rules import Rule
from annotations.studies.presets import PAPER_PRESET, PRACTICE_PRESET
from annotations.verdicts.answers import Answer
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.storage import verdicts_create
from bugstudy.analysis.codebook import Codebook, name_key
from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList, rows_insert, rows_update
from bugstudy.database.transactions import short_transaction
from findings.replication.checking import remembering, rows_cleaned
from findings.replication.fixes import links_load
from findings.replication.records import Records
from findings.replication.samples import sample_fields_renumber
from findings.replication.sections import (
    FILE_FIELDS,
    FIRST_FORMAT_WITH_EVENTS,
    ITEM_DATES,
    SECTIONS,
    STUDY_FIELDS,
    Section,
)
from findings.replication.stored_rows import LARGE_ROWS
from scrapers.items.references import HASH
from scrapers.items.repositories import repository_get_or_create
from scrapers.models import ChangedFile, Item
from scrapers.registry import Reference

# Each batch is made ready first, and then written in a transaction of its own.
ROWS_AT_ONCE, ITEMS_AT_ONCE = 4000, 1000
# No record points at theirs, and there are millions.
WITHOUT_IDS = {"probabilities", "model_exchanges"}


class Loader:
    def __init__(self, records: Records, study: Study) -> None:
        """The records have been through `records_clean`."""
        self.records, self.study = records, study
        # For each model, the new ids by the package's.
        self.ids: dict[Any, dict[int, int]] = defaultdict(dict)

    def load(self) -> None:
        self._study()
        for rows in batches(self.records["items"], ITEMS_AT_ONCE):
            self._items(rows)
        for name, section in SECTIONS.items():
            if name == "events":
                self._verdicts()
            self._section(name, section)
            if name == "codes":
                self._link("dimensions")
        self._link("candidates")
        self._link("assignments")
        self._link("codebook_steps")
        self._link("rounds")
        self._measurements()
        links_load(self.study, self.records, self.ids[Item])
        for round in self.study.rounds.all():
            with short_transaction():
                round_recount(round=round)
        with short_transaction():
            member_predictions_refresh(self.study)
        if self.records["bugstudy_package"] < FIRST_FORMAT_WITH_EVENTS:
            import_module("annotations.migrations._earlier_studies").study_upgrade(apps, self.study.id)
        # All at once, since imported keys are matched with these repositories when it commits.
        with short_transaction():
            for project, row in zip(self.study.projects.all(), self.records["projects"], strict=True):
                project.repositories.set(repository_get_or_create(name=name) for name in row["repositories"])

    def _study(self) -> None:
        [values] = rows_cleaned(Study, [{name: self.records["study"][name] for name in STUDY_FIELDS}], STUDY_FIELDS)
        Rule.from_json(values["selection"])
        if values["preset"] not in ("", PAPER_PRESET, PRACTICE_PRESET):
            raise ValueError("an unknown preset")
        # A copy is nobody's own practice study.
        values["preset"] = values["preset"].replace(PRACTICE_PRESET, "")
        Study.objects.filter(id=self.study.id).update(**values)
        self.study.refresh_from_db()
        self.study.exclusion_reasons.all().delete()

    @short_transaction()
    def _items(self, rows: list[dict[str, Any]]) -> None:
        """What the package says of an item goes on the study's own row. Scraped evidence stays as it is."""
        item_ids = items_get_or_create(self.study, list(map(_reference, rows)), keep_urls=True)
        self.ids[Item] |= zip((row["id"] for row in rows), item_ids, strict=True)
        own = set(Item.objects.filter(id__in=IdList(item_ids), held_by=self.study.id).values_list("id", flat=True))
        new = {item_id: row for row in rows if (item_id := self.ids[Item][row["id"]]) in own}
        for name in ("title", *ITEM_DATES):
            stored = Item._meta.get_field(name).get_db_prep_save  # type: ignore[union-attr]
            rows_update(Item, name, ((id, stored(row[name], connection)) for id, row in new.items() if row[name]))
        landed = ((item_id, row["commit"]) for item_id, row in new.items() if row["number"])
        rows_update(Item, "commit", ((item_id, commit) for item_id, commit in landed if HASH.fullmatch(commit)))
        # An invented item says by its address that it has no page. Any other could lure a reader elsewhere.
        invented = ((item_id, row["url"]) for item_id, row in new.items() if row["url"].startswith("synthetic:"))
        rows_update(Item, "url", invented)
        files = ((item_id, *file) for item_id, row in new.items() for file in row["files"])
        rows_insert(ChangedFile, ["item_id", *FILE_FIELDS], files)

    def _measurements(self) -> None:
        facts = {row["id"]: row["facts"] for row in self.records["items"] if row.get("facts")}
        new_ids = self.ids[SECTIONS["candidates"].model]
        carried = [
            (new_ids[row["id"]], facts[row["item_id"]]) for row in self.records["candidates"] if row["item_id"] in facts
        ]
        for _, each in carried:
            carried_check(each)
        for batch in batches(carried, ROWS_AT_ONCE):
            self._insert(CarriedFacts, [{"candidate_id": id, "facts": each} for id, each in batch])
        # A value that names no code must fail now, and not on a page.
        codebooks = {row["id"]: Codebook.from_json(row["codebook"]) for row in self.records["snapshots"]}
        for entry in self.records["snapshot_entries"]:
            if any(list(map(type, turn)) != [str, int, bool] for turn in entry["turns"]):
                raise ValueError("a snapshot's order of labelling is not whole")
            for key, value in entry["measured"].items():
                thawed(codebooks[entry["snapshot_id"]].by_key[key], value)

    def _new_id(self, model: Any, old_id: int | None) -> int | None:
        return None if old_id is None else self.ids[model][old_id]

    def _renumbered(self, section: Section, rows: list[dict[str, Any]], names: list[str]) -> list[dict[str, Any]]:
        """The named values of each row, with new ids in its references."""
        values = [{name: row[name] for name in names} for row in rows]
        for name in names:
            if target := section.model._meta.get_field(name).related_model:
                for fields in values:
                    fields[name] = self._new_id(target, fields[name])
        return values

    def _insert(self, model: type[Model], rows: list[dict[str, Any]], **common: Any) -> list[int]:
        """Store rows that have the same keys, and return their ids."""
        columns, names = [], list(rows[0])
        for name in names:
            field: Any = model._meta.get_field(name)
            values = [row[name] for row in rows]
            stored = remembering(partial(field.get_db_prep_save, connection=connections[DEFAULT_DB_ALIAS]))
            columns.append(values if field.related_model else list(map(stored, values)))
        with short_transaction():
            ids = rows_insert(model, names, zip(*columns, strict=True), **common)
            if model is Candidate:
                # A scrape, or the owner, may have changed what the study sees since its items were looked up.
                candidates = Candidate.objects.filter(id__in=IdList(ids))
                repositories_lock(candidates.values_list("item__repository", flat=True))
                candidates_realign(candidates)
        return ids

    def _section(self, name: str, section: Section) -> None:
        if name == "codes":
            return self._codes(section)
        owner = {"study_id": self.study.id} if section.to_study == "study" else {}
        for rows in batches(self.records[name], 1 if name in LARGE_ROWS else ROWS_AT_ONCE):
            values = [self._with_new_ids(name, fields) for fields in self._renumbered(section, rows, section.fields)]
            ids = self._insert(section.model, values, **owner)
            if name not in WITHOUT_IDS:
                self.ids[section.model] |= zip((row["id"] for row in rows), ids, strict=True)
        if name == "rounds":
            for round in self.study.rounds.filter(sampling__has_key="repeat_round_id"):
                round.sampling["repeat_round_id"] = self.ids[section.model].get(round.sampling["repeat_round_id"])
                round.save(update_fields=["sampling"])

    @short_transaction()
    def _codes(self, section: Section) -> None:
        """Codes keep their order, though a parent may be younger than its child. Names are unique only in place."""
        rows = self.records["codes"]
        # No real key has capitals, so none clashes with these, not even that of a code named "2".
        given = self._renumbered(section, rows, ["id", *section.fields])
        codes = [Code(**fields | {"id": None}, name_key=f"NEW {fields['id']}") for fields in given]
        Code.objects.bulk_create(codes)
        self.ids[Code] = {row["id"]: code.id for row, code in zip(rows, codes, strict=True)}
        for late, code in zip(self._renumbered(section, rows, section.late), codes, strict=True):
            Code.objects.filter(id=code.id).update(**late)
        # An earlier release's names can clash. The upgrade of its study gives them their keys.
        if self.records["bugstudy_package"] >= FIRST_FORMAT_WITH_EVENTS:
            rows_update(Code, "name_key", ((code.id, name_key(code.name)) for code in codes))

    def _link(self, name: str) -> None:
        section = SECTIONS[name]
        for field in section.late:
            target, own_ids = section.model._meta.get_field(field).related_model, self.ids[section.model]
            links = ((own_ids[row["id"]], self.ids[target][row[field]]) for row in self.records[name] if row[field])
            for batch in batches(links, ROWS_AT_ONCE):
                with short_transaction():
                    rows_update(section.model, field, batch)

    def _with_new_ids(self, name: str, fields: dict[str, Any]) -> dict[str, Any]:
        """Some JSON fields hold ids too."""
        if name == "dimensions" and not is_dimension_key(fields["key"]):
            raise ValueError("a dimension's key is not a word")
        if name == "run_examples" and {type(fold) for fold in fields["folds"]} != {int}:
            raise ValueError("an example's folds are not numbers")
        sample_fields_renumber(name, fields, self.ids)
        if "codebook" in fields:
            codebook = Codebook.from_json(list(map(self._dimension, fields["codebook"])))
            # A claim's terms only give names, and nothing is measured by them.
            fields["codebook"] = _checked(codebook, is_measured=name != "claim_terms").to_json()
        for pin in fields.get("support", []):
            if "code" in pin:
                pin.update(quote=str(pin["quote"]), where=str(pin["where"]), code=self.ids[Code][pin["code"]])
        for project in fields.get("collection", []):
            # A project with no decisions may have been deleted since. Its id must not be another's.
            project["id"] = self.ids[SECTIONS["projects"].model].get(project["id"], -abs(project["id"]))
        for key, model in (("rater_ids", SECTIONS["members"].model), ("code_ids", Code)):
            if key in fields.get("sampling", {}):
                fields["sampling"][key] = [self.ids[model][old_id] for old_id in fields["sampling"][key]]
        return fields

    def _dimension(self, dimension: dict[str, Any]) -> dict[str, Any]:
        codes = [
            code | {key: self._new_id(Code, code[key]) for key in ("id", "parent_id", "merged_into_id")}
            for code in dimension["codes"]
        ]
        only_under_id = self._new_id(Code, dimension["only_under_id"])
        return dimension | {"id": self.ids[Dimension][dimension["id"]], "only_under_id": only_under_id, "codes": codes}

    def _verdicts(self) -> None:
        codebook = _checked(codebook_of(self.study, with_measured=True)).labelled

        def label(key: str, given: tuple[int, ...] | str) -> tuple[int, ...] | str:
            if isinstance(given, str):
                return given
            return tuple(codebook.by_key[key].by_id[self.ids[Code][old_id]].id for old_id in given)

        for rows in batches(self.records["verdicts"], ROWS_AT_ONCE // 2):
            answers = [
                Answer(
                    tuple({key: label(key, given) for key, given in bug.items()} for bug in old.bugs),
                    self._new_id(SECTIONS["exclusion_reasons"].model, old.exclusion_id),
                    self._new_id(SECTIONS["candidates"].model, old.duplicate_of_id),
                )
                for old in map(Answer.from_json, rows)
            ]
            with short_transaction():
                ids = verdicts_create(answers, codebook)
            self.ids[Verdict] |= zip((row["id"] for row in rows), ids, strict=True)


def _checked(codebook: Codebook, *, is_measured: bool = True) -> Codebook:
    """Following a circle of parents or merges raises RecursionError."""
    for dimension in codebook.dimensions:
        if any(len(dimension.path(code.id)) > DEEPEST_CODE for code in dimension.codes):
            raise ValueError("its codes lie too deep")
        if dimension.measure and is_measured:
            options_check(dimension)
            patterns_text(dimension.without.splitlines())
            measured_codes_check(dimension)
    return codebook


def _reference(row: dict[str, Any]) -> Reference:
    if not row["repository_name"]:
        return Reference(row["kind"], url=row["url"])
    return Reference(row["kind"], row["repository_name"], row["number"], "" if row["number"] else row["commit"])
