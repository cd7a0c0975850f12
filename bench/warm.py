"""Whole jobs with warm start, beside stock spark-submit. Start it with bench/run."""

import os
import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import harness
from harness import FIREPOT, K8S, LAB, ROUNDS
from projects import copy_example
from timing import Sample, Table, show

SPARKS = os.environ.get("FIREPOT_BENCH_SPARKS", "3.5.9 4.1.4").split()
EXAMPLES = {"JVM": ("maven-orders", "Norway: 2 orders"), "Python": ("python-weather", "Oslo: low")}
LONG_JOBS = os.environ.get("FIREPOT_BENCH_LONG_JOBS", "sql rdd stream").split()
COLD = "--conf=spark.firepot.warmStart=false"


class User(harness.User):
    spark = "4.1.4"

    def home(self) -> Path:
        return next(LAB.glob(f"cache/v1/entries/spark-{self.spark}-scala*"))

    def environment(self) -> dict[str, str]:
        return (
            super().environment()
            | {
                "SPARK_HOME": str(self.home()),
                # One for all groups, so that each class cache is trained once.
                "FIREPOT_CACHE_DIR": str(LAB / "cache"),
                "FIREPOT_WARM_START": "true",
            }
            | ({"PYSPARK_PYTHON": "/usr/bin/python3"} if "HADOOP_CONF_DIR" in os.environ else {})
        )

    def stock_command(self, *making: str) -> list[str]:
        """With all the code where the cluster reads it already, as best practice has it."""
        lines = self.time(FIREPOT, *making, COLD).output.splitlines()
        words = shlex.split(next(line for line in lines if line.startswith("spark-submit ")))
        return [str(self.home() / "bin/spark-submit"), *words[1:]]

    def expect(self, text: str, *command: str) -> Sample:
        sample = self.time(*command)
        assert text in sample.output, sample.output
        return sample


def short_jobs(table: Table, work: Path, place: str, target: float, *options: str) -> None:
    for spark in SPARKS:
        for language, (example, result) in EXAMPLES.items():
            user = User(work, copy_example(example, work / f"{place}-{spark}-{language}"))
            user.spark, pom = spark, user.folder / "pom.xml"
            if spark.startswith("3") and pom.exists():
                pom.write_text(pom.read_text().replace("_2.13", "_2.12").replace("4.1.4", spark))
            where = list(options)
            stock_image = [f"--base=localhost:5000/spark:{spark}"] if place == "Kubernetes" else []
            if place == "local":
                stock = user.stock_command("build", "-o", "../out", *where)
                user.time(FIREPOT, "warm", *where)
            else:
                stock = user.stock_command("ship", "--print", "args", *where, *stock_image)
                user.time(FIREPOT, "ship", *where)
            ours = partial(user.expect, result, FIREPOT, "run", *where)
            case = f"Short {language} job, Spark {spark}, {place}"
            table.compare(case, partial(user.time, *stock), ours, ROUNDS, target)


def local(table: Table, work: Path) -> None:
    short_jobs(table, work, "local", 2)


def yarn(table: Table, work: Path) -> None:
    short_jobs(
        table, work, "YARN", 2.5, "--master=yarn", "--deploy-mode=cluster", "--num-executors=1"
    )


def k8s(table: Table, work: Path) -> None:
    """The peer runs on a stock Spark image, and firepot on its own default: an OS image."""
    image = ["--base=localhost:5000/os:12", "--push=localhost:5000/bench/warm"]
    short_jobs(table, work, "Kubernetes", 2.5, *K8S, *image)


def long_jobs(table: Table, work: Path) -> None:
    """Each side runs first in turn, since the machine's speed drifts over minutes."""
    user = User(work, work)
    shutil.copy(Path(__file__).with_name("LongJobs.java"), work)
    user.time("javac", "-proc:none", "-cp", f"{user.home()}/jars/*", "LongJobs.java")
    user.time("jar", "cfe", "long.jar", "LongJobs", "LongJobs.class")
    user.time(FIREPOT, "warm", "long.jar")
    sides = [str(user.home() / "bin/spark-submit"), "long.jar"], [FIREPOT, "run", "long.jar", "--"]
    for kind in LONG_JOBS:
        seconds, results = [0.0, 0.0], set()
        for side in (0, 1, 1, 0):
            run = user.time(*sides[side], kind)
            seconds[side] += run.seconds / 2
            results.add(re.findall(r"RESULT (\S+)", run.output)[0])
        assert len(results) == 1, f"the results of {kind} differ"
        theirs, mine = seconds
        cells = [f"Long {kind} job", show(theirs), show(mine), f"{theirs / mine:.2f}x", "1x", ""]
        table.add(cells, mine > theirs)


harness.main(local, yarn, k8s, long_jobs)
