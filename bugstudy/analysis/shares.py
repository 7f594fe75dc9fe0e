"""A share with its precision. Every interval of a share, or of a change in one, comes from here."""

import math
from collections.abc import Callable
from dataclasses import dataclass

Conditions = tuple[str, ...]
# The chance of missing the truth on one side, for a 95% interval.
TAIL = 0.025
# With fewer bugs than this on one side, Wilson's interval is too narrow there.
FEW_BUGS = 8


@dataclass(frozen=True)
class Share:
    """For a study's bugs, only the estimator in `survey/` makes one, with the weights of the sample's account."""

    # From 0 to 1.
    fraction: float
    # How many independent bugs would be as precise. 0 where nothing is known, and infinite with no sampling error.
    effective_bugs: float
    # The part of its base whose labels are missing. Each interval is widened for their falling all on one side.
    missing: float = 0

    @property
    def percent(self) -> float:
        return 100.0 * self.fraction

    def exact_interval(self, tail: float = TAIL) -> tuple[float, float]:
        """Clopper and Pearson's, in percent. Verdicts rest on it, as it errs no more than it says for rare codes."""
        from scipy.special import betaincinv

        if math.isinf(self.effective_bugs):
            return self._widened(self.fraction, self.fraction)
        hits, misses = self.fraction * self.effective_bugs, (1 - self.fraction) * self.effective_bugs
        low = betaincinv(hits, misses + 1, tail) if hits else 0
        high = betaincinv(hits + 1, misses, 1 - tail) if misses else 1
        return self._widened(float(low), float(high))

    def interval(self, tail: float = TAIL) -> tuple[float, float]:
        """Wilson's, in percent."""
        return self._widened(*self._wilson(tail))

    def estimate_interval(self) -> tuple[float, float]:
        """Wilson's 95% interval in percent, with Poisson's bound on a side that has few bugs."""
        from scipy.special import gammaincinv

        low, high = self._wilson(TAIL)
        hits, misses = (self.effective_bugs * part for part in (self.fraction, 1 - self.fraction))
        if 0 < hits < FEW_BUGS:
            low = min(low, float(gammaincinv(hits, TAIL)) / self.effective_bugs)
        if 0 < misses < FEW_BUGS:
            high = max(high, 1 - float(gammaincinv(misses, TAIL)) / self.effective_bugs)
        return self._widened(low, high)

    def change_interval(self, earlier: "Share", tail: float = TAIL) -> tuple[float, float]:
        """Newcombe's, in points, for this share less one from another sample."""
        (low, high), (earlier_low, earlier_high) = self.interval(tail), earlier.interval(tail)
        change = self.percent - earlier.percent
        return (
            change - math.hypot(self.percent - low, earlier_high - earlier.percent),
            change + math.hypot(high - self.percent, earlier.percent - earlier_low),
        )

    def _wilson(self, tail: float) -> tuple[float, float]:
        from scipy.special import ndtri

        if not self.effective_bugs:
            return 0, 1
        spread = float(ndtri(tail)) ** 2 / self.effective_bugs
        reach = math.sqrt(spread * self.fraction * (1 - self.fraction) + spread**2 / 4)
        low, high = ((self.fraction + spread / 2 + side * reach) / (1 + spread) for side in (-1, 1))
        return min(low, self.fraction), max(high, self.fraction)

    def _widened(self, low: float, high: float) -> tuple[float, float]:
        return 100.0 * max(low * (1 - self.missing), 0), 100.0 * min(high + (1 - high) * self.missing, 1)


# Of the bugs that meet the second conditions, the share that also meets the first. It may raise a Refusal that says
# why there is none.
Measure = Callable[[Conditions, Conditions], Share]
