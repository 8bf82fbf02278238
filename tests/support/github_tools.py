"""What `.ci/action-tools` installs."""

import json
import os
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".toolchains"


def is_installed(name):
    if (TOOLS / name / "installed").exists():
        return True
    if os.environ.get("CI") == "true":
        pytest.fail(f"{name} is not installed: run .ci/action-tools")
    return False


def require(name):
    """The tool's folder. Without it the test is skipped, except in CI."""
    if not is_installed(name):
        pytest.skip(f"{name} is not installed: run .ci/action-tools")
    return TOOLS / name


@cache
def schema(name):
    return json.loads((require(name) / "schema.json").read_bytes())
