"""Which framework tests a JavaScript file, and how each is started."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from dual_brain_gate.domain.codebase import Codebase, Site
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages.javascript import TYPESCRIPT_SUFFIXES
from dual_brain_gate.languages.javascript.installed import InstalledModules, dependencies, package_json
from dual_brain_gate.languages.runners import folders_above, nearest, prefix_of

_NODE_OPTION = (
    r"(?<!\S)(--(?:import|require|loader|experimental-loader|conditions)|-r)[ =]['\"]?([^\s'\"]+)"
    r"|(?<!\S)(--experimental-(?:vm-modules|strip-types|transform-types|test-module-mocks))\b"
)
_CONFIGS = {"vitest": ("vitest.config", "vitest.workspace"), "jest": ("jest.config",), "mocha": (".mocharc",)}
_CONFIG_SUFFIXES = ("js", "cjs", "mjs", "ts", "cts", "mts", "json", "jsonc", "yml", "yaml")
STYLES = {
    "node": "with node:test and node:assert",
    "vitest": 'for Vitest, importing `test` and `expect` from "vitest"',
    "jest": "for Jest",
    "mocha": "for Mocha, with node:assert",
}
# Appended to a reviewer's test, in the snapshot only. `watchTests` is in harness/watch.cjs.
WATCHES = {
    "node": "",  # it starts tests while their file is still loading, so the preload adds the hooks
    "vitest": 'import * as vitest_ from "vitest"; process.watchTests('
    "(hook) => vitest_.afterEach(() => hook()), () => vitest_.expect.getState().currentTestName);",
    "jest": "process.watchTests(afterEach, () => expect.getState().currentTestName);",
    "mocha": "process.watchTests(afterEach, (context) => context.currentTest.fullTitle());",
}


def arguments(
    runner: str, modules: InstalledModules, site: Site, script: str, harness: Path, files: Sequence[Path]
) -> list[str]:
    """Node's arguments. Loaders and the config file are taken over from `script`, package.json's `test`."""
    program = modules.program(site, runner, runner) if runner != "node" else ()
    given = [(flag, value) if flag else (switch,) for flag, value, switch in re.findall(_NODE_OPTION, script)]
    options = [part for option in given for part in option]
    if any(file.suffix in TYPESCRIPT_SUFFIXES for file in files) and not options and modules.has("tsx"):
        options = ["--import", "tsx"]
    if runner == "vitest":
        # Vite refuses to load a file from outside the project, but leaves a `data:` module to Node.
        reporter = quote(f'export {{ default }} from "{(harness / "vitest.mjs").as_uri()}"', safe="")
        flags = [*program, "run", f"--reporter=data:text/javascript,{reporter}", *_config(script)]
        flags += ["--bail=0", "--coverage.enabled=false"]
    elif runner == "jest":
        flags = [*(option[0] for option in given if len(option) == 1), *program, *_config(script)]
        flags += [f"--{role}={harness / 'jest.cjs'}" for role in ("reporters", "testSequencer")]
        flags += ["--ci", "--runInBand", "--forceExit", "--bail=0"]
        flags += ["--coverage=false", "--watchman=false", "--runTestsByPath"]
    elif runner == "mocha":
        flags = [*program, *options, "--reporter", str(harness / "mocha.cjs")]
        flags += ["--exit", "--no-bail", "--no-parallel", "--full-trace"]
    else:
        flags = ["--enable-source-maps", *options, f"--test-reporter={(harness / 'node.cjs').as_uri()}"]
    return [*flags, *map(str, files)]


def variables(script: str) -> dict[str, str]:
    """Those that package.json's `test` sets for its last command, such as the time zone."""
    ahead = re.search(r"(?:^|&&|;)\s*(?:cross-env |env )?((?:\w+=\S* )+)[^&;]*$", script)
    pairs = re.findall(r"""(\w+)=['"]?([\w./:+,-]*)['"]? """, ahead[1] if ahead else "")
    return {name: value for name, value in pairs if name not in ("PATH", "NODE_OPTIONS")}


def _config(script: str) -> tuple[str, ...]:
    found = re.search(r"(?<!\S)(?:--config|-c)[ =]['\"]?([^\s'\"]+)", script)
    return ("--config", found[1]) if found else ()


def test_script(manifest: dict[str, Any]) -> str:
    scripts = manifest.get("scripts")
    return str(scripts.get("test", "")) if isinstance(scripts, dict) else ""


def detect(codebase: Codebase, path: str) -> Project | None:
    """A workspace often names its test runner once, at its root."""
    listing = codebase.files()
    package = nearest(codebase, path, ["package.json"])
    for folder in folders_above(path):
        manifest = package_json(codebase, folder)
        script = test_script(manifest)
        if re.search(r"\b(node|tsx)\b[^&|;]* --test\b", script):
            return Project(folder, "node")
        for runner in _CONFIGS:
            if re.search(rf"\b{runner}\b", script):
                return Project(folder, runner)
        for runner, names in _CONFIGS.items():
            files = (f"{prefix_of(folder)}{name}.{suffix}" for name in names for suffix in _CONFIG_SUFFIXES)
            if runner in manifest or any(file in listing for file in files):
                return Project(folder, runner)
        for runner in _CONFIGS:
            if runner in dependencies(manifest):
                return Project(package or folder, runner)
    return Project(package or ".", "node")
