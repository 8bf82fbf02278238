"""The gate beside a hook of the user's own."""

import shutil
import sys

import pytest

from dual_brain_gate.git.repository import Repository
from dual_brain_gate.install.hooks import guards_push
from tests.install.conftest import BARE
from tests.support import toolchains

CHECK = "echo ran >>.git/ran; test ! -e .git/stop"
HOOK = ".git/hooks/pre-commit"
# A recursion ends at this depth.
CAP = 'echo >>.git/depth; [ "$(wc -l <.git/depth)" -lt 20 ] || exit 99'
EARLIER = {
    "exact path": {HOOK: f'#!/bin/sh -eu\n[ "$0" = {HOOK} ] || exit 0\n{CHECK}\nexit 0'},
    "no shebang": {HOOK: f"{CHECK}\n"},
    "starts itself in bash": {
        HOOK: f'#!/bin/sh\n{CAP}\n[ -n "$BASH_VERSION" ] || exec bash "$0" "$@"\n'
        f'[[ ${{BASH_SOURCE[0]}} == "$0" ]] || exit 0\n{CHECK}\n'
    },
    "starts itself with no variables": {
        HOOK: f'#!/bin/sh\n{CAP}\n[ -n "$BASH_VERSION" ] || exec env -i bash "$0"\n{CHECK}\n'
    },
    "Python, by name and neighbour": {
        HOOK: f"#!{sys.executable} -IS\nimport os\nos.execv(__file__ + '.d/check', ['check'])\n",
        f"{HOOK}.d/check": f"#!/bin/sh\n{CHECK}\n",
    },
    "shell and Python at once": {
        HOOK: f"#!/bin/sh\n''''exec {sys.executable} -IS \"$0\" #'''\n"
        f"import os\nos._exit(os.system('{CHECK}') > 0)\n"
    },
    "link to a dispatcher": {
        "tools/dispatch": '#!/bin/sh\nfor each in $(find "$0.d" -type f); do "$each" || exit; done\n',
        f"{HOOK}.d/check": f"#!/bin/sh\n{CHECK}\n",
    },
}


@pytest.mark.parametrize("files", EARLIER.values(), ids=EARLIER)
def test_an_earlier_hook_works_as_before_and_is_restored(project, clone, files):
    clone.executable(files)
    if HOOK not in files:
        (project.root / HOOK).symlink_to("../../tools/dispatch")
    before = clone.snapshot()
    clone.init()

    assert clone.blocks_a_token()
    assert project.read(".git/ran") == "ran\n"
    project.write({".git/stop": ""})
    assert clone.commit().code == 1
    assert project.read(".git/ran") == "ran\nran\n"

    clone.uninstall()
    assert clone.snapshot() == before


def test_hooks_that_are_links_to_one_program_keep_their_names(project, clone):
    program = "import os\nprint(os.path.basename(__file__), file=open('.git/ran', 'a'))\n"
    clone.executable({HOOK: f"#!{sys.executable} -IS\n{program}"})
    for name in ("commit-msg", "pre-push"):
        (project.root / ".git/hooks" / name).symlink_to("pre-commit")
    before = clone.snapshot()
    clone.init()
    clone.init()

    assert clone.commit().code == 0
    assert clone.pushed_to_the_gate(".git/hooks/pre-push")[0] == "push origin"
    assert project.read(".git/ran").split() == ["pre-commit", "commit-msg", "pre-push"]
    clone.uninstall()
    assert clone.snapshot() == before


def test_a_hook_that_is_switched_off_stays_off(project, clone):
    project.write({HOOK: "#!/bin/sh\nexit 1\n"})
    before = clone.snapshot()
    clone.init()
    assert clone.commit().code == 0
    clone.uninstall()
    assert clone.snapshot() == before


def test_an_init_that_fails_leaves_the_gate_in_its_hook(project, clone):
    clone.init()
    before = clone.snapshot()
    assert project.gate("init", "--installer", "pre-commit", env=BARE).code == 2
    assert clone.snapshot() == before


def test_both_an_earlier_push_hook_and_the_gate_read_every_ref(project, clone):
    clone.executable({".git/hooks/pre-push": "#!/bin/sh\ncat >.git/earlier\n"})
    repo = Repository(project.root, project.env)
    assert not guards_push(repo)
    clone.init()
    assert guards_push(repo)

    lines = clone.pushed_to_the_gate(".git/hooks/pre-push")

    assert lines == ["push origin", "refs/heads/main TIP", "refs/heads/other TIP"]
    assert project.read(".git/earlier") == project.read(".git/recorded").partition("\n")[2]
    project.write({".git/hooks/pre-push": project.read(".git/hooks/pre-push").replace("\n", "\nexit 0\n", 1)})
    assert not guards_push(repo)


def test_a_push_hook_that_keeps_git_lfs_out_calls_it(project, clone):
    if not shutil.which("git-lfs"):
        project.env["PATH"] += f":{toolchains.require('git-lfs/bin')}"
    clone.init()
    project.shell("git", "lfs", "install")
    project.git("lfs", "track", "*.bin")
    project.commit({"large.bin": b"\0data"})

    clone.pushed_to_the_gate(".git/hooks/pre-push")

    assert [path.read_bytes() for path in project.home.glob("remote/lfs/objects/*/*/*")] == [b"\0data"]
    project.gate("uninstall")
    assert "git lfs pre-push" in project.read(".git/hooks/pre-push")


def test_a_tracked_folder_works_in_every_clone(project, clone, tmp_path):
    clone.executable({"hooks/pre-commit": f"#!{sys.executable} -IS\nprint('our check')\n"})
    project.git("config", "core.hooksPath", "hooks")
    before = clone.snapshot()
    clone.init()
    project.git("add", "--all")
    project.git("commit", "--no-verify", "-qm", "Add the gate")

    assert "bin/dual-brain-gate" not in project.git("show")
    assert clone.blocks_a_token()
    assert project.git("status", "--short", "--ignored") == ""

    other = clone.teammate(tmp_path / "other")
    other.project.git("config", "core.hooksPath", "hooks")
    passed = other.commit()
    assert (passed.code, "our check NOT REVIEWED" in passed.text) == (0, True)
    other.project.configure("on_error: block\n")
    assert other.commit().code == 1

    clone.uninstall()
    assert clone.snapshot() == before


def test_doctor_fires_the_gate_and_none_of_the_users_commands(project, clone):
    clone.executable({HOOK: f"#!/bin/sh\n{CHECK}\n", ".git/hooks/pre-push": f"#!/bin/sh\n{CHECK}\n"})
    clone.init()
    installed = project.read(HOOK)
    assert clone.diagnosis() == [("ok", "Fired pre-commit, pre-push: the gate answered.")]

    project.write({HOOK: installed.replace("\n", "\nexit 0\n", 1), ".git/hooks/pre-push": None})
    assert [status for status, _ in clone.diagnosis()] == ["broken", "warning"]
    project.write({HOOK: installed.replace("\n", f"\n{CHECK}\n", 1)})
    assert "was not fired" in clone.diagnosis()[0][1]
    assert not (project.root / ".git/ran").exists()


def test_the_first_releases_script_is_upgraded_and_removed(project, clone):
    clone.executable({HOOK: f"#!/bin/sh\n{CHECK}\n"})
    before = clone.snapshot()
    for upgrade in (False, True):
        (project.root / HOOK).rename(project.root / f"{HOOK}.before-dual-brain-gate")
        script = """\
            #!/bin/sh
            # Written by `dual-brain-gate init`.
            earlier="$0.before-dual-brain-gate"
            if [ -x "$earlier" ]; then /bin/sh -c '. "$0.before-dual-brain-gate"' "$0" "$@" || exit; fi
            exec /gone/bin/dual-brain-gate run --hook
        """
        clone.executable({HOOK: script})
        if upgrade:
            clone.init()
            assert (clone.blocks_a_token(), project.read(".git/ran")) == (True, "ran\n")
        clone.uninstall()
        assert clone.snapshot() == before


def test_uninstall_keeps_later_edits_the_config_and_the_memory(project, clone):
    before = clone.snapshot()
    clone.init("--agent", "claude")
    clone.init("--agent", "codex")
    project.gate("memory", "add", "Prices are whole cents.")
    kept = {path: path.read_bytes() for path in project.root.glob(".dual-brain/*.*")}
    project.write({HOOK: project.read(HOOK) + "make lint\n"})

    clone.uninstall()

    assert project.read(HOOK) == "#!/bin/sh\nmake lint\n"
    project.write({HOOK: None})
    assert clone.snapshot() == before
    assert len(kept) > 1
    assert all(path.read_bytes() == data for path, data in kept.items())
    assert "Nothing" in clone.uninstall().out
