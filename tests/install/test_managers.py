"""The gate under the real husky, lefthook and pre-commit."""

import json

import pytest

from dual_brain_gate.install import framework
from tests.support.project import BIN

FIRED = [("ok", "Fired pre-commit, pre-push: the gate answered.")]
TWO_REFS = ["push origin", "refs/heads/main TIP", "refs/heads/other TIP"]
RAN = "echo ran >>.git/ran"


@pytest.mark.parametrize(
    ("package", "script"),
    [
        ("husky", f"{RAN}\nexit 0"),
        ("husky8", f'#!/usr/bin/env sh\n. "$(dirname -- "$0")/_/husky.sh"\n\n{RAN}\nexec true\n'),
    ],
    ids=["9", "8"],
)
def test_husky(project, clone, package, script):
    clone.use_husky(package, *["install"] * (package == "husky8"))
    (project.write if package == "husky" else clone.executable)({".husky/pre-commit": script})
    before = clone.snapshot()
    clone.init()

    assert clone.diagnosis() == FIRED
    assert clone.blocks_a_token()
    assert project.read(".git/ran") == "ran\n"
    assert str(BIN) not in project.read(".husky/pre-commit")
    assert clone.pushed_to_the_gate(".husky/pre-push") == TWO_REFS

    clone.uninstall()
    assert clone.snapshot() == before


def test_a_worktree_in_which_husky_has_not_run_is_not_called_hooked(project, clone):
    project.git("config", "core.hooksPath", ".husky/_")
    result = project.gate("init")
    assert (result.code, "npx husky" in result.err) == (2, True)


def test_the_first_releases_line_under_husky(project, clone):
    clone.use_husky("husky")
    project.write({".husky/pre-commit": "exit 0\n\ndual-brain-gate run --hook\n"})
    assert clone.diagnosis()[0][0] == "broken"
    clone.init()
    assert clone.blocks_a_token()
    clone.uninstall()
    assert project.read(".husky/pre-commit") == "exit 0\n"


@pytest.mark.parametrize(
    ("name", "text", "written"),
    [
        (
            "lefthook.yml",
            f"# Ours\npre-commit:\n    commands:\n        a:\n            run: {RAN}",
            "lefthook.yml",
        ),
        (".lefthook.toml", f'[[pre-commit.jobs]]\nrun = "{RAN}"\n', ".lefthook-local.yml"),
    ],
    ids=["yaml", "toml"],
)
def test_lefthook(project, clone, name, text, written):
    project.commit({name: text})
    clone.use_lefthook()
    before = clone.snapshot()
    clone.init()
    clone.init()
    project.shell("lefthook", "install", "--force")

    assert clone.diagnosis() == FIRED
    assert clone.blocks_a_token()
    assert project.read(".git/ran") == "ran\n"
    assert clone.pushed_to_the_gate(written) == TWO_REFS

    clone.uninstall()
    assert clone.snapshot() == before


OTHER = f"""\
- repo: local  # ours
  hooks:
  - {{id: a, name: a, entry: sh -c '{RAN}', language: system, always_run: true}}
"""


def test_pre_commit(project, clone, tmp_path):
    project.commit({".pre-commit-config.yaml": f"repos:\n{OTHER}"})
    clone.executable({".git/hooks/pre-commit": '#!/bin/sh\nbasename "$0" >>.git/ran\n'})
    before = clone.snapshot()
    clone.init()
    clone.init()
    project.git("add", "--all")
    project.git("commit", "--no-verify", "-qm", "Add the gate")
    project.write({"README.md": "Not staged\n"})
    untouched = (project.root / "README.md").stat().st_mtime_ns

    assert clone.diagnosis() == FIRED
    assert (project.root / "README.md").stat().st_mtime_ns == untouched
    assert clone.blocks_a_token()
    assert project.read(".git/ran") == "pre-commit\nran\n"

    other = clone.teammate(tmp_path / "other")
    other.project.shell(BIN / "pre-commit", "install")
    passed = other.commit()
    assert (passed.code, "NOT REVIEWED: dual-brain-gate is not installed" in passed.text) == (0, True)
    other.uninstall()
    assert other.project.read(".pre-commit-config.yaml") == f"repos:\n{OTHER}"

    clone.uninstall()
    assert clone.snapshot() == before


def test_the_push_hook_gets_every_ref_beside_pre_commits_own(project, clone):
    entry = "- repo: local\n  hooks:\n    - id: dual-brain-gate\n      name: dual-brain-gate\n"
    entry += (
        "      entry: /gone/dual-brain-gate run --hook\n      language: system\n      stages: [pre-commit]\n"
    )
    project.commit({".pre-commit-config.yaml": f"repos:\n{entry}      pass_filenames: false\n"})
    project.shell(BIN / "pre-commit", "install", "-t", "pre-commit", "-t", "pre-push")
    clone.init()
    project.git("add", "--all")

    assert "/gone" not in project.read(".pre-commit-config.yaml")
    assert clone.pushed_to_the_gate(".git/hooks/pre-push.legacy") == TWO_REFS
    clone.uninstall()
    assert project.read(".pre-commit-config.yaml") == "repos: []\n"


@pytest.mark.parametrize(
    ("url", "source"),
    [
        ("https://example.invalid/gate.git", "https://example.invalid/gate.git"),
        ("https://name:word@example.invalid/gate.git", "local"),
        ("file:///opt/gate", "local"),
    ],
)
def test_the_entry_names_the_gates_origin_only_where_anyone_can_use_it(tmp_path, monkeypatch, url, source):
    (tmp_path / "dual_brain_gate-1.dist-info").mkdir()
    origin = {"url": url, "vcs_info": {"commit_id": "1234567"}}
    (tmp_path / "dual_brain_gate-1.dist-info/direct_url.json").write_text(json.dumps(origin))
    (tmp_path / "dual_brain_gate-1.dist-info/METADATA").write_text("Name: dual-brain-gate\n")
    monkeypatch.syspath_prepend(tmp_path)

    assert framework._entry("pre-commit")[0] == f"- repo: {source}"
