"""A study as DataFrames, for notebooks and scripts. `bugstudy.load` is the way in."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial, wraps
from io import BytesIO
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import pandas as pd
from django.core.exceptions import SynchronousOnlyOperation
from django.db import connection, connections
from threadpoolctl import threadpool_limits

from annotations.access.viewer import Owner
from annotations.evidence.measuring.values import Measurer, measured_dimensions
from annotations.models import Round, Study
from annotations.studies.presets import PAPER_PRESET
from annotations.studies.services import study_get
from bugstudy.analysis.codebook import Codebook
from bugstudy.analysis.dataset import Dataset
from bugstudy.analysis.figures import draw_figure
from bugstudy.analysis.survey.account import account_of
from bugstudy.analysis.tables import all_tables, one_table
from bugstudy.database.transactions import consistent_read
from bugstudy.errors import Refusal
from bugstudy.upgrading import prepare_database
from findings.agreement.progress import agreement_figure
from findings.agreement.selectors import ALL_ROUNDS, agreement_notices, agreement_rows, pair_rows, pooled_rows
from findings.claims.selectors import study_claims
from findings.estimates.planning import USUAL_MARGIN, forecast
from findings.estimates.rehearsal import rehearsed
from findings.estimates.repeating import then_and_now_table
from findings.paper.published import published_figures
from findings.snapshots.frames import saved_bugs, saved_codes, saved_items, saved_labels
from findings.tables.evidence_frames import files_frame, links_frame, measures_frame, usual_measures
from findings.tables.selectors import snapshot_get, study_dataset

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# The two databases, and an empty view, would otherwise give different types.
INTEGERS = [
    "candidate_id",
    "number",
    "bug_count",
    "bug_number",
    "other_candidate_id",
    "duplicate_of",
    "code_id",
    "closed_rounds",
    "run",
    "n",
    "left_out",
]
TRUTHS = ["is_synthetic", "has_model_rater", "is_none", "is_training", "shows_suggestions", "is_model"]
TRUTHS += ["is_open_coding", "is_current", "is_trial"]
TIMES = ["created_at", "closed_at", "landed_at"]
ESTIMATES = ["observed", "kappa", "estimate", "se", "ci_low", "ci_high", "confidence", "inclusion_confidence"]
WEIGHTED = ["kappa_linear", "kappa_quadratic"]
ESTIMATES += WEIGHTED
LABEL_ORDER = ["candidate_id", "bug_id", "dimension", "path"]
NOT_KEPT = "A snapshot keeps no ratings, predictions, agreement, titles, files or links, so those are today's."
PLACE = ["dimension", "level", "round"]
ERRORS = ["se", "ci_low", "ci_high"]


def _also_in_a_kernel(read: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Django refuses to query from a thread that runs an event loop, as Jupyter's does. Another thread may."""

    @wraps(read)
    def anywhere(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            connection.ensure_connection()
        except SynchronousOnlyOperation:
            pass
        else:
            return read(*args, **kwargs)
        with ThreadPoolExecutor(1) as thread:
            result = thread.submit(read, *args, **kwargs)
            thread.submit(connections.close_all)
        return result.result()

    return anywhere


def _with_one_thread(compute: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Our matrices are small, so more threads only wait for each other. The user's own code keeps its threads."""

    @wraps(compute)
    def limited(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with threadpool_limits(1):
            return compute(*args, **kwargs)

    return limited


def _typed(frame: pd.DataFrame) -> pd.DataFrame:
    types = dict.fromkeys(INTEGERS, "Int64") | dict.fromkeys(TRUTHS, "bool") | dict.fromkeys(ESTIMATES, "float")
    for name in frame.columns:
        if name in TIMES:
            frame[name] = pd.to_datetime(frame[name], utc=True, format="ISO8601").dt.as_unit("us")
        else:
            frame[name] = frame[name].astype(pd.api.types.pandas_dtype(types.get(name, "str")))
    return frame


def _view(name: str, order: list[str], **wanted: str | int) -> pd.DataFrame:
    """Read the rows that have the `wanted` values. A study's own frame has no column for the study."""
    conditions = " AND ".join(f"{column} = %s" for column in wanted) or "true"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM bugstudy_{name} WHERE {conditions}", list(wanted.values()))
        frame = pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description or ()])
    return _typed(frame).sort_values(order, ignore_index=True).drop(columns=list(wanted.keys() & {"study"}))


def _displayable(figure: "Figure") -> "Figure":
    """Jupyter draws figures only once pyplot has been started, unless they draw themselves."""

    def png() -> bytes:
        figure.savefig(content := BytesIO(), format="png", dpi=110)
        return content.getvalue()

    vars(figure)["_repr_png_"] = png
    return figure


@dataclass(repr=False, eq=False)
class StudyFrames:
    """What `bugstudy.load` gives. docs/notebooks.md describes each frame."""

    bugs: pd.DataFrame
    labels: pd.DataFrame
    items: pd.DataFrame
    ratings: pd.DataFrame
    codes: pd.DataFrame
    notices: list[str]
    _study: Study
    _dataset: Dataset

    def __repr__(self) -> str:
        size = f"{self._study.name}: {len(self.bugs):,} decided bug(s) among {len(self.items):,} item(s)."
        frames = "Data frames: bugs, labels, items, ratings, predictions, codes, files, links, measures, tables[id]."
        return "\n".join([size, *self.notices, frames, "Methods: figure(id), agreement(), pairs(dimension) and more."])

    @cached_property
    @_also_in_a_kernel
    def predictions(self) -> pd.DataFrame:
        """Read one run at a time, since Python's rows take several times the memory of a frame's."""
        order, study = ["candidate_id", "bug_number", "dimension", "path"], self._study
        with consistent_read():
            ids = list(study.model_runs.values_list("id", flat=True)) or [0]
            return pd.concat([_view("predictions", order, study=study.slug, run=id) for id in ids], ignore_index=True)

    @cached_property
    @_also_in_a_kernel
    def files(self) -> pd.DataFrame:
        return files_frame(self._study, self._candidate_ids)

    @cached_property
    @_also_in_a_kernel
    def links(self) -> pd.DataFrame:
        return _typed(links_frame(self._study, self._candidate_ids))

    @cached_property
    @_also_in_a_kernel
    def measures(self) -> pd.DataFrame:
        ids, own = self._candidate_ids, measured_dimensions(self._dataset.codebook)
        if self._dataset.as_of:
            return measures_frame(ids, own, self._dataset.read_measured)
        return measures_frame(ids, [*own, *usual_measures()], Measurer(self._study.id, ids))

    @property
    def _candidate_ids(self) -> list[int]:
        return list(map(int, self.items["candidate_id"][self.items["status"] != "not selected"]))

    @cached_property
    @_with_one_thread
    def tables(self) -> dict[str, pd.DataFrame]:
        return {id: table.to_frame() for id, table in all_tables(self._dataset, extended=True).items()}

    @_with_one_thread
    def table(self, id: str) -> pd.DataFrame:
        return one_table(self._dataset, id).to_frame()

    @_with_one_thread
    def figure(self, id: str, columns: int = 2) -> "Figure":
        return _displayable(draw_figure(one_table(self._dataset, id), columns=columns))

    @_also_in_a_kernel
    @_with_one_thread
    def claims(self) -> pd.DataFrame:
        """A row for each check of the preset's claims and of the team's own."""
        claims = study_claims(self._study, self._dataset)
        fields = ["subject", "stated", "computed", "outcome", "differs", "remark"]
        rows = [
            [claim.text, *(getattr(check, field) for field in fields), claim.outcome]
            for claim in (*claims.published, *claims.own.values())
            for check in claim.checks
        ]
        return pd.DataFrame(rows, columns=["claim", *fields, "verdict"])

    @_also_in_a_kernel
    @_with_one_thread
    def then_and_now(self) -> pd.DataFrame:
        """The shares of the study that this one repeats, beside its own."""
        return then_and_now_table(self._study, self._dataset).to_frame()

    @_also_in_a_kernel
    @_with_one_thread
    def plan(self, margin: float = USUAL_MARGIN, dimensions: Collection[str] = ()) -> pd.Series:
        """How many more items, and hours, would bring the dimensions' shares to within `margin` points."""
        if not (needed := forecast(self._study, self._dataset, margin, dimensions)):
            raise Refusal(
                account_of(self._dataset).refusal()
                or "This study has no sample of undecided items, so there is nothing to plan."
            )
        return pd.Series(asdict(needed))

    @_also_in_a_kernel
    def rehearsal(self, size: int, *, seed: int = 0) -> "StudyFrames":
        """The study as if only a random sample of its items had been decided."""
        dataset = rehearsed(self._study, self._dataset, size, seed)
        kept = {bug.candidate_id for bug in dataset.bugs}
        bugs, labels = (frame[frame["candidate_id"].isin(kept)] for frame in (self.bugs, self.labels))
        return replace(self, bugs=bugs, labels=labels, notices=list(dataset.provenance), _dataset=dataset)

    @_with_one_thread
    def published(self) -> pd.DataFrame:
        """Each figure that the compiler study's paper prints, beside this study's."""
        if self._study.preset != PAPER_PRESET:
            raise Refusal("Only a study made from the paper's preset has published figures to compare with.")
        figures = published_figures(all_tables(self._dataset))
        return pd.DataFrame([vars(figure) | {"matches": figure.matches} for figure in figures])

    @_also_in_a_kernel
    def agreement(self, *, without_training: bool = False, after_the_fact: bool = False) -> pd.DataFrame:
        """Cohen's kappa for each dimension, level, round and pair of raters."""
        rows = agreement_rows(
            Owner(self._study), without_training=without_training, after_the_fact=after_the_fact, with_left_out=True
        )
        rows = [row | dict(zip(("rater_1", "rater_2"), row["raters"], strict=True)) for row in rows]
        return _frame(
            rows, [*PLACE, "rater_1", "rater_2", "n", "left_out", "observed", "kappa", *ERRORS, "reason", *WEIGHTED]
        )

    @_also_in_a_kernel
    def coefficients(self, *, without_training: bool = False, after_the_fact: bool = False) -> pd.DataFrame:
        """Krippendorff's alpha, Fleiss' kappa and Gwet's AC1 of all raters together."""
        rows = pooled_rows(Owner(self._study), without_training=without_training, after_the_fact=after_the_fact)
        rows = [row | {"estimate": row["value"], "reason": row["reason"] or None} for row in rows]
        return _frame(rows, [*PLACE, "coefficient", "n", "observed", "estimate", *ERRORS, "reason"])

    @_also_in_a_kernel
    def pairs(self, dimension: str, *, level: str = "top", round: str = ALL_ROUNDS) -> pd.DataFrame:
        """The pairs of labels that a kappa is made of."""
        rows = pair_rows(Owner(self._study), dimension, level=level, round=round)
        return _frame(rows, ["candidate_id", "rater_1", "rater_2", "label_1", "label_2"])

    @_also_in_a_kernel
    def agreement_figure(self) -> "Figure":
        return _displayable(agreement_figure(Owner(self._study)))


def _frame(rows: list[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
    return _typed(pd.DataFrame(rows, columns=columns))


@_also_in_a_kernel
def studies_frame() -> pd.DataFrame:
    prepare_database()
    return _view("studies", ["study"]).set_index("study")


@_also_in_a_kernel
def study_frames(slug: str, snapshot: str = "") -> StudyFrames:
    prepare_database()
    try:
        study = study_get(slug)
    except Refusal as refusal:
        where = connection.settings_dict["NAME"]
        raise Refusal(f"{refusal} The database is {where}; BUGSTUDY_HOME or DATABASE_URL chooses another.") from None
    view = partial(_view, study=slug)
    with consistent_read():
        items, dataset = view("items", ["candidate_id"]), study_dataset(Owner(study), snapshot=snapshot)
        notices = agreement_notices(study)
        if snapshot:
            saved, notices = snapshot_get(study, snapshot), [*dataset.provenance, NOT_KEPT]
            items = _typed(saved_items(saved, dataset, items))
            bugs, codes = _typed(saved_bugs(dataset, items)), _typed(saved_codes(dataset))
            labels = _typed(saved_labels(saved, dataset)).sort_values(LABEL_ORDER, ignore_index=True)
            codes = codes.sort_values("code_id", ignore_index=True)
        else:
            bugs, codes = view("bugs", ["candidate_id", "bug_number"]), view("codes", ["code_id"])
            labels = view("labels", LABEL_ORDER)
        ratings = view("ratings", ["round", "candidate_id", "rater", "bug_number", "dimension", "code_id"])
        bugs = _with_measures(_with_labels(bugs, labels, dataset.codebook.labelled), dataset)
        ratings = _as_at_the_close(ratings, study)
        # Now, so that they are of the same moment, and as a kernel's own thread may not query.
        dataset.read_changed_lines()
        if dataset.population:
            dataset.population.predictors  # noqa: B018
    return StudyFrames(bugs, labels, items, ratings, codes, notices, study, dataset)


def _with_labels(bugs: pd.DataFrame, labels: pd.DataFrame, codebook: Codebook) -> pd.DataFrame:
    for dimension in codebook.dimensions:
        own = labels[labels["dimension"] == dimension.key]
        columns = {dimension.key: "top_code" if dimension.kind == "codes" else "value"}
        if any(code.parent_id for code in dimension.walk()):
            columns[f"{dimension.key}_path"] = "path"
        for name, source in columns.items():
            by_bug: dict[str, dict[str, None]] = {}
            for bug_id, text in zip(own["bug_id"], own[source].fillna(dimension.none_name or "None"), strict=True):
                by_bug.setdefault(bug_id, {})[text] = None
            column = bugs["bug_id"].map({bug_id: "; ".join(texts) for bug_id, texts in by_bug.items()}).astype("str")
            # A dimension may be named like another column, such as "project".
            while name in bugs:
                name += "_label"
            bugs[name] = column.astype(float) if dimension.kind == "number" else column
    return bugs


def _with_measures(bugs: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """This also reads them for the tables."""
    ids = list(map(int, bugs["candidate_id"]))
    measured = measures_frame(ids, measured_dimensions(dataset.codebook), dataset.read_measured)
    for key in measured.columns[1:]:
        bugs[f"{key}_measured" if key in bugs else key] = measured[key]
    return bugs


def _as_at_the_close(ratings: pd.DataFrame, study: Study) -> pd.DataFrame:
    """The view names codes as today's codebook does. Kappa goes by each round's own."""
    columns = ["top_code", "code", "path"]
    names = [
        (round.name, code.id, path[0].name, path[-1].name, dimension.path_name(code.id))
        for round in study.rounds.filter(state=Round.State.CLOSED)
        for dimension in Codebook.from_json(round.codebook or []).dimensions
        for code in dimension.codes
        for path in [dimension.path(code.id)]
    ]
    as_they_stood = _typed(pd.DataFrame(names, columns=["round", "code_id", *columns]))
    return ratings.drop(columns=columns).merge(as_they_stood, how="left", on=["round", "code_id"])[ratings.columns]
