"""The layouts that Poetry 2.5, Pipenv 2026.14, Hatch 1.18, PDM 2.29, tox 4 and micromamba 2 make."""

import venv

import pytest

from dual_brain_gate.languages.python import managers

POETRY = "~/.cache/pypoetry/virtualenvs"
HATCH = "~/.local/share/hatch/env/virtual/shop/{project}"
CONDA = {
    "environment.yml": "name: shop\n",
    "~/.conda/environments.txt": "{home}/envs/api\n{home}/envs/shop\n",
}


def test_a_project_is_named_as_poetry_names_it():
    assert managers._digest("/srv/shop") == "58fqC6Q1"


@pytest.mark.parametrize(
    ("wanted", "other", "files", "env"),
    [
        (POETRY + "/shop-{project}-py3.11", POETRY + "/shop-AAAAAAAA-py3.11", {}, {}),
        (
            "~/envs/shop-{project}-py3.11",
            "~/envs/shop-{project}-py3.12",
            {
                "~/.config/pypoetry/config.toml": '[virtualenvs]\npath = "~/envs"\n',
                "~/envs/envs.toml": '[shop-{project}]\nminor = "3.11"\npatch = "3.11.7"\n',
            },
            {},
        ),
        ("~/.local/share/virtualenvs/repo-{pipfile}", "~/.local/share/virtualenvs/repo-AAAAAAAA", {}, {}),
        ("~/envs/named", "~/envs/other", {".venv": "named\n"}, {"WORKON_HOME": "~/envs"}),
        (HATCH + "/hatch-test.py3.11", HATCH + "/shop", {}, {}),
        (HATCH + "/shop", HATCH + "/shop-build", {}, {}),
        ("~/pdm/shop-3.11", "~/pdm/shop-3.12", {".pdm-python": "{home}/pdm/shop-3.11/bin/python"}, {}),
        (
            "~/envs/shop",
            "~/envs/api",
            CONDA,
            {"CONDA_PREFIX": "{home}/envs/api", "CONDA_DEFAULT_ENV": "base"},
        ),
        ("~/envs/api", "~/envs/shop", CONDA, {"CONDA_PREFIX": "{home}/envs/api", "CONDA_DEFAULT_ENV": "api"}),
        (".tox/py311", ".tox/lint", {}, {}),
    ],
)
def test_an_environment_is_found_where_its_tool_keeps_it(project, wanted, other, files, env):
    places = {"project": project.root, "pipfile": project.root / "Pipfile"}
    names = {name: managers._digest(str(path)) for name, path in places.items()} | {"home": project.home}

    def placed(name):
        return project.root / name.format(**names).replace("~", str(project.home))

    project.write({placed(name): text.format(**names) for name, text in files.items()})
    project.stage({"shop.py": "", "environment.yml": files.get("environment.yml", "")})
    project.env |= {name: value.format(**names) for name, value in env.items()}
    for name in (wanted, other):
        venv.create(placed(name), symlinks=True)

    with project.tests_of("shop.py") as tests:
        assert tests.runner._interpreter.executable == placed(wanted) / "bin/python"


def test_a_pointer_that_git_tracks_chooses_no_interpreter(project):
    venv.create(project.home / "chosen", symlinks=True)
    project.stage(
        {"shop.py": "", ".pdm-python": f"{project.home}/chosen/bin/python", ".venv": "../home/chosen"}
    )

    with project.tests_of("shop.py") as tests:
        assert not tests.runner._interpreter.executable.is_relative_to(project.home)
