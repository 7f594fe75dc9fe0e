"""Write the replication package. docs/replication.md describes its files."""

import hashlib
import json
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import yaml
from django.conf import settings
from django.template.loader import render_to_string

from annotations.access.leaving import Permission
from annotations.access.viewer import Viewer
from annotations.codebooks.files import codebook_dump
from bugstudy.analysis import agreement as agreement_statistics
from bugstudy.analysis import inference
from bugstudy.analysis.figures import figure_bytes, has_figure, render_figure
from bugstudy.analysis.readable import says_nothing
from bugstudy.analysis.renderers import markdown_escape, render_tables
from bugstudy.analysis.tables import all_tables
from bugstudy.backups.archive import as_text
from bugstudy.database.transactions import consistent_read
from findings.agreement.progress import FIGURE_TITLE, renamed_agreement_figure
from findings.claims.selectors import study_claims
from findings.replication.choices import crossed_checked, main_figures
from findings.replication.contents import Content, Contents, Names
from findings.replication.macros import latex_macros
from findings.replication.methods.document import Methods
from findings.replication.methods.markdown import methods_markdown
from findings.replication.methods.outline import methods_of
from findings.replication.paper.files import draft_files
from findings.replication.paper.methods import methods_figures
from findings.replication.paper.results import WIDE_FOLDER, Results
from findings.replication.parts import FURTHER_FILES
from findings.replication.records import provenance
from findings.replication.records_file import records_json
from findings.replication.sections import AGREEMENT_FILE, CHECKSUMS_FILE, RECORDS_FILE, TABLES_FILE
from findings.replication.sheets import Sheets, as_csv

# It is told how many figures are drawn, and of how many.
Progress = Callable[[int, int], None]

AGREEMENT_COLUMNS = [
    "dimension",
    "level",
    "round",
    "n",
    "left_out",
    "observed",
    "kappa",
    "se",
    "ci_low",
    "ci_high",
    "reason",
]


@contextmanager
def package_made(
    *,
    viewer: Viewer,
    anonymous: bool = False,
    names: Names = "ask",
    private: Permission = "ask",
    crossed: Sequence[str] | None = None,
    all_figures: bool = False,
    progress: Progress = lambda done, total: None,
) -> Iterator[IO[bytes]]:
    """Give the whole package as a temporary file. `crossed` are the keys of the dimensions to cross-tabulate."""
    keys = crossed_checked(viewer.study, crossed)
    with TemporaryFile(dir=settings.BUGSTUDY_HOME) as file:
        files = _files(viewer, anonymous, names, private, keys, all_figures, progress)
        with closing(files), ZipFile(file, "w") as archive:
            checksums = [f"{_file_add(archive, name, content)}  {name}\n" for name, content in files]
            _file_add(archive, CHECKSUMS_FILE, "".join(checksums))
        file.seek(0)
        yield file


def package_bytes(**choices: Any) -> bytes:
    with package_made(**choices) as file:
        return file.read()


def _file_add(archive: ZipFile, name: str, content: Content) -> str:
    """Return the file's checksum."""
    # ZipInfo has a fixed date, which does not tell the authors' time zone.
    entry, checksum = ZipInfo(name), hashlib.sha256()
    entry.compress_type = ZIP_DEFLATED
    with archive.open(entry, "w") as file:
        for piece in [content] if isinstance(content, str | bytes) else content:
            file.write(data := piece.encode() if isinstance(piece, str) else piece)
            checksum.update(data)
    return checksum.hexdigest()


def study_methods(viewer: Viewer) -> Methods:
    with consistent_read():
        return methods_of(Contents(viewer, is_for_a_page=True))


def _codebook_file(contents: Contents) -> str:
    document = yaml.safe_load(text := codebook_dump(contents.study))
    cleared = contents.without_names(document)
    return text if cleared == document else yaml.safe_dump(cleared, allow_unicode=True, sort_keys=False, width=120)


def _json(value: Any) -> str:
    return json.dumps(value, default=as_text, ensure_ascii=False, indent=1) + "\n"


def _files(
    viewer: Viewer,
    anonymous: bool,
    names: Names,
    private: Permission,
    crossed: list[str],
    all_figures: bool,
    progress: Progress,
) -> Generator[tuple[str, Content]]:
    with consistent_read():
        contents = Contents(viewer, anonymous=anonymous, crossed=crossed)
        contents.clear_for_publishing(names=names, private=private)
        # A snapshot takes much memory, so this is written before the estimator is fitted.
        yield RECORDS_FILE, records_json(contents.records)
        records, dataset, (agreement, pooled) = contents.records, contents.dataset, contents.agreement
        codebook, claims = _codebook_file(contents), study_claims(viewer.study, contents.dataset_as_named)
        methods = methods_of(contents)
        round_names = {round["id"]: round["name"] for round in records["rounds"]}
        tables = list(all_tables(dataset, extended=True).values())
        results = Results(dataset, tables, has_figure, methods)
        further = [file for files in FURTHER_FILES for file in files(contents)]
        plot = renamed_agreement_figure(contents.ratings, round_names, provenance(records), contents.without_names)
        contents.estimators_release()

        lines = {"name": markdown_escape(records["study"]["name"]), "notices": map(markdown_escape, dataset.provenance)}
        yield (
            "README.md",
            render_to_string(
                "replication/README.md",
                lines | {"anonymous": anonymous, "further": further, "omits": contents.omits_private},
            ),
        )
        yield "methods.md", methods_markdown(methods)
        yield from draft_files(
            records["study"]["name"], methods, results, [file.name for file in further], anonymous=anonymous
        )
        yield "macros.tex", latex_macros(dataset, tables, agreement)
        yield "codebook.yaml", codebook
        sheets = Sheets(records, dataset.codebook)
        yield "candidates.csv", sheets.candidates()
        yield "annotations.csv", sheets.annotations()
        yield "decisions.csv", sheets.decisions()
        yield from ((file.name, contents.without_names(file.content)) for file in further)

    yield AGREEMENT_FILE, _json(agreement)
    yield "agreement-pooled.json", _json(pooled)
    rows = ([*row["raters"], *map(row.get, AGREEMENT_COLUMNS)] for row in agreement)
    yield "agreement.csv", as_csv(["rater_1", "rater_2", *AGREEMENT_COLUMNS], rows)
    if plot:
        yield "agreement.pdf", figure_bytes(plot, FIGURE_TITLE, "pdf")
    seeds = {"claims_and_tests": inference.SEED, "agreement_bootstrap": agreement_statistics.BOOTSTRAP_SEED}
    samples = {round["name"]: round["seed"] for round in records["rounds"] if "drawn" in round["sampling"]}
    yield "seeds.json", _json(seeds | {"samples": samples})
    judged = (*claims.published, *claims.own.values())
    yield "claims.json", _json(contents.without_names([asdict(claim) | {"outcome": claim.outcome} for claim in judged]))

    yield TABLES_FILE, render_tables(tables, "json")
    tables = [table for table in tables if not says_nothing(table)]
    yield "tables/all.xlsx", render_tables(tables, "xlsx")
    for table in tables:
        yield f"tables/{table.id}.csv", render_tables([table], "csv")
        yield f"tables/{table.id}.tex", render_tables([table], "latex")
    wanted = [(f"{WIDE_FOLDER}/{each.id}.pdf", each, 2) for each in (tables if all_figures else main_figures(tables))]
    wanted += results.figures
    wanted += [(path, table, 1) for path, table in methods_figures(methods).items()]
    drawn = [(path, table, columns) for path, table, columns in wanted if has_figure(table)]
    for done, (path, table, columns) in enumerate(drawn):
        progress(done, len(drawn))
        yield path, render_figure(table, "pdf", columns=columns)
