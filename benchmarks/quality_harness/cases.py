"""The cases: small repositories kept as TOML, and real fixes that are undone.

A case file holds `kind`, `request` and, for a finished task, `done = true`. Then, by path: `[base]`, the
committed files; `[[replace]]` (path, old, new) and `[append]`, which make the staged change; and `[hidden]`,
the tests that no reviewer sees. A faulty case adds `[[fix]]`, and a missed subtask `missed`, a regular
expression for its name.
"""

import io
import json
import subprocess
import sys
import tarfile
import tomllib
from collections.abc import Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple

from dual_brain_gate.domain.errors import EditError, UsageError
from dual_brain_gate.domain.findings import Edit
from dual_brain_gate.git.edits import apply_edit

Files = Mapping[str, bytes]
FOLDER = Path(__file__).parents[1] / "quality_cases"
KINDS = ("clean", "logic", "security", "invented-api", "decision", "subtask")
REAL = "real bug"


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
    only: tuple[str, ...] = ()  # the ids of the hidden tests, where their files hold others too
    python: str = sys.executable

    @property
    def faulty(self) -> bool:
        return self.kind != "clean"

    @property
    def staged(self) -> Files:
        return {**self.base, **self.change}


def own_cases() -> list[Case]:
    return [_read_case(path) for path in sorted(FOLDER.glob("*.toml"))]


def corpus_cases(corpus: Path, clones: Path) -> list[Case]:
    try:
        rows = [json.loads(line) for line in corpus.read_text(encoding="utf-8").splitlines() if line.strip()]
        return [_undo_fix(row, clones.absolute()) for row in rows]
    except (OSError, ValueError, KeyError, TypeError) as error:
        fields = "repo, fix_sha, parent_sha, source_paths, test_paths and failing_tests"
        raise UsageError(f"Cannot read {corpus}: {error!r}.", f"Each line is JSON with {fields}.") from None


def select(cases: Sequence[Case], globs: Sequence[str]) -> list[Case]:
    for glob in globs:
        if not any(fnmatch(case.name, glob) for case in cases):
            names = ", ".join(case.name for case in cases)
            raise UsageError(f"No case is named {glob}.", f"Choose from: {names}.")
    return [case for case in cases if any(fnmatch(case.name, glob) for glob in globs)]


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


def _undo_fix(row: Mapping[str, Any], clones: Path) -> Case:
    """The fixed source with the tests from before the fix. No history goes along: it holds the answer."""
    clone = clones / row["repo"].rpartition("/")[2]

    def git(*args: str) -> bytes:
        done = subprocess.run(("git", "-C", str(clone), *args), capture_output=True)
        if done.returncode:
            hint = f"Put a full clone of {row['repo']} at {clone}."
            raise UsageError(done.stderr.decode(errors="replace").strip(), hint)
        return done.stdout

    with tarfile.open(fileobj=io.BytesIO(git("archive", row["parent_sha"]))) as archive:
        parent = {m.name: file.read() for m in archive if m.isfile() and (file := archive.extractfile(m))}
    fix, hidden = (
        {path: git("show", f"{row['fix_sha']}:{path}") for path in row[key]}
        for key in ("source_paths", "test_paths")
    )
    # A build writes these, and the package does not import without them.
    versions = ((Path(path).parent / "_version.py").as_posix() for path in fix)
    built = {path: (clone / path).read_bytes() for path in versions if (clone / path).is_file()}
    pythons = (clone / ".venv" / name for name in ("bin/python", "Scripts/python.exe"))
    return Case(
        f"{clone.name}-{row['fix_sha'][:7]}",
        REAL,
        built | parent | fix,
        {path: parent[path] for path in fix},
        fix,
        hidden,
        only=tuple(row["failing_tests"]),
        python=str(next(filter(Path.exists, pythons), sys.executable)),
    )
