"""Where a name of the project's is defined, and where it is really called."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from dual_brain_gate.domain.change import Match, split_lines
from dual_brain_gate.finders.brains import sources
from dual_brain_gate.languages import family_of, language_of, module_path, module_stem, syntax
from dual_brain_gate.languages.base import Call, Definition
from dual_brain_gate.languages.syntax import bare
from dual_brain_gate.workspace import Workspace

_WIDTH = 200
_MAX_FILES = 60
_ITSELF = ("self", "Self", "this", "cls", "super")
_IMPORT = (
    r"(?m)^[ \t]*(?:from \S+ import\b|import\b|(?:pub )?use\b"
    r"|(?:const|let|var) (?=(?:\{[^}]*\}|\w+) = require))"
    r"[^\n({]*(?:[({][^)}]*[)}].*)?"
)
_RELATIVE = r"""from \.|["']\.|\b(crate|super|self)::"""


class Calls(NamedTuple):
    certain: list[Match]
    doubtful: list[Match]  # of a method of that name, on an object whose type the code does not tell


def definitions_of(workspace: Workspace, dotted: list[str]) -> list[tuple[str, Definition]]:
    """Functions, types and constants whose file and enclosing classes account for every part of the name."""
    name = dotted[-1]
    matches = [match for match in sources.search(workspace, name, "-w") if language_of(match.path)]
    word = re.escape(name)
    likely = re.compile(rf"\b(def|class|fn|func|function|type|struct|const) {word}\b|^\s*{word}\s*[:=]")
    holders = dict.fromkeys(m.path for m in sorted(matches, key=lambda match: not likely.search(match.text)))
    found = []
    for path in list(holders)[:_MAX_FILES]:
        text = workspace.read(path)
        named = [each for each in syntax.definitions(path, text) if bare(each.name) == name]
        found += [
            (path, each)
            for each in named or syntax.constants(path, text, name)
            if set(dotted) <= {*each.name.split("."), *re.split(r"[/.]", path)}
        ]
    return sorted(found, key=lambda pair: (sources.rank(pair[0]), pair[1].name != ".".join(dotted)))


def calls_of(workspace: Workspace, functions: Sequence[tuple[str, Definition]]) -> list[Calls]:
    """The calls of each function, given with its path. One search serves them all."""
    targets = [_Target(workspace, path, definition) for path, definition in functions]
    found = sources.search(workspace, "\n".join(target.name for target in targets), "-w")
    return [target.calls_among(found) for target in targets]


def call_rows(workspace: Workspace, calls: Iterable[Match]) -> Iterator[str]:
    """Each call with the function around it and the next line, which often uses the result."""
    for call in calls:
        lines = workspace.masked_lines(call.path)
        around = syntax.enclosing(call.path, workspace.read(call.path), call.line)
        last = min(call.line + 1, around.last if around else call.line)
        code = (f"  {line.strip()[:_WIDTH]}" for line in lines[call.line - 1 : last] if line.strip())
        yield "\n".join([f"{call.path}:{call.line}" + (f", in {around.name}" if around else ""), *code])


class _Target:
    """A function or method. A call counts as its own only on evidence: a name alone is none."""

    def __init__(self, workspace: Workspace, path: str, definition: Definition) -> None:
        self._workspace, self._path, self._line = workspace, path, definition.first
        *owners, self.name = re.sub(r"\.(__init__|constructor)$", "", definition.name).split(".")
        # A method may name its type in brackets before its own name.
        head = split_lines(workspace.read(path))[definition.first - 1 : definition.first]
        owners = owners or re.findall(rf"(\w+)(?:\[.*\])?\)\s*{re.escape(self.name)}\(", "".join(head))
        self._owner = "".join(owners[-1:])
        self._homes = {module_stem(path), *module_path(path).split("/")[:-1]}

    def calls_among(self, matches: Iterable[Match]) -> Calls:
        calling = re.compile(rf"(?<![\w$]){re.escape(self.name)}\s*[(<:]|[<@][\w.]*{re.escape(self.name)}\b")
        others = (m for m in matches if (m.path, m.line) != (self._path, self._line))
        holders = dict.fromkeys(
            m.path for m in others if family_of(m.path) == family_of(self._path) and calling.search(m.text)
        )
        calls = Calls([], [])
        for path in list(holders)[:_MAX_FILES]:
            text = self._workspace.read(path)
            for call in syntax.calls(path, text, self.name):
                is_own = (self._is_method_call if self._owner else self._is_function_call)(path, text, call)
                into = calls.certain if is_own else calls.doubtful if self._owner and call.on else []
                if (place := Match(path, call.line, "")) not in into[-1:]:
                    into.append(place)
        return calls

    def _is_function_call(self, path: str, text: str, call: Call) -> bool:
        if call.on:
            return self._is_its_module(text, re.findall(r"[\w$]+", call.on))
        if path == self._path or any(each.name == self.name for each in syntax.definitions(path, text)):
            return path == self._path
        if (language := language_of(path)) and language.package_is_folder:
            return posixpath.dirname(path) == posixpath.dirname(self._path)
        naming = [each for each in imports_of(text) if _has(each, self.name)]
        return any(map(self._leads_here, naming or (each for each in imports_of(text) if "*" in each)))

    def _is_its_module(self, text: str, words: list[str]) -> bool:
        """Whether a dotted name stands for the function's module or package, perhaps under another name."""
        binding = [each for each in imports_of(text) if words and _has(each, words[0])]
        if words and words[-1] in self._homes:
            return words[0] in ("crate", "super") or any(map(self._leads_here, binding))
        home, alias = "|".join(map(re.escape, self._homes)), re.escape("".join(words))
        renamed = (
            rf"""\b({home}) as {alias}\b|\b{alias} (from |= require\()?["'][^"']*\b({home})(\.\w+)?["']"""
        )
        return any(re.search(renamed, each) for each in binding)

    def _is_method_call(self, path: str, text: str, call: Call) -> bool:
        owner, words = re.escape(self._owner), re.findall(r"[\w$]+", re.sub(r"\(.*\)$", "", call.on))
        if not call.on or (len(words) == 1 and words[0] in _ITSELF):
            lines, around = split_lines(text), syntax.definitions_at(path, text, call.line)
            # Inside the owner or, by the head of a class, inside an heir of it.
            heads = ("\n".join(lines[d.first - 1 : d.first + 1]) for d in around if d.kind == "type")
            is_inside = any(self._owner in each.name.split(".") for each in around)
            is_defined = any(each.name == self.name for each in syntax.definitions(path, text))
            is_plain = is_defined or any(_has(i, self.name) for i in imports_of(text))
            is_in_reach = is_inside or any(_has(head, self._owner) for head in heads)
            return is_in_reach and bool(call.on or not is_plain)
        if not words or call.on[0] in "\"'`":
            return False
        last = re.escape(words[-1])
        declared = rf"\b{last}\b\s*(:|:?=| )[ \w.&*\[<\"]*\b(?:[Nn]ew)?{owner}\b|\b{owner}\b[>&*\s]+{last}\b"
        is_named_for_it = words[-1].replace("_", "").lower().endswith(self._owner.lower().lstrip("_"))
        return is_named_for_it or words[-2:-1] == [self._owner] or re.search(declared, text) is not None

    def _leads_here(self, statement: str) -> bool:
        """By the module's own name, or by a package above it, which may pass its names on."""
        source = re.sub(rf"(?<=[\s{{(,:]){re.escape(self.name)}\b", "", statement)
        places = re.findall(r"""from \S*?([\w.-]+?)(?:\.[cm]?[jt]sx?)?["']?;?(?:\s|$)""", source)
        if places and (last := places[0].rpartition(".")[2]) and last != "index":
            return last in self._homes
        return any(_has(source, home) for home in self._homes) or bool(re.search(_RELATIVE, statement))


@lru_cache(maxsize=8)
def imports_of(text: str) -> list[str]:
    """The import statements, whole."""
    return re.findall(_IMPORT, text)


def _has(text: str, word: str) -> bool:
    return bool(word) and re.search(rf"(?<![\w$]){re.escape(word)}(?![\w$])", text) is not None
