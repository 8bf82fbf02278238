"""A language is one module and one line of the registry."""

import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest

from dual_brain_gate import languages
from tests.languages.kits import blockers

RUBBLE = """
from dual_brain_gate.languages.base import Grammar, Language


class Rubble(Language):
    name = "rubble"
    suffixes = (".rub",)
    grammar = Grammar("tree_sitter_go:language", functions=("function_declaration",))
    test_files = "_check[.]rub$"
    runners = ("rubble",)


LANGUAGE = Rubble()
"""
SOURCE = "package a\n\nfunc total() int {\n\treturn add(1, 2)\n}\n"


@pytest.fixture
def rubble(tmp_path, monkeypatch):
    (tmp_path / "rubble.py").write_text(RUBBLE)
    monkeypatch.setattr(languages, "__path__", [*languages.__path__, str(tmp_path)])
    monkeypatch.setattr(languages, "REGISTRY", (*languages.REGISTRY, "rubble"))
    caches = (languages._loaded, languages.test_pattern)
    for each in caches:
        each.cache_clear()
    yield
    for each in caches:
        each.cache_clear()


def test_a_registered_language_is_triaged_checked_and_known_to_the_config(rubble, project):
    project.configure("projects: [{path: elsewhere, runner: rubble}]")
    project.commit({"a.rub": SOURCE})

    project.stage({"a.rub": SOURCE.replace("1, 2", "\n\t\t1,\n\t\t2,\n\t")})
    assert project.triage()["rule"] == "formatting"
    project.stage({"a.rub": SOURCE.replace("2)", "2")})
    assert blockers(project.review("--force"))["a.rub"]["pattern"] == "syntax-error"
    assert languages.is_test("a_check.rub")


def test_an_unknown_runner_is_refused_with_the_known_ones(project):
    project.configure("projects: [{runner: nose}]")
    project.stage({"a.py": "a = 1\n"})

    result = project.gate("run")

    assert result.code == 2
    assert "config.yaml:1: `runner` cannot be 'nose'" in result.text
    assert (
        "auto, python, node, vitest, jest, mocha, go, cargo, maven, rspec, minitest, command" in result.text
    )


def test_the_registry_loads_no_parser_checker_or_runner():
    code = "import sys, dual_brain_gate.languages as each; list(each.all_languages()); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout

    own = set(re.findall(r"dual_brain_gate\.languages\.(\S+)", loaded))
    assert own == {"base", *languages.REGISTRY}
    assert "tree_sitter" not in loaded


def test_all_that_a_language_loads_late_exists():
    sources = Path(languages.__file__).parent.glob("*/__init__.py")
    names = [name for path in sources for name in re.findall(r'lazy\("(.+)"\)', path.read_text())]
    assert names
    assert all(callable(resolve_name(f"{languages.__name__}.{name}")) for name in names)
