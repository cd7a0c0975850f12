"""firepot beside stock spark-submit on the lab's YARN. Start it with bench/run."""

import json
import os
import re
import shutil
import subprocess
import time
import urllib.request
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import harness
from harness import FIREPOT, LAB, MAIN, MAVEN, SPARK, STOCK, SUBMIT, after
from projects import (
    add_assembly,
    add_dependencies,
    add_shadow,
    copy_example,
    edit_jar,
    edit_source,
    merge,
)
from timing import Sample, Table, measure_cpu, show

CLUSTER = ["--master", "yarn", "--deploy-mode", "cluster", "--num-executors", "1"]
NO_WAIT = [*CLUSTER, "--conf", "spark.yarn.submit.waitAppCompletion=false"]
RUN = [FIREPOT, "run", "--detach", *CLUSTER]
SUBMISSIONS = int(os.environ.get("FIREPOT_BENCH_SUBMISSIONS", "200"))
MVND_HOME = os.environ.get("MVND_HOME")


class User(harness.User):
    def zipped_spark(self) -> Path:
        archive = self.work / "spark.zip"
        if not archive.exists():
            with zipfile.ZipFile(archive, "w") as out:
                for jar in sorted(SPARK.glob("jars/*.jar")):
                    out.write(jar, jar.name)
        return archive

    def spark_archive(self) -> list[str]:
        """Puts Spark's jars on HDFS, as best practice has it, and returns the setting."""
        archive = self.zipped_spark()
        self.time("sh", "-ec", f"hdfs dfs -mkdir -p /user/{self.name}; hdfs dfs -put {archive} .")
        return ["--conf", f"spark.yarn.archive=hdfs:///user/{self.name}/spark.zip"]

    def to_accepted(self, *command: str) -> Sample:
        sample = self.time(*command, until="is accepted" if "run" in command else "Submitted appl")
        self.end(sample)
        return sample

    def to_running(self, *command: str) -> Sample:
        began = time.time()
        sample = self.time(*command)
        page = f"http://lab-node:8088/ws/v1/cluster/apps/{application(sample)}/state"
        while (state := json.load(urllib.request.urlopen(page))["state"]) != "RUNNING":
            assert state == "ACCEPTED", state
            time.sleep(0.05)
        sample.seconds = time.time() - began
        self.end(sample)
        return sample

    def cpu_seconds(self, *command: str) -> float:
        """The run is killed at once, so that the cluster stays idle."""
        sample = measure_cpu(command, self.folder, self.environment())
        assert "handing over" not in sample.output, sample.output
        self.time(FIREPOT, "kill", application(sample))
        return sample.seconds

    def end(self, sample: Sample) -> None:
        """Kills the run and lets the node go quiet, so that it costs the next one nothing."""
        self.time(FIREPOT, "kill", application(sample))
        time.sleep(1.5)

    def forget(self) -> None:
        self.time("hdfs", "dfs", "-rm", "-r", "-f", f"/user/{self.name}")


class Developer(User):
    """Has sbt, Gradle and, where MVND_HOME is set, mvnd, with daemons that are theirs alone."""

    def environment(self) -> dict[str, str]:
        lines = (LAB / "builds/environment").read_text().splitlines()
        mvnd = [f"{MVND_HOME}/bin"] if MVND_HOME else []
        own = {
            "PATH": ":".join([str(LAB / "builds/tools/bin"), *mvnd, os.environ["PATH"]]),
            "GRADLE_OPTS": f"-Dorg.gradle.daemon.registry.base={self.work}/gradle-{self.name}",
            "MVND_DAEMON_STORAGE": f"{self.work}/mvnd-{self.name}",
        }
        return super().environment() | dict(line.split("=", 1) for line in lines) | own

    def stop_daemons(self) -> None:
        if (self.work / f"gradle-{self.name}").exists():
            self.time("gradle", "--stop")
        for registry in (self.work / f"mvnd-{self.name}").rglob("registry.bin"):
            self.time("mvnd", "--stop", f"-Dmvnd.daemonStorage={registry.parent}")
        # firepot's sbt ends with its folder.
        shutil.rmtree(self.work / f"cache-{self.name}", ignore_errors=True)


@contextmanager
def developer(work: Path, example: str, name: str) -> Iterator[Developer]:
    user = Developer(work, copy_example(example, work / name))
    try:
        yield user
    finally:
        user.stop_daemons()


@contextmanager
def running_sbt(user: Developer) -> Iterator[Callable[[], Sample]]:
    """`assembly` typed at sbt's own prompt, which no client of its server can beat."""
    command = ["sbt", "-Dsbt.log.noformat=true", "-Dsbt.supershell=false"]
    pipe, environment = subprocess.PIPE, user.environment()
    shell = subprocess.Popen(
        command, cwd=user.folder, env=environment, stdin=pipe, stdout=pipe, text=True
    )

    def assemble() -> Sample:
        assert shell.stdin is not None and shell.stdout is not None
        began = time.perf_counter()
        print("assembly", file=shell.stdin, flush=True)
        last = next(line for line in shell.stdout if "Total time" in line)
        assert "[success]" in last, last
        return Sample(time.perf_counter() - began, 0, last)

    try:
        yield assemble
    finally:
        shell.communicate("exit\n")


def application(sample: Sample) -> str:
    return str(re.findall(r"application_\d+_\d+", sample.output)[0])


def accept(table: Table, work: Path) -> None:
    user = User(work, copy_example("maven-orders", work / "accept"))
    user.time(FIREPOT, "build", "-o", "out")
    jar = Path(shutil.copy(user.folder / "out/order-totals-1.0.jar", user.folder / "app.jar"))
    app = [*NO_WAIT, *MAIN, "--jars", "out/lib/commons-csv-1.10.0.jar", "app.jar"]
    archive = user.spark_archive()
    stock = partial(user.to_accepted, *STOCK, *archive, *app)
    ours = partial(user.to_accepted, *SUBMIT, *app)
    # A cluster's daemons have long since been compiled; the lab's are new.
    for _ in range(20):
        edit_jar(jar)
        ours()
    table.compare("`submit`, warm store", stock, ours, 9, 50, 40)
    table.compare("`run`, warm store", stock, partial(user.to_accepted, *RUN), 9, 50, 40)
    edit = partial(edit_jar, jar)
    table.compare("`submit`, jar edited", after(edit, stock), after(edit, ours), 9, 30, 40)

    python = replace(user, folder=copy_example("python-weather", work / "python"))
    line = python.time(FIREPOT, "build", "-o", "../python-out", *NO_WAIT, *archive).output
    shell = ["bash", "-c", f"{SPARK}/bin/{line.splitlines()[-1]}"]
    source = python.folder / "src/weather/__init__.py"
    run = after(lambda: source.write_text(f"# {time.time()}\n"), partial(python.to_accepted, *RUN))
    table.compare("`run`, Python file edited", partial(python.to_accepted, *shell), run, 9, 30, 40)

    def as_newcomer(*command: str) -> Sample:
        newcomer = User(work, user.folder)
        sample = newcomer.to_accepted(*command)
        newcomer.forget()
        return sample

    sides = partial(as_newcomer, *STOCK, *app), partial(as_newcomer, *SUBMIT, *app)
    table.compare("`submit`, empty store and cache; no archive set", *sides, 5, 2, 40)
    user.forget()


def cpu(table: Table, work: Path) -> None:
    """A scheduler's worker that submits job after job, through a link named spark-submit."""
    user = User(work, copy_example("maven-orders", work / "cpu"))
    user.time(FIREPOT, "build", "-o", "out")
    link = user.folder / "spark-submit"
    link.symlink_to(FIREPOT)
    app = [*NO_WAIT, *MAIN, "--jars", "out/lib/commons-csv-1.10.0.jar", "out/order-totals-1.0.jar"]
    sides = [*STOCK, *user.spark_archive(), *app], [str(link), *app]
    # The first pair fills firepot's store, as the archive is on HDFS already.
    pairs = [[user.cpu_seconds(*side) for side in sides] for _ in range(SUBMISSIONS + 1)][1:]
    theirs, mine = (sum(pair[side] for pair in pairs) / SUBMISSIONS for side in (0, 1))
    case, ratio, target = f"CPU per submission, mean of {SUBMISSIONS}", theirs / mine, 30
    table.add([case, show(theirs), show(mine), f"{ratio:.1f}x", f"{target}x", ""], ratio < target)
    user.forget()


def running(table: Table, work: Path) -> None:
    project = copy_example("maven-orders", work / "large")
    jars = sorted((LAB / "yarn/lib").glob("*.jar"))[:149]
    add_dependencies(project, jars, LAB / "maven")
    builder = User(work, project)
    builder.time(FIREPOT, "build", "-o", "out")
    libraries = sorted(project.glob("out/lib/*.jar"))
    assert len(libraries) == 150, len(libraries)
    merge([project / "out/order-totals-1.0.jar", *libraries], project / "fat.jar")
    size = f"150 jars ({sum(jar.stat().st_size for jar in libraries) / 1e6:.0f} MB)"

    def stock(user: User) -> Callable[[], Sample]:
        return partial(user.to_running, *STOCK, *user.spark_archive(), *NO_WAIT, *MAIN, "fat.jar")

    def ours(user: User) -> Callable[[], Sample]:
        # The store has Spark, as stock has its archive, but none of the 150 jars.
        user.time(FIREPOT, "ship", "out/order-totals-1.0.jar", *CLUSTER)
        user.time(FIREPOT, "build")
        return partial(user.to_running, *RUN)

    def cold(side: Callable[[User], Callable[[], Sample]]) -> Sample:
        user = User(work, project)
        time.sleep(1)
        sample = side(user)()
        user.forget()
        return sample

    table.compare(f"RUNNING, {size}, cold node", partial(cold, stock), partial(cold, ours), 3, 1)
    table.compare(f"RUNNING, {size}, warm node", stock(builder), ours(builder), 5, 1)
    builder.forget()


def compare_builds(
    table: Table, ours: User, peer: User, name: str, theirs: Callable[[], Sample], how: str = ""
) -> None:
    mine: Callable[[], Sample] = partial(ours.time, FIREPOT, "build")
    table.compare(f"`build`{how}, no change; {name}", theirs, mine, 5, 2)
    theirs = after(partial(edit_source, peer.folder), theirs)
    mine = after(partial(edit_source, ours.folder), mine)
    table.compare(f"`build`{how}, source edited; {name}", theirs, mine, 5, 2)


def build(table: Table, work: Path) -> None:
    ours = User(work, copy_example("maven-orders", work / "ours"))
    peer = User(work, copy_example("maven-orders", work / "peer"))
    compare_builds(table, ours, peer, "`mvn package`", partial(peer.time, *MAVEN))

    edits = partial(edit_source, peer.folder), partial(edit_source, ours.folder)
    csv = LAB / "maven/org/apache/commons/commons-csv/1.10.0/commons-csv-1.10.0.jar"
    app = [*MAIN, "--jars", str(csv), "target/order-totals-1.0.jar"]
    chain = " ".join([*MAVEN, "&&", *STOCK, *NO_WAIT, *peer.spark_archive(), *app])
    theirs = after(edits[0], partial(peer.to_accepted, "sh", "-c", chain))
    mine = after(edits[1], partial(ours.to_accepted, *RUN))
    table.compare("`run`, source edited; `mvn package` and spark-submit", theirs, mine, 5, 2)
    peer.forget()
    ours.forget()


def mvnd(table: Table, work: Path) -> None:
    if not MVND_HOME:
        table.add(["`build` with mvnd", "", "", "", "not run: set MVND_HOME", ""], is_missed=False)
        return
    with (
        developer(work, "maven-orders", "mvnd-ours") as ours,
        developer(work, "maven-orders", "mvnd-peer") as peer,
    ):
        repository = f"-Dmaven.repo.local={LAB / 'maven'}"
        for program in "mvn", "mvnd":
            theirs = partial(peer.time, program, *MAVEN[1:], repository)
            compare_builds(table, ours, peer, f"`{program} package`", theirs, " with mvnd")


def sbt(table: Table, work: Path) -> None:
    with (
        developer(work, "sbt-words", "sbt-ours") as ours,
        developer(work, "sbt-words", "sbt-peer") as peer,
    ):
        add_assembly(peer.folder)
        fresh = partial(peer.time, "sbt", "-batch", "assembly")
        compare_builds(table, ours, peer, "`sbt assembly`", fresh)
        with running_sbt(peer) as assemble:
            compare_builds(table, ours, peer, "`assembly` in a running sbt", assemble)


def gradle(table: Table, work: Path) -> None:
    with (
        developer(work, "gradle-visits", "gradle-ours") as ours,
        developer(work, "gradle-visits", "gradle-peer") as peer,
    ):
        add_shadow(peer.folder)
        shadow = partial(peer.time, "gradle", "--quiet", "--configuration-cache", "shadowJar")
        fresh = partial(shadow, "--no-daemon")
        compare_builds(table, ours, peer, "`gradle shadowJar --no-daemon`", fresh)
        compare_builds(table, ours, peer, "`gradle shadowJar`", shadow)


def runs(table: Table, work: Path) -> None:
    user = User(work, copy_example("maven-orders", work / "runs"))
    run = application(user.time(FIREPOT, "run", *CLUSTER))
    time.sleep(5)
    for ours, theirs in [
        (["status", run], ["application", "-status", run]),
        (["list"], ["application", "-list", "-appStates", "ALL"]),
        (["logs", run], ["logs", "-applicationId", run, "-log_files", "stdout"]),
    ]:
        sides = partial(user.time, "yarn", *theirs), partial(user.time, FIREPOT, *ours)
        table.compare(f"`{ours[0]}`; `yarn {theirs[0]}`", *sides, 5, 2)
    user.forget()


if __name__ == "__main__":
    harness.main(accept, cpu, running, build, mvnd, sbt, gradle, runs)
