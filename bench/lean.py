"""firepot's image for a Python job beside a stock PySpark image. Start it with bench/run."""

import gzip
import hashlib
import io
import json
import os
import re
import shutil
import statistics
import tarfile
import time
from pathlib import Path
from typing import Any

import harness
from harness import FIREPOT, K8S, LAB, ROUNDS, STOCK, SUBMIT, User
from timing import Sample, Table, show

STOCK_IMAGE = "localhost:5000/spark:4.1.4"
OS = "localhost:5000/os:12"
COMPONENTS = ["connect", "graphx", "hive", "mllib", "repl", "rocksdb", "streaming", "yarn"]
# With the largest share of the stock image's size.
CASES = [("default", [], 0.75), ("components dropped", COMPONENTS, 0.60)]
CTR = ["ctr", "-a", str(LAB / "k8s/run/node/run/containerd/containerd.sock"), "-n", "k8s.io"]
JOB = b"""from pyspark.sql import SparkSession
numbers = SparkSession.builder.getOrCreate().range(100_000).selectExpr("id % 7 AS kind")
print("RESULT", numbers.groupBy("kind").count().count())
"""


class Team(User):
    """Has the lab's cache, which holds the JVM and Python that cannot be downloaded here."""

    def environment(self) -> dict[str, str]:
        return super().environment() | {
            "FIREPOT_CACHE_DIR": str(LAB / "cache"),
            "FIREPOT_WARM_START": "true",
        }


def build(user: User, without: list[str]) -> str:
    (user.folder / "job.py").write_bytes(JOB)
    (user.folder / "firepot.toml").write_text(f"image.without = {without}")
    name = f"localhost:5000/{user.name}/lean:{len(without)}"
    user.time(FIREPOT, "image", "--base", OS, "--push", name)
    return name


def inspect(user: User, image: str, *options: str) -> str:
    command = ["skopeo", "inspect", "--raw", "--tls-verify=false", *options]
    return user.time(*command, f"docker://{image}").output


def sizes(table: Table, work: Path) -> None:
    user = Team(work, work)

    def megabytes(image: str) -> float:
        return float(
            sum(layer["size"] for layer in json.loads(inspect(user, image))["layers"]) / 1e6
        )

    for case, without, most in CASES:
        image = build(user, without)
        has_cache = "firepot: class cache" in inspect(user, image, "--config")
        stock, ours = megabytes(STOCK_IMAGE), megabytes(image)
        name = f"Image size, {case}, {'with' if has_cache else 'without'} its class cache"
        cells = [
            name,
            f"{stock:.0f} MB",
            f"{ours:.0f} MB",
            f"{ours / stock:.0%}",
            f"{most:.0%}",
            "",
        ]
        table.add(cells, ours > most * stock or not has_cache)


class PrivateCopy:
    """An image that shares nothing with any other on the node, so that evicting it disturbs none.
    A layer with the job lies under all the others, and each has a gzip header of its own."""

    def __init__(self, user: User, image: str) -> None:
        self.user, self.folder, mark = user, user.work / "copy", os.urandom(4)
        self.repository = f"localhost:5000/{user.name}/copy-{mark.hex()}"
        user.time("skopeo", "copy", "--src-tls-verify=false", f"docker://{image}", "dir:copy")
        manifest = json.loads((self.folder / "manifest.json").read_text())
        for layer in manifest["layers"]:
            packed = self.take(layer)
            layer |= self.put(packed[:4] + mark + packed[8:])
        job, entry = io.BytesIO(), tarfile.TarInfo("job.py")
        entry.size, entry.mtime = len(JOB), int.from_bytes(mark) // 4
        with tarfile.open(fileobj=job, mode="w") as archive:
            archive.addfile(entry, io.BytesIO(JOB))
        manifest["layers"].insert(
            0, manifest["layers"][0] | self.put(gzip.compress(job.getvalue()))
        )
        config = json.loads(self.take(manifest["config"]))
        config["rootfs"]["diff_ids"].insert(0, self.put(job.getvalue())["digest"])
        config["history"].insert(0, {})
        manifest["config"] |= self.put(json.dumps(config).encode())
        self.id = manifest["config"]["digest"]
        (self.folder / "manifest.json").write_text(json.dumps(manifest))
        destination = f"docker://{self.repository}:1"
        user.time("skopeo", "copy", "--dest-tls-verify=false", "dir:copy", destination)
        shutil.rmtree(self.folder)
        os.sync()

    def take(self, descriptor: dict[str, Any]) -> bytes:
        return (self.folder / str(descriptor["digest"]).removeprefix("sha256:")).read_bytes()

    def put(self, content: bytes) -> dict[str, Any]:
        digest = hashlib.sha256(content).hexdigest()
        (self.folder / digest).write_bytes(content)
        return {"digest": f"sha256:{digest}", "size": len(content)}

    def run_cold(self, submit: list[str]) -> Sample:
        user, pod = self.user, f"cold-{time.time_ns()}"
        settings = [f"container.image={self.repository}:1", f"driver.pod.name={pod}"]
        options = [f"--conf=spark.kubernetes.{pair}" for pair in settings]
        try:
            sample = user.time(*submit, *K8S, *options, "local:///job.py")
            assert "RESULT 7" in user.time("kubectl", "logs", pod).output
            events = ["kubectl", "get", "events", f"--field-selector=involvedObject.name={pod}"]
            [took] = re.findall(
                r'Successfully pulled image "\S+" in (\S+)', user.time(*events).output
            )
        finally:
            user.time("kubectl", "delete", "pod", pod, "--ignore-not-found", "--cascade=foreground")
            names = user.time(*CTR, "images", "list", "-q").output.split()
            for name in [name for name in names if name.startswith((self.repository, self.id))]:
                user.time(*CTR, "images", "remove", "--sync", name)
        assert not took.endswith("ms"), "the node had the image already"
        return sample


def cold_pull(table: Table, work: Path) -> None:
    """A new copy each time, since a node keeps an evicted image's layers for a while."""
    user = Team(work, work)

    def cold(image: str, submit: list[str]) -> float:
        runs = (PrivateCopy(user, image).run_cold(submit) for _ in range(ROUNDS))
        return statistics.median(run.seconds for run in runs)

    stock = cold(STOCK_IMAGE, STOCK)
    for case, without, _ in CASES:
        ours = cold(build(user, without), SUBMIT)
        cells = [show(stock), show(ours), f"{stock / ours:.1f}x", "1x", ""]
        table.add([f"Cold pull and a Python job, {case}", *cells], ours > stock)


harness.main(sizes, cold_pull)
