"""Gives a test project a real toolchain: the machine's, or the one that `.ci/toolchains` installed.

Call these from a test or a fixture. Without the toolchain the test is skipped, or fails when CI is true.
"""

import os
import shutil
from pathlib import Path

import pytest

TOOLCHAINS = Path(__file__).parents[2] / ".toolchains"


def use_node(project, *packages, folder="."):
    """Puts Node on PATH, and these packages into the folder's `node_modules`, which git then ignores."""
    _use(project, "node")
    (project.root / ".git/info").mkdir(exist_ok=True)
    (project.root / ".git/info/exclude").write_text("node_modules\n")
    for name in packages:
        installed = TOOLCHAINS / "npm/node_modules" / name
        if not installed.is_dir():
            _absent(name)
        link = project.root / folder / "node_modules" / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(installed)


def link_workspace(project, name, folder):
    """The link that npm makes for a workspace's own package."""
    link = project.root / "node_modules" / name
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(os.path.relpath(project.root / folder, link.parent))


def use_go(project):
    _use(project, "go")
    # One build cache for all tests, so that Go's standard library is compiled once.
    project.env["XDG_CACHE_HOME"] = str(TOOLCHAINS / "cache")


def use_cargo(project):
    _use(project, "cargo")
    project.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")


def use_maven(project):
    """With Debian's builds of its plugins and of JUnit."""
    _use(project, "mvn")
    if not Path("/usr/share/maven-repo/org/apache/maven/surefire").is_dir():
        _absent("libsurefire-java")
    project.env["MAVEN_OPTS"] = "-Dmaven.repo.local=/usr/share/maven-repo"


def use_ruby(project):
    _use(project, "rspec")


def use_git_filter(project, program):
    _use(project, program)


def use_postgres(project):
    """Puts its programs on PATH, and returns the folder that they are installed under."""
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    project.env["PATH"] += "".join(os.pathsep + str(each.parent) for each in debians[-1:])
    if not debians:
        _use(project, "initdb")
    return Path(shutil.which("initdb", path=project.env["PATH"])).resolve().parents[1]


def use_formatter(project, program):
    {"prettier": use_node, "gofmt": use_go, "rustfmt": use_cargo}[program](project)
    project.env["PATH"] += os.pathsep + str(TOOLCHAINS / "npm/node_modules/.bin")
    if not shutil.which(program, path=project.env["PATH"]):
        _absent(program)


def require(path):
    """A file or folder that `.ci/toolchains` installs."""
    if not (TOOLCHAINS / path).exists():
        _absent(path)
    return TOOLCHAINS / path


def _use(project, program):
    found = shutil.which(program) or shutil.which(program, path=TOOLCHAINS / program / "bin")
    if not found:
        _absent(program)
    project.env["PATH"] += os.pathsep + str(Path(found).parent)


def _absent(name):
    outcome = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    outcome(f"{name} is not installed; .ci/toolchains installs it")
