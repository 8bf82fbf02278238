"""The file that a JavaScript or TypeScript import leads to, by its path or by an alias of the project's."""

import json
import posixpath
import re
from collections.abc import Collection

from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.languages.javascript import LANGUAGE
from dual_brain_gate.languages.javascript.installed import dependencies, package_json
from dual_brain_gate.languages.references import Use
from dual_brain_gate.languages.runners import nearest
from dual_brain_gate.languages.syntax.trees import field_of, outward, text_of
from dual_brain_gate.languages.syntax.values import without_json_extras

_SCRIPT_ENDINGS = (
    *(".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".json", ".vue"),
    *(f".{system}.{kind}" for system in ("ios", "android", "native") for kind in ("js", "jsx", "ts", "tsx")),
)
_CONFIGS = ("tsconfig.json", "tsconfig.app.json", "jsconfig.json")
_MAX_EXTENDS = 5


def targets(codebase: Codebase, importer: str, name: str) -> list[str]:
    """The paths that an import spells, perhaps without their endings. None for a package."""
    name = name.partition("?")[0]
    if re.match(r"\.\.?(/|$)", name):
        return [_beside(importer, name)]
    folder = nearest(codebase, importer, _CONFIGS) or "."
    aliases: dict[str, list[str]] = {}
    for config in _CONFIGS:
        aliases |= _aliases(codebase, posixpath.normpath(f"{folder}/{config}"))[0]
    fits = {
        key: found for key in aliases if (found := re.fullmatch(re.escape(key).replace(r"\*", "(.*)"), name))
    }
    # The most exact alias wins. One that fits everything says nothing about what is a package.
    key = max(fits, key=lambda each: ("*" not in each, each.find("*")), default="*")
    if key == "*" or "${" in str(aliases[key]) or _is_dependency(codebase, importer, name):
        return []
    return [posixpath.normpath(each.replace("*", "".join(fits[key].groups()))) for each in aliases[key]]


def _aliases(codebase: Codebase, config: str, hops: int = _MAX_EXTENDS) -> tuple[dict[str, list[str]], str]:
    """Its `paths`, from the repository's root, and its `baseUrl`."""
    aliases: dict[str, list[str]] = {}
    base = ""
    try:
        settings = json.loads(without_json_extras(codebase.read(config)))
        parents, options = settings.get("extends", []), settings.get("compilerOptions", {})
        for parent in ([parents] if isinstance(parents, str) else parents) if hops else ():
            path = _beside(config, parent.removesuffix(".json") + ".json")
            inherited, inherited_base = _aliases(codebase, path, hops - 1)
            aliases, base = inherited or aliases, inherited_base or base
            if path.endswith(".svelte-kit/tsconfig.json"):  # which SvelteKit writes, and git ignores
                aliases = {"$lib/*": [_beside(config, "src/lib/*")], "$lib": [_beside(config, "src/lib")]}
        if "baseUrl" in options:  # inherited paths would start from here too
            aliases, base = {}, _beside(config, options["baseUrl"])
        if own := options.get("paths"):
            start = f"{base}/" if base else config
            aliases = {key: [_beside(start, each) for each in paths] for key, paths in own.items()}
    except (ValueError, AttributeError, TypeError):  # missing or malformed
        return {}, ""
    return aliases, base


def _beside(file: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), relative))


def _is_dependency(codebase: Codebase, importer: str, name: str) -> bool:
    folders = {nearest(codebase, importer, ["package.json"]) or ".", "."}
    packages = (package for each in folders for package in dependencies(package_json(codebase, each)))
    return any(f"{name}/".startswith(f"{package}/") for package in packages)


def candidates(target: str) -> list[str]:
    # TypeScript imports `a.ts` as `a.js`.
    stems = (target, re.sub(r"\.[mc]?jsx?$", "", target), posixpath.normpath(f"{target}/index"))
    return [
        target,
        *(each + ending for each in stems for ending in _SCRIPT_ENDINGS),
        f"{target}/package.json",
    ]


def resolve(codebase: Codebase, importer: str, name: str, files: Collection[str]) -> str:
    paths = (path for target in targets(codebase, importer, name) for path in candidates(target))
    return next((path for path in paths if path in files), "")


def of_removed_name(codebase: Codebase, file: FileChange, uses: list[Use]) -> list[Use]:
    """`import { name }` from a module in which that word no longer stands."""
    may_pass_on = re.search(r"export \*|\.\.\.|exports\b|export =", file.new_text)
    if file.status != "modified" or may_pass_on or any(match.path == file.path for match, _ in uses):
        return []
    files = codebase.files()
    imports = []
    for match, token in uses:
        if token.parent and token.parent.type.endswith("port_specifier") and field_of(token) == "name":
            statement = next(node for node in outward(token) if node.type.endswith("_statement"))
            source = re.search(LANGUAGE.import_pattern, text_of(statement))
            if source and resolve(codebase, match.path, source["name"], files) == file.path:
                imports.append((match, token))
    return imports
