"""Starts a Python project under Spark. Written by firepot; the last line names the entry point.

It runs on every Python that Spark 3.3 and later support, and uses only the standard library.
"""

from __future__ import annotations

import atexit
import functools
import importlib
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
import types
from typing import Any, NamedTuple


class Layout(NamedTuple):
    link: str  # where Spark unpacks the archive in a working folder
    archive: str
    root_variable: str
    write_log_variable: str


class ProjectFile(str):
    """A script's `__file__`, which is worked out anew when it is sent to an executor."""


def find_root(layout: Layout) -> str:
    in_place = os.environ.pop(layout.root_variable, None)
    if in_place:
        return in_place
    unpacked = os.path.abspath(layout.link)
    if os.path.isdir(unpacked):
        return unpacked
    # A driver that stock spark-submit started on a client has only the archive.
    beside = os.path.join(os.path.dirname(os.path.abspath(__file__)), layout.archive)
    for path in [*sys.path, beside]:
        if os.path.basename(path) == layout.archive and os.path.isfile(path):
            folder = tempfile.mkdtemp(prefix="firepot-")
            atexit.register(shutil.rmtree, folder, ignore_errors=True)
            subprocess.run(["tar", "-xzf", path, "-C", folder], check=True)
            return folder
    sys.exit(f"cannot find the project's files: pass --archives {layout.archive}#{layout.link}")


def relocate(kind: Any, in_working_folder: str, on_driver: str) -> Any:
    """Runs on an executor, which has its own copy of the project unless the master is local."""
    link = in_working_folder.split(os.sep)[0]
    return kind(os.path.abspath(in_working_folder) if os.path.isdir(link) else on_driver)


def send_paths_relocated(root: str, root_on_executors: str) -> None:
    """A script's functions travel with its globals, whose paths are the driver's."""
    from pyspark.cloudpickle import CloudPickler

    def reduce(path: Any) -> tuple[Any, ...]:
        kind, text = str if isinstance(path, str) else type(path), str(path)
        for base in (root, os.path.realpath(root)):
            if text == base or text.startswith(base + os.sep):
                return relocate, (kind, root_on_executors + text[len(base) :], text)
        return kind, (text,)

    for kind in (ProjectFile, pathlib.PosixPath):
        CloudPickler.dispatch_table[kind] = reduce


def extend_worker_path(folders: list[str]) -> list[bool]:
    """Returns a list that gains an item whenever Spark is started."""
    from pyspark import SparkContext

    started: list[bool] = []
    initialize = SparkContext._do_init

    @functools.wraps(initialize)
    def initialize_and_extend(context: Any, *args: Any, **kwargs: Any) -> None:
        started.append(True)
        initialize(context, *args, **kwargs)
        theirs = context.environment.get("PYTHONPATH")
        context.environment["PYTHONPATH"] = os.pathsep.join(folders + ([theirs] if theirs else []))

    SparkContext._do_init = initialize_and_extend
    return started


def log_writes(root: str, log: str) -> None:
    """Lists the project's files that the job writes, so that firepot never ships them."""
    written: set[str] = set()

    def notice(event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR):
            path = args[0]
        elif event == "os.rename":
            path = args[1]
        else:
            return
        if isinstance(path, (str, os.PathLike)) and os.path.abspath(path).startswith(root + os.sep):
            written.add(os.path.relpath(path, root))

    def save() -> None:
        pathlib.Path(log).write_bytes(os.fsencode("\0".join(written)))

    if hasattr(sys, "addaudithook"):
        sys.addaudithook(notice)
        atexit.register(save)


def run_script(path: str, package: str) -> None:
    if package:
        importlib.import_module(package)
    module = types.ModuleType("__main__")
    module.__file__ = ProjectFile(path)
    module.__package__ = package or None
    sys.argv[0] = path
    sys.modules["__firepot_launcher__"], sys.modules["__main__"] = sys.modules["__main__"], module
    code = compile(pathlib.Path(path).read_bytes(), path, "exec", dont_inherit=True)
    exec(code, module.__dict__)


def run_function(module: str, name: str) -> None:
    function: Any = functools.reduce(getattr, name.split("."), importlib.import_module(module))
    result = function()
    if type(result) is int:
        sys.exit(result)


def launch(
    layout: Layout,
    import_roots: list[str],
    script: list[str] | None = None,
    function: list[str] | None = None,
) -> None:
    root = find_root(layout)
    on_driver, on_executors = (
        [os.path.normpath(os.path.join(base, folder)) for folder in import_roots]
        for base in (root, layout.link)
    )
    send_paths_relocated(root, layout.link)
    started = extend_worker_path(on_executors + on_driver)
    sys.path[:0] = on_driver
    log = os.environ.pop(layout.write_log_variable, None)
    if log:
        log_writes(root, log)
    ended_well = False
    try:
        if script:
            run_script(os.path.join(root, script[0]), script[1])
        elif function:
            run_function(*function)
        ended_well = True
    except SystemExit as ending:
        ended_well = not ending.code
        raise
    finally:
        if ended_well and not started:
            entry = script[0] if script else ":".join(function or [])
            print(f"warning: {entry} ended without starting Spark", file=sys.stderr)
            print("hint: if the job starts elsewhere, name that with --main", file=sys.stderr)
