"""`apply` adds a reviewer's test to the file that it names."""

import pytest

from dual_brain_gate.domain.errors import EditError
from dual_brain_gate.domain.findings import Claim
from dual_brain_gate.proof import placing
from tests.languages.kits import RUST

# A file, the reviewer's test, and the two as one. Lines that start with + are the added ones.
CASES = {
    "test_a.py": (
        "from a import one, two\nimport os\n\ndef test_a():\n    assert two(os.test_a)\n",
        '"""A."""\nfrom a import one\n+from a import two\n+import os\n\n\ndef test_a():\n    assert one()\n'
        "+\n+\n+def test_a_2():\n+    assert two(os.test_a)\n\n\nif __name__ == '__main__':\n    main()\n",
    ),
    "a.test.ts": (
        "import a, { one, two as b } from './a';\nconst n = 2;\nit('n', () => b(n));\n",
        "import a, { one } from \"./a\";\n+import { two as b } from './a';\nconst n = 1;\n"
        "+\n+const n2 = 2;\n+\n+it('n', () => b(n2));\n",
    ),
    "a_test.go": (
        'package a\n\nimport (\n\t"os"\n\t"testing"\n)\n\n'
        "// Why.\nfunc TestA(t *testing.T) { os.Getpid() }\n",
        'package a\n\nimport "testing"\n+\n+import "os"\n\nfunc TestA(t *testing.T) {}\n'
        "+\n+// Why.\n+func TestA2(t *testing.T) { os.Getpid() }\n",
    ),
    "tests/a.rs": (
        "use a::{one, b::{self, two}};\n\n#[test]\nfn it_works() { two() }\n",
        "use a::one;\n+use a::b;\n+use a::b::two;\n\n#[test]\nfn it_works() {}\n"
        "+\n+#[test]\n+fn it_works_2() { two() }\n",
    ),
    "src/a.rs": (
        "#[test]\nfn other() {\n    one();\n}\n",
        "fn one() {}\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    fn first() {}\n"
        "+\n+    #[test]\n+    fn other() {\n+        one();\n+    }\n}\n\nfn last() {}\n",
    ),
    "ATest.java": (
        "package a;\nimport b.B;\nimport c.C;\nclass ATest {\n  @Test\n  void adds() { C.go(); }\n}\n",
        "package a;\nimport b.B;\n+import c.C;\nclass ATest {\n    @Test\n    void adds() {}\n"
        "+\n+    @Test\n+    void adds2() { C.go(); }\n}\n",
    ),
}


def joined(path, home, test):
    return placing.joined(Claim("correctness", "", test=test, test_home=path), home)[1]


@pytest.mark.parametrize(("start", "ending"), [("", "\n"), ("\ufeff", "\r\n")], ids=["plain", "windows"])
@pytest.mark.parametrize("path", CASES)
def test_lines_are_only_added_and_only_once(path, start, ending):
    test, marked = CASES[path]
    lines = marked.split("\n")
    home = (start + ending.join(line for line in lines if not line.startswith("+"))).encode()
    both = (start + ending.join(line.removeprefix("+") for line in lines)).encode()

    assert joined(path, home, test) == both
    assert joined(path, both, test) == both


def test_a_last_line_without_an_ending_gets_one():
    assert joined("test_a.py", b"a = 1", "import b\nc = 2") == b"import b\na = 1\n\n\nc = 2\n"


@pytest.mark.parametrize(
    ("path", "test"),
    [("test_a.py", "@pytest.fixture(autouse=True)\ndef clock(): ...\n"), ("a.test.js", "vi.mock('./a');\n")],
)
def test_set_up_that_would_reach_the_other_tests_is_not_added(path, test):
    with pytest.raises(EditError, match="other tests"):
        joined(path, b"a = 1\n", test)


@pytest.mark.parametrize(
    ("path", "needed", "others", "test"),
    [
        (
            "test_a.py",
            "import sys\nfrom a import *\nsys.path.append('lib')\nimport b\npytestmark = mark.django_db\n"
            "@fixture(name='cart')\ndef _cart(): ...\n@fixture(autouse=True)\ndef clock(): ...\n",
            "def helper(): ...\ndef test_old(): ...\n",
            "def test_new(cart): b.go()\n",
        ),
        (
            "a.test.js",
            "import './setup';\nlet cart;\nbeforeEach(() => { cart = [] });\n",
            "it('old', () => {});\n",
            "it('new', () => cart.pop());\n",
        ),
    ],
)
def test_a_test_borrows_the_set_up_of_its_file_but_not_its_tests(path, needed, others, test):
    home = (needed + others).encode()
    borrowing = placing.with_borrowed(test, path, home)
    assert borrowing.split() == (needed + test).split()
    assert joined(path, home, borrowing).decode().split() == (needed + others + test).split()


def test_a_go_test_by_itself_takes_no_name_of_its_package():
    claim = Claim("correctness", "", test="func TestA() {}\n", test_path="a_2_test.go", test_home="a_test.go")
    assert placing.by_itself(claim, b"func TestA() {}\n") == b"func TestA2() {}\n"


PRIVATE = "#[test]\nfn floors() {\n    assert_eq!(goods(&[300]), 0);\n}\n"
BINARY = RUST._replace(
    base={"Cargo.toml": RUST.base["Cargo.toml"], "src/main.rs": "fn main() {}\n" + RUST.base["src/lib.rs"]},
    source="src/main.rs",
    addition=RUST.addition.replace("pub ", ""),
    existing_test="src/main.rs",
    test=lambda _: PRIVATE,
)


def test_a_private_function_of_a_binary_is_proven_in_its_module(project, model):
    kit = BINARY
    kit.start(project)
    kit.stage_change(project)
    model.finds(kit.finding(test_path=kit.existing_test))
    files = project.git("ls-files")

    [finding] = project.review()["completed"]
    assert (finding["proof"], finding["test_home"]) == ("fixed", kit.existing_test)
    assert project.gate("apply").code == 0

    assert project.git("ls-files") == files
    assert "300" in project.git("show", f":{kit.existing_test}")
    report = project.review()
    assert (report["status"], report["usage"]["calls"]) == ("passed", 0)
    assert any(each["fixes"] == finding["id"] for each in report["confirmed"])


def test_a_rust_test_that_loads_a_file_by_its_path_calls_the_project(project):
    BINARY.start(project)
    own_test = "#[test]\nfn own() { panic!() }\n"
    project.stage({"src/main.rs": BINARY.base["src/main.rs"] + RUST.addition + own_test})
    test = '#[path = "../src/main.rs"]\nmod app;\nuse app::*;\n' + PRIVATE.replace("300", "500")

    with project.tests_of("src/main.rs") as tests:
        [result] = tests.run("tests/floor.rs", test).results

    assert (result.name, result.outcome, result.ran_project) == ("floors", "passed", True)
