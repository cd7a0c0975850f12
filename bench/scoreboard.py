"""The figures of each command at each size, and whether they meet the targets."""

import os
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

from sizes import SMALL, TENFOLD, USUAL
from timing import Sample, show

LEAST_RATIO = 2
MOST_MEGABYTES = 300
# A command is repeated until it has had this many runs, or this much time.
MOST_RUNS, MOST_SECONDS = 5, 8


@dataclass
class Row:
    case: str
    peer: str
    # Seconds, by size.
    ours: dict[int, float] = field(default_factory=dict)
    theirs: dict[int, float] = field(default_factory=dict)
    megabytes: float = 0

    def ratio(self, size: int) -> float | None:
        return self.theirs[size] / self.ours[size] if size in self.theirs else None

    def growth(self) -> float | None:
        return self.ours[TENFOLD] / self.ours[USUAL] if TENFOLD in self.ours else None

    def misses(self) -> set[int | str]:
        """Sizes at which the ratio is too low, "growth" and "memory"."""
        missed: dict[int | str, bool] = {
            "growth": (self.growth() or 0) > TENFOLD / USUAL,
            "memory": self.megabytes > MOST_MEGABYTES,
        }
        for size in SMALL, TENFOLD:
            missed[size] = (self.ratio(size) or LEAST_RATIO) < LEAST_RATIO
        return {what for what, is_missed in missed.items() if is_missed}


Run = Callable[[], Sample]


@dataclass
class Scoreboard:
    units: int = SMALL
    rows: list[Row] = field(default_factory=list)

    def once(self, case: str, ours: Run, peer: str = "", theirs: Run | None = None) -> None:
        """For what can be done for the first time only once."""
        self.record(case, ours, peer, theirs, 1)

    def repeat(self, case: str, ours: Run, peer: str = "", theirs: Run | None = None) -> None:
        self.record(case, ours, peer, theirs, MOST_RUNS)

    def record(self, case: str, ours: Run, peer: str, theirs: Run | None, runs: int) -> None:
        row = next((row for row in self.rows if row.case == case), None)
        if not row:
            self.rows.append(row := Row(case, peer))
        # The usual size is only there to show firepot's growth.
        if theirs and self.units != USUAL:
            row.theirs[self.units] = median(take(theirs, runs))
        samples = take(ours, runs)
        row.ours[self.units] = median(samples)
        row.megabytes = max(sample.own_megabytes for sample in samples)
        figures = [show(side[self.units]) for side in (row.theirs, row.ours) if self.units in side]
        print(self.units, case, *figures, f"{row.megabytes:.0f} MB", sep="\t", file=sys.stderr)


def take(run: Run, most: int) -> list[Sample]:
    # Neither side pays for writing out what the other left in memory.
    os.sync()
    samples = [run()]
    while len(samples) < most and sum(sample.seconds for sample in samples) < MOST_SECONDS:
        samples.append(run())
    return samples


def median(samples: list[Sample]) -> float:
    return statistics.median(sample.seconds for sample in samples)
