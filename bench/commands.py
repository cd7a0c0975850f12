"""Every command beside its best peer, at three sizes. Start it with bench/run."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import report
import yarn
from harness import FIREPOT, LAB, MAIN, MAVEN, SPARK, STOCK, SUBMIT, after
from projects import edit_jar, edit_source
from scoreboard import Scoreboard
from sizes import SMALL, TENFOLD, USUAL, failed_log, jvm_project, python_project
from timing import Sample
from yarn import CLUSTER, NO_WAIT, RUN, application

REPOSITORY = Path(__file__).parent.parent
PEERS = LAB / "bench-peers"
JAR = "target/order-totals-1.0.jar"
REGISTRY = "localhost:5000"
BASE, PATCHED = f"{REGISTRY}/spark:1", f"{REGISTRY}/spark:2"
PACKAGE = " ".join(MAVEN)


class Team(yarn.User):
    """Has the peers, and none of them asks the internet for anything."""

    def environment(self) -> dict[str, str]:
        return super().environment() | {
            "PATH": f"{os.environ['PATH']}:{PEERS}/bin:{LAB}/scan/grype/bin",
            "TMPDIR": str(self.work),
            "PYSPARK_PYTHON": "/usr/bin/python3",
            "GRYPE_DB_AUTO_UPDATE": "false",
            "GRYPE_DB_CACHE_DIR": str(self.work / "grype"),
            "GRYPE_CHECK_FOR_APP_UPDATE": "false",
            "SYFT_CHECK_FOR_APP_UPDATE": "false",
        }

    def firepot(self, *words: str) -> Sample:
        return self.time(FIREPOT, *words)

    def shell(self, script: str) -> Sample:
        return self.time("bash", "-eo", "pipefail", "-c", script)

    def forget_cache(self) -> None:
        shutil.rmtree(self.environment()["FIREPOT_CACHE_DIR"], ignore_errors=True)


class WarmTeam(Team):
    def environment(self) -> dict[str, str]:
        return super().environment() | {"FIREPOT_WARM_START": "true"}


def builds(score: Scoreboard, user: Team) -> None:
    maven, build = partial(user.time, *MAVEN), partial(user.firepot, "build")
    clean = partial(shutil.rmtree, user.folder / "target", ignore_errors=True)
    edit = partial(edit_source, user.folder)
    score.once("`build`, first", after(clean, build), "Maven", after(clean, maven))
    score.repeat("`build`, no change", build, "Maven", maven)
    score.repeat("`build`, source edited", after(edit, build), "Maven", after(edit, maven))
    if not (user.folder / JAR).exists():
        maven()
    jdeps = f"jdeps --missing-deps --multi-release 17 -R -cp '{SPARK}/jars/*:lib/*' {JAR}"
    check = partial(user.firepot, "check")
    score.once("`check`, first", check, "jdeps", partial(user.shell, jdeps))
    score.repeat("`check`, source edited", after(lambda: (edit(), build()), check))
    score.once("`init`", partial(user.firepot, "init"))
    (user.folder / "firepot.toml").unlink()


def submissions(score: Scoreboard, user: Team) -> None:
    home = f"hdfs:///user/{user.name}"
    put = f"hdfs dfs -mkdir -p {home}; hdfs dfs -put -d -t 4 lib {user.zipped_spark()} {home}"
    ship = partial(user.firepot, "ship", *CLUSTER, "--name=job")
    score.once("`ship`, first", ship, "hdfs dfs -put", partial(user.shell, put))

    stored = [f"--conf=spark.yarn.archive={home}/spark.zip", f"--jars={home}/lib/*.jar"]
    stock = [*STOCK, *NO_WAIT, *stored, *MAIN, JAR]
    ours = partial(user.to_accepted, *SUBMIT, *NO_WAIT, "--jars=lib/*.jar", *MAIN, JAR)
    edit = partial(edit_jar, user.folder / JAR)
    theirs = after(edit, partial(user.to_accepted, *stock))
    # `submit` keeps small jars apart, which `ship` has stored in groups.
    ours()
    score.repeat("`submit`, jar edited", after(edit, ours), "spark-submit", theirs)

    edit = partial(edit_source, user.folder)
    chain = partial(user.to_accepted, "sh", "-fc", f"{PACKAGE} && {' '.join(stock)}")
    ours = partial(user.to_accepted, *RUN)
    score.repeat(
        "`run`, source edited", after(edit, ours), "Maven, spark-submit", after(edit, chain)
    )
    score.repeat("`run`, no change", ours, "spark-submit", partial(user.to_accepted, *stock))

    user.firepot("gc", "--master=yarn", "--only=store", "--release=job")
    sweep = partial(user.firepot, "gc", "--master=yarn", "--only=store", "--older-than=0")
    remove = partial(user.time, "hdfs", "dfs", "-rm", "-r", "-skipTrash", f"{home}/lib")
    score.once("`gc`, the whole store", sweep, "hdfs dfs -rm", remove)


def python_jobs(score: Scoreboard, user: Team) -> None:
    user = replace(user, folder=python_project(user.work / "python", score.units))
    zipped = partial(user.shell, "cd src; zip -qr1 ../../code.zip .")
    build = partial(user.firepot, "build", "-o", "../out", *CLUSTER)
    score.once("`build -o`, Python, first", build, "zip", zipped)
    score.repeat("`check`, Python", partial(user.firepot, "check"))

    source = user.folder / "src/weather/__init__.py"
    edit = partial(user.shell, f"echo \\# $RANDOM >> {source}")
    archive = f"--conf=spark.yarn.archive=hdfs:///user/{user.name}/spark.zip"
    stock = " ".join([*STOCK, *NO_WAIT, archive, "--py-files=../../code.zip", "weather/report.py"])
    chain = partial(user.to_accepted, "sh", "-c", f"cd src; zip -qur1 ../../code.zip .; {stock}")
    ours = after(edit, partial(user.to_accepted, *RUN))
    # So that the store has Spark, as HDFS has for the peer.
    ours()
    score.repeat("`run`, Python file edited", ours, "zip, spark-submit", after(edit, chain))

    user.shell(f"cp -al {LAB}/bench-prefix ../prefix")
    for package in user.folder.glob("src/tables/*"):
        package.rename(user.work / "prefix/lib/python3.12/site-packages" / package.name)
    # firepot's archive has byte code too.
    compile_all = (
        "../prefix/bin/python -m compileall -qq -j 0 ../prefix/lib/python3.12/site-packages"
    )
    pack = partial(user.shell, f"{compile_all}; conda-pack -q -j -1 -p ../prefix -o ../a.tgz")
    env = partial(user.firepot, "env", "--prefix=../prefix", "-o", "../b.tar.gz")
    score.once("`env --prefix`", env, "compileall, conda-pack", pack)
    user.shell("rm -r ../prefix")


def inventories(score: Scoreboard, user: Team) -> None:
    user.forget_cache()
    user.firepot("build")
    # firepot lists the jars that the cluster provides, so the peers are given them too.
    user.shell(f"mkdir ../all; cp -al lib {SPARK}/jars ../all")
    syft = partial(user.shell, "syft -q dir:../all -o cyclonedx-json >/dev/null")
    sbom = partial(user.firepot, "sbom")
    score.once("`sbom`, first", sbom, "syft", syft)
    user.time("python3", f"{REPOSITORY}/crates/firepot/tests/fixtures/grype_database.py", "../v.db")
    user.time("grype", "db", "import", "../v.db")
    user.forget_cache()
    user.firepot("build")
    grype = partial(user.time, "grype", "-q", "dir:../all")
    score.once("`scan`, first", partial(user.firepot, "scan"), "grype", grype)


@contextmanager
def registry(user: Team) -> Iterator[None]:
    """One of its own, so that gigabytes of layers leave with it."""
    storage, settings = user.work / "registry", user.work / "registry.yaml"
    settings.write_text(
        f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: {storage}}}}}\n"
        f"http: {{addr: '{REGISTRY}'}}\n"
    )
    command = [f"{LAB}/k8s/debs/usr/bin/docker-registry", "serve", str(settings)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            layout = f"oci:{LAB}/k8s/images:spark-4.1.4"
            user.shell(
                f"skopeo copy --retry-times 5 --dest-tls-verify=false {layout} docker://{BASE}"
            )
            user.shell(f"tar c pom.xml | crane append -b {BASE} -f - -t {PATCHED}")
            yield
        finally:
            server.terminate()
    shutil.rmtree(storage)


def images(score: Scoreboard, user: Team) -> None:
    """crane is given its layers by hand: one of all the libraries, and one of the application."""
    theirs = f"{REGISTRY}/crane"
    add_jar = f"tar c {JAR} | crane append -b {theirs}:lib -f - -t {theirs}:app"
    add_all = f"tar c lib | crane append -b {BASE} -f - -t {theirs}:lib; {add_jar}"
    push = [f"--base={BASE}", f"--push={REGISTRY}/firepot:app", "--force"]
    image = partial(user.firepot, "image", JAR, "--jars=lib/*.jar", *push)
    edit = partial(edit_jar, user.folder / JAR)
    with registry(user):
        # So that it has seen the base, as a team has.
        user.firepot("image", JAR, *push)
        score.once("`image`, first", image, "crane", partial(user.shell, add_all))
        peer = after(edit, partial(user.shell, add_jar))
        score.repeat("`image`, jar edited", after(edit, image), "crane", peer)

        move = f"crane rebase {theirs}:app --old_base {BASE} --new_base {PATCHED} -t {theirs}:new"
        rebase = partial(user.firepot, "rebase", f"{REGISTRY}/firepot:app", f"--base={PATCHED}")
        score.repeat("`rebase`", rebase, "crane", partial(user.shell, move))

        inspect = partial(user.firepot, "inspect", f"{REGISTRY}/firepot:app")
        listing = partial(user.shell, f"crane export {theirs}:app - | tar tv >/dev/null")
        score.once("`inspect` of an image, first", inspect, "crane, tar", listing)


def logs(score: Scoreboard, user: Team) -> None:
    log = failed_log(user.work / "driver.log", score.units)
    score.repeat("`explain`", partial(user.firepot, "explain", str(log)))


def whole_runs(score: Scoreboard, user: Team) -> None:
    """What does not grow with the application, or grows only inside Spark."""
    score.repeat("`completions`", partial(user.firepot, "completions", "bash"))
    run = application(user.firepot("run", *CLUSTER))
    time.sleep(5)
    for ours, theirs in [
        (["status", run], ["application", "-status", run]),
        (["list"], ["application", "-list", "-appStates", "ALL"]),
        (["logs", run], ["logs", "-applicationId", run, "-log_files", "stdout"]),
    ]:
        peer = partial(user.time, "yarn", *theirs)
        score.repeat(f"`{ours[0]}`", partial(user.firepot, *ours), "yarn", peer)

    def kill(*command: str) -> Sample:
        return user.time(*command, application(user.time(*RUN)))

    peer = partial(kill, "yarn", "application", "-kill")
    score.repeat("`kill`", partial(kill, FIREPOT, "kill"), "yarn", peer)

    warm = WarmTeam(user.work, user.folder, user.name)
    score.once("`warm`", partial(warm.firepot, "warm"))
    peer = partial(user.time, *STOCK, "--jars=lib/*.jar", *MAIN, JAR)
    score.repeat("`run` locally, to its result", partial(warm.firepot, "run"), "spark-submit", peer)
    typed = "echo 'spark.range(9).count()' |"
    peer = partial(user.shell, f"{typed} {SPARK}/bin/spark-shell --jars {JAR}")
    shell = partial(warm.shell, f"{typed} {FIREPOT} shell")
    score.repeat("`shell`, to its first result", shell, "spark-shell", peer)


def time_at(score: Scoreboard, work: Path, groups: list[str]) -> None:
    user = Team(work, work / "jvm")
    try:
        jvm_project(user.folder, score.units, user.name)
        shutil.copy(
            next(LAB.glob("maven/org/apache/commons/commons-csv/1.10.0/*0.jar")),
            user.folder / "lib",
        )
        builds(score, user)
        parts = [submissions, python_jobs, inventories, images, logs]
        for part in [*parts, whole_runs] if score.units == SMALL else parts:
            if part.__name__ in groups or not groups:
                part(score, user)
    finally:
        user.forget()
        shutil.rmtree(LAB / "maven" / user.name, ignore_errors=True)


def main(groups: list[str]) -> None:
    score = Scoreboard()
    for score.units in SMALL, USUAL, TENFOLD:
        with tempfile.TemporaryDirectory(dir=LAB) as work:
            time_at(score, Path(work), groups)
    print(report.table(score.rows))
    if not groups:
        report.write(score.rows, REPOSITORY / "docs")
    if misses := [row.case for row in score.rows if row.misses()]:
        sys.exit(f"missed: {'; '.join(misses)}")


if __name__ == "__main__":
    main(sys.argv[2:])
