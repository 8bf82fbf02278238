"""Programs that a type checker rejects and Python runs. The gate has nothing to say about them."""

import re
import sys
from importlib.util import find_spec
from pathlib import Path

from tests.support.toolchains import require

PARTS = re.split(r"(?m)^=== (\w+)\n", Path(__file__).with_name("valid_programs.txt").read_text())
PROGRAMS = dict(zip(PARTS[1::2], PARTS[2::2], strict=True))
PACKAGES = "attr attrs pydantic pydantic_core annotated_types typing_inspection typing_extensions"


def test_valid_programs_are_neither_blocked_nor_flagged(project, check):
    project.write({".git/info/exclude": ".venv\n"})
    project.shell(sys.executable, "-m", "venv", "--without-pip", ".venv")
    (site_packages,) = project.root.glob(".venv/lib/*/site-packages")
    origins = (Path(find_spec(name).origin) for name in PACKAGES.split())
    installed = [each.parent if each.stem == "__init__" else each for each in origins]
    (django_packages,) = require("django").glob("lib/*/site-packages")
    for package in (*installed, *(django_packages / name for name in ("django", "asgiref", "sqlparse"))):
        (site_packages / package.name).symlink_to(package)
    base = {"app/__init__.py": "", "utils.py": "", "tools/utils.py": "slug = 1\n"}
    base[".gitignore"] = "build_info.py\nmade/\n"
    change = {f"app/{name}.py": text for name, text in PROGRAMS.items()}

    report = check(base, change | {"app/wrong.py": "from app.orm import Ordr\n"})

    found = [f"{finding['path']}: {finding['title']}" for finding in report["flagged"]]
    assert found == ["app/wrong.py: Module `app.orm` has no member `Ordr`"], "\n".join(found)
    ran = project.shell(".venv/bin/python", "-c", "import " + ", ".join(f"app.{name}" for name in PROGRAMS))
    assert ran.code == 0, ran.err
