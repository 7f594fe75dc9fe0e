"""Follow the codes and projects that a claim names through renames, moves and merges."""

from contextlib import suppress
from dataclasses import dataclass, replace

from bugstudy.analysis.claims import NAME_LISTS, Check, Claim
from bugstudy.analysis.codebook import Codebook, Dimension, name_key
from bugstudy.analysis.dataset import Dataset
from bugstudy.errors import Refusal

RETIRED = "has been retired, so such bugs may now have other codes."


@dataclass(frozen=True)
class Restated:
    check: Check
    # Sentences on merges, moves and retirements that changed which bugs a named code stands for.
    regroupings: tuple[str, ...] = ()
    # Whether a named code has gone out of use, so that its count says nothing on the claim.
    has_retired_code: bool = False


@dataclass(frozen=True)
class Terms:
    """The codebook, and the projects' names by id, as they were when a claim was stated."""

    codebook: Codebook
    projects: dict[int, str]

    def claim_restated(self, claim: Claim, today: Dataset) -> Claim:
        return replace(claim, checks=tuple(self.restated(check, today).check for check in claim.checks))

    def restated(self, check: Check, today: Dataset) -> Restated:
        """The check in the dataset's names. A name that meant nothing at the time is left as it is."""
        regroupings: list[str] = []

        def codes(dimension: str, names: list[str]) -> list[str]:
            if not (pair := self._dimension(dimension, today)):
                return names
            return list(dict.fromkeys(_followed(name, *pair, regroupings) for name in names))

        def key(dimension: str) -> str:
            pair = self._dimension(dimension, today)
            return pair[1].key if pair else dimension

        now = {project.id: project.name for project in today.projects}
        renamed = {name_key(name): now[id] for id, name in self.projects.items() if id in now}

        def project(name: str) -> str:
            return renamed.get(name_key(name), name)

        new = dict(check)
        for field, value in check.items():
            if field in NAME_LISTS:
                new[field] = codes(check["with" if field == "except" else "dimension"], value)
            elif field in ("dimension", "with"):
                new[field] = key(value)
            elif field == "among":
                new[field] = {key(dimension): codes(dimension, names) for dimension, names in value.items()}
            elif field == "project":
                new[field] = project(value)
            elif field == "untrue_of":
                new[field] = list(map(project, value))
            elif field == "by_project":
                new[field] = {project(name): figure for name, figure in value.items()}
        return Restated(new, tuple(dict.fromkeys(regroupings)), any(each.endswith(RETIRED) for each in regroupings))

    def _dimension(self, name: str, today: Dataset) -> tuple[Dimension, Dimension] | None:
        named = (each for each in self.codebook.dimensions if name_key(each.name) == name_key(name))
        then = self.codebook.by_key.get(name) or next(named, None)
        return (then, today.codebook.by_id[then.id]) if then and then.id in today.codebook.by_id else None


def _followed(name: str, then: Dimension, now: Dimension, regroupings: list[str]) -> str:
    try:
        old = then.code_named(name)
    except Refusal:
        return name
    if old.id not in now.by_id:
        return name
    code = now.resolve(old.id)
    # Proposals that were folded into a code leave its meaning alone.
    known = [each for each in then.walk() if each.id in now.by_id and each.state != "proposed"]
    was_under = {old.id, *(each.id for each in then.walk(old.id))}
    joined = [each.name for each in known if each.id not in was_under and code in now.path(each.id)]
    left = [each.name for each in known if each.id in was_under and code not in now.path(each.id)]
    if joined and code.id != old.id:
        regroupings.append(f"{old.name} has been merged into {code.name}.")
    elif joined:
        regroupings.append(f"{code.name} now includes {', '.join(joined)}.")
    if left:
        regroupings.append(f"{code.name} no longer includes {', '.join(left)}.")
    if code.state == "retired" and old.state != "retired":
        regroupings.append(f"{code.name} {RETIRED}")
    with suppress(Refusal):
        if now.code_named(name) == code:
            return name
    return now.path_name(code.id)
