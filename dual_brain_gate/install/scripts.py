"""Putting the gate into a hook script and taking it out again, with no change to what the script does.

A shell script stays where it is and gains a block at its top, which runs the script once more and then the
gate. So the script keeps its name and path, and no `exit` or `exec` gets around the gate. Any other hook is
moved aside, and run under its own name from a copy of its folder.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.git.repository import encode_text
from dual_brain_gate.install import launcher
from dual_brain_gate.install.hooks import BLOCK, MOVED, Hook, read
from dual_brain_gate.store import files

_SHEBANG = "#!/bin/sh\n"
_NEW = "# >>> dual-brain-gate made this script."
_ADDED = "# >>> dual-brain-gate added this block."
_SHELL = r"#! *\S*/(?:env +(?:-S +)?)?(?:ba|da|k|z|a)?sh(?: .*)?\r?\n"
_HUSKY_8 = r"(?:(?:#.*|\s*)\n)*?(?:\.|source) .*_/husky\.sh.*\n"
# It hands its own text to another program, or starts again with no variables.
_NEEDS_OWN_TEXT = (
    r"\benv +-|--pure\b|''exec|\bexec +(?!(?:\S*/)?(?:ba|z)?sh\b)[^\s\"$][^\n(`]*\$\{?0\b"
    r"|\b(?:sudo|python\S*|perl|ruby|node|sed|awk|tail|head|grep|cat|\w*sum) [^\n(`]*\$\{?(?:0|BASH_SOURCE)\b"
)
_RUNS_MOVED = """\
# dual-brain-gate moved this hook to {stage}{moved}, and runs it under its own name.
if [ "${{DUAL_BRAIN_IN_MOVED_HOOK-}}" -ef "$0" ]; then . "$(dirname "$0")/{stage}{moved}"; exit; fi
here=$(CDPATH='' cd "$(dirname "$0")" && pwd -P) && copy=$(mktemp -d "$here.XXXXXX") || exit
trap 'rm -rf "$copy"' EXIT; trap 'exit 1' HUP INT TERM
cp -RPpl "$here/." "$copy" 2>/dev/null || cp -RPpf "$here/." "$copy" || exit
rm -f "$copy/{stage}" "$copy/.gitignore"; echo '*' >"$copy/.gitignore"
mv "$copy/{stage}{moved}" "$copy/{stage}" || exit
name=$(basename "$0" .legacy); [ "$name" = {stage} ] || ln -sf {stage} "$copy/$name"
status=0; DUAL_BRAIN_IN_MOVED_HOOK=$here/${{0##*/}} {shell}"$copy/$name" "$@" || status=$?
rm -f "$copy/{stage}" "$copy/.gitignore"; cp -RPpn "$copy/." "$here" 2>/dev/null || true
exit $status
"""
_RUNS_MOVED_PATTERN = r"(?s)# dual-brain-gate moved this hook .*?\nexit \$status\n"
# What the first release wrote: a script of its own, or a line in husky's.
_FIRST_SCRIPT = (
    r"#!/bin/sh\n# Written by `dual-brain-gate init`\.\n(?:earlier=.*\nif .*\n)?"
    r'exec .* run --hook(?: "\$1")?\n'
)
_FIRST_LINE = r'(?m)(?:\n(?=.*\n\Z)|^\n|^)dual-brain-gate run --hook(?: "\$1")?\n'


def add(hook: Hook, program: Sequence[str], arguments: str) -> list[str]:
    """To a script that does not hold the gate. Returns what the user should know."""
    script, notes = hook.script, []
    if not os.path.lexists(script):
        _write(script, _SHEBANG + _block(hook, program, arguments, is_new=True), 0o755)
        return []
    if not _takes_block(hook):
        notes = [move_aside(hook, script, script)]
    text = read(script)
    head = re.match(f"(?:#!.*\n)?(?:{_HUSKY_8})?" if not hook.is_husky else "(?:#!.*\n)?", text)
    end = head.end() if head else 0
    _write(script, text[:end] + _block(hook, program, arguments, is_new=False) + text[end:])
    return notes


def move_aside(hook: Hook, script: Path, stand_in: Path) -> str:
    """Leaves a script at `stand_in` that runs it."""
    moved = script.with_name(hook.stage + MOVED)
    if os.path.lexists(moved):
        raise UsageError(f"Both {script} and {moved} exist.", "Remove or merge one, and run `init` again.")
    is_on = hook.is_husky or os.access(script, os.X_OK)
    body = _RUNS_MOVED.format(stage=hook.stage, moved=MOVED, shell="sh -e " if hook.is_husky else "")
    script.rename(moved)
    try:
        _write(stand_in, _SHEBANG + body * is_on, 0o755)
    except OSError:
        moved.rename(script)
        raise
    fate = "it runs first, under its own name" if is_on else "it is not executable, so it still does not run"
    return f"Kept your {hook.stage} hook as {moved.name}; {fate}."


def remove(hook: Hook, script: Path) -> bool:
    """Whether the script held the gate. All else in it is kept."""
    text = "" if script.is_symlink() else read(script)
    rest = _SHEBANG if re.fullmatch(_FIRST_SCRIPT, text) else re.sub(BLOCK, "", text)
    if hook.is_husky:
        rest = re.sub(_FIRST_LINE, "", rest)
    if rest == text:
        return False
    _write(script, rest)
    was_made = _NEW in text or not re.search(BLOCK, text)
    if not move_back(hook, script) and was_made and rest.rstrip() in ("", _SHEBANG.rstrip()):
        script.unlink()
    return True


def move_back(hook: Hook, script: Path) -> bool:
    """Unless the user has added to the script that stands in for it."""
    moved = script.with_name(hook.stage + MOVED)
    if not os.path.lexists(moved) or re.sub(_RUNS_MOVED_PATTERN, "", read(script)) != _SHEBANG:
        return False
    moved.replace(script)
    return True


def _takes_block(hook: Hook) -> bool:
    script = hook.script
    if script.is_symlink() or not script.is_file() or script.stat().st_nlink > 1:
        return False
    text = read(script)
    if re.search(_RUNS_MOVED_PATTERN, text):
        return True
    is_shell = re.match(_SHELL, text) or not text.startswith("#!")  # git gives such a script to sh
    runs = hook.is_husky or (is_shell and os.access(script, os.X_OK))
    return bool(runs) and "\0" not in text and not re.search(_NEEDS_OWN_TEXT, text)


def _block(hook: Hook, program: Sequence[str], arguments: str, is_new: bool) -> str:
    is_push = hook.stage == "pre-push"
    feed = 'printf %s "${refs%.}" | ' if is_push else ""  # both the script and the gate need git's input
    rest = f'{feed}DUAL_BRAIN_IN_HOOK=$self {"sh -e " * hook.is_husky}"$0" "$@"'
    start = [f"  {line}" for line in launcher.start(program, arguments)]
    # git-lfs installs no hook where it finds one, and its files would then never be uploaded.
    needs_lfs = is_push and is_new and hook.script == hook.path
    lfs = [
        '  if test -d "$(git rev-parse --git-common-dir)/lfs/objects" && command -v git-lfs >/dev/null; then',
        f'    [ -n "${{DUAL_BRAIN_PROBE-}}" ] || {feed}git lfs pre-push "$@" || exit',
        "  fi",
    ]
    lines = [
        f"{_NEW if is_new else _ADDED} `dual-brain-gate uninstall` undoes that.",
        "# It runs the commands below it, then the gate. `doctor` fires it without them.",
        f'case ${{0##*/}} in {hook.stage}*) if ! [ "${{DUAL_BRAIN_IN_HOOK-}}" -ef "$0" ]; then',
        "  case $0 in /* | ?:*) self=$0 ;; *) self=$PWD/$0 ;; esac",
        *(["  refs=$(cat; echo .)"] if is_push else []),
        f'  [ -n "${{DUAL_BRAIN_PROBE-}}" ] || {rest} || exit',
        *(lfs if needs_lfs else []),
        *([f"  {feed}(", *(f"  {line}" for line in start), "  )"] if is_push else start),
        "  exit",
        "fi esac",
        "# <<< dual-brain-gate",
    ]
    return "\n".join(lines) + "\n"


def _write(script: Path, text: str, mode: int = 0) -> None:
    mode = mode or script.stat().st_mode
    files.write(script, encode_text(text))
    script.chmod(mode)
