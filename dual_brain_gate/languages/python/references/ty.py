"""Running ty on a snapshot. It executes none of the project's code, so it needs no sandbox."""

import json
import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import mkdtemp

from ty import find_ty_bin

from dual_brain_gate.domain.codebase import AS_IS, Codebase, Overlay
from dual_brain_gate.domain.errors import CannotRunError, OutOfTimeError
from dual_brain_gate.git.repository import encode_text
from dual_brain_gate.languages.faults import Diagnostic
from dual_brain_gate.languages.python import installed
from dual_brain_gate.languages.python.environment import Environment

_WRONG_ARGUMENTS = (
    *("missing-argument", "unknown-argument", "too-many-positional-arguments", "no-matching-overload"),
    *("parameter-already-assigned", "positional-only-parameter-as-kwarg"),
)
# The rules that count, each with the fault that it shows.
PATTERNS = {
    "invalid-syntax": "syntax-error",
    "import-not-found": "missing-module",
    "missing-module-member": "missing-member",
    "missing-attribute": "missing-attribute",
    "missing-union-attribute": "missing-attribute",
    "unresolved-reference": "undefined-name",
} | dict.fromkeys(_WRONG_ARGUMENTS, "wrong-arguments")
_OLDEST, _NEWEST = (3, 7), (3, 15)


def diagnose(
    environment: Environment, files: Sequence[str], tree: str = "", edited: Overlay = AS_IS
) -> list[Diagnostic]:
    if not files:
        return []
    codebase = environment.codebase
    tree, listing = tree or codebase.change.new_tree, codebase.files(tree)
    # ty prefers a stub to its module, and a stub that the change forgot would hide the fault.
    stubs = dict.fromkeys(path for path in listing if path.endswith(".pyi") and path[:-1] in listing)
    with codebase.checkout(tree, {**stubs, **_without_module_getattr(codebase, tree, edited)}) as site:
        work = Path(mkdtemp(dir=site.scratch))
        (work / "ty.toml").write_bytes(encode_text(_config(environment, site.root, work)))
        (work / "files").write_bytes(encode_text("".join(f"./{path}\n" for path in files)))
        # With a config file of its own, ty reads none of the project's.
        options = ("--config-file", str(work / "ty.toml"), "--output-format=gitlab", "--exit-zero")
        try:
            done = subprocess.run(
                (find_ty_bin(), "check", *options, "--project", str(site.root), f"@{work / 'files'}"),
                cwd=site.root,
                env={name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=codebase.deadline.remaining,
            )
            rows = json.loads(done.stdout)
        except subprocess.TimeoutExpired:
            raise out_of_time(codebase) from None
        except OSError as error:
            raise _unchecked(str(error)) from None
        except ValueError:
            raise _unchecked(codebase.tidy(done.stderr.decode(errors="replace"))) from None
        named = set(map(_path, rows)).intersection(files)
        lines = {path: (site.root / path).read_bytes().splitlines() for path in named}
    found = []
    for row in rows:
        rule, path, begin = row["check_name"], _path(row), row["location"]["positions"]["begin"]
        if rule in PATTERNS and path in lines:
            code = b"".join(lines[path][begin["line"] - 1 : begin["line"]]).decode(errors="replace").strip()
            message = codebase.without_secrets(row["description"].removeprefix(f"{rule}: "))
            found.append(Diagnostic(path, begin["line"], begin["column"] - 1, rule, message, code))
    return sorted(set(found))


def out_of_time(codebase: Codebase) -> OutOfTimeError:
    message = f"The deadline of {codebase.deadline.seconds:g} s passed during the reference check."
    return OutOfTimeError(message, "Give it a longer `deadline`.")


def _path(row: dict[str, dict[str, str]]) -> str:
    return Path(row["location"]["path"]).as_posix()


def _unchecked(why: str) -> CannotRunError:
    message = f"Python references were not checked: ty did not run ({' '.join(why.split())[:200]})."
    return CannotRunError(message, "Reinstall dual-brain-gate with its dependencies.")


def _config(environment: Environment, root: Path, work: Path) -> str:
    version = "{}.{}".format(*min(max(environment.version, _OLDEST), _NEWEST))
    # The real environment's .pth files may lead into the working tree. This one only lists its packages.
    packages = work / ("Lib/site-packages" if os.name == "nt" else f"lib/python{version}/site-packages")
    packages.mkdir(parents=True)
    listed = "".join(f"{folder}\n" for folder in installed.package_folders(environment.interpreter))
    (packages / "installed.pth").write_bytes(encode_text(listed))
    settings = {
        "environment.root": [str(root / each) for each in environment.roots if (root / each).is_dir()],
        "environment.python": str(work),
        "environment.python-version": version,
        "environment.python-platform": "all",
        "analysis.respect-type-ignore-comments": False,
        "src.respect-ignore-files": False,
    }
    return "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items())


def _without_module_getattr(codebase: Codebase, tree: str, edited: Overlay) -> Overlay:
    """ty accepts any name from a module with `__getattr__`, though most serve a few deprecated ones."""
    overlay = dict(edited)
    for match in codebase.grep(["def __getattr__("], globs=["*.py"], tree=tree):
        data = overlay.get(match.path) or codebase.read_bytes(match.path, tree)
        if match.text.startswith("def") and isinstance(data, bytes):
            overlay[match.path] = re.sub(rb"(?m)^def __getattr__", b"def _hidden_get", data)
    return overlay
