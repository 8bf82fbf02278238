"""Python references against the project and a real virtual environment: what blocks, and what must not."""

import sys
from pathlib import Path

import pytest

LIBRARY = '''\
def fetch(url, *, timeout=10):
    """Fetch it."""


class Client:
    def __init__(self, host):
        self.host = host

    def get(self, path):
        return path
'''
BASE = {"app/__init__.py": "", "app/core.py": LIBRARY}


@pytest.fixture
def packages(project):
    """The site-packages of the project's own environment, which holds `weblib`."""
    project.write({".git/info/exclude": ".venv\n"})
    assert project.shell(sys.executable, "-m", "venv", "--without-pip", ".venv").code == 0
    (folder,) = project.root.glob(".venv/lib/*/site-packages")
    project.write({folder / "weblib/__init__.py": LIBRARY, folder / "fast.abi3.so": b""})
    return folder


def verdicts(report):
    """For each file with a finding, whether it blocks."""
    return {Path(f["path"]).stem: f["blocking"] for f in report["completed"] + report["flagged"]}


def as_files(cases):
    return {f"app/{name}.py": text + "\n" for name, text in cases.items()}


FOR_TYPES = "import typing\nif typing.TYPE_CHECKING:\n    from decimal import Decimal\n"
CERTAIN = {
    "typing_only": FOR_TYPES + "def f():\n    return Decimal(1)",
    "own_module": "import app.nothing",
    "relative_module": "from .absent import thing",
    "own_member": "from app.core import missing",
    "own_attribute": "from app import core\ncore.lacking()",
    "installed_module": "import weblib.extras",
    "installed_member": "from weblib import download",
    "installed_attribute": "import weblib\nweblib.upload()",
    "standard_member": "import json\njson.parse('1')",
    "ignored_otherwise": "import os\nos.path.absolute(1)  # type: ignore[no-any-return]",
    "in_f_string": "print(f'{1} and {unheard_of}')",
    "only_in_docs": "import statistics\nstatistics.percentile([1], 95)",
    "undefined": "def f():\n    return nowhere",
    "missing_argument": "from app.core import fetch\nfetch()",
    "unknown_argument": "import weblib\nweblib.fetch('u', retries=2)",
    "too_many": "from app.core import fetch\nfetch('u', 3)",
    "twice": "from app.core import fetch\nfetch('u', url='v')",
    "positional_only": "def f(a, /): ...\nf(a=1)",
    "constructor": "from app.core import Client\nClient()",
    "method": "from app.core import Client\nClient('h').get()",
    "compiled_function": "import math\nmath.sqrt(1, 2)",
    "built_in": "len()",
    "too_many_for_a_method": "from app.core import Client\ndef f(c: Client):\n    c.get('/', 2)",
    "static": "class A:\n    @staticmethod\n    def make(a): ...\nA.make()",
    "fields": "import dataclasses\n@dataclasses.dataclass\nclass P:\n    x: int\nP(1, z=2)",
    "inherited": "from app.core import Client\nclass Sub(Client): ...\nSub('h', 2)",
    "parent": "class B:\n  def __init__(s, a): ...\nclass S(B):\n  def __init__(s): super().__init__()",
    "installed_class": "import weblib\nweblib.Client('h', port=1)",
    "fits_neither": "import os\nif os.sep:\n    def g(a): ...\nelse:\n    def g(a, b): ...\ng()",
    "not_served": "from app.deprecates import old, olde",
    "only_reads_names": "print('%(a)s' % locals(), globals()['b'], mispelt)",
    "behind_a_star": "from app.core import *\nfecth('u')",
    "through_a_star": "from app.behind_a_star import fetch\nfetch('u', 1, 2)",
    "under_an_if": "def f(x):\n    if x:\n        from app import helprs",
    "standard_argument": "import shutil\nshutil.copy('a', 'b', overwrite=True)",
}
GUESSES = {
    "object_attribute": "from app.core import Client\nClient('h').post('/')",
    "own_attribute_of_self": "class A:\n    def f(self):\n        return self.totl",
    "built_in_type": "'a'.contains('b')",
    "hosted_config": "c.port = 1",
    "not_installed": "import left_pad",
    "type_checking": "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from app.core import Gone",
    "any_error": "try:\n    unknown_name\nexcept Exception:\n    pass",
    "cleans_up": "import os\ntry:\n    os.swap()\nexcept BaseException:\n    raise",
    "newer_syntax": "x = t'a'" if sys.version_info < (3, 14) else "import left_pad_too",
    "test_first": "from app.core import not_written_yet",
}
SOUND = {
    "optional": "try:\n    import ujson\nexcept ImportError:\n    import simplejson",
    "suppressed": "import contextlib\nwith contextlib.suppress(ImportError):\n    from app import plugin",
    "probed": "import os\nif hasattr(os, 'teleport'):\n    os.teleport()",
    "left_early": "import os\ndef f():\n    if not hasattr(os, 'warp'):\n        return\n    os.warp()",
    "other_platform": "import os, winreg\nos.startfile('x')",
    "other_version": "import sys\nif sys.version_info < (3, 8):\n    import importlib_metadata",
    "compiled": "import fast",
    "generated": "from app._version import version\nfrom app import built",
    "ignored_error": "import sys\nsys.frozen  # type: ignore[attr-defined]",
    "sets_attribute": "from app.core import Client\nc = Client('h')\nc.extra = 1\nprint(c.extra)",
    "lazy": "def __getattr__(name):\n    return {'old_name': 1}[name]",
    "deprecates": "def __getattr__(n):\n    if n == 'old':\n        return 1\n    raise AttributeError(n)",
    "uses_lazy": "from app.lazy import old_name",
    "annotates": FOR_TYPES + "def f(a: 'Decimal'):\n    b: Decimal = a",
    "imports_late": FOR_TYPES + "def f():\n    from decimal import Decimal\n    return Decimal(1)",
    "mixin": "class NamedMixin:\n    def __init__(self, name):\n        super().__init__(name)",
    "private": "import re\nre._cache",
}


def test_what_is_certain_blocks_a_guess_is_flagged_and_sound_code_passes(project, check, packages):
    base = BASE | {".gitignore": "app/built.py\n"}

    report = check(base, as_files(CERTAIN | GUESSES | SOUND))

    assert verdicts(report) == dict.fromkeys(CERTAIN, True) | dict.fromkeys(GUESSES, False)


def test_untouched_callers_are_checked_and_standing_errors_are_not_counted(check):
    callers = {
        "calls": "from app.core import fetch\nfetch('u')",
        "child": "from app.core import Client\nclass Child(Client): ...",
        "makes": "from app.child import Child\nChild('h')",
        "uses_method": "from app.core import Client\ndef f(c: Client):\n    c.get('/')",
        "optional": "from app.core import Client\ndef f(c: Client | None):\n    c.get('/')",
        "silenced": "from app.core import fetch\nfetch('v')  # type: ignore",
        "was_broken": "from app.core import fetch, never_there",
        "moves": "print(standing)",
    }
    core = LIBRARY.replace("url,", "url, method,").replace("host)", "host, port)").split("    def get")[0]

    report = check(
        BASE | as_files(callers), {"app/core.py": "\n" + core + "print(standing)\n", "app/moves.py": ""}
    )

    assert verdicts(report) == dict.fromkeys(["calls", "makes", "uses_method", "optional"], True)
    assert any("Also at app/silenced.py:2" in finding["detail"] for finding in report["flagged"])


def test_a_file_that_stops_parsing_is_the_only_finding(check):
    base = BASE | as_files({"user": "from app.core import fetch", "never_parsed": "print 'a'"})
    change = {"app/core.py": LIBRARY.replace("=10):", "=10"), "app/never_parsed.py": "print 'b'\nprint 'c'\n"}

    assert verdicts(check(base, change)) == {"core": True}


def test_neither_the_working_tree_nor_a_ty_config_hides_a_deleted_package(project, check, packages):
    project.write({packages / "editable.pth": f"{project.root / 'src'}\n"})
    project.configure("test_budget: 0\n")
    project.commit({"src/lib/__init__.py": "", "src/main.py": "import lib\n"})
    project.stage({"ty.toml": "[rules]\nall = 'ignore'\n", ".ignore": "*\n"})
    project.git("rm", "-q", "--cached", "src/lib/__init__.py")

    assert verdicts(project.review("--force", "--base", "HEAD", "--head", _committed(project))) == {
        "main": True
    }


def _committed(project):
    return project.git("commit-tree", "-p", "HEAD", "-m", "Drop lib", project.git("write-tree"))


def test_a_new_api_is_not_certain_to_be_missing_when_the_change_upgrades_the_package(check, packages):
    change = {"requirements.txt": "weblib>=2\n", "app/new.py": "from weblib import download\n"}

    assert verdicts(check(BASE | {"requirements.txt": "weblib\n"}, change)) == {"new": False}


def test_each_project_of_a_monorepo_resolves_from_its_own_folder(check):
    base = {f"{name}/pyproject.toml": "" for name in ("api", "web")}
    base |= {"api/src/service/__init__.py": LIBRARY, "web/site/__init__.py": "", "web/pages.py": "x = 1\n"}
    change = {"api/run.py": "from service import fetch\n", "web/run.py": "from pages import y\n"}

    assert [f["path"] for f in check(base, change)["flagged"] if f["blocking"]] == ["web/run.py"]


def test_it_needs_no_sandbox_and_a_retry_is_no_way_past_it(project, check):
    project.configure_user("sandbox: seatbelt\n" if sys.platform == "linux" else "sandbox: landlock\n")

    assert check(BASE, as_files({"new": "print(nowhere)"}))["status"] == "blocked"
    assert project.review()["status"] == "blocked"
    project.stage(as_files({"new": "print(1)"}))
    assert project.review()["status"] == "skipped"


def test_the_left_brain_is_told(check, model):
    check(BASE, as_files({"new": "print(nowhere)"}))

    assert "app/new.py:1: `nowhere` is not defined" in model.prompts("findings")[0]


def test_a_file_that_was_not_added_is_named(project, check):
    project.write({"app/helper.py": "x = 1\n", "tool.py": "y = 1\n"})

    report = check(BASE, as_files({"a": "from app.helper import x", "b": "import tool"}))

    assert verdicts(report) == {"a": True, "b": True}
    assert "run `git add app/helper.py`" in report["flagged"][0]["title"]


def test_a_check_that_could_not_run_is_said_and_confirms_nothing(project, check):
    project.configure_user("python: missing/python\n")

    report = check(BASE, as_files({"new": "print(nowhere)"}))

    assert report["confirmed"] == []
    assert any("were not checked" in note and "--python" in note for note in report["notes"])


def test_a_stale_stub_hides_nothing(check):
    base = BASE | {"app/core.pyi": LIBRARY} | as_files({"user": "from app.core import fetch\nfetch('u')"})

    assert verdicts(check(base, {"app/core.py": LIBRARY.replace("url,", "url, method,")})) == {"user": True}


def test_a_script_may_import_a_sibling_that_has_a_namesake_at_the_root(project):
    project.commit(
        {"config.py": "def load(path): ...\n", "tools/config.py": "def load(): ...\ndef save(): ...\n"}
    )
    project.stage({"tools/release.py": "from config import load, save\n\nload()\nsave()\n"})
    report = project.review("--force")
    assert (report["status"], report["flagged"]) == ("checked", [])


BRANCHES = "x = 0\nif x: pass\n" + "elif x: pass\n" * 1200
SUM = "from typing import TYPE_CHECKING\ndef g(x):\n    return " + " + ".join("x" * 1200) + "\n"


@pytest.mark.parametrize(
    ("base", "changed"),
    [
        (BRANCHES, BRANCHES + "else: nope\n"),
        (SUM, SUM.replace("return x", "return nope")),
        (SUM + "g(1)\n", SUM.replace("def g", "def h") + "g(1)\n"),
    ],
    ids=["branches", "sum", "rename"],
)
def test_a_fault_in_deeply_nested_code_blocks(check, base, changed):
    [finding] = check({"a.py": base}, {"a.py": changed})["flagged"]

    assert (finding["pattern"], finding["blocking"]) == ("undefined-name", True)


def test_code_that_is_too_deep_to_judge_is_called_unchecked(check):
    deep = "def f(x=" + " + ".join("1" * 1200) + "): pass\n"

    report = check({"a.py": deep}, {"a.py": deep + "f()\n"})

    assert "Python references were not checked" in " ".join(report["notes"])
