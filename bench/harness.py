"""What the benchmarks on every lab share."""

import os
import sys
import tempfile
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from timing import Sample, Table, measure

FIREPOT = sys.argv[1]
LAB = Path(os.environ["FIREPOT_LAB"])
SPARK = LAB / "cache/v1/entries/spark-4.1.4-scala2.13"
STOCK = [str(SPARK / "bin/spark-submit")]
SUBMIT = [FIREPOT, "submit"]
ROUNDS = int(os.environ.get("FIREPOT_BENCH_ROUNDS", "3"))
MAIN = ["--class", "com.example.OrderTotals"]
K8S = [
    *["--master", "k8s://https://127.0.0.1:443", "--deploy-mode", "cluster", "--num-executors=1"],
    "--conf=spark.kubernetes.namespace=spark",
    "--conf=spark.kubernetes.authenticate.driver.serviceAccountName=spark",
    "--conf=spark.kubernetes.driver.request.cores=100m",
    "--conf=spark.kubernetes.executor.request.cores=100m",
]
MAVEN = ["mvn", "-q", "-B", "-Dmaven.test.skip=true", "package"]


@dataclass
class User:
    work: Path
    folder: Path
    name: str = field(default_factory=lambda: f"bench{uuid.uuid4().hex[:8]}")

    def environment(self) -> dict[str, str]:
        return os.environ | {
            "SPARK_HOME": str(SPARK),
            "FIREPOT_CACHE_DIR": str(self.work / f"cache-{self.name}"),
            "HADOOP_USER_NAME": self.name,
            # A training in the background would slow whatever is timed next.
            "FIREPOT_WARM_START": "false",
            "MAVEN_OPTS": f"-Dmaven.repo.local={LAB / 'maven'}",
        }

    def time(self, *command: str, until: str | None = None) -> Sample:
        return measure(command, self.folder, self.environment(), until)


def after(change: Callable[[], object], then: Callable[[], Sample]) -> Callable[[], Sample]:
    def both() -> Sample:
        change()
        return then()

    return both


def main(*groups: Callable[[Table, Path], None]) -> None:
    named = {group.__name__: group for group in groups}
    table = Table()
    with tempfile.TemporaryDirectory(dir=LAB) as work:
        for name in sys.argv[2:] or named:
            named[name](table, Path(work))
    if table.misses:
        sys.exit(f"missed: {'; '.join(table.misses)}")
