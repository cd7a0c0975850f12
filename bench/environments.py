"""`firepot env` beside conda-pack, with every download cache warm. Start it with bench/run."""

import hashlib
import os
import shutil
import statistics
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import harness
from harness import FIREPOT, LAB
from timing import Table, measure, show

ROUNDS = 3
PEERS = LAB / "bench-python"
FIVE = "numpy==1.24.3 pandas==2.0.1 pyarrow==12.0.0 scikit-learn==1.3.0 requests==2.31.0"
MORE = """matplotlib==3.7.2 statsmodels==0.14.0 lightgbm==4.0.0 numba==0.57.1 sympy==1.12
    boto3==1.28.0 sqlalchemy==2.0.19 nltk==3.8.1 pydantic==2.1.1 polars==0.18.15"""
CHANGES = {"requests": ("2.31.0", "2.32.3", 10), "pandas": ("2.0.1", "2.0.3", 4)}

CREATE = "create -qy -p $PWD/prefix --override-channels -c conda-forge python=3.10"
PACK = "conda-pack -q -f -p prefix -o peer.tar.gz"
CLASSIC = f"conda {CREATE} pip; prefix/bin/pip install -q -r requirements.txt; {PACK}"
UPDATE = f"uv pip install -q -p prefix --compile-bytecode -r requirements.txt; {PACK} -j -1"
CHAIN = f"micromamba {CREATE}; {UPDATE}"
OURS = f"'{FIREPOT}' env --python 3.10 -o ours.tar.gz"


@dataclass
class Project:
    folder: Path

    def seconds(self, script: str) -> float:
        caches = {
            "PATH": f"{PEERS}/bin:{LAB}/python/tools/bin:{os.environ['PATH']}",
            "FIREPOT_CACHE_DIR": str(self.folder / "cache"),
            "UV_CACHE_DIR": str(self.folder / "uv"),
            "PIP_CACHE_DIR": str(self.folder / "pip"),
            "CONDA_PKGS_DIRS": str(self.folder / "conda"),
            "CONDA_REGISTER_ENVS": "false",
            "MAMBA_ROOT_PREFIX": str(self.folder / "mamba"),
        }
        os.sync()
        return measure(["bash", "-ec", script], self.folder, os.environ | caches).seconds

    def from_nothing(self, script: str, requirements: str) -> float:
        """All that stays is what was downloaded."""
        self.require(requirements)
        (self.folder / "firepot.lock").unlink(missing_ok=True)
        made = ("prefix", "cache/v1/memos", "cache/v1/entries/[bps]*")
        for path in [path for pattern in made for path in self.folder.glob(pattern)]:
            shutil.rmtree(path)
        return self.seconds(script)

    def require(self, requirements: str) -> None:
        (self.folder / "requirements.txt").write_text("\n".join(requirements.split()))

    def size(self, name: str) -> float:
        return (self.folder / name).stat().st_size / 1e6


def compare(table: Table, work: Path, title: str, requirements: str) -> None:
    folder = work / "project"
    folder.mkdir()
    project, digests = Project(folder), set()
    samples: dict[str, list[float]] = defaultdict(list)
    for _ in range(ROUNDS + 1):
        samples["classic"].append(project.from_nothing(CLASSIC, requirements))
        samples["chain"].append(project.from_nothing(CHAIN, requirements))
        (folder / "prefix").rename(folder / "kept")
        samples["first"].append(project.from_nothing(OURS, requirements))
        (folder / "kept").rename(folder / "prefix")
        samples["same"].append(project.seconds(OURS))
        digests.add(hashlib.sha256((folder / "ours.tar.gz").read_bytes()).digest())
        theirs, ours = project.size("peer.tar.gz"), project.size("ours.tar.gz")
        changed = requirements
        for name, (old, new, _target) in CHANGES.items():
            changed = changed.replace(f"{name}=={old}", f"{name}=={new}")
            project.require(changed)
            samples[f"update {name}"].append(project.seconds(UPDATE))
            samples[name].append(project.seconds(OURS))
    median = {name: statistics.median(seconds[1:]) for name, seconds in samples.items()}

    def row(case: str, peer: str, own: str, target: float | None) -> None:
        ratio, goal = median[peer] / median[own], f"{target:g}x" if target else ""
        cells = [show(median[peer]), show(median[own]), f"{ratio:.1f}x", goal, ""]
        table.add([f"{title}, {case}", *cells], ratio < (target or 0))

    row("first archive; conda, pip and conda-pack", "classic", "first", 2)
    row("first archive; the chain", "chain", "first", 1)
    for name, (_old, _new, target) in CHANGES.items():
        row(f"{name} changed; the chain", "chain", name, target)
        row(f"{name} changed; the chain, keeping its prefix", f"update {name}", name, None)
    cells = ["", show(median["same"]), "", "0.3 s", ""]
    table.add([f"{title}, nothing changed", *cells], median["same"] > 0.3)
    cells = [f"{theirs:.0f} MB", f"{ours:.0f} MB", f"{ours / theirs - 1:+.0%}", "+10%", ""]
    table.add([f"{title}, size", *cells], ours > 1.1 * theirs)
    cells = ["", str(len(digests)), "", "1", ""]
    table.add([f"{title}, digests of {ROUNDS + 1} builds", *cells], len(digests) > 1)
    shutil.rmtree(folder)


def small(table: Table, work: Path) -> None:
    compare(table, work, "5 packages", FIVE)


def large(table: Table, work: Path) -> None:
    compare(table, work, "15 packages", f"{FIVE} {MORE}")


harness.main(small, large)
