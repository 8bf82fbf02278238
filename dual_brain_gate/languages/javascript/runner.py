"""JavaScript and TypeScript tests: node:test, Vitest, Jest and Mocha."""

import json
import os
import posixpath
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from dual_brain_gate.domain.codebase import Codebase, Command, Overlay, Selection, Site, TestRun
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages import is_test, test_pattern
from dual_brain_gate.languages.javascript import TYPESCRIPT_SUFFIXES, imports, results
from dual_brain_gate.languages.javascript.installed import (
    HARNESS,
    InstalledModules,
    dependencies,
    package_json,
)
from dual_brain_gate.languages.joining import Layout, Part
from dual_brain_gate.languages.runners import folders_above, is_under, nearest, prefix_of, project_of, reading
from dual_brain_gate.languages.runners.toolchains import ask

_IMPORT = re.compile(
    r"(import(?: type)?|const|let|var)\b\s*([^{}'\"]*?)(?:\{([^{}]*)\})?\s*((?:from\b|=).*)", re.S
)
_TEST_ENDING = re.compile(r"(\.(test|spec))?\.[cm]?[jt]sx?$")
_NODE_OPTION = (
    r"(?<!\S)(--(?:import|require|loader|experimental-loader|conditions)|-r)[ =]['\"]?([^\s'\"]+)"
    r"|(?<!\S)(--experimental-(?:vm-modules|strip-types|transform-types|test-module-mocks))\b"
)
_CONFIGS = {"vitest": ("vitest.config", "vitest.workspace"), "jest": ("jest.config",), "mocha": (".mocharc",)}
_CONFIG_SUFFIXES = ("js", "cjs", "mjs", "ts", "cts", "mts", "json", "jsonc", "yml", "yaml")
_STYLES = {
    "node": "with node:test and node:assert",
    "vitest": 'for Vitest, importing `test` and `expect` from "vitest"',
    "jest": "for Jest",
    "mocha": "for Mocha, with node:assert",
}
# Appended to a reviewer's test, in the snapshot only. `watchTests` is in harness/watch.cjs.
_WATCHES = {
    "node": "",  # it starts tests while their file is still loading, so the preload adds the hooks
    "vitest": 'import * as vitest_ from "vitest"; process.watchTests('
    "(hook) => vitest_.afterEach(() => hook()), () => vitest_.expect.getState().currentTestName);",
    "jest": "process.watchTests(afterEach, () => expect.getState().currentTestName);",
    "mocha": "process.watchTests(afterEach, (context) => context.currentTest.fullTitle());",
}


def detect(codebase: Codebase, path: str) -> Project | None:
    """A workspace often names its test runner once, at its root."""
    listing = codebase.files()
    package = nearest(codebase, path, ["package.json"])
    for folder in folders_above(path):
        manifest = package_json(codebase, folder)
        script = _test_script(manifest)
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


class JavaScriptRunner:
    def __init__(self, codebase: Codebase, project: Project) -> None:
        self._codebase, self._project = codebase, project
        self._modules = InstalledModules(codebase, project.path)
        self.name = "node:test" if project.runner == "node" else project.runner
        if project.runner != "node":
            self._modules.require(project.runner)

    @cached_property
    def _graph(self) -> imports.ImportGraph:
        return imports.ImportGraph(self._codebase)

    def advice(self, source_path: str) -> str:
        example = self.test_path("", source_path)
        style = _STYLES[self._project.runner]
        module = posixpath.relpath(source_path, posixpath.dirname(example) or ".")
        return (
            f"Write tests {style}, in a new file such as {example}. From there {source_path}"
            f" is `{module if module.startswith('.') else f'./{module}'}`; import it as other tests do."
            f" They run on Node {ask(self._modules.node, '--version')}."
        )

    def test_path(self, proposed: str, source_path: str) -> str:
        """A framework's config may collect only some folders and endings; the existing tests show which."""
        package = nearest(self._codebase, source_path, ["package.json"]) or self._project.path
        tests = [path for path in self._graph.tests if is_under(path, package)]
        usable = is_test(proposed) and _ending(proposed) and is_under(proposed, self._project.path)
        kinds = {(_top_folder(path, package), _ending(path)) for path in tests}
        collects_any = self._project.runner in ("node", "mocha")
        if usable and (collects_any or (_top_folder(proposed, package), _ending(proposed)) in kinds):
            return proposed
        if usable and not tests and re.search(r"\.(test|spec)\.", proposed):
            return proposed
        own = (_ending(source_path) or ".js").removesuffix("x")
        ending = _commonest([_ending(path) for path in tests]) or f".test{own}"
        if proposed.endswith("x") and not ending.endswith("x"):
            ending += "x"
        folders = [posixpath.dirname(path) for path in tests]
        is_colocated = any(not is_test(f"{folder}/") and folder for folder in folders)
        folder = posixpath.dirname(source_path) if is_colocated else _commonest(folders)
        if usable and _top_folder(proposed, package) in {kind[0] for kind in kinds}:
            folder = posixpath.dirname(proposed)  # its relative imports depend on that
        name = f"{imports.stem(source_path).strip('.') or 'index'}-review{ending}"
        return posixpath.join(folder or f"{prefix_of(package)}test", name)

    def related(self, changed: Sequence[str]) -> list[str]:
        return [path for path in self._graph.related_tests(changed) if self._can_run(path)]

    def extras(self) -> Overlay:
        return self._modules.overlay

    def run(self, selection: Selection, site: Site) -> TestRun:
        files = selection.files
        # node:test has one process a file, and Mocha gives up on all files when one does not load.
        runner, node = self._project.runner, self._modules.command(site)
        run = None if runner == "node" else self._start(node, files, selection.traced, site)
        if run is None or (runner == "mocha" and len(files) > 1 and not (run.results or run.timed_out)):
            return reading.combine(self._start(node, [path], selection.traced, site) for path in files)
        return run

    def _can_run(self, test: str) -> bool:
        """Not tests for a browser or for a framework that the gate does not know."""
        project = project_of(self._codebase, test)
        text = self._codebase.read(test)
        if project is None or "@playwright/test" in text:
            return False
        return (project.runner == "node") == bool(re.search(r"""['"]node:test['"]""", text))

    def _start(self, node: Command, files: Sequence[str], traced: bool, site: Site) -> TestRun:
        project = self._project
        harness = site.scratch / f"javascript-{os.urandom(4).hex()}"
        shutil.copytree(HARNESS, harness)
        script = _test_script(package_json(self._codebase, project.path))
        located = [site.root / path for path in files]
        arguments = self._arguments(script, harness, located, site)
        env = {**node.env, "CI": "true", "NODE_ENV": "test"}
        if traced:
            env["NODE_OPTIONS"] += f' --require "{_watch(project, located[0], harness, site).as_posix()}"'
        # Through `env`, so that the repository's values reach no program outside the sandbox.
        given = {*dict(self._codebase.settings.test_env), *self._codebase.settings.test_env_pass}
        own = [f"{name}={value}" for name, value in _variables(script).items() if name not in given]
        setter = ("/usr/bin/env", *own) if own and os.name != "nt" else ()
        done = site.execute(node._replace(argv=(*setter, *node.argv, *arguments), env=env))
        written = reading.read_text(harness / "results.jsonl", site.scratch)
        reported, finished = results.read(written, site.root, traced)
        found = tuple(result for result in reported if result.path in files)
        has_failed_alone = len(files) == 1 and done.code and not (found or done.timed_out)
        if has_failed_alone and project.runner in ("node", "mocha"):
            return TestRun((results.unloaded(files[0], done.output, site.root),), True)
        return TestRun(found, finished and bool(found or not done.code), done.timed_out, done.output)

    def _arguments(self, script: str, harness: Path, files: Sequence[Path], site: Site) -> list[str]:
        """Node's arguments. Loaders and the config file come from `script`, package.json's `test`."""
        runner, modules = self._project.runner, self._modules
        program = modules.program(site, runner, runner) if runner != "node" else ()
        given = [tuple(filter(None, parts)) for parts in re.findall(_NODE_OPTION, script)]
        options = [part for option in given for part in option]
        named = re.search(r"(?<!\S)(?:--config|-c)[ =]['\"]?([^\s'\"]+)", script)
        config = ("--config", named[1]) if named else ()
        if any(file.suffix in TYPESCRIPT_SUFFIXES for file in files) and not options and modules.has("tsx"):
            options = ["--import", "tsx"]
        if runner == "vitest":
            # Vite refuses to load a file from outside the project, but leaves a `data:` module to Node.
            reporter = quote(f'export {{ default }} from "{(harness / "vitest.mjs").as_uri()}"', safe="")
            flags = [*program, "run", f"--reporter=data:text/javascript,{reporter}", *config]
            flags += ["--bail=0", "--coverage.enabled=false"]
        elif runner == "jest":
            flags = [*(option[0] for option in given if len(option) == 1), *program, *config]
            flags += [f"--{role}={harness / 'jest.cjs'}" for role in ("reporters", "testSequencer")]
            flags += ["--ci", "--runInBand", "--forceExit", "--bail=0"]
            flags += ["--coverage=false", "--watchman=false", "--runTestsByPath"]
        elif runner == "mocha":
            flags = [*program, *options, "--reporter", str(harness / "mocha.cjs")]
            flags += ["--exit", "--no-bail", "--no-parallel", "--full-trace"]
        else:
            flags = ["--enable-source-maps", *options, f"--test-reporter={(harness / 'node.cjs').as_uri()}"]
        return [*flags, *map(str, files)]


def _watch(project: Project, test: Path, harness: Path, site: Site) -> Path:
    """Prepares the snapshot's copy of a reviewer's test, and returns the script to preload."""
    plan = {
        "runner": project.runner,
        "root": str(site.root),
        "test": str(test),
        "test_pattern": test_pattern(),
    }
    (harness / "plan.json").write_text(json.dumps(plan))
    with test.open("a") as file:
        # At the end, so that line numbers stay as they are.
        file.write(f"\n;\n// @ts-ignore\n{_WATCHES[project.runner]}\n")
    return harness / "watch.cjs"


def _variables(script: str) -> dict[str, str]:
    """Those that package.json's `test` sets for its last command, such as the time zone."""
    ahead = re.search(r"(?:^|&&|;)\s*(?:cross-env |env )?((?:\w+=\S* )+)[^&;]*$", script)
    pairs = re.findall(r"""(\w+)=['"]?([\w./:+,-]*)['"]? """, ahead[1] if ahead else "")
    return {name: value for name, value in pairs if name not in ("PATH", "NODE_OPTIONS")}


def _test_script(manifest: dict[str, Any]) -> str:
    scripts = manifest.get("scripts")
    return str(scripts.get("test", "")) if isinstance(scripts, dict) else ""


def _ending(path: str) -> str:
    found = _TEST_ENDING.search(path)
    return found[0] if found else ""


def _top_folder(path: str, package: str) -> str:
    return path.removeprefix(prefix_of(package)).rpartition("/")[0].partition("/")[0]


def _commonest(items: Sequence[str]) -> str:
    return Counter(items).most_common(1)[0][0] if items else ""


class JavaScriptLayout(Layout):
    imports = r"import\b(?!\s*[(.])|(const|let|var)\b[^=]*=\s*require\("
    header = r"#!|['\"]use strict"
    affects_all = r"(?m)^((\w+\.)?(before|after)(Each|All)?\(|(vi|jest|mock)\.)|@(jest|vitest)-environment"

    def is_set_up(self, part: Part) -> bool:
        return bool(re.search(rf"{self.affects_all}|^import ['\"]", part.text))

    def bindings(self, statement: str) -> dict[str, str]:
        if not (found := _IMPORT.fullmatch(statement)):
            return super().bindings(statement)
        keyword, plain, listed, source = found.groups("")
        clauses = [each.strip() for each in plain.split(",") if each.strip()]
        clauses += [f"{{ {each.strip()} }}" for each in listed.split(",") if each.strip()]
        return {"".join(re.findall(r"[\w$]+", c)[-1:]): f"{keyword} {c} {source}" for c in clauses}
