"""firepot beside spark-submit, Jib and buildah on the lab's Kubernetes. Start it with bench/run."""

import json
import shutil
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import harness
from harness import FIREPOT, LAB, MAIN, MAVEN, SPARK, STOCK, SUBMIT, User, after
from projects import add_dependencies, add_shading, copy_example, edit_jar, edit_source
from timing import Sample, Table, show

BASE = "localhost:5000/spark:4.1.4"
JAR = "target/order-totals-1.0.jar"
K8S = [*harness.K8S, "--conf=spark.kubernetes.submission.waitAppCompletion=false"]
DOCKERFILE = f"FROM {BASE}\nCOPY lib /opt/spark/jars/\nCOPY {JAR} /opt/app.jar\n"


def repository(user: User, tool: str) -> str:
    return f"localhost:5000/{user.name}/{tool}"


def image(user: User, *what: str) -> Sample:
    push = ["--base", BASE, "--push", repository(user, "firepot")]
    return user.time(FIREPOT, "image", "--json", *push, *what)


def bytes_sent(sample: Sample) -> int:
    return int(json.loads(sample.output[sample.output.index("{") :])["shipment"]["bytes_sent"])


def jib(user: User) -> Sample:
    settings = {
        "from.image": BASE,
        "to.image": repository(user, "jib"),
        "containerizingMode": "packaged",
        "container.mainClass": MAIN[1],
        "allowInsecureRegistries": "true",
        "disableUpdateChecks": "true",
        "baseImageCache": user.work / "jib",
    }
    options = [f"-Djib.{key}={value}" for key, value in settings.items()]
    return user.time(*MAVEN[:3], *options, "com.google.cloud.tools:jib-maven-plugin:3.5.2:build")


def buildah(user: User, tag: str = "1") -> Sample:
    storage = "--storage-driver overlay --storage-opt overlay.skip_mount_home=true"
    tool = f"buildah --root {user.work}/buildah --runroot {user.work}/buildah-run {storage}"
    name = f"{repository(user, 'buildah')}:{tag}"
    build = f"{tool} build -q --layers --isolation chroot --tls-verify=false -t {name} ."
    return user.time("sh", "-ec", f"{build}; {tool} push -q --tls-verify=false {name}")


def with_dependencies(work: Path, name: str) -> User:
    """The example with 100 MB of real jars, which lie in both Maven's repository and lib/."""
    user, jars, size = User(work, copy_example("maven-orders", work / name)), [], 0
    for jar in sorted((SPARK / "jars").glob("*.jar")):
        if size < 100e6 and jar.stat().st_size < 8e6:
            jars.append(jar)
            size += jar.stat().st_size
    add_dependencies(user.folder, jars, LAB / "maven")
    (user.folder / "lib").mkdir()
    installed = [LAB / f"maven/bench/real-{jar.stem}/1/real-{jar.stem}-1.jar" for jar in jars]
    for jar in installed:
        (user.folder / "lib" / jar.name).hardlink_to(jar)
    shutil.copy(
        next(LAB.glob("maven/org/apache/commons/commons-csv/1.10.0/*.jar")), user.folder / "lib"
    )
    (user.folder / "Dockerfile").write_text(DOCKERFILE)
    user.time(*MAVEN)
    return user


def delete_pods(user: User) -> None:
    user.time("kubectl", "delete", "pods", "--all", "--grace-period=0", "--force")


def submit(table: Table, work: Path) -> None:
    user = User(work, work)
    # No node matches, so that starting the pod costs neither side anything.
    settings = [f"container.image={BASE}", "driver.node.selector.absent=yes"]
    app = [*K8S, *(f"--conf=spark.kubernetes.{pair}" for pair in settings), *MAIN, "local:///a.jar"]
    stock = partial(user.time, *STOCK, *app, until="Deployed Spark application")
    table.compare(
        "`submit`, driver pod created", stock, partial(user.time, *SUBMIT, *app), 9, 30, 40
    )
    delete_pods(user)


def images(table: Table, work: Path) -> None:
    user = with_dependencies(work, "images")
    ours = partial(image, user, JAR, "--jars", "lib/*.jar")
    edit = partial(edit_jar, user.folder / JAR)

    def renew_everything() -> None:
        for jar in [user.folder / JAR, *user.folder.glob("lib/real-*.jar")]:
            edit_jar(jar)

    for name, peer in [("Jib", partial(jib, user)), ("buildah", partial(buildah, user))]:
        sides = after(edit, peer), after(edit, ours)
        table.compare(f"`image`, fresh jar; {name}", *sides, 5, 10, 150)
        sides = after(renew_everything, peer), after(renew_everything, ours)
        table.compare(f"`image`, first build; {name}", *sides, 3, 3, 150)
    ours()
    assert bytes_sent(ours()) == 0


def edit_to_pod(table: Table, work: Path) -> None:
    user = with_dependencies(work, "edit")
    pod = "--conf=spark.kubernetes.driver.pod.name=edited"

    def stock() -> None:
        tag = str(time.time_ns())
        user.time(*MAVEN)
        buildah(user, tag)
        setting = f"--conf=spark.kubernetes.container.image={repository(user, 'buildah')}:{tag}"
        user.time(*STOCK, *K8S, pod, setting, *MAIN, "local:///opt/app.jar")

    def ours() -> None:
        push = ["--base", BASE, "--push", repository(user, "firepot")]
        user.time(FIREPOT, "run", "--detach", *push, *K8S, pod)

    def to_running(start: Callable[[], None]) -> Sample:
        edit_source(user.folder)
        began = time.perf_counter()
        start()
        sample = user.time(
            "kubectl", "wait", "pod/edited", "--for=jsonpath={.status.phase}=Running"
        )
        sample.seconds = time.perf_counter() - began
        delete_pods(user)
        time.sleep(2)
        return sample

    sides = partial(to_running, stock), partial(to_running, ours)
    table.compare("Source edit to running pod; Maven, buildah and spark-submit", *sides, 3, None)


def fat_jar(table: Table, work: Path) -> None:
    user = User(work, copy_example("maven-orders", work / "fat"))
    jars = sorted([*SPARK.glob("jars/*.jar"), *LAB.glob("bench-jars/*.jar")])
    add_dependencies(user.folder, jars, LAB / "maven")
    add_shading(user.folder)
    user.time(*MAVEN)
    jar = user.folder / JAR
    size, entries = jar.stat().st_size, len(zipfile.ZipFile(jar).namelist())
    assert size > 500e6 and entries > 65_535, (size, entries)
    image(user, JAR, "--main", MAIN[1])
    samples = []
    for _ in range(3):
        # Only the first jar is shaded, which takes a minute; zip then replaces the class.
        edit_source(user.folder)
        user.time(*MAVEN[:3], "compile")
        changed = MAIN[1].replace(".", "/") + ".class"
        user.time("sh", "-ec", f"cd target/classes; zip -q {jar} {changed}")
        samples.append(image(user, JAR, "--main", MAIN[1]))
    seconds = max(sample.seconds for sample in samples)
    megabytes = max(sample.megabytes for sample in samples)
    sent = max(map(bytes_sent, samples))
    case = f"`image`, shaded jar ({size / 1e6:.0f} MB, {entries:,} entries), one class changed"
    ours = f"{show(seconds)}, {sent / 1e3:.0f} kB pushed"
    is_missed = seconds >= 2 or megabytes >= 150 or sent >= 1e6
    table.add([case, "", ours, "", "2 s, 1 MB", f"{megabytes:.0f} MB"], is_missed)


harness.main(submit, images, edit_to_pod, fat_jar)
