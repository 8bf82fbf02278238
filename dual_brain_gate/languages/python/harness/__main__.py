"""Prepares the process as the project's own test command would, and runs the plan."""

from __future__ import annotations

import gc
import importlib
import importlib.util
import json
import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from . import HERE, Recorder


def hide_working_tree(plan: dict[str, Any]) -> None:
    """An editable install points at the working tree, whose files are not the ones under review."""

    def in_snapshot(path: str) -> str:
        installed = any(path.startswith(folder) for folder in plan["installed"])
        for tree in () if installed else plan["working_trees"]:
            if (path + os.sep).startswith(tree + os.sep):
                return str(plan["root"]) + path[len(tree) :]
        return path

    sys.path[:] = [in_snapshot(entry) for entry in sys.path if entry != os.path.dirname(HERE)]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__") and hasattr(module, "MAPPING"):
            module.MAPPING.update({package: in_snapshot(path) for package, path in module.MAPPING.items()})


@contextmanager
def django_ready(plan: dict[str, Any]) -> Iterator[None]:
    """What `manage.py test` does around the tests, for a project that has no pytest-django to do it."""
    folders = (Path(plan["root"], folder) for path in plan["files"] for folder in Path(path).parents)
    manage = next((folder / "manage.py" for folder in folders if (folder / "manage.py").is_file()), None)
    named = manage and re.search(rb"""DJANGO_SETTINGS_MODULE['"][],= \s]+['"]([\w.]+)""", manage.read_bytes())
    if not (manage and named) or (plan["runner"] == "pytest" and importlib.util.find_spec("pytest_django")):
        yield
        return
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", named[1].decode())
    sys.path.insert(0, str(manage.parent))
    importlib.import_module("django").setup()
    settings = importlib.import_module("django.conf").settings
    for connection in importlib.import_module("django.db").connections.all():
        if connection.vendor != "sqlite":  # never the database of the user's own test runs
            connection.settings_dict["TEST"]["NAME"] = f"test_{connection.settings_dict['NAME']}_dual_brain"
    runner = importlib.import_module("django.test.utils").get_runner(settings)(interactive=False, verbosity=0)
    runner.setup_test_environment()
    databases = runner.setup_databases()
    try:
        yield
    finally:
        runner.teardown_databases(databases)


def main() -> None:
    with open(os.path.join(HERE, "plan.json")) as file:
        plan = json.load(file)
    hide_working_tree(plan)
    gc.disable()  # the runner's own objects live to the end, and searching them takes a tenth of a short run
    if plan["runner"] == "pytest":
        from .with_pytest import run
    else:
        from .with_unittest import run
    gc.freeze()
    gc.enable()
    recorder = Recorder(plan)
    with ExitStack() as stack:
        try:
            stack.enter_context(django_ready(plan))
        except Exception as error:
            summary = f"{type(error).__name__}: {error}".split("\n")[0]
            for path in plan["files"]:
                recorder.record_unloaded(path, traceback.format_exc(limit=-8) + summary)
            recorder.write("finished")
        else:
            if run(recorder, [os.path.join(plan["root"], *path.split("/")) for path in plan["files"]]):
                recorder.write("finished")
    sys.stdout.flush()
    os._exit(0)  # a thread that a test left running would hold the process until the time limit


if __name__ == "__main__":
    main()
