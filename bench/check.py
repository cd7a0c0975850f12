"""`firepot check` beside jdeps on the same jars. Start it with bench/run."""

import itertools
import shutil
import statistics
import zipfile
from collections.abc import Callable
from pathlib import Path

import harness
from harness import FIREPOT, LAB, SPARK, User, after
from timing import Sample, Table, show

ROUNDS = 3
CLIENTS = [
    "new net.snowflake.client.jdbc.SnowflakeDriver().connect(url, null).createStatement()",
    "new okhttp3.OkHttpClient().newCall(new okhttp3.Request.Builder().url(url).build()).execute()",
    "new org.apache.poi.xssf.usermodel.XSSFWorkbook(url).write(System.out)",
    'com.mongodb.client.MongoClients.create(url).getDatabase("a").getCollection("b").find().first()',
    'new redis.clients.jedis.JedisPooled(url).get("a")',
]
LAKES = [
    "io.delta.tables.DeltaTable.forPath(url).vacuum()",
    "new org.apache.iceberg.hadoop.HadoopTables().load(url).newScan().planFiles()",
]


def compare(table: Table, work: Path, case: str, stacks: list[str], calls: list[str]) -> None:
    user = User(work, work / case.split()[0])
    user.folder.mkdir()
    jars = sorted(str(jar) for stack in stacks for jar in (LAB / "stacks" / stack).glob("*.jar"))
    sparks = f"{SPARK}/jars/*"
    edits = itertools.count()

    def edit() -> None:
        body = "".join(f"if (url.isEmpty()) {call};" for call in calls)
        (user.folder / "Job.java").write_text(
            "public class Job { public static void main(String[] args) throws Exception {"
            f'String url = args[0] + "{next(edits)}"; {body} }} }}'
        )
        user.time("javac", "-proc:none", "-cp", ":".join([*jars, sparks]), "Job.java")
        with zipfile.ZipFile(user.folder / "job.jar", "w") as jar:
            jar.write(user.folder / "Job.class", "Job.class")

    def check(*options: str) -> Sample:
        return user.time(FIREPOT, "check", "--submit", *options, "--class", "Job", "job.jar")

    def only_spark_is_known() -> None:
        shutil.rmtree(user.environment()["FIREPOT_CACHE_DIR"], ignore_errors=True)
        (user.folder / "other.py").write_text("")
        user.time(FIREPOT, "check", "--submit", "--jars", "job.jar", "other.py")

    def ours() -> Sample:
        return check("--jars", ",".join(jars))

    def jdeps() -> Sample:
        options = ["--missing-deps", "--multi-release", "17", "--recursive"]
        return user.time("jdeps", *options, "-cp", ":".join([sparks, *jars]), "job.jar")

    def alone(name: str, run: Callable[[], Sample], most: float) -> None:
        samples = [run() for _ in range(2 * ROUNDS + 1)]
        seconds = statistics.median(sample.seconds for sample in samples)
        memory = f"{max(sample.megabytes for sample in samples):.0f} MB"
        table.add([f"{label}, {name}", "", show(seconds), "", show(most), memory], seconds > most)

    edit()
    label = f"{case} ({sum(Path(jar).stat().st_size for jar in jars) / 1e6:.0f} MB)"
    first = after(only_spark_is_known, ours)
    table.compare(f"{label}, first check; jdeps", jdeps, first, ROUNDS, 10)
    alone("first check", first, 1)
    alone("after an edit", after(edit, ours), 0.1)
    alone("nothing changed", ours, 0.1)


def clients(table: Table, work: Path) -> None:
    compare(table, work, "Five database and file clients", ["clients"], CLIENTS)


def lakes(table: Table, work: Path) -> None:
    compare(table, work, "Delta Lake and Iceberg", ["delta-4.1.4", "iceberg-4.1.4"], LAKES)


if __name__ == "__main__":
    harness.main(clients, lakes)
