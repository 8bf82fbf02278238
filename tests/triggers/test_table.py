"""The rows of the table, and their order."""

import json
import sys

import pytest

from tests.support.project import GATE


def lines(count, name="n"):
    return "".join(f"{name}{n} = {n}\n" for n in range(count))


LOCAL = "def _f(a):\n    {0} = a\n" + "    {0} += {0}\n" * 8 + "    return {1}\n"
LOCAL_JS = "function f(a) {{\n  let {0} = a\n" + "  {0} += {0}\n" * 8 + "  return {1}\n}}\n"
HELPER = "def _helper():\n    return 1\n"
CASES = {
    "ten lines": ({}, {"a.py": lines(10)}, "small"),
    "eleven lines": ({}, {"a.py": lines(11)}, "size"),
    "added plus deleted": ({"a.py": lines(6)}, {"a.py": lines(5, "m")}, "size"),
    "across files": ({}, {"a.py": lines(6), "b.c": lines(6)}, "size"),
    "noise does not count": (
        {"a.py": "a = 1\n"},
        {"a.py": "# Why.\n" * 20 + "a = 2\n", "a.md": lines(30)},
        "small",
    ),
    "a new file of comments": ({}, {"a.py": "# Why.\n" * 20}, "comments"),
    "a feature with a guard": (
        {"a.py": "def f(a):\n    pass\n"},
        {"a.py": "def f(a):\n    if a < 0:\n        raise ValueError\n" + lines(9, "    n")},
        "size",
    ),
    "unknown language": ({"a.c": lines(6)}, {"a.c": lines(6).replace(" ", "")}, "size"),
    "a long dedent": (
        {"a.py": "if a:\n    b\n" + lines(6, "    n")},
        {"a.py": "if a:\n    b\n" + lines(6)},
        "size",
    ),
    "stops parsing": ({"a.py": "a = 1\n"}, {"a.py": "a = (1\n"}, "broken"),
    "data stops parsing": ({"a.json": "{}\n"}, {"a.json": "{\n"}, "broken"),
    "never parsed": ({"a.py": "print 1\n"}, {"a.py": "print 2\n"}, "small"),
    "an import still used": ({"a.py": "import os\nos.sep\n"}, {"a.py": "os.sep\n"}, "broken"),
    "a helper used elsewhere": (
        {"a.py": HELPER + "n = 1\n", "b.py": "from a import _helper\n"},
        {"a.py": "n = 1\n"},
        "broken",
    ),
    "an unused helper": ({"a.py": HELPER + "n = 1\n", "b.py": HELPER}, {"a.py": "n = 1\n"}, "small"),
    "a Go neighbour's function": (
        {"a.go": "package a\nfunc f() {}\n", "b.go": "package a\nfunc g() { f() }\n"},
        {"a.go": "package a\n"},
        "broken",
    ),
    "a module still imported": (
        {"a.py": HELPER, "b.py": "import a\n"},
        {"a.py": None, "c.py": HELPER},
        "broken",
    ),
    "a script still required": (
        {"a.js": "f()\n", "b.js": "require('./a')\n"},
        {"a.js": None, "c.js": "f()\n"},
        "broken",
    ),
    "a closure that moves into a macro": (
        {"a.rs": "fn f(a: A) {\n    g(a.map(|n| n + 1));\n}\n"},
        {"a.rs": "fn f(a: A) {\n    g!(a.map(|n| n + 1));\n}\n"},
        "logic",
    ),
    "an import that a wildcard covers": (
        {"A.java": "import a.*;\nimport a.B;\nclass A { B b; }\n"},
        {"A.java": "import a.*;\nclass A { B b; }\n"},
        "small",
    ),
    "half a rename": ({"a.py": LOCAL.format("x", "x")}, {"a.py": LOCAL.format("y", "x")}, "broken"),
    "a local rename": ({"a.py": LOCAL.format("x", "x")}, {"a.py": LOCAL.format("y", "y")}, "rename"),
    "the same in JavaScript": (
        {"a.js": LOCAL_JS.format("x", "x")},
        {"a.js": LOCAL_JS.format("y", "y")},
        "rename",
    ),
    "a rename onto a taken name": (
        {"a.py": LOCAL.format("x", "x")},
        {"a.py": LOCAL.format("a", "a")},
        "size",
    ),
    "a renamed property": (
        {"a.js": LOCAL_JS.format("x", "{x}")},
        {"a.js": LOCAL_JS.format("y", "{y}")},
        "size",
    ),
    "another function called": ({"a.py": "min(a)\n" * 6}, {"a.py": "sum(a)\n" * 6}, "size"),
    "a moved file and its importer": (
        {"old.py": lines(30), "b.py": "import old\n"},
        {"old.py": None, "new.py": lines(30), "b.py": "import new\n"},
        "rename",
    ),
    "a typo": ({"a.py": "say('Helo there')\n"}, {"a.py": "say('Hello there')\n"}, "typo"),
    "an opposite": ({"a.py": "say('it is able')\n"}, {"a.py": "say('it is unable')\n"}, "small"),
    "a placeholder": ({"a.py": "say('Hi {name} x')\n"}, {"a.py": "say('Hi {nmae} x')\n"}, "logic"),
    "a rate": ({"a.py": "conversion = 0.9\n"}, {"a.py": "conversion = 9.0\n"}, "small"),
    "a dropped value": (
        {"a.rs": "fn f() { let _g = m(); }\n"},
        {"a.rs": "fn f() { let _ = m(); }\n"},
        "logic",
    ),
    "a key": ({"a.py": "get('colour')\n"}, {"a.py": "get('color')\n"}, "small"),
    "many values": ({"a.toml": lines(9)}, {"a.toml": lines(9).replace("= ", "= 1")}, "config-value"),
    "new keys": ({"a.toml": lines(1)}, {"a.toml": lines(12)}, "size"),
    "a command": ({"a.yaml": "run: make a\n"}, {"a.yaml": "run: make b\n"}, "logic"),
    "a pinned version": ({"requirements.txt": "a==1.0\n"}, {"requirements.txt": "a==1.1\n"}, "config-value"),
    "oversized source": ({"a.py": "a = 1\n"}, {"a.py": "a = 1\n" * 400_000}, "unreadable"),
    "source made binary": ({"a.js": "a()\n"}, {"a.js": b"/* \0 */ b()\n"}, "unreadable"),
    "large file storage": (
        {},
        {"a.psd": "version https://git-lfs.github.com/spec/v1\noid sha256:a\nsize 9\n"},
        "binary",
    ),
}
ARCHITECTURE = {
    "docs/adr/0001-cents.md": (None, "Use cents.\n"),
    "app/migrations/0002.py": (None, "a = 1\n"),
    "requirements.txt": ("a==1\n", "a==1\nb\n"),
    "pyproject.toml": ('[project]\ndependencies = ["a"]\n', '[project]\ndependencies = ["a", "b>1"]\n'),
    "setup.py": ('setup(\n  install_requires=["a"],\n)\n', 'setup(\n  install_requires=["a", "b"],\n)\n'),
    "package.json": ('{"dependencies": {"a": "1"}}', '{"dependencies": {"a": "1", "b": "1"}}'),
    "web/package.json": ('{"dependencies": {"a": "1"}}', '{"dependencies": {"a": "npm:other@1"}}'),
    "Cargo.toml": ("[dependencies]\n", '[dependencies]\nb = { version = "1" }\n'),
    "go.mod": ("module a\n", "module a\nrequire b.example/c v1.0.0\n"),
    "pom.xml": ("<p/>\n", "<dependency><groupId>a</groupId><artifactId>b</artifactId></dependency>\n"),
    "gone.py": ("def f(): pass\nn = 1\n", "n = 1\n"),
    "method.py": ("class A:\n  def f(self, a): pass\n", "class A:\n  def f(self, a, b): pass\n"),
    "a.ts": ("export function f(a: string) {}\n", "export function f(a: number) {}\n"),
    "a.js": ("export const f = (a) => a\n", "const f = (a) => a\n"),
    "a.go": ("package a\nfunc (t *T) F() {}\n", "package a\nfunc (t *T) F(n int) {}\n"),
    "a.rs": ("impl A {\n    pub fn f() {}\n}\n", "impl A {\n    fn f() {}\n}\n"),
    "A.java": ("public class A {\n  public int f() {}\n}\n", "public class A {\n  public long f() {}\n}\n"),
}
COMPATIBLE = {
    "optional.py": ("def f(a): pass\n", "def f(a: int, b=1): pass\n"),
    "private.py": ("def _f(a): pass\n", "def _f(a, b): pass\n"),
    "a.ts": ("export function f(a: string) {}\n", "export function f(a: string, b?: number) {}\n"),
    "a.go": ("package a\nfunc F(a int, b int) {}\nfunc g() {}\n", "package a\nfunc F(a, b int) {}\n"),
    "package.json": ('{"dependencies": {"a": "1"}}', '{"dependencies": {"a": "2"}}'),
}


@pytest.mark.parametrize(("before", "after", "rule"), CASES.values(), ids=CASES)
def test_the_rule(decide, before, after, rule):
    assert decide(before, after)["rule"] == rule


def test_architecture(rules):
    assert rules(ARCHITECTURE) == dict.fromkeys(ARCHITECTURE, "architecture")


def test_a_compatible_change_is_not_architecture(rules):
    assert "architecture" not in rules(COMPATIBLE).values()


def test_a_bug_fix_needs_the_authors_word_and_more_than_one_line(project, decide):
    assert (
        decide({"a.py": lines(2)}, {"a.py": "n0 = 5\nn1 = 1\n"}, request="Fix the total")["rule"] == "small"
    )
    fix = decide({}, {"a.py": "n0 = 5\nn1 = 6\n"}, request="Fix the total")
    assert (fix["rule"], fix["priority"]) == ("bug-fix", "medium")
    for request in ("Add a prefix", "Fix a typo"):
        assert decide({}, {}, request=request)["rule"] == "small"
    project.git("commit", "-qm", "fix(cart): round down")
    assert decide({}, {}, base="HEAD^")["rule"] == "bug-fix"


def test_the_users_word_comes_first(decide):
    assert decide({"a.py": "a = 1\n"}, {})["rule"] == "empty"
    forced = decide({}, {"a.py": "eval(a)\n", "a.md": "Text\n"}, force=True)
    assert forced["rule"] == "forced"
    assert [(file["action"], file["rule"]) for file in forced["files"]] == [
        ("skip", "docs"),
        ("review", "security"),
    ]
    done = decide({}, {}, done=True)
    assert (done["rule"], [file["action"] for file in done["files"]]) == ("task-done", ["review", "review"])
    waived = decide({}, {}, force=True, skip="an emergency")
    assert (waived["rule"], waived["reason"]) == ("user-skip", "an emergency")


def test_settings(project, decide):
    project.configure("threshold: 2\nalways_review: [SPEC.md]\nignore: ['*.md']\n")
    assert decide({}, {"a.py": lines(3)})["rule"] == "size"
    assert decide({}, {"SPEC.md": "Text\n"})["rule"] == "always-review"


def test_always_review_takes_a_class_of_characters(project, rules):
    project.configure("always_review: ['shelf/v[12].py']\n")
    found = rules(dict.fromkeys(("shelf/v2.py", "shelf/v3.py"), ("a = 1\n", "a = 1  # why\n")))
    assert found == {"shelf/v2.py": "always-review", "shelf/v3.py": "comments"}


def test_a_file_that_only_sounds_like_a_test_is_judged_as_code(rules):
    table = {
        "django/test/client.py": ("get(a)\n", "get(a, verify=False)\n"),
        "openapi.spec.yaml": ("a: 1\n", "a: 2\n"),
    }
    assert rules(table) == {"django/test/client.py": "security", "openapi.spec.yaml": "architecture"}


def test_the_commit_that_ignores_a_file_lists_it_as_unreviewed(project, model):
    project.stage({".dual-brain/config.yaml": "ignore: [plans/]\n", "plans/a.pl": lines(12, "merger")})
    report = project.review()
    assert [file["path"] for file in report["unreviewed"]] == ["plans/a.pl"]
    assert model.requests
    assert "merger" not in "".join(model.prompts())


def test_modes_and_submodules(project, decide):
    commit = project.commit({"a.sh": "true\n"})
    project.git("update-index", "--chmod=+x", "a.sh")
    assert decide({}, {})["rule"] == "mode"
    project.git("update-index", "--add", "--cacheinfo", f"160000,{commit},sub")
    assert decide({}, {})["rule"] == "architecture"
    project.git("commit", "-qm", "Add a submodule")
    project.git("update-index", "--cacheinfo", f"160000,{project.git('rev-parse', 'HEAD')},sub")
    assert decide({}, {})["rule"] == "unreadable"


def test_the_cap_and_what_lifts_it(project, model, decide):
    project.commit({"a.py": ""})
    for count in (20, 21):
        project.stage({"a.py": lines(count)})
        assert project.review("--depth", "quick")["status"] == "passed"
    assert decide({}, {"a.py": lines(31), "notes.md": lines(30)})["rule"] == "review-cap"
    assert decide({}, {}, force=True)["rule"] == "forced"
    assert decide({}, {"a.py": lines(32)})["rule"] == "size"
    assert decide({}, {"a.py": lines(21) + "eval(a)\n"})["rule"] == "security"
    assert decide({}, {"a.py": lines(21), "b.py": "b = 1\n"})["rule"] == "size"


def test_a_range_is_never_capped(project, model):
    base = project.commit({"a.py": ""})
    for count in (20, 21, 22):
        project.commit({"a.py": lines(count)})
        assert project.review("--base", base, "--depth", "quick")["decision"]["rule"] == "size"


def test_concluding_a_merge_is_judged_by_its_resolution(project, decide):
    project.commit({"a.py": "a = 1\n"})
    project.git("switch", "-qc", "side")
    project.commit({"a.py": "a = 2\n", "auth.py": lines(40)})
    project.git("switch", "-q", "main")
    project.commit({"a.py": "a = 3\n"})
    assert project.shell("git", "merge", "side").code == 1
    decision = decide({}, {"a.py": "a = 3\n"})
    assert (decision["rule"], [file["path"] for file in decision["files"]]) == ("logic", ["a.py"])
    assert decide({}, {"a.py": "a = eval(b)\n"})["rule"] == "security"


def test_the_riskiest_file_is_read_first(project):
    project.stage({"a.py": lines(30), "tests/test_a.py": lines(40), "z.py": "eval(a)\n"})
    assert [file["path"] for file in project.review()["unreviewed"]] == ["z.py", "a.py", "tests/test_a.py"]


def test_triage_explains_each_file(project):
    project.commit({"a.py": "a = 'b'\n"})
    project.stage({"a.py": 'a = "b"\n', "b.py": "b = 1\n", "run.py": "eval(a)\n"})
    assert project.gate("triage").out.splitlines() == [
        "review (security): running code or commands at run.py:1",
        "  review  alongside   b.py    1 line changed, beside a file that needs a review",
        "  review  security    run.py  running code or commands at run.py:1",
        "  skip    formatting  a.py    only the layout changed",
    ]


@pytest.mark.parametrize(
    ("change", "is_checked"),
    [({"a.py": "a = 1  # why\n"}, False), ({"a.ini": "[a]\nb = 1\n"}, False), ({"a.py": "a = 2\n"}, True)],
)
def test_a_skip_loads_no_heavy_library(project, model, change, is_checked):
    project.commit({"a.py": "a = 1\n", ".dual-brain/config.yaml": "threshold: 10\n"})
    project.stage(change)
    result = project.shell(sys.executable, "-X", "importtime", GATE, "run", "--hook", "--format", "json")
    loaded = {row.rpartition("|")[2].strip().split(".")[0] for row in result.err.splitlines()}
    assert json.loads(result.out)["status"] == "skipped"
    assert "dual_brain_gate" in loaded
    assert loaded.isdisjoint({"openai", "pydantic", "rich", "git", "tree_sitter_javascript"})
    assert is_checked or loaded.isdisjoint({"sqlite3", "tree_sitter"})
    assert model.requests == []


def test_the_usual_skip_parses_neither_options_nor_a_config_that_it_has_read(project):
    project.commit({"a.py": "a = 1\n", ".dual-brain/config.yaml": "threshold: 10\n"})
    project.stage({"a.py": "a = 1  # why\n"})
    parsed = [project.gate("run", "--hook", "--format", "text").out for _ in range(2)]
    usual = project.shell(sys.executable, "-X", "importtime", GATE, "run", "--hook")
    assert (usual.code, usual.out) == (0, parsed[0])
    assert {row.rpartition("|")[2].strip() for row in usual.err.splitlines()}.isdisjoint({"argparse", "yaml"})

    project.write({".dual-brain/config.yaml": "always_review: [a.py]\n"})
    assert project.gate("triage", "--format", "json").json["decision"]["rule"] == "always-review"
