"""Which bugs a check is about."""

from dataclasses import dataclass

from bugstudy.analysis.axes import dimension_named
from bugstudy.analysis.claims import BOUNDS, Check
from bugstudy.analysis.codebook import Code, Dimension, name_key
from bugstudy.analysis.dataset import Dataset, Project
from bugstudy.analysis.shares import Conditions
from bugstudy.errors import Refusal


def any_of(*codes: Code) -> str:
    return "code:" + ",".join(str(code.id) for code in codes)


def names_of(*codes: Code) -> str:
    return " or ".join(code.name for code in codes)


def stated_text(check: Check) -> str:
    bound = next((field for field in BOUNDS if field in check), "")
    figure = f"{bound.replace('_', ' ')} {check.get(bound)}".removeprefix("is ")
    return {
        "rank": f"rank {figure}",
        "share": f"{figure}%",
        "more": "more",
        "occurs": "all but " + " and ".join(check["except"]) if "except" in check else "all",
    }.get(check["kind"], figure)


@dataclass(frozen=True)
class Subject:
    dataset: Dataset
    dimension: Dimension
    codes: tuple[Code, ...]
    # The bugs among which the check counts, as conditions and in words.
    base: Conditions
    where: str

    @classmethod
    def of(cls, dataset: Dataset, check: Check) -> "Subject":
        """Refuses a check that names a dimension, code or project which the dataset lacks."""
        dimension = dimension_named(dataset, check["dimension"])
        base, where = [f"coded:{dimension.id}"], ""
        for key, names in check.get("among", {}).items():
            among = list(map(dimension_named(dataset, key).code_named, names))
            base.append(any_of(*among))
            where += f", among {names_of(*among)}"
        if name := check.get("project"):
            project = next((each for each in dataset.projects if name_key(each.name) == name_key(name)), None)
            if not project:
                raise Refusal(f"There is no project {name[:80]!r} here.")
            base.append(f"project:{project.id}")
            where += f", in {project.name}"
        return cls(dataset, dimension, tuple(map(dimension.code_named, check.get("code", []))), tuple(base), where)

    @property
    def name(self) -> str:
        return names_of(*self.codes)

    @property
    def cell(self) -> Conditions:
        return (*self.base, any_of(*self.codes)) if self.codes else self.base

    def projects(self) -> list[Project]:
        """Those that have bugs in the base."""
        return [each for each in self.dataset.projects if self.dataset.count(*self.base, f"project:{each.id}")]
