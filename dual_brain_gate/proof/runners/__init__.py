"""Which runner, in which folder, tests a file."""

import posixpath

from dual_brain_gate.config.job import Job
from dual_brain_gate.config.settings import Project
from dual_brain_gate.proof.runners.base import Runner
from dual_brain_gate.proof.runners.python import PythonRunner

_PYTHON_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "pytest.ini", "tox.ini")


def project_of(job: Job, path: str) -> Project | None:
    """The project that a file belongs to, or None when the gate can run no test for it."""
    if not path.endswith(".py"):
        return None
    listing = job.repo.listing(job.change.new_tree)
    folder = posixpath.dirname(path)
    while folder and not any(f"{folder}/{name}" in listing for name in _PYTHON_MANIFESTS):
        folder = posixpath.dirname(folder)
    return Project(folder or ".", "python", job.settings.python)


def make_runner(job: Job, project: Project) -> Runner:
    return PythonRunner(job, project)
