"""Tests are those that the project itself runs."""

import venv

import pytest

RATES = '''\
"""
>>> USUAL
19
"""
USUAL = 19

def test_connection(host): ...

def gross(net):
    """
    >>> gross(100)
    119
    """
    return net + net * 19 // 100
'''
FAULTY = RATES.replace("net + net", "net - net")
OPTION = {"pytest.ini": "[pytest]\naddopts = --doctest-modules\n"}


def test_a_doctest_that_the_change_breaks_blocks_and_one_that_it_edits_does_not(project):
    project.commit(OPTION | {"rates.py": RATES})
    project.stage({"rates.py": FAULTY.replace(">>> USUAL\n19", ">>> USUAL\n20")})

    report = project.review("--force")

    found = {each["pattern"]: each for each in report["flagged"]}
    assert [(each["title"], each["line"]) for each in found.values() if each["blocking"]] == [
        ("rates.gross passed before this change and now fails", 9)
    ]
    assert (set(found), report["notes"][1:]) == ({"regression", "failing-new-test"}, [])


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_doctests_run_in_modules_and_pages(project, runner):
    if runner == "unittest":
        venv.create(project.root / ".venv", symlinks=True)
    page = ">>> from rates import gross\n>>> gross(200)\n238\n"
    command = "test:\n\tpytest --doctest-modules --doctest-glob='*.md'\n"
    project.stage({"Makefile": command, "rates.py": FAULTY, "guide.md": page})

    with project.tests_of("rates.py") as tests:
        results = [each for file in tests.runner.related(["rates.py"]) for each in tests.run(file).results]

    assert [(each.path, each.definition, each.outcome) for each in results] == [
        ("rates.py", "", "passed"),
        ("rates.py", "gross", "assertion"),
        ("guide.md", "", "assertion"),
    ]


@pytest.mark.parametrize(
    ("config", "related"),
    [
        ("# pytest --doctest-modules", []),
        ("commands = python -m unittest discover -s checks -p '*_checks.py'", ["checks/tax_checks.py"]),
        ("python_files = *_checks.py", ["checks/tax_checks.py"]),
    ],
)
def test_the_project_says_which_files_hold_tests(project, config, related):
    project.stage({"tox.ini": config, "rates.py": RATES, "checks/tax_checks.py": "import rates\n"})
    with project.tests_of("rates.py") as tests:
        assert tests.runner.related(["rates.py"]) == related
