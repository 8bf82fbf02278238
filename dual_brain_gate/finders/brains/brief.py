"""All that a model may see, and how it becomes a prompt. The wording lives in prompts/.

There is no field for the author's reasoning, conversation or self-assessment. Commit messages and a pull
request's body are self-assessment.
"""

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from importlib import resources
from pathlib import PurePosixPath
from typing import NamedTuple

from dual_brain_gate.domain.change import FileChange, Match, split_lines
from dual_brain_gate.domain.codebase import Runner
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.domain.findings import FROM_MODEL
from dual_brain_gate.domain.memory import Memory, MemoryItem, Verdict
from dual_brain_gate.domain.report import Request
from dual_brain_gate.domain.reviewer import CHARACTERS_PER_TOKEN, Prompt
from dual_brain_gate.finders.brains import sources, symbols
from dual_brain_gate.finders.brains.excerpts import Excerpt
from dual_brain_gate.finders.brains.replies import Answer, Rule, outline, schema_of
from dual_brain_gate.finders.brains.sources import Listing, bullets, data
from dual_brain_gate.git.repository import SYMLINK_MODE
from dual_brain_gate.languages import is_test, syntax
from dual_brain_gate.memory.relevance import stems
from dual_brain_gate.workspace import Workspace

_MAX_REJECTIONS = 10
_RULE_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md")
_MAX_RULE_FILES, _MAX_LINKS = 20, 8
# Every review pays for these, so they stay small even when the model has room.
_RULES_LIMIT, _CALLERS_LIMIT, _EXAMPLE_LIMIT = 6000, 1500, 1000
_MAX_FUNCTIONS, _CALLS_EACH = 8, 3
_TEST_START = r"\s*((async )?def test|func Test|#\[(\w+::)?test\]|@Test|(it|test)(\.\w+)?\()"


class Brief(NamedTuple):
    request: str
    constraints: tuple[str, ...]
    rules: Sequence[str]  # like `context`, as blocks of the prompt
    memory: tuple[MemoryItem, ...]
    rejections: tuple[Verdict, ...]
    silenced: tuple[str, ...]
    focus: tuple[str, ...] = ()  # names of prompts
    excerpts: tuple[Excerpt, ...] = ()
    elsewhere: tuple[str, ...] = ()  # changed files that this part does not show
    context: Sequence[str] = ()

    @classmethod
    def of(cls, workspace: Workspace, request: Request, memory: Memory) -> "Brief":
        """What all calls of a review share."""
        rules = _rule_files(workspace, part_limit(workspace.settings.context_tokens) // 8)
        if memory.rules:
            rules.append(data("rules that the project has adopted", bullets(memory.rules)))
        by_model = (each for each in memory.rejections if each.origin in (FROM_MODEL, ""))
        rejections = tuple(each for each in by_model if not workspace.is_private(each.path))
        return cls(request.text, request.constraints, rules, memory.items, rejections, memory.silenced)

    @property
    def bearing_rejections(self) -> list[Verdict]:
        """Those on the files that are shown, then those that share words with the change, then the latest.

        The last are there only to be named as repeated, so they come without their reasons.
        """
        shown = {path for each in self.excerpts for path in (each.file.path, each.file.old_path)}
        words = stems(" ".join(row for each in self.excerpts for row in each.rows if self.rejections))

        def distance(verdict: Verdict) -> int:
            if verdict.path in shown:
                return 0
            shared = words & stems(f"{verdict.title} {verdict.why}")
            return 1 if verdict.pattern in self.silenced or len(shared) > 1 else 2

        nearest = sorted(self.rejections, key=lambda each: (distance(each), -each.time))[:_MAX_REJECTIONS]
        return [each._replace(why="") if distance(each) == 2 else each for each in nearest]

    def render(self) -> str:
        """What seldom changes comes first, for providers' prefix caches."""
        blocks = [*self.rules]
        if self.constraints:
            blocks.append("Constraints:\n" + bullets(self.constraints))
        if self.silenced:
            patterns = ", ".join(self.silenced)
            blocks.append(f"This project has rejected these patterns; do not report them: {patterns}.")
        if self.memory:
            blocks.append(data("memory", bullets(f"{m.id} [{m.type}] {m.text}" for m in self.memory)))
        if rejected := [
            f'{v.id} ({v.path}) "{v.title[:200]}"' + (f": {v.why[:400]}" if v.why else "")
            for v in self.bearing_rejections
        ]:
            blocks.append(data("earlier findings that the project rejected, and why", bullets(rejected)))
        blocks += map(instructions, self.focus)
        if self.request:
            blocks.append(data("request: what the user asked for, verbatim", self.request))
        blocks += (data(excerpt.title, "\n".join(excerpt.rows)) for excerpt in self.excerpts)
        if self.elsewhere:
            blocks.append(data("also changed, not shown here", "\n".join(self.elsewhere)))
        return "\n\n".join([*blocks, *self.context])


def part_limit(context_tokens: int) -> int:
    """Characters of change in one call: half of the context, leaving room for lookups and the reply."""
    return context_tokens * CHARACTERS_PER_TOKEN // 2


@cache
def instructions(name: str) -> str:
    return (resources.files(__package__) / "prompts" / f"{name}.md").read_text("utf-8").strip()


def build_prompt(role: str, blocks: Sequence[str], shape: type[Answer], omit: Collection[str] = ()) -> Prompt:
    """The system message depends on the role and the reply's shape alone, so providers can cache it."""
    schema = schema_of(shape, omit)
    system = f"{instructions(role)}\n\n{instructions('rules')}\n{outline(schema)}"
    return Prompt(system, "\n\n".join(blocks), shape.schema_name, schema, may_continue=role == "left")


def correction_prompt(correction: MemoryItem, earlier: Sequence[MemoryItem]) -> Prompt:
    """Asks what a correction has in common with earlier ones."""
    listed = bullets(f"{item.id} [{item.type}] {item.text[:400]}" for item in earlier)
    blocks = [data("earlier", listed or "nothing"), data("the new correction", correction.text)]
    return build_prompt("correction", blocks, Rule)


def continued(prompt: Prompt, *blocks: str) -> Prompt:
    """A later call that begins as the earlier one did."""
    return prompt._replace(user="\n\n".join([prompt.user, *blocks]))


def _rule_files(workspace: Workspace, budget: int) -> list[str]:
    """The repository's own, those in the folders that the change touches, and what they import."""
    tree = workspace.rules_tree or workspace.change.new_tree
    above = (folder for file in workspace.change.files for folder in PurePosixPath(file.path).parents)
    pending = [str(folder / name) for folder in sorted({PurePosixPath(), *above}) for name in _RULE_FILES]
    seen: set[str] = set()
    texts: dict[str, str] = {}
    while pending and len(seen) < _MAX_RULE_FILES:
        path = _resolved(workspace, tree, named := pending.pop(0))
        if not path or path in seen or not all(sources.is_shown(workspace, each) for each in (named, path)):
            continue
        seen.add(path)
        text = workspace.redact(workspace.read(path, tree), path)
        imported = re.findall(r"(?<![\w@])@([\w./-]*\w)", re.sub(r"(?s)```.*?```|`[^`\n]*`", "", text))
        pending[:0] = (posixpath.join(posixpath.dirname(path), each) for each in imported)
        if text := re.sub(r"(?m)^@\S+[ \t\r]*$", "", text).strip():
            texts.setdefault(text, path)  # one is often a copy of another
    limit = min(budget, _RULES_LIMIT)
    listings = [Listing([line[: limit // 4] for line in split_lines(text)]) for text in texts]
    kept = zip(texts.values(), sources.share_out(listings, limit), strict=True)
    return [data(f"project rules: {path}", text) for path, text in kept]


def _resolved(workspace: Workspace, tree: str, path: str) -> str:
    """The file of the tree that a path leads to, through links. Empty if there is none."""
    listing = workspace.files(tree)
    for _ in range(_MAX_LINKS):
        parts = posixpath.normpath(path).split("/")
        starts = ("/".join(parts[:end]) for end in range(1, len(parts) + 1))
        if not (start := next((each for each in starts if each in listing), "")):
            return ""
        below = parts[start.count("/") + 1 :]
        if listing[start].mode != SYMLINK_MODE:
            return "" if below else start
        target = os.fsdecode(workspace.repo.blob(listing[start].id))
        path = posixpath.join(posixpath.dirname(start), target, *below)
    return ""


def callers(workspace: Workspace, files: Sequence[FileChange], budget: int) -> list[str]:
    """Where the changed functions are used, outside the code that the reviewer sees anyway."""
    changed = [(file, each) for file in files if not is_test(file.path) for each in _functions(file)]

    def is_seen(path: str, line: int) -> bool:
        within = any(path == file.path and each.first <= line <= each.last for file, each in changed)
        return within or any(file.path == path and file.touches(line, line) for file in files)

    # Whoever calls a new function is part of the change.
    old = {(f.path, each.name) for f in files for each in syntax.definitions(f.old_path, f.old_text)}
    functions = [(file.path, each) for file, each in changed if (file.path, each.name) in old]
    turns: list[tuple[int, Match]] = []
    for found in symbols.calls_of(workspace, list(dict.fromkeys(functions))[:_MAX_FUNCTIONS]):
        calls = [call for call in found.certain if not is_seen(call.path, call.line)]
        turns += enumerate([call for call in calls if not is_test(call.path)][:_CALLS_EACH])
    chosen = dict.fromkeys(call for _, call in sorted(turns, key=lambda turn: turn[0]))
    text = sources.fitted(symbols.call_rows(workspace, chosen), min(budget, _CALLERS_LIMIT))
    return [data("callers of the changed functions", text)] if chosen else []


def example_test(workspace: Workspace, files: Sequence[FileChange], budget: int) -> list[str]:
    """A related test to imitate, unless the change shows one itself. For the left brain alone."""
    added = (line for file in files for line in file.added_lines().values())
    if all(is_test(file.path) for file in files) or any(re.match(_TEST_START, line) for line in added):
        return []
    names = [part for file in files for each in _functions(file) for part in each.name.split(".")]
    for path in _related_tests(workspace, files):
        lines = workspace.masked_lines(path) if sources.is_shown(workspace, path) else []
        if tests := list(_tests(lines)):
            first, last = max(tests, key=lambda span: _fit(lines[span[0] - 1 : span[1]], names))
            around = syntax.enclosing(path, workspace.read(path), first)
            owner = around.name.rpartition(".")[0] if around else ""
            heading = [line for line in lines[:first] if owner and re.match(rf"class {owner}\b", line)]
            limit = min(budget, _EXAMPLE_LIMIT)
            test = [*heading, *lines[first - 1 : last]]
            used = set(re.findall(r"\w+", "\n".join(test))) - {"import", "from", "as", "const", "use"}
            statements = (" ".join(each.split()) for each in symbols.imports_of("\n".join(lines[:first])))
            needed = (each[:200] for each in statements if not used.isdisjoint(re.findall(r"\w+", each)))
            text = sources.fitted([sources.fitted(needed, limit // 2), "...", *test], limit)
            return [data(f"a related test, for its style: {path}", text.strip())]
    return []


@lru_cache(maxsize=64)  # each part of a long file asks
def _functions(file: FileChange) -> list[syntax.Definition]:
    return [each for each in syntax.changed_definitions(file) if each.kind == "function"]


def _related_tests(workspace: Workspace, files: Sequence[FileChange]) -> Iterator[str]:
    by_runner: dict[Runner, list[str]] = {}
    for file in files[:_MAX_FUNCTIONS]:
        with suppress(CannotRunError):  # the run of the related tests says so
            if runner := workspace.bench.runner_for(file.path):
                by_runner.setdefault(runner, []).append(file.path)
    for runner, changed in by_runner.items():
        yield from runner.related(changed)


def _tests(lines: list[str]) -> Iterator[tuple[int, int]]:
    """By indentation, which also finds the nameless callbacks of JavaScript's runners."""
    for start, line in enumerate(lines):
        if re.match(_TEST_START, line):
            indent = len(line) - len(line.lstrip())
            inside = re.compile(rf"\s*$|\s{{{indent + 1}}}|\s{{{indent}}}[)}}]")
            body = start + 1 + line.lstrip().startswith(("#", "@"))
            ends = (number for number in range(body, len(lines)) if not inside.match(lines[number]))
            yield start + 1, next(ends, len(lines))


def _fit(test: list[str], names: Sequence[str]) -> tuple[bool, int]:
    """Best is a short test that uses what changed."""
    return not set(re.findall(r"\w+", "\n".join(test))).isdisjoint(names), -len(test)
