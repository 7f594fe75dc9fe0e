"""Follow the codes and projects that a claim names through renames, moves and merges."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bugstudy.analysis.claims import NAME_LISTS, Check, Claim
from bugstudy.analysis.codebook import Code, Codebook, Dimension, name_key
from bugstudy.errors import Refusal

if TYPE_CHECKING:
    # Every command imports this module, and need not load NumPy for it.
    from bugstudy.analysis.dataset import Dataset

NO_LONGER, RETIRED = "no longer includes", "has been retired"


@dataclass(frozen=True)
class Restated:
    check: Check
    # Sentences on merges, moves and retirements that changed which bugs a named code stands for.
    regroupings: tuple[str, ...] = ()
    # Whether those changes touch any bug, or a named code is out of use. Today's counts then say nothing on the claim.
    is_outdated: bool = False
    # Whether they only made the rivals for the first rank larger. A code that still leads has always led.
    is_only_harder: bool = False


@dataclass(frozen=True)
class Terms:
    """The codebook, and the projects' names by id, as they were when a claim was stated."""

    codebook: Codebook
    projects: dict[int, str]

    def claim_restated(self, claim: Claim, today: "Dataset") -> Claim:
        return replace(claim, checks=tuple(self.restated(check, today).check for check in claim.checks))

    def restated(self, check: Check, today: "Dataset") -> Restated:
        """The check in the dataset's names. A name that meant nothing at the time is left as it is."""
        regroupings: dict[str, bool] = {}

        def codes(dimension: str, names: list[str]) -> list[str]:
            if not (pair := self._dimension(dimension, today)):
                return names
            return list(dict.fromkeys(_followed(name, *pair, today, regroupings) for name in names))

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
        of_rivals = self._of_rivals(check, today)
        is_first = (check["kind"], check.get("is")) == ("rank", "1") and not any(regroupings.values())
        is_only_harder = is_first and not any(NO_LONGER in each or RETIRED in each for each in of_rivals)
        regroupings |= of_rivals
        return Restated(new, tuple(regroupings), any(regroupings.values()), is_only_harder)

    def _of_rivals(self, check: Check, today: "Dataset") -> dict[str, bool]:
        """Find the changes to the codes that a check counts without naming them, such as the rivals for a rank."""
        found: dict[str, bool] = {}
        name = check.get("with") or check["dimension"]
        if check["kind"] in ("rank", "occurs", "correlation") and (pair := self._dimension(name, today)):
            then, parent_id = pair[0], None
            with suppress(Refusal):
                parent_id = then.code_named(check["code"][0]).parent_id if check["kind"] == "rank" else None
            for rival in then.children(parent_id):
                if rival.is_in_use:
                    _followed(then.path_name(rival.id), *pair, today, found)
        return {sentence: True for sentence, touches_bugs in found.items() if touches_bugs}

    def _dimension(self, name: str, today: "Dataset") -> tuple[Dimension, Dimension] | None:
        named = (each for each in self.codebook.dimensions if name_key(each.name) == name_key(name))
        then = self.codebook.by_key.get(name) or next(named, None)
        return (then, today.codebook.by_id[then.id]) if then and then.id in today.codebook.by_id else None


def _followed(name: str, then: Dimension, now: Dimension, today: "Dataset", regroupings: dict[str, bool]) -> str:
    """Give a code's name today. Each change to it goes into `regroupings`, with whether it touches any bug."""
    try:
        old = then.code_named(name)
    except Refusal:
        return name
    if old.id not in now.by_id:
        return name
    code = now.resolve(old.id)
    known = [each for each in then.walk() if each.id in now.by_id]
    was_under = {old.id, *(each.id for each in then.walk(old.id))}
    joined = [each for each in known if each.id not in was_under and code in now.path(each.id)]
    left = [each for each in known if each.id in was_under and code not in now.path(each.id)]

    def touches_bugs(moved: list[Code]) -> bool:
        # Since a merge, such bugs are given the code that was kept.
        ids = {id for each in moved for id in (each.id, now.resolve(each.id).id)}
        return any(isinstance(label, tuple) and not ids.isdisjoint(label) for label in today.values(now))

    if joined and code.id != old.id:
        regroupings[f"{old.name} has been merged into {code.name}."] = touches_bugs(joined)
    elif joined:
        regroupings[f"{code.name} now includes {', '.join(each.name for each in joined)}."] = touches_bugs(joined)
    if left:
        regroupings[f"{code.name} {NO_LONGER} {', '.join(each.name for each in left)}."] = touches_bugs(left)
    if code.state == "retired" and old.state != "retired":
        regroupings[f"{code.name} {RETIRED}, so such bugs may now have other codes."] = True
    with suppress(Refusal):
        if now.code_named(name) == code:
            return name
    return now.path_name(code.id)
