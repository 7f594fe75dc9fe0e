"""What judging a claim gives."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

Outcome = Literal["holds", "does not hold", "cannot be told"]
HOLDS: Outcome = "holds"
FAILS: Outcome = "does not hold"
UNTOLD: Outcome = "cannot be told"
# A published share that the sentence does not rest on gets one of these in place of a verdict.
Comparison = Literal["matches", "differs", "has moved", "no clear change"]


@dataclass(frozen=True)
class ShareChange:
    """A published share, then and now. Shares are in percent, changes in points, and intervals are of 95%."""

    name: str
    # Those that both figures are of. Empty where the published one is of other projects, or of unnamed ones.
    projects: tuple[str, ...]
    then: float
    then_bugs: int
    then_interval: tuple[float, float]
    now: float
    # How many of the study's decided bugs are behind it.
    now_bugs: int
    now_interval: tuple[float, float]
    # These three are None where the two studies' rules differ, so that the shares cannot be compared.
    change: float | None
    change_interval: tuple[float, float] | None
    has_moved: bool | None
    # Where `then` is weighted to today's mix of projects: the share as the earlier study gave it.
    published: float | None = None


@dataclass(frozen=True)
class CheckResult:
    subject: str
    stated: str
    computed: str
    outcome: Outcome | Comparison
    remark: str = ""
    # Whether the stated figure is not the computed one, be it only by rounding. Never set on a sample.
    differs: bool = False
    # What the bugs behind the figure meet.
    conditions: tuple[str, ...] | None = None
    # A published share that is shown beside the verdict, and has no part in it.
    is_aside: bool = False
    share: ShareChange | None = None
    # Whether it differs only since the team changed the labels or the codes that the claim was made from.
    is_changed_by_team: bool = False


@dataclass(frozen=True)
class ClaimResult:
    text: str
    checks: tuple[CheckResult, ...]
    # Whether the bugs were taken as a sample, or as all that the claim is about.
    generalises: bool

    @property
    def outcome(self) -> Outcome:
        """The verdict on the sentence."""
        outcomes = {check.outcome for check in self.checks if not check.is_aside}
        return next((outcome for outcome in (FAILS, UNTOLD) if outcome in outcomes), HOLDS)

    @property
    def shares(self) -> list[ShareChange]:
        return [check.share for check in self.checks if check.share]

    @property
    def differences(self) -> list[CheckResult]:
        return [check for check in self.checks if check.differs]

    def to_json(self) -> dict[str, Any]:
        checks = [{key: value for key, value in asdict(check).items() if key != "conditions"} for check in self.checks]
        return {"text": self.text, "outcome": self.outcome, "generalises": self.generalises, "checks": checks}
