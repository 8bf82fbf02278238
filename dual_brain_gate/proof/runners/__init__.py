"""The test runners. Each is loaded only when a project needs it."""

from dual_brain_gate.config.job import Job
from dual_brain_gate.config.settings import Project
from dual_brain_gate.proof.runners.base import Runner
from dual_brain_gate.proof.runners.projects import project_of

__all__ = ["make_runner", "project_of"]


def make_runner(job: Job, project: Project) -> Runner:
    if project.runner == "python":
        from dual_brain_gate.proof.runners.python import PythonRunner

        return PythonRunner(job, project)
    if project.runner == "go":
        from dual_brain_gate.proof.runners.go import GoRunner

        return GoRunner(job, project)
    if project.runner == "cargo":
        from dual_brain_gate.proof.runners.rust import CargoRunner

        return CargoRunner(job, project)
    if project.runner == "command":
        from dual_brain_gate.proof.runners.command import CommandRunner

        return CommandRunner(job, project)
    from dual_brain_gate.proof.runners.javascript import JavaScriptRunner

    return JavaScriptRunner(job, project)
