"""The examples, grown by units of 200 jars (500 MB), 20,000 Python files and 50 MB of log."""

import itertools
import zipfile
from pathlib import Path

from harness import LAB, SPARK
from projects import copy_example, declare

SMALL, USUAL, TENFOLD = 0, 1, 10
MANIFEST = "META-INF/MANIFEST.MF"
# The fixed part of a zip entry's header, before its name.
LOCAL_HEADER, CENTRAL_HEADER = 30, 46
LOG_LINE = "26/01/01 12:00:00 INFO TaskSetManager: Finished task {}.0 in stage 1.0 in 9 ms on n1\n"
LOG_END = """26/01/01 12:00:01 ERROR ApplicationMaster: User class threw exception:
java.lang.OutOfMemoryError: Java heap space
\tat com.example.OrderTotals.main(OrderTotals.java:30)
"""


def jvm_project(folder: Path, units: int, group: str) -> Path:
    """Its jars lie in Maven's repository under `group`, and in lib/."""
    copy_example("maven-orders", folder)
    real = [*SPARK.glob("jars/*.jar"), *LAB.glob("stacks/clients/*.jar")]
    real = sorted(real, key=lambda jar: (-jar.stat().st_size, jar.name))[: 200 if units else 0]
    artifacts = [f"lib{number}" for number in range(len(real) * units)]
    places = declare(folder, group, artifacts, LAB / "maven")
    for number, jar in enumerate(real):
        write_renamed(jar, places[number * units : (number + 1) * units])
    (folder / "lib").mkdir()
    for place in places:
        (folder / "lib" / place.name).hardlink_to(place)
    return folder


def write_renamed(jar: Path, copies: list[Path]) -> None:
    """Each copy shifts the first letter of every entry once more, so that no two share a class."""
    content, starts = bytearray(jar.read_bytes()), []
    with zipfile.ZipFile(jar) as archive:
        central = archive.start_dir
        for entry in archive.infolist():
            if entry.filename != MANIFEST and entry.filename[0].isalpha():
                starts += [entry.header_offset + LOCAL_HEADER, central + CENTRAL_HEADER]
            central += CENTRAL_HEADER + len(entry.filename.encode() + entry.extra + entry.comment)
    for copy in copies:
        for start in starts:
            content[start] += -25 if chr(content[start]) in "zZ" else 1
        copy.write_bytes(content)


def python_project(folder: Path, units: int) -> Path:
    copy_example("python-weather", folder)
    with zipfile.ZipFile(SPARK / "python/lib/pyspark.zip") as archive:
        small = [entry for entry in archive.infolist() if 0 < entry.file_size < 4000]
        real = [archive.read(entry) for entry in small if entry.filename.endswith(".py")]
    (folder / "src/tables").mkdir()
    for number, source in zip(range(20_000 * units), itertools.cycle(real)):
        package = folder / f"src/tables/area{number // 2000}/part{number // 50}"
        package.mkdir(parents=True, exist_ok=True)
        (package / f"table{number}.py").write_bytes(source + b"NUMBER = %d\n" % number)
    return folder


def failed_log(path: Path, units: int) -> Path:
    with path.open("w") as log:
        log.writelines(map(LOG_LINE.format, range(550_000 * units or 1000)))
        log.write(LOG_END)
    return path
