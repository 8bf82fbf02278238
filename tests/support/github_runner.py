"""A stand-in for the Actions runner: a fresh shallow checkout for each job, and action.yml's own steps."""

import json
import re
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.support.github_server import REPOSITORY, TOKEN
from tests.support.github_tools import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


class Run(NamedTuple):
    code: int
    out: str
    err: str
    outputs: dict
    summary: str
    artifact: dict  # its name, and the files in it

    @property
    def commands(self):
        """Every line that the runner would obey."""
        lines = re.split(r"\r|\n", self.out + self.err)
        return [line for line in lines if line.lstrip().startswith("::") or "##[" in line]

    def annotations(self, level):
        return "\n".join(line for line in self.commands if line.startswith(f"::{level} "))


class Runner:
    def __init__(self, project, github):
        self.project, self.github = project, github

    def push(self, files, message="Work", fork=False):
        """Commits on the pull request's branch, which the first call starts."""
        project = self.project
        if "head" not in self.github.pull:
            project.git("checkout", "-q", "-B", "topic")
        head = project.commit(files, message) if files else project.git("rev-parse", "HEAD")
        merge = project.git("commit-tree", "-p", "main", "-p", head, "-m", "Merge", f"{head}^{{tree}}")
        refs = ("main", f"{head}:refs/pull/7/head", f"{merge}:refs/pull/7/merge")
        project.git("push", "-q", "--force", self.github.bare, *refs)
        home = {"full_name": REPOSITORY}
        self.github.pull |= {
            "head": {"sha": head, "repo": {"full_name": "contributor/shop"} if fork else home},
            "base": {"sha": project.git("merge-base", "main", head), "ref": "main", "repo": home},
        }
        return head

    def job(self, name="pull_request", event=None, ref="refs/pull/7/merge"):
        """A job up to the gate's step. With no `ref` there is no checkout."""
        return Job(self, name, event or {"pull_request": self.github.pull}, ref)

    def gate(self, *args, env=None):
        return self.job().gate(*args, env=env)

    def comment(self, comment):
        """The job that a comment starts."""
        if "in_reply_to_id" in comment:
            event = {"comment": comment, "pull_request": self.github.pull}
            return self.job("pull_request_review_comment", event, ref=None)
        event = {"comment": comment, "issue": {"number": 7, "pull_request": {"url": "7"}}}
        return self.job("issue_comment", event, ref=None)


class Job:
    def __init__(self, runner, name, event, ref):
        self.project, github = runner.project, runner.github
        self.folder = Path(tempfile.mkdtemp(dir=self.project.root.parent, prefix="job "))
        self.workspace, self.temp = self.folder / "workspace", self.folder / "temp"
        self.workspace.mkdir()
        self.temp.mkdir()
        if ref:
            script = """git init -q && git remote add origin "$1" &&
                git fetch -q --depth=1 "file://$2" "$3" && git checkout -q FETCH_HEAD"""
            arguments = ("sh", f"{github.url}/{REPOSITORY}", github.bare, ref)
            done = self.project.shell("sh", "-c", script, *arguments, cwd=self.workspace)
            assert done.code == 0, done.err
        (self.folder / "event.json").write_text(json.dumps(event))
        self.env = {
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": str(self.folder / "event.json"),
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_SERVER_URL": github.url,
            "GITHUB_API_URL": github.url,
            "GITHUB_RUN_ID": "55",
            "GITHUB_OUTPUT": str(self.folder / "output"),
            "GITHUB_STEP_SUMMARY": str(self.folder / "summary"),
            "RUNNER_TEMP": str(self.temp),
            "SSL_CERT_DIR": str(self.temp),  # nothing here speaks TLS, and the usual bundle is slow to load
        }

    def gate(self, *args, env=None):
        """The command alone, which is cheaper than the steps."""
        env = self.env | {"GITHUB_TOKEN": TOKEN} | (env or {})
        result = self.project.gate("github", *args, env=env, cwd=self.workspace)
        return Run(*result, self._take_outputs(), self._read("summary"), {})

    def action(self, inputs=None, install_with=None, python=sys.executable):
        """The steps. Without `install_with`, pip's variables, this venv takes the place of a fresh one."""
        inputs = inputs or {}
        assert inputs.keys() <= ACTION["inputs"].keys()
        context = {"github.token": TOKEN, "github.action_path": str(ROOT)}
        for name, spec in ACTION["inputs"].items():
            context[f"inputs.{name}"] = inputs.get(name, _expand(spec.get("default", ""), context))
        code, out, err, artifact = 0, "", "", {}
        for step in ACTION["runs"]["steps"]:
            if not (_holds(step["if"], context) if "if" in step else code == 0):
                continue
            if step["id"] == "python":
                context["steps.python.outputs.python-path"] = str(python)
            elif step["id"] == "artifact":
                name, folder = (_expand(step["with"][key], context) for key in ("name", "path"))
                files = (path for path in Path(folder).rglob("*") if path.is_file())
                artifact = {name: sorted(str(path.relative_to(folder)) for path in files)}
            elif step["id"] == "install" and not install_with:
                (self.temp / "dual-brain-gate").symlink_to(sys.prefix)
            else:
                result = self._shell(step, context, install_with or {})
                code, out, err = result.code, out + result.out, err + result.err
                context |= {f"steps.{step['id']}.outputs.{k}": v for k, v in self._take_outputs().items()}
        outputs = {name: _expand(spec["value"], context) for name, spec in ACTION["outputs"].items()}
        return Run(code, out, err, outputs, self._read("summary"), artifact)

    def _shell(self, step, context, env):
        env = self.env | env | {name: _expand(value, context) for name, value in step["env"].items()}
        cwd = _expand(step.get("working-directory", str(self.workspace)), context)
        script = _expand(step["run"], context)
        return self.project.shell(
            "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script, env=env, cwd=cwd
        )

    def _take_outputs(self):
        rows = re.findall(r"(?ms)^([\w-]+)(?:=(.*?)|<<(\w+)\n(.*?)\n\3)$", self._read("output"))
        (self.folder / "output").unlink(missing_ok=True)
        return {name: short or long for name, short, _, long in rows}

    def _read(self, name):
        return (self.folder / name).read_text() if (self.folder / name).exists() else ""


def _expand(text, context):
    return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: context.get(found[1], ""), text)


def _holds(condition, context):
    """The forms that action.yml uses. Without a status function, a failure would skip the step."""
    first, *terms = condition.removeprefix("${{ ").removesuffix(" }}").split(" && ")
    assert first == "!cancelled()"
    return all(context.get(re.fullmatch(r"(\S+) != ''", term)[1]) for term in terms)
