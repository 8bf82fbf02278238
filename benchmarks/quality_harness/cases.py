"""The cases: small repositories kept as TOML.

A case file holds `kind`, `request` and, for a finished task, `done = true`. Then, by path: `[base]`, the
committed files; `[[replace]]` (path, old, new) and `[append]`, which make the staged change; and `[hidden]`,
the tests that no reviewer sees. A faulty case adds `[[fix]]`, and a missed subtask `missed`, a regular
expression for its name.
"""

import tempfile
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from dual_brain_gate.domain.errors import EditError, UsageError
from dual_brain_gate.domain.findings import Edit
from dual_brain_gate.git.edits import apply_edit
from quality_harness.workspace import Workspace

Files = Mapping[str, bytes]
FOLDER = Path(__file__).parents[1] / "quality_cases"
KINDS = ("clean", "logic", "security", "invented-api", "decision", "subtask")


class Case(NamedTuple):
    name: str
    kind: str
    base: Files
    change: Files  # whole files, as are the next two
    fix: Files
    hidden: Files
    request: str = ""
    done: bool = False
    missed: str = ""

    @property
    def faulty(self) -> bool:
        return self.kind != "clean"

    @property
    def staged(self) -> Files:
        return {**self.base, **self.change}


def own_cases() -> list[Case]:
    return [_read_case(path) for path in sorted(FOLDER.glob("*.toml"))]


@contextmanager
def staged(case: Case) -> Iterator[Workspace]:
    """The base is committed and the change is staged. The hidden tests and the fix are not in it."""
    with tempfile.TemporaryDirectory(prefix="dual-brain-quality-") as folder:
        space = Workspace(Path(folder))
        space.commit({name: content.decode() for name, content in case.base.items()})
        space.stage({name: content.decode() for name, content in case.change.items()})
        yield space


def edited(files: Files, edits: Sequence[Edit]) -> dict[str, bytes]:
    """The new contents of the files that the edits name."""
    result: dict[str, bytes] = {}
    for edit in edits:
        result[edit.path] = apply_edit(result.get(edit.path, files.get(edit.path)), edit)
    return result


def _read_case(path: Path) -> Case:
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8"))
        base, hidden = (
            {name: text.encode() for name, text in data[key].items()} for key in ("base", "hidden")
        )
        change = edited(base, [Edit(**edit) for edit in data.get("replace", ())])
        for name, text in data.get("append", {}).items():
            change[name] = change.get(name, base.get(name, b"")) + text.encode()
        fix = edited(base | change, [Edit(**edit) for edit in data.get("fix", ())])
        if data["kind"] not in KINDS or bool(fix) == (data["kind"] == "clean"):
            raise ValueError(f"`kind` is one of {KINDS}, and all but the first have a `fix`")
        asked = (data["request"].strip(), data.get("done", False), data.get("missed", ""))
        return Case(path.stem, data["kind"], base, change, fix, hidden, *asked)
    except (ValueError, KeyError, TypeError, EditError) as error:
        raise UsageError(f"{path} is not a case: {error!r}.", f"{__file__} gives the format.") from None
