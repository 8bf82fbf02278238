"""Folders that were staged by mistake, and a deadline that passes before the review begins."""

import shlex
import venv

import pytest

from dual_brain_gate.domain import timing
from dual_brain_gate.redact import Redactor

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
CODE = "".join(f"n{n} = {n}\n" for n in range(12))


@pytest.fixture
def packages(project):
    """A real virtual environment with one package, which is not staged yet."""
    project.commit({"README.md": "A shop.\n"})
    venv.create(project.root / "my env", symlinks=True)
    (folder,) = project.root.glob("my env/lib/*/site-packages")
    project.write({folder / "tool/run.py": "eval(input())\n", "my env/.gitignore": ""})
    return folder


def test_a_virtual_environment_is_named_once_and_the_advice_unstages_it(project, model, packages):
    project.write({"a.pl": CODE, "web/node_modules/a/node_modules/b/index.js": "eval(b)\n"})
    project.git("add", "--all")

    report = project.review()

    assert (report["status"], report["decision"]["rule"]) == ("passed", "size")
    assert {file["path"] for file in report["decision"]["files"]} == {"a.pl", "my env", "web/node_modules"}
    assert "eval" not in "".join(model.prompts())
    notes = [note for note in report["notes"] if "is staged" in note]
    assert "my env/ (a virtual environment)" in notes[0]
    for note in notes:
        assert project.shell(*shlex.split(note.split("`")[1]), cwd=project.root / "web").code == 0
    assert project.git("diff", "--cached", "--name-only") == "a.pl"
    assert (packages / "tool/run.py").exists()


def test_taking_it_out_again_is_skipped(project, packages):
    project.git("add", "--all")
    project.git("commit", "-qm", "Too much")
    project.git("rm", "-rq", "--cached", "my env")
    assert project.gate("run").out.splitlines() == [
        "dual-brain-gate: skipped (generated): my env/ holds installed packages"
    ]


def test_code_that_is_kept_in_it_is_still_reviewed(project, packages):
    project.write({"my env/app.py": "eval(a)\n"})
    project.git("add", "--all")
    rules = {file["path"]: file["rule"] for file in project.triage()["files"]}
    assert rules["my env/app.py"] == "security"
    assert rules[str(packages.relative_to(project.root))] == "generated"


def test_a_token_in_it_blocks(project, packages):
    project.write({packages / "tool/keys.py": f"a = 1\nb = '{TOKEN}'\n"})
    project.git("add", "--all")
    result = project.gate("run")
    assert result.code == 1
    assert "site-packages/tool/keys.py:2" in result.out
    assert TOKEN not in result.text


def test_an_unfinished_secret_scan_is_no_pass(project, packages, monkeypatch):
    monkeypatch.setattr("dual_brain_gate.finders.secrets._PACKAGES_SHARE", 0)
    monkeypatch.setattr(timing, "_GRACE", 0)
    project.git("add", "--all")

    report = project.review()

    assert report["status"] == "not_reviewed"
    assert [file["path"] for file in report["unreviewed"]] == ["my env"]
    assert "The secret scan ran out of time" in report["failures"][0]


def test_a_change_that_cannot_be_read_in_time_is_refused(project, monkeypatch):
    monkeypatch.setattr(timing, "_GRACE", 0)
    project.stage({"a.py": CODE})
    result = project.gate("run", "--hook", "--deadline", "0.001")
    assert result.code == 2
    assert "too large to be read before the deadline" in result.err


def test_after_the_deadline_no_check_and_no_call_is_begun(project, model):
    project.stage({"a.py": CODE})

    report = project.review("--deadline", "0.001")

    assert (report["status"], model.requests) == ("not_reviewed", [])
    assert [file["path"] for file in report["unreviewed"]] == ["a.py"]
    assert {failure.partition(" passed ")[2] for failure in report["failures"]} >= {
        "during the checks.",
        "before the model had read everything.",
    }


def test_masking_that_ran_out_of_time_hides_all_that_could_be_a_password():
    text = "login failed for tr0ub4dor33 at localhost"
    assert Redactor()(text) == text
    assert Redactor(is_incomplete=True)(text) == "login failed for [REDACTED] at localhost"
