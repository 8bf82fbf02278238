"""TypeScript references, by the project's own tsc. That is project code, so it runs in the sandbox."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, islice

from dual_brain_gate.domain.change import split_lines
from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.languages import references
from dual_brain_gate.languages.faults import Checked, Diagnostic, Fault, may_be_built, only_new
from dual_brain_gate.languages.javascript import LANGUAGE, TYPESCRIPT_SUFFIXES
from dual_brain_gate.languages.javascript.imports import candidates, resolve, targets
from dual_brain_gate.languages.javascript.installed import InstalledModules
from dual_brain_gate.languages.runners import beside, nearest, prefix_of
from dual_brain_gate.languages.syntax import bare

_PATTERNS = {
    "syntax-error": (
        *(1002, 1003, 1005, 1010, 1109, 1110, 1127, 1128),
        *(1131, 1136, 1160, 1161, 1185, 1434, 17008),
    ),
    "undefined-name": (2304, 2552, 2662, 2663, 18004),
    "missing-module": (2307,),
    "missing-member": (2305, 2459, 2460, 2613, 2614, 2694, 2724),
    "missing-attribute": (2339, 2353, 2551, 2561),
    "wrong-arguments": (2554, 2555, 2575),
}
_PATTERN_OF = {f"TS{code}": pattern for pattern, codes in _PATTERNS.items() for code in codes}
_LINE = r"(?m)^(\S.*?)\((\d+),(\d+)\): error (TS\d+): (.*?)\r?$"
_OUTPUT_BYTES = 16 * 2**20
_MAX_DECLARATIONS = 2000


def check(codebase: Codebase, is_wanted: Callable[[str], bool]) -> Checked:
    configs = _configs(codebase)
    faults, notes = [], []
    for config in configs:
        try:
            faults += _type_faults(codebase, config)
        except CannotRunError as error:
            notes.append(f"TypeScript references under {config} were not checked. {error}")
    suffixes = TYPESCRIPT_SUFFIXES if configs and not notes else ()
    return references.check(codebase, LANGUAGE, is_wanted, faults, suffixes)._replace(unchecked=tuple(notes))


def _configs(codebase: Codebase) -> list[str]:
    """The tsconfig files of what changed, and of whatever names something that the change touches."""
    touched = (path for file in codebase.change.files for path in (file.path, file.old_path))
    changed = [path for path in touched if path.endswith(TYPESCRIPT_SUFFIXES)]
    if not changed:
        return []
    names = {bare(name) for _, name in references.removed_names(codebase, LANGUAGE)}
    removed = (line for file in codebase.change.files for hunk in file.hunks for line in hunk.removed)
    names.update(re.findall(r"(?m)^export (?:\w+ )*?(?:function|const|class) ([\w$]+)", "\n".join(removed)))
    users = codebase.grep(names, "-w", globs=[f"*{suffix}" for suffix in TYPESCRIPT_SUFFIXES])
    files = dict.fromkeys([*changed, *(match.path for match in users)])
    folders = filter(None, dict.fromkeys(nearest(codebase, path, ["tsconfig.json"]) for path in files))
    configs = (_with_sources(codebase, f"{prefix_of(folder)}tsconfig.json") for folder in folders)
    return list(dict.fromkeys(chain.from_iterable(configs)))


def _type_faults(codebase: Codebase, config: str) -> list[Fault]:
    change = codebase.change
    now = _diagnose(codebase, config, change.new_tree)
    if not any(each.rule in _PATTERN_OF for each in now):
        return []
    existed = config in codebase.files(change.base_tree)
    before = _diagnose(codebase, config, change.base_tree) if existed else []
    new = [each for each in only_new(change, now, before) if each.rule in _PATTERN_OF]
    # tsc stops at syntax errors, and a new config shows old faults: then only written lines count.
    config_changed = any(re.search(r"tsconfig[^/]*\.json$", file.path) for file in change.files)
    if config_changed or any(_PATTERN_OF.get(each.rule) == "syntax-error" for each in before):
        new = [d for d in new if (file := change.file(d.path)) and file.touches(d.line, d.line)]
    lacking = [each for each in now if each.rule == "TS2307"]
    # What was unknown before, such as a package that is not installed, is unknown wherever it is used.
    unknown = (each for each in before if each.rule in ("TS2304", "TS2307"))
    standing = {each.message for each in unknown if not _module(each).startswith(".")}
    lacks_types = any(not targets(codebase, each.path, _module(each)) for each in lacking)
    if {_PATTERN_OF[each.rule] for each in new} & {"undefined-name", "missing-module", "missing-attribute"}:
        built = _ignored_declarations(codebase, config.removesuffix(posixpath.basename(config)))
        new = [each for each in new if not _is_declared_in(built, each)]
    unseen = {path for each in lacking for path in targets(codebase, each.path, _module(each))}
    passes_on = any(re.match(r"export (type )?\*", each.code) for each in lacking)
    if new and (passes_on or lacks_types or any(_is_generated(codebase, path) for path in unseen)):
        removed = {bare(name) for _, name in references.removed_names(codebase, LANGUAGE)}
        new = [each for each in new if not _may_come_from_unseen_code(codebase, each, removed)]
    faults, unparsed = [], set()
    for each in new:
        doubt = _doubt(codebase, each, lacks_types)
        if doubt is not None and each.message not in standing and each.path not in unparsed:
            pattern = _PATTERN_OF[each.rule]
            prefix = f"{each.path} does not parse: " if pattern == "syntax-error" else ""
            title = f"{prefix}{each.message} ({each.rule})"
            faults.append(Fault(each.path, each.line, pattern, title, doubt))
            unparsed |= {each.path} if prefix else set()
    return faults


def _may_come_from_unseen_code(codebase: Codebase, found: Diagnostic, removed: set[str]) -> bool:
    """By a base class or an `export *` that leads to what the snapshot lacks, such as generated code."""
    pattern = _PATTERN_OF[found.rule]
    if found.message.startswith("Expected 0 ") and re.search(r"\b(new|super)\b", found.code):
        return True
    is_removed = removed.intersection(re.findall(r"'([\w$]+)'", found.message))
    if pattern not in ("missing-member", "missing-attribute") or is_removed:
        return False
    module = "".join(re.findall(r'"([^"]+)"', found.message)[:1])
    file = resolve(codebase, found.path, module, codebase.files())
    return not file or bool(re.search(r"export (type )?\*", codebase.read(file)))


def _is_declared_in(built: Mapping[str, str], found: Diagnostic) -> bool:
    """A stale `dist/` declares what the change has removed, so a name counts only in a file of globals."""
    name, pattern = _module(found), _PATTERN_OF[found.rule]
    if pattern == "missing-module":
        return posixpath.basename(name).startswith("$") and f"{posixpath.basename(name)}.d.ts" in built
    declares = rf"\b(const|let|var|function|class|interface|type) {re.escape(name)}\b"
    declares = rf"\b{re.escape(name)}\??[:(]" if pattern == "missing-attribute" else declares
    of_globals = (text for text in built.values() if "declare global" in text or "export " not in text)
    is_global = pattern in ("undefined-name", "missing-attribute")
    return is_global and any(re.search(declares, text) for text in of_globals)


def _with_sources(codebase: Codebase, config: str) -> Iterator[str]:
    """A config with `"files": []` only lists the real ones."""
    text = codebase.read(config)
    if not re.search(r'"files"\s*:\s*\[\s*\]', text) or '"include"' in text:
        yield config
        return
    for reference in re.findall(r'"path"\s*:\s*"([^"]+)"', text):
        path = beside(config, reference)
        path = path if path.endswith(".json") else f"{path}/tsconfig.json"
        if path in codebase.files():
            yield path


def _diagnose(codebase: Codebase, config: str, tree: str) -> list[Diagnostic]:
    modules = InstalledModules(codebase, posixpath.dirname(config))
    modules.require("typescript")
    with codebase.checkout(tree, modules.overlay, seconds=codebase.deadline.remaining / 4) as site:
        options = ("-p", f"./{config}", "--noEmit", "--pretty", "false")
        node = modules.command(site)
        argv = (*node.argv, *modules.program(site, "typescript", "tsc"), *options)
        done = site.execute(node._replace(argv=argv, cwd=site.root, output_bytes=_OUTPUT_BYTES))
        output = done.output.replace(f"{site.root.as_posix()}/", "")
    if done.timed_out:
        raise CannotRunError("tsc ran out of time.", "Run with a longer `--deadline`.")
    found = []
    for path, line, column, rule, message in re.findall(_LINE, output):
        if not path.endswith(".json") and (text := codebase.read(path, tree)):
            code = "".join(split_lines(text)[int(line) - 1 : int(line)]).strip()
            message = codebase.without_secrets(message)
            found.append(Diagnostic(path, int(line), int(column) - 1, rule, message, code))
    if done.code and not found and tree == codebase.change.new_tree:
        raise CannotRunError(f"tsc said: {' '.join(codebase.tidy(output).split())[:200]}")
    return found


def _doubt(codebase: Codebase, found: Diagnostic, lacks_types: bool) -> str | None:
    pattern = _PATTERN_OF[found.rule]
    if pattern == "missing-module":
        if not (spelt := targets(codebase, found.path, _module(found))):
            return "Install it and declare it as a dependency, or check that such a package really exists."
        exists = resolve(codebase, found.path, _module(found), codebase.files())
        return None if exists or any(_is_generated(codebase, each) for each in spelt) else ""
    if pattern == "missing-attribute" and "typeof import(" not in found.message:
        return "The object's real value may have it."
    if pattern == "undefined-name" and lacks_types:
        return "Some packages are not installed, and one of them may declare it."
    modified = (file.path for file in codebase.change.files if file.status == "modified")
    is_upgraded = any(path.endswith("package.json") for path in modified)
    if is_upgraded and pattern != "syntax-error" and not re.search(r"""'"\.""", found.message):
        return "The change edits package.json, so the installed packages may be out of date."
    return ""


def _is_generated(codebase: Codebase, target: str) -> bool:
    """By its source's name, since `*.js` is often ignored. Other endings count if the file was built."""
    stem = re.sub(r"\.[mc]?jsx?$", "", target)
    paths = candidates(target)
    existed = any(path in codebase.files(codebase.change.base_tree) for path in paths)
    built = [path for path in paths if not existed and (codebase.root / path).is_file()]
    return may_be_built(codebase, [stem, f"{stem}.ts", f"{stem}/index.ts", *built])


def _module(found: Diagnostic) -> str:
    return "".join(re.findall(r"'([^']*)'", found.message)[:1])


def _ignored_declarations(codebase: Codebase, folder: str) -> dict[str, str]:
    """The `.d.ts` files that a framework has written under this folder, by name. No snapshot has them."""
    listed = codebase.git("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    entries = (entry for entry in listed if entry.startswith(folder))
    found: dict[str, str] = defaultdict(str)
    for entry in (codebase.root / entry for entry in entries if "node_modules" not in entry):
        for file in islice(entry.rglob("*.d.ts"), _MAX_DECLARATIONS) if entry.is_dir() else [entry]:
            if file.name.endswith(".d.ts") and file.is_file() and "node_modules" not in file.parts:
                found[file.name] += file.read_text("utf-8", "replace")
    return found
