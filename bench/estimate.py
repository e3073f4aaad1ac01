"""Means with 95% confidence intervals, from paired measurements."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

# Student's t at 97.5%, by degrees of freedom. Between entries the larger value serves.
T_VALUES = {
    1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 5: 2.571, 6: 2.447, 7: 2.365, 8: 2.306, 9: 2.262,
    10: 2.228, 12: 2.179, 15: 2.131, 20: 2.086, 30: 2.042, 60: 2.000,
}


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def verdict(self, limit: float) -> str:
        if self.high <= limit:
            return "met"
        return "missed" if self.low > limit else "undecided"


def mean(values: Sequence[float]) -> Estimate:
    """Needs two values or more."""
    t_value = T_VALUES[max(degrees for degrees in T_VALUES if degrees < len(values))]
    middle = statistics.fmean(values)
    margin = t_value * statistics.stdev(values) / math.sqrt(len(values))
    return Estimate(middle, middle - margin, middle + margin)


def geometric_mean(ratios: Sequence[float]) -> Estimate:
    logs = mean([math.log(ratio) for ratio in ratios])
    return Estimate(math.exp(logs.value), math.exp(logs.low), math.exp(logs.high))
