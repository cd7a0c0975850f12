"""Timing commands side by side, and printing the result as a table."""

import ctypes
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


@dataclass
class Sample:
    seconds: float
    megabytes: float
    output: str
    # Without the tools that it started, such as Maven.
    own_megabytes: float = 0


class OwnPeak(threading.Thread):
    """Watches the child of GNU time, whose own figure is that of the largest descendant."""

    def __init__(self, timer: subprocess.Popen[str]) -> None:
        super().__init__(daemon=True)
        self.timer, self.kibibytes, self.had_child = timer, 0, False

    def run(self) -> None:
        pid = self.timer.pid
        while self.timer.returncode is None:
            time.sleep(0.02)
            with suppress(OSError, IndexError):
                own = Path("/proc", Path(f"/proc/{pid}/task/{pid}/children").read_text().strip())
                self.kibibytes = int((own / "status").read_text().split("VmHWM:")[1].split()[0])
                self.had_child |= any(file.read_text() for file in own.glob("task/*/children"))


def measure(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], until: str | None = None
) -> Sample:
    """The time to the first line that holds `until`, or to the command's end."""
    with tempfile.NamedTemporaryFile("r") as report:
        began = time.perf_counter()
        # GNU time, since a child of this interpreter would count the interpreter's memory too.
        process = subprocess.Popen(
            ["/usr/bin/time", "-f", "%M", "-o", report.name, *command],
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert process.stdout is not None
        (peak := OwnPeak(process)).start()
        reached, lines = None, []
        for line in process.stdout:
            lines.append(line)
            if until and reached is None and until in line:
                reached = time.perf_counter()
        if process.wait() != 0 or (until and reached is None):
            sys.exit(f"{' '.join(command)} failed:\n{''.join(lines[-30:])}")
        seconds = (reached or time.perf_counter()) - began
        largest = int(report.read().split()[-1])
        own = peak.kibibytes if peak.had_child else largest
        return Sample(seconds, largest * 1024 / 1e6, "".join(lines), own * 1024 / 1e6)


def measure_cpu(command: Sequence[str], folder: Path, environment: Mapping[str, str]) -> Sample:
    """User and system time of the command and its children, more finely than GNU time gives it."""
    # spark-submit never waits for its launcher's JVM, whose time counts only if this process does.
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    ran = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    with suppress(ChildProcessError):
        while True:
            os.wait()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
    if ran.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{ran.stderr[-3000:]}")
    return Sample(
        after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, 0, ran.stderr
    )


class Table:
    """Prints a Markdown row per comparison, and remembers the targets that were missed."""

    def __init__(self) -> None:
        self.misses: list[str] = []
        print("| Case | Peer | firepot | Ratio | Target | firepot's memory |")
        print("|---|--:|--:|--:|--:|--:|", flush=True)

    def compare(
        self,
        case: str,
        peer: Callable[[], Sample],
        ours: Callable[[], Sample],
        rounds: int,
        target: float | None,
        most_megabytes: float | None = None,
    ) -> None:
        """Medians of alternating runs, after one of each that is thrown away."""
        pairs = [(peer(), ours()) for _ in range(rounds + 1)][1:]
        theirs, mine = (statistics.median(pair[side].seconds for pair in pairs) for side in (0, 1))
        megabytes = max(pair[1].megabytes for pair in pairs)
        ratio = theirs / mine
        is_missed = ratio < (target or 0) or megabytes > (most_megabytes or megabytes)
        goal = f"{target:g}x" if target else ""
        memory = f"{megabytes:.0f} MB" if most_megabytes else ""
        self.add([case, show(theirs), show(mine), f"{ratio:.1f}x", goal, memory], is_missed)

    def add(self, cells: list[str], is_missed: bool) -> None:
        if is_missed:
            self.misses.append(cells[0])
            cells[4] += " MISSED"
        print(f"| {' | '.join(cells)} |", flush=True)


def show(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"
