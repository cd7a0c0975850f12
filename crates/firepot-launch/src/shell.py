"""PYTHONSTARTUP of `firepot shell`: a project's import paths, and then pyspark's own start-up."""


def _start_spark() -> None:
    import importlib.util
    from typing import Any

    spec: Any = importlib.util.find_spec("pyspark.shell")
    # In `__main__`, where the user looks for `spark` and `sc`.
    exec(spec.loader.get_code(spec.name), globals())


def _enter_project() -> None:
    """Runs the launcher of `firepot run`, with Spark's start-up in place of the entry point."""
    import ast
    import os
    from pathlib import Path
    from typing import Any

    path = os.environ["FIREPOT_LAUNCHER"]
    launcher: Any = ast.parse(Path(path).read_bytes())
    entry: Any = ast.parse("launch(function=['__main__', '_start_spark'])").body[0]
    launcher.body[-1].value.keywords = entry.value.keywords
    # As `__main__`, its functions travel to executors by value.
    exec(compile(launcher, path, "exec"), {"__name__": "__main__", "__file__": path})


_enter_project()
del _enter_project, _start_spark
