"""`record: trailer`."""

import pytest

from tests.llm.helpers import source


def trailers(project):
    return project.git("log", "-1", "--format=%(trailers:key=Dual-Brain,valueonly)").splitlines()


def commit(project, *options, **env):
    return project.shell("git", "commit", *options, env=env)


@pytest.mark.parametrize("stage", ["pre-commit", "commit-msg"])
def test_a_commit_carries_the_outcome_for_its_own_tree(project, clone, stage):
    project.configure("record: trailer\n")
    clone.init("--stage", stage)
    project.stage({"sums.pl": source(12)})
    commit(project, "-m", "#12 Add sums\n\nCo-authored-by: A <a@example.invalid>", DUAL_BRAIN_SKIP="no\ntime")
    assert project.git("log", "-1", "--format=%B").endswith("invalid>\nDual-Brain: waived: no time")

    commit(project, "--amend", "-m", "Add the sums")
    assert trailers(project) == ["waived: no time"]

    project.stage({"sums.pl": source(24)})
    commit(project, "--amend", "--no-edit", "--no-verify")
    assert trailers(project) == ["not reviewed"]


def test_a_fixup_does_not_inherit_the_outcome(project, clone):
    project.configure("record: trailer\n")
    clone.init()
    project.stage({"README.md": "A shop.\n"})
    commit(project, "-m", "Docs")
    project.stage({"sums.pl": source(24)})
    commit(project, "--fixup", "HEAD", "--no-verify")
    project.git("-c", "sequence.editor=true", "rebase", "-qi", "--autosquash", "--root")
    assert trailers(project) == ["not reviewed"]


def test_a_setting_made_after_init_takes_effect_and_names_the_model(project, clone, model):
    clone.init()
    assert not list(project.root.glob(".git/hooks/*commit-msg"))
    project.configure("record: trailer\ndepth: quick\n")
    project.stage({"sums.pl": source(12)})
    clone.executable({".git/editor": '#!/bin/sh\nprintf "Add sums\\n%s" "$(cat "$1")" >"$1"\n'})

    assert commit(project, "--verbose", GIT_EDITOR=".git/editor").code == 0

    assert (
        project.git("log", "-1", "--format=%B")
        == f"Add sums\n\nDual-Brain: passed by {model.env['DUAL_BRAIN_MODEL']}"
    )
    commit(project, "--allow-empty", "-m", "Dual-Brain: try it")
    assert (
        project.git("log", "-1", "--format=%B") == "Dual-Brain: try it\n\nDual-Brain: skipped by rule empty"
    )


@pytest.mark.parametrize(
    "text",
    [
        "# Write here\n",
        "Dual-Brain: passed\n\n# Write here\n",
        "\nSigned-off-by: A <a@example.invalid>\n",
        "Why:\n",
    ],
)
def test_a_message_that_git_would_refuse_is_still_refused(project, clone, text):
    project.configure("record: trailer\n")
    project.write({".git/COMMIT_EDITMSG": text.encode(), ".git/template": "Why:\n# Say why\n"})
    project.git("config", "commit.template", ".git/template")

    assert project.gate("trailer", ".git/COMMIT_EDITMSG").code == 0

    assert project.read(".git/COMMIT_EDITMSG").split() == text.replace("Dual-Brain: passed", "").split()
