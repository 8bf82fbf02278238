"""Real changes that are harmless at any size: a typo, a config value, a consistent rename."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.domain.phrases import some
from dual_brain_gate.languages import syntax
from dual_brain_gate.languages.syntax import values
from dual_brain_gate.triggers import kinds
from dual_brain_gate.triggers.aside import Verdict
from dual_brain_gate.triggers.reading import Reading

_LOGIC_KEYS = {
    *("run", "script", "scripts", "command", "commands", "cmd", "shell", "entry", "entrypoint", "exec"),
    *("if", "when", "condition", "expr", "expression", "query", "sql", "code", "prompt"),
}
_OPPOSITES = ("un", "in", "im", "ir", "il", "de", "a")
_VERSIONED = ("go.mod", "gemfile", "pom.xml", "version")
_CODE_IN_TEXT = ("{{{}", "{{{{ {}", "%({})", "${}", "{}(")  # a placeholder or a call
_MARKUP = (".html", ".htm", ".po", ".pot", ".tex", ".jinja", ".j2", ".xml", ".1")


def verdict(reading: Reading, renamed: Sequence[FileChange]) -> Verdict | None:
    file = reading.file
    if file.status == "renamed" and not reading.size:
        return "rename", f"{file.old_path} is now {file.path}"
    if (
        file.content != "text"
        or not (reading.removed or reading.added)
        or file.status in ("added", "deleted")
    ):
        return None
    if fixed := _typo(reading):
        return "typo", fixed
    if changed := _config_values(reading) or _version(reading):
        return "config-value", changed
    if now := _follows_a_file(reading, renamed) or _local_rename(reading):
        return "rename", now
    return None


def _changed_words(reading: Reading, pattern: str) -> list[tuple[str, str]] | None:
    """The words that were replaced, if nothing else in the lines was."""
    old, new = (
        re.split(f"({pattern})", "\n".join(side.values())) for side in (reading.removed, reading.added)
    )
    if old[::2] != new[::2]:
        return None
    return [(was, now) for was, now in zip(old[1::2], new[1::2], strict=True) if was != now]


def _typo(reading: Reading) -> str:
    words = _changed_words(reading, "[A-Za-z]+") if len(reading.removed) == len(reading.added) == 1 else None
    if not words or len(words) > 2 or not all(_is_misspelling(*pair) for pair in words):
        return ""
    line = "".join(reading.removed.values())
    if any(form.format(was) in line for was, _ in words for form in _CODE_IN_TEXT):
        return ""
    if reading.shapes:  # it must be in a sentence: a name or a key means something to the program
        old, new = (set(shape.keys) for shape in reading.shapes)
        is_prose = all(" " in key and key.lstrip("=r#")[0] in "\"'`(" for key in old ^ new) and old != new
    else:
        is_prose = kinds.is_prose(reading.file.path) or reading.file.path.endswith(_MARKUP)
    return f"`{words[0][0]}` is now spelled `{words[0][1]}`" if is_prose else ""


def _is_misspelling(was: str, now: str) -> bool:
    was, now = was.lower(), now.lower()
    short, long = sorted((was, now), key=len)
    if len(long) < 3 or any(long == prefix + short for prefix in _OPPOSITES):
        return False
    lost, gained = Counter(was) - Counter(now), Counter(now) - Counter(was)
    return max(lost.total(), gained.total()) <= (1 if len(long) < 7 else 2) and (
        was[0] == now[0] or was[-1] == now[-1]
    )


def _config_values(reading: Reading) -> str:
    file = reading.file
    if not reading.shapes or syntax.language_of(file.path):
        return ""
    old = values.entries(file.old_path, file.old_text) or ()
    new = values.entries(file.path, file.new_text) or ()
    before, after = (Counter((entry.key, entry.value) for entry in side) for side in (old, new))
    changed = list((before - after) + (after - before))
    same_keys = Counter(e.key for e in old if e.key[-1:] != (values.ITEM,)) == Counter(
        e.key for e in new if e.key[-1:] != (values.ITEM,)
    )
    has_logic = any(
        not _LOGIC_KEYS.isdisjoint(key) or "\n" in value or "{{" in value for key, value in changed
    )
    if not changed or not same_keys or has_logic or {e.key for e in old} != {e.key for e in new}:
        return ""
    keys = list(dict.fromkeys(".".join(part for part in key if part != values.ITEM) for key, _ in changed))
    return f"only values changed: {some(keys, 3)}"


def _version(reading: Reading) -> str:
    """Version numbers in a manifest that is not parsed, or in a constant that says it is one."""
    path = reading.file.path
    is_manifest = kinds.split(path)[1] in _VERSIONED or kinds.is_requirements(path)
    if not is_manifest and not all(_names_a_version(row) for row in reading.added.values()):
        return ""
    if any(" if " in f" {row.strip()}" for row in reading.added.values()):
        return ""
    return "only a version number changed" if _changed_words(reading, r"\d+(?:\.\d+)+[\w.+-]*") else ""


def _names_a_version(row: str) -> bool:
    return "version" in row.lower().replace("conversion", "").replace("inversion", "")


def _follows_a_file(reading: Reading, renamed: Sequence[FileChange]) -> str:
    """Imports that follow a file to its new name."""
    moves = {pair for f in renamed for pair in zip(_parts(f.old_path), _parts(f.path), strict=False)}
    words = _changed_words(reading, r"\w+") if moves else None
    return f"it follows the rename of `{words[0][0]}`" if words and moves.issuperset(words) else ""


def _parts(path: str) -> list[str]:
    """The file's name first."""
    return re.findall(r"\w+", posixpath.splitext(path)[0])[::-1]


def _local_rename(reading: Reading) -> str:
    file = reading.file
    if not reading.shapes or len(reading.shapes[0].keys) != len(reading.shapes[1].keys):
        return ""
    old, new = reading.shapes
    swaps = [
        (was, now, line) for was, now, line in zip(old.keys, new.keys, old.lines, strict=True) if was != now
    ]
    pairs = {was: now for was, now, _ in swaps}
    is_one_to_one = len({swap[:2] for swap in swaps}) == len(set(pairs.values())) == len(pairs)
    if not is_one_to_one or not all(name.isidentifier() for pair in pairs.items() for name in pair):
        return ""
    if (
        (language := syntax.language_of(file.path))
        and language.underscore_drops
        and "_" in (*pairs, *pairs.values())
    ):
        return ""
    before = syntax.occurrences(file.old_path, file.old_text, {*pairs, *pairs.values()})
    changed = Counter((was, line) for was, _, line in swaps)
    declarations = [o for o in before if o.role == "declare" and (o.name, o.line) in changed]
    if any(o.member and not o.name.startswith("_") for o in declarations):
        return ""
    # All that those declarations reach was renamed, nothing else was, and no new name was taken.
    reached = Counter((o.name, o.line) for o in before if any(d.reaches(o) for d in declarations))
    taken = any(d._replace(name=pairs[d.name]).reaches(o) for d in declarations for o in before)
    if taken or reached != changed:
        return ""
    return ", ".join(f"`{was}` is now `{now}`" for was, now in list(pairs.items())[:3]) + " throughout"
