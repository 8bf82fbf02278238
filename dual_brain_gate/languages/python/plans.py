"""Whether dotted Python names exist. ty reads the project, its packages and the standard library's stubs."""

import builtins
import keyword
import re
from collections.abc import Mapping, Sequence

from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages.mentions import Mention, Resolved
from dual_brain_gate.languages.python import installed
from dual_brain_gate.languages.python.environment import Environment
from dual_brain_gate.languages.python.references.ty import diagnose
from dual_brain_gate.languages.runners import project_of

_BUILT_IN = {name for owner in (builtins, str, bytes, list, dict, set, int) for name in dir(owner)}
_PROBE = "dual_brain_plan_probe.py"


class Resolver:
    def __init__(self, codebase: Codebase) -> None:
        self._codebase, self._files = codebase, codebase.files()
        first = min((path for path in self._files if path.endswith(".py")), key=len, default="main.py")
        project = project_of(codebase, first) or Project(python=codebase.settings.python)
        self._environment = Environment(codebase, project)

    def resolve(self, mentions: Sequence[Mention]) -> dict[Mention, Resolved]:
        named = {m: self._in_full(m) for m in mentions if all(map(_is_name, m.name.split(".")))}
        prefixes = {prefix for name, _ in named.values() for prefix, _ in installed.splits(name)}
        absent = self._complaints({prefix: f"import {prefix}" for prefix in prefixes})
        modules = {}
        probes: list[str] = []
        for mention, (name, _) in named.items():
            if module := next((each for each, _ in installed.splits(name) if each not in absent), ""):
                modules[mention] = module
                probes += _probes(module, name, mention.keywords)
        complaints = self._complaints({probe: probe for probe in probes})
        return {m: self._judge(m, module, *named[m], complaints) for m, module in modules.items()}

    def is_installed(self, module: str) -> bool:
        return installed.is_in(self._environment.interpreter.site_packages, module)

    def is_built_in(self, name: str) -> bool:
        return name in _BUILT_IN

    def _judge(
        self, mention: Mention, module: str, name: str, is_imported: bool, complaints: Mapping[str, str]
    ) -> Resolved:
        is_own = bool(self._environment.file_of(module)) or any(
            path.startswith(f"{stem}/") for stem in self._environment.stems(module) for path in self._files
        )
        found = Resolved(name, is_own, is_imported)
        if name == module:
            return found
        probes = _probes(module, name, mention.keywords)
        direct, on_instance, canary, call = (complaints.get(probe, "") for probe in probes)
        # What `__init__` assigns is no attribute of the class, but a plan writes `Order.lines` for it.
        is_field = canary.startswith("Class") and f"`{name.rpartition('.')[2]}`" in direct and not on_instance
        if direct and not is_field:
            compiled = self.is_installed(".".join(name.split(".")[: module.count(".") + 2]))
            return found._replace(is_known=False) if compiled else found._replace(problem=direct)
        if call and mention.keywords and not direct:
            return found._replace(problem=call, has_wrong_keyword=True)
        return found._replace(is_known=bool(canary))

    def _in_full(self, mention: Mention) -> tuple[str, bool]:
        """A plan says `cart.total`, `Cart.add` or `np.array`, as the project's own code would."""
        root, dot, rest = mention.name.partition(".")
        if mention.form == "import" or mention.is_imported:
            return mention.name, True
        for match in self._codebase.grep([root], "-w", globs=["*.py"]):
            if re.match(rf"(class|def|async def) {root}\b", match.text):
                return f"{self._environment.module_of(match.path)}.{mention.name}", True
            if re.match(rf"\s*(from|import) {root}\b(?! as)", match.text):
                return mention.name, True
            if alias := re.match(rf"\s*import ([\w.]+) as {root}\b", match.text):
                return alias[1] + dot + rest, True
            if source := re.match(rf"\s*from (\w[\w.]*) import (\w+, )*{root}\b(?! as)", match.text):
                return f"{source[1]}.{mention.name}", True
        own = next((path for path in self._files if path.endswith(f"/{root}.py")), "") if dot else ""
        return (self._environment.module_of(own) + dot + rest if own else mention.name), False

    def _complaints(self, probes: Mapping[str, str]) -> dict[str, str]:
        """Each probe is one line, in a scope of its own."""
        names = sorted(probes)
        text = "".join(f"def _{number}(unknown): {probes[name]}\n" for number, name in enumerate(names))
        found = diagnose(self._environment, [_PROBE] if names else [], edited={_PROBE: text.encode()})
        return {names[each.line - 1]: each.message for each in found}


def _probes(module: str, name: str, keywords: Sequence[str]) -> tuple[str, str, str, str]:
    """The name; the same on an instance; a name that cannot exist beside it; and the call's keywords."""
    path, start = "m" + name.removeprefix(module), f"import {module} as m; "
    owner, _, member = (path if "." in path else "m.__name__").rpartition(".")
    named = (f"{word}=unknown" for word in dict.fromkeys(keywords) if _is_name(word))
    arguments = ", ".join(["*unknown", *named, "**unknown"])
    instance = f"import typing; typing.cast({owner}, ...).{member}"
    return start + path, start + instance, f"{start}{owner}.dual_brain_absent", f"{start}{path}({arguments})"


def _is_name(word: str) -> bool:
    return word.isidentifier() and not keyword.iskeyword(word)
