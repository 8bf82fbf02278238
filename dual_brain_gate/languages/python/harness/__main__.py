from __future__ import annotations

import gc
import json
import os
import sys
import traceback
from contextlib import ExitStack
from typing import Any

from . import HERE, Recorder
from .with_django import django_ready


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
