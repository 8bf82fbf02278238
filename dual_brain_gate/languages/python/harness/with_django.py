"""What `manage.py test` does around the tests, for a project that has no pytest-django to do it."""

from __future__ import annotations

import importlib
import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def django_ready(plan: dict[str, Any]) -> Iterator[None]:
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
