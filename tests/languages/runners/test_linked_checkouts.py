"""Of a checkout that is linked into the project, tests can read the package and nothing else."""

import json
import sys
from pathlib import Path

import pytest

from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.languages.python import editable
from dual_brain_gate.languages.runners.toolchains import public_parts
from tests.languages.kits import NODE

PRIVATE = [".env", ".git/config", "notes.txt", "keys/prod.pem", "pad/.env", "pad/prod.env"]
PACKAGE = ["pad/__init__.py", "pad/data/table.csv"]
SCRIPTS = ["pyproject.toml", "local_settings.py", "deploy/__init__.py"]
SANDBOXES = pytest.mark.parametrize("sandbox", ["auto", *["landlock"] * (sys.platform == "linux")])


def make_files(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize(
    ("dist", "file", "text", "settings"),
    [
        ("pad", "_pad.pth", "{0}", ""),
        ("other", "other.pth", "{0}", '[tool.poetry]\npackages = [{ include = "pad" }]'),
        ("other", "other.pth", "{0}", '[tool.hatch.build.targets.wheel]\npackages = [\n"pad"]'),
        ("", "easy-install.pth", "{0}", ""),
        ("pad", "__editable___pad_finder.py", "MAPPING: dict[str, str] = {{'pad': '{0}/pad'}}", ""),
        ("pad", "_editable_impl_pad.py", "F.map_module('pad', '{0}/pad/__init__.py')", ""),
    ],
)
def test_each_kind_of_editable_install_gives_its_package_alone(dist, file, text, settings, tmp_path):
    checkout, packages = tmp_path / "checkout", tmp_path / "site-packages"
    make_files(checkout, PRIVATE + PACKAGE + SCRIPTS)
    (checkout / "pyproject.toml").write_text(settings)
    owner = packages / f"{dist}-1.dist-info/RECORD" if dist else checkout / "pad.egg-info/top_level.txt"
    make_files(packages, [file, owner])
    owner.write_text(f"{file},," if dist else "pad")
    (packages / file).write_text(text.format(checkout))

    [link] = editable.links([packages])

    wanted = ["pad/__init__.py", "pad/data", *["pad.egg-info"] * (not dist)]
    assert editable.importable(link) == {Path(name): checkout / name for name in wanted}


def test_what_the_sibling_ignores_is_hidden_unless_a_build_made_it(project):
    project.commit({".gitignore": "local*\n_version.py\n__pycache__\ndist\n", "pad/__init__.py": ""})
    make_files(project.root, ["pad/local.py", "pad/__pycache__/local.pyc", "pad/_version.py", "dist/a.js"])
    assert [part.name for part in public_parts(project.root / "pad")] == ["__init__.py", "_version.py"]
    assert public_parts(project.root / "dist") == [project.root / "dist"]


def test_an_ignored_module_at_the_top_of_the_sibling_is_hidden(project):
    project.commit({".gitignore": "local*\n", "src/pad.py": ""})
    make_files(project.root, ["src/local_settings.py"])
    link = editable.Link(project.root / "src", project.home / "pad.pth")
    assert list(editable.importable(link)) == [Path("pad.py")]


def test_a_sibling_that_git_refuses_to_read_is_not_opened_to_tests(project):
    project.commit({".gitignore": "local*\n", "pad/__init__.py": ""})
    make_files(project.root, ["pad/local.py"])
    (project.root / ".git/index").write_text("damaged")  # git fails as it does for another user's checkout
    with pytest.raises(CannotRunError, match="cannot tell which files"):
        public_parts(project.root / "pad")


@SANDBOXES
def test_a_python_test_imports_the_sibling_and_reads_none_of_its_other_files(sandbox, project):
    checkout = project.home / "checkout"
    make_files(checkout, PRIVATE + PACKAGE + SCRIPTS[:2])
    project.shell(sys.executable, "-m", "venv", "--without-pip", ".venv")
    (packages,) = project.root.glob(".venv/lib/*/site-packages")
    test = f"""
        import unittest, app
        class Test(unittest.TestCase):
            def test_reads(self):
                for name in {PRIVATE + SCRIPTS[:2]}:
                    self.assertRaises(OSError, open, "{checkout}/" + name)
                open(app.pad.__path__[0] + "/data/table.csv").close()
    """
    project.write({packages / "pad.pth": str(checkout)})
    project.commit({"app.py": "", "test_app.py": test})
    project.stage({"app.py": "import pad\n"})

    report = project.review("--force", env={"DUAL_BRAIN_SANDBOX": sandbox})

    assert "unittest: 1 passed" in json.dumps(report["confirmed"])


@SANDBOXES
def test_a_node_test_imports_a_linked_package_and_reads_none_of_its_other_files(sandbox, project):
    checkout = project.home / "checkout"
    make_files(checkout, [*PRIVATE, "credentials.json", "node_modules/inner/index.js"])
    project.write({checkout / "package.json": '{"main": "./pad/main.js"}'})
    project.write({checkout / "pad/main.js": 'require("inner");'})
    NODE.start(project)
    (project.root / "node_modules").mkdir()
    (project.root / "node_modules/pad").symlink_to(checkout)
    test = f"""await import("pad"); const fs = await import("node:fs");
    for (const name of {[*PRIVATE, "credentials.json"]})
      assert.throws(() => fs.readFileSync("{checkout}/" + name))"""
    project.commit({NODE.existing_test: NODE.test(test)})
    NODE.stage_change(project)

    report = project.review("--force", env={"DUAL_BRAIN_SANDBOX": sandbox})

    assert "node:test: 1 passed" in json.dumps(report["confirmed"])
