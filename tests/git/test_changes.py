"""The gate reviews exactly what is about to be committed, whatever git is set to do."""

import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dual_brain_gate.domain.change import split_lines
from dual_brain_gate.git import diff, trees
from dual_brain_gate.git.repository import Repository
from tests.support.project import Project
from tests.support.shop import BASE, BUGGY_CART, FAULTY_LINE, finding


def code(word):
    return "".join(f"{word}_{n} = {n};\n" for n in range(12))


@pytest.fixture
def hooked(project, model):
    project.commit({"a.c": "", "sub/b.c": ""})
    assert project.gate("init").code == 0
    project.configure("depth: quick")
    return project


def seen(model):
    return {word for word in ("staged", "unstaged", "other") if f"+ {word}_0" in model.prompts()[-1]}


@pytest.mark.parametrize(
    ("options", "folder", "expected"),
    [([], "sub", {"staged"}), (["-a"], "", {"unstaged", "other"}), (["b.c"], "sub", {"other"})],
)
def test_each_form_of_commit(hooked, model, options, folder, expected):
    hooked.stage({"a.c": code("staged")})
    hooked.write({"a.c": code("unstaged"), "sub/b.c": code("other")})
    assert hooked.shell("git", "commit", "-m", "Work", *options, cwd=hooked.root / folder).code == 0
    assert seen(model) == expected


@pytest.mark.slow
@pytest.mark.with_pytest
def test_a_linked_worktree_survives_tests_that_run_git(hooked, model):
    meddling = """
        import subprocess, shop.cart
        def test_git(tmp_path):
            subprocess.run("git init; git add -A", shell=True, cwd=tmp_path)
    """
    hooked.commit(BASE | {"tests/test_git.py": meddling})
    linked = hooked.home / "linked"
    hooked.git("worktree", "add", "-q", linked)
    (linked / "shop/cart.py").write_text(BUGGY_CART)
    model.finds(finding())
    env = {"DUAL_BRAIN_SANDBOX": "off"}

    assert hooked.shell("git", "commit", "-am", "Work", cwd=linked / "shop", env=env).code == 1
    hooked.shell("git", "add", "-u", cwd=linked)
    assert hooked.gate("apply", cwd=linked / "shop").code == 0
    assert hooked.shell("git", "commit", "-am", "Work", cwd=linked, env=env).code == 0
    assert hooked.git("diff", "--name-only", "main", "linked").split() == [
        "shop/cart.py",
        "tests/test_coupon.py",
    ]
    assert hooked.git("config", "core.bare") == "false"


@pytest.mark.slow
@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_first_commit(tmp_path, server, object_format):
    project = Project(tmp_path, f"--object-format={object_format}")
    project.stage(BASE | {"shop/cart.py": BUGGY_CART})
    server.finds(finding())
    assert project.review(env=server.env)["completed"]
    assert project.gate("apply").code == 0
    assert project.review(env=server.env)["status"] == "passed"


def test_a_range_starts_at_the_merge_base_and_takes_its_config_from_there(project, model):
    project.commit({"a.c": ""})
    project.git("switch", "-qc", "topic")
    project.commit({"a.c": code("staged"), ".dual-brain/config.yaml": "threshold: 500\ndepth: quick\n"})
    project.git("switch", "-q", "main")
    project.commit({"b.c": code("other")})

    assert project.review("--base", "main", "--head", "topic")["usage"]["calls"] == 2
    assert seen(model) == {"staged"}


def test_the_worktree_has_unstaged_and_untracked_work_but_nothing_ignored(project, model):
    project.commit({"a.c": "", ".gitignore": "ignored.c\n"})
    project.write({"a.c": code("unstaged"), "new.c": code("other"), "ignored.c": code("staged")})
    before = project.state()
    project.review("--worktree")
    assert seen(model) == {"unstaged", "other"}
    assert project.state() == before


SETTINGS = {
    "color.ui": "always",
    "diff.external": "true",
    "diff.hide.textconv": "true",
    "diff.noprefix": "true",
    "diff.srcPrefix": "x/",
    "diff.dstPrefix": "y/",
    "diff.mnemonicPrefix": "true",
    "diff.relative": "true",
    "diff.submodule": "log",
    "diff.suppressBlankEmpty": "true",
    "diff.interHunkContext": "50",
    "grep.column": "true",
    "grep.patternType": "perl",
    "core.splitIndex": "true",
    "index.version": "4",
    "core.autocrlf": "input",
}


@pytest.mark.parametrize("attribute", ["diff=hide", "-diff", "export-ignore"])
def test_no_git_setting_or_attribute_hides_the_change(project, model, attribute):
    for name, value in SETTINGS.items():
        project.git("config", name, value)
    project.commit(BASE)
    project.stage({"shop/cart.py": BUGGY_CART, ".gitattributes": f"*.py {attribute}\n"})
    model.finds(finding())
    before = project.state()

    report = project.review(cwd=project.root / "tests", env={"GIT_DIFF_OPTS": "-u9"})

    assert f"32+     {FAULTY_LINE}" in model.prompts()[0]
    assert any("1 passed" in claim["evidence"] for claim in report["confirmed"])
    assert project.shell("git", "apply", "--check", report["artifacts"]["patch"]).code == 0
    assert project.state() == before


def test_every_kind_of_file_is_shown_or_listed(project, model):
    project.commit(
        {"gone.c": code("gone"), "link": "a file\n", "wide.c": "one\r\n".encode("utf-16"), "run": "x\n"}
    )
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 5\n"
    odd = [
        "x b/y.c",
        "na\u00efve.c",
        'quo"te.c',
        "tab\t.c",
        "new\nline.c",
        "[id].c",
        "-dash.c",
        os.fsdecode(b"\xff.c"),
    ]
    project.stage(
        {name: f"odd_{n};\n" for n, name in enumerate(odd)}
        | {"gone.c": None, "link": None, "model.bin": pointer, "blob.dat": b"\0\1\2"}
        | {
            "latin.c": b"caf\xe9;\n",
            "wide.c": "one\r\ntwo\r\n".encode("utf-16"),
            "dos.c": b"a;\r\nb\rc\x0cd;",
        }
    )
    (project.root / "link").symlink_to("/etc/passwd")
    (project.root / "run").chmod(0o755)
    project.git("add", "link", "run")
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")

    report = project.review("--force")

    assert report["status"] == "passed"
    prompt = model.prompts()[0]
    shown = ("- gone_0", "1+ /etc/passwd", "1+ caf?;", "2+ two", "2+ b\rc\x0cd;")
    for expected in (*shown, *(f"1+ odd_{n};" for n in range(len(odd)))):
        assert expected in prompt
    assert "root:" not in prompt
    skipped = {file["path"] for file in report["decision"]["files"] if file["action"] == "skip"}
    assert skipped | {entry["path"] for entry in report["unreviewed"]} == {
        "model.bin",
        "blob.dat",
        "module",
        "run",
    }
    assert project.gate("report").code == 0


def test_deletions_alone_are_reviewed(project, model):
    project.commit({"a.c": code("other")})
    project.stage({"a.c": None})
    assert project.review()["status"] == "passed"
    assert "- other_0" in model.prompts()[0]


def test_a_sparse_shallow_clone_is_proven_with_its_whole_tree(shop, model):
    shop.git("reset", "-q", "--hard")
    shop.commit({"README.md": "x\n"})
    clone = shop.home / "clone"
    shop.git("clone", "-q", "--depth=1", f"file://{shop.root}", clone)
    shop.git("-C", clone, "sparse-checkout", "set", "--sparse-index", "shop")
    (clone / "shop/cart.py").write_text(BUGGY_CART)
    shop.git("-C", clone, "add", "shop")
    model.finds(finding())

    report = shop.review(cwd=clone)

    assert report["completed"]
    assert any("tests/test_cart.py" in claim["evidence"] for claim in report["confirmed"])
    assert "git fetch" in shop.gate("run", "--base", "HEAD~", cwd=clone).err


@pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap makes the read-only mount")
def test_a_read_only_git_directory(shop, model):
    model.finds(finding())
    read_only = ("bwrap", "--dev-bind", "/", "/", "--ro-bind", shop.root / ".git", shop.root / ".git")
    env = {"DUAL_BRAIN_SANDBOX": "off"}

    result = shop.shell(*read_only, "dual-brain-gate", "run", "--format", "json", env=env)

    assert result.json["status"] == "blocked"
    assert shop.shell("git", "apply", "--check", result.json["artifacts"]["patch"]).code == 0
    assert "COMPLETED" in shop.shell(*read_only, "dual-brain-gate", "report").out

    shutil.move(
        next(shop.tmp.glob("dual-brain-state-*/*")), shop.root / ".git/dual-brain"
    )  # as a hook leaves it
    assert "COMPLETED" in shop.shell(*read_only, "dual-brain-gate", "report").out


LINES = st.lists(
    st.sampled_from(["a", "b", "", "\r", "@@ -1 +1 @@", "diff --git a b", "-- x", "++ y", "\\ z", "\x0c"])
)
TEXTS = st.builds(lambda lines, end: "\n".join(lines) + end, LINES, st.sampled_from(["", "\n"]))


def test_the_hunks_turn_the_old_file_into_the_new(project):
    repo = Repository(project.root, project.env)
    empty = trees.empty_tree(repo)

    @settings(derandomize=True, deadline=None, database=None, max_examples=40)
    @given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=3))
    def check(pairs):
        old, new = ({f"f{n}": pair[side].encode() for n, pair in enumerate(pairs)} for side in (0, 1))
        files = diff.compare(repo, *(trees.edited_tree(repo, empty, side) for side in (old, new)))
        assert [file.path for file in files] == [path for path in old if old[path] != new[path]]
        for file in files:
            lines = split_lines(old[file.path].decode())
            for hunk in reversed(file.hunks):
                span = slice(hunk.old_start - 1, hunk.old_start - 1 + len(hunk.removed))
                assert tuple(lines[span]) == hunk.removed
                lines[span] = hunk.added
            assert file.hunks
            assert lines == split_lines(new[file.path].decode())

    check()


def test_a_sparse_working_tree_may_hold_a_new_file_outside_its_folders(project):
    project.commit({"in/a.c": "", "out/b.c": ""})
    project.git("sparse-checkout", "set", "in")
    project.write({"far/c.c": code("other")})
    assert [file["path"] for file in project.review("--worktree")["decision"]["files"]] == ["far/c.c"]
