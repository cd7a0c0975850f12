"""The applications that the benchmarks submit."""

import itertools
import shutil
import zipfile
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples"
EDITS = itertools.count()


def copy_example(name: str, destination: Path) -> Path:
    outputs = shutil.ignore_patterns("target", "build", ".gradle")
    shutil.copytree(EXAMPLES / name, destination, ignore=outputs)
    return destination


def edit_source(project: Path) -> None:
    """Changes one line, to something that no earlier build has seen."""
    [source] = project.glob("src/main/*/com/example/*")
    constant = "val" if source.suffix == ".scala" else "static final int"
    head = source.read_text().rstrip().removesuffix("}")
    source.write_text(f"{head}  {constant} EDIT_{next(EDITS)} = 0;\n}}\n")


def edit_jar(jar: Path) -> None:
    with zipfile.ZipFile(jar, "a") as archive:
        archive.writestr(f"edit-{next(EDITS)}.txt", "one line\n")


def add_dependencies(project: Path, jars: list[Path], repository: Path) -> None:
    places = declare(project, "bench", [f"real-{jar.stem}" for jar in jars], repository)
    for jar, place in zip(jars, places, strict=True):
        shutil.copyfile(jar, place)


def declare(project: Path, group: str, artifacts: list[str], repository: Path) -> list[Path]:
    """Makes the project depend on a release of each, and returns where their jars belong."""
    declared, places = "", []
    for artifact in artifacts:
        folder = repository / group / artifact / "1"
        folder.mkdir(parents=True, exist_ok=True)
        names = f"<groupId>{group}</groupId><artifactId>{artifact}</artifactId><version>1</version>"
        pom = f"<project><modelVersion>4.0.0</modelVersion>{names}</project>"
        (folder / f"{artifact}-1.pom").write_text(pom)
        places.append(folder / f"{artifact}-1.jar")
        declared += f"<dependency>{names}<scope>runtime</scope></dependency>"
    path = project / "pom.xml"
    path.write_text(path.read_text().replace("</dependencies>", f"{declared}</dependencies>"))
    return places


def add_shading(project: Path) -> None:
    signatures = "".join(f"<exclude>META-INF/*.{end}</exclude>" for end in ("SF", "RSA", "DSA"))
    plugin = f"""<plugin><artifactId>maven-shade-plugin</artifactId><version>3.6.0</version>
      <executions><execution><goals><goal>shade</goal></goals></execution></executions>
      <configuration><createDependencyReducedPom>false</createDependencyReducedPom><filters>
        <filter><artifact>*:*</artifact><excludes>{signatures}</excludes></filter>
      </filters></configuration></plugin>"""
    path = project / "pom.xml"
    path.write_text(path.read_text().replace("</plugins>", f"{plugin}</plugins>"))


def add_assembly(project: Path) -> None:
    plugin = 'addSbtPlugin("com.eed3si9n" % "sbt-assembly" % "2.3.1")\n'
    (project / "project/plugins.sbt").write_text(plugin)
    with (project / "build.sbt").open("a") as build:
        build.write("assemblyPackageScala / assembleArtifact := false\n")


def add_shadow(project: Path) -> None:
    settings, build = project / "settings.gradle.kts", project / "build.gradle.kts"
    repositories = "pluginManagement { repositories { mavenCentral() } }\n"
    settings.write_text(repositories + settings.read_text())
    plugin = 'plugins {\n    id("com.gradleup.shadow") version "9.3.1"'
    build.write_text(build.read_text().replace("plugins {", plugin))


def merge(jars: list[Path], fat_jar: Path) -> None:
    """One jar with the first copy of each entry, as the shade plugin makes by default."""
    seen: set[str] = set()
    with zipfile.ZipFile(fat_jar, "w", zipfile.ZIP_DEFLATED) as out:
        for jar in jars:
            with zipfile.ZipFile(jar) as source:
                for name in source.namelist():
                    if name not in seen and not name.endswith((".SF", ".RSA", ".DSA")):
                        seen.add(name)
                        out.writestr(name, source.read(name))
