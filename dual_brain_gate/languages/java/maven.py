"""Java tests, through Maven and Surefire, offline."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from xml.etree import ElementTree

from tree_sitter import Node

from dual_brain_gate.domain.codebase import Codebase, Command, Selection, Site, TestResult, TestRun
from dual_brain_gate.domain.errors import CannotRunError, EditError
from dual_brain_gate.domain.phrases import uncoloured
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages import is_test
from dual_brain_gate.languages.joining import Layout, Outline
from dual_brain_gate.languages.runners import nearest, prefix_of, reading
from dual_brain_gate.languages.runners.by_name import NamedTests, stem
from dual_brain_gate.languages.runners.toolchains import ask, find_program
from dual_brain_gate.languages.syntax.trees import name_of

# Checks of style and licences would refuse a reviewer's test, and the snapshot has no `.git`.
_SKIPPED = (
    *("checkstyle", "pmd", "rat", "license", "enforcer", "jacoco", "animal.sniffer", "spotless.check"),
    *("spotless.apply", "formatter", "fmt", "spring-javaformat", "maven.gitcommitid", "maven.buildNumber"),
)
_OPTIONS = (
    *("--offline", "--batch-mode", "--quiet", "--also-make", "-Dstyle.color=never", "-DtrimStackTrace=false"),
    *("-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false", "-Dmaven.test.failure.ignore=true"),
    # Else what came through a mirror counts as missing: its name is in settings.xml, beside the passwords.
    "-Daether.enhancedLocalRepository.trackingFilename=none",
    *(f"-D{plugin}.skip=true" for plugin in _SKIPPED),
)
_COMPILER_ERROR = re.compile(r"(?m)^\[ERROR\] (/.+?\.java):\[(\d+),\d+\].*(?:\n  .*)*")
_CUT_SHORT = re.compile(r"forked VM terminated|There was a timeout|error in the forked process")
_FRAME = re.compile(r"^\s+at .*\(([^.)]+)")
_GLOBAL = ("settings", "toolchains")


class MavenRunner(NamedTests):
    name = "mvn test"

    def __init__(self, codebase: Codebase, project: Project) -> None:
        super().__init__(codebase, project)
        wrappers = sorted(Path.home().glob(".m2/wrapper/dists/*/*/**/bin"), reverse=True)
        self._program = find_program(codebase, "Maven", "mvn", wrappers)

    def advice(self, source_path: str) -> str:
        closest = self._closest_test(source_path)
        like = f"with the libraries that {closest} uses" if closest else "with the libraries of its pom.xml"
        example = self._new_test(source_path)
        return f"Write a test class for Maven, {like}, named after its file, such as {example}."

    def _is_test(self, path: str) -> bool:
        return re.search(r"(^|/)src/test/(.*/)?(Test\w*|\w*(Tests?|TestCase))\.java$", path) is not None

    def _new_test(self, source_path: str) -> str:
        package = "".join(f"{part}/" for part in _package(self._codebase.read(source_path)))
        module = prefix_of(self._module(source_path))
        return f"{module}src/test/java/{package}{stem(source_path)}ReviewTest.java"

    def _module(self, path: str) -> str:
        return nearest(self._codebase, path, ["pom.xml"]) or self._project.path

    def run(self, selection: Selection, site: Site) -> TestRun:
        files = selection.files
        texts = {path: reading.read_text(site.root / path, site.root) for path in files}
        classes = ("/".join((*_package(text), stem(path))) for path, text in texts.items())
        modules = dict.fromkeys(site.root / self._module(path) for path in files)
        done = site.execute(self._command(site, list(modules), ",".join(classes)))
        output = re.sub(r"Picked up JAVA_TOOL_OPTIONS.*\n", "", uncoloured(done.output))
        reports = (report for module in modules for report in sorted(module.rglob("TEST-*.xml")))
        fresh = (r for r in reports if r.relative_to(site.root).as_posix() not in self._codebase.files())
        results = self._reported((reading.read_written(report, site.root) for report in fresh), files, site)
        own = {stem(path) for path in (*self._sources, *self._tests, *files)}
        unique = {result.id: result for result in results}.values()  # one module may hold another
        results = [result._replace(output=_own_frames(result.output, own)) for result in unique]
        if selection.traced:
            results = self._judged_by_text(results, texts[files[0]])
        is_cut_short = done.timed_out or _CUT_SHORT.search(output)
        if done.code and not (results or is_cut_short):
            return TestRun(unbuilt(files, output, site.root, selection.traced), True)
        return TestRun(tuple(results), not (done.code or is_cut_short), done.timed_out, output[:4000])

    def _command(self, site: Site, modules: Sequence[Path], classes: str) -> Command:
        maven, java = _homes(self._program)
        folder, repository = site.root / self._project.path, _local_repository()
        settings, own = self._codebase.settings, mkdtemp(dir=site.scratch)
        # Not all of `conf`, where settings.xml may hold passwords. Distributions link these into /etc.
        parts = [maven / part for part in ("bin", "bin/m2.conf", "boot", "lib", "conf/logging")]
        for name in _GLOBAL:
            Path(own, name).write_text(f"<{name}/>")
        argv = (
            *(str(maven / "bin/mvn"), *_OPTIONS, f"-Dmaven.repo.local={repository}", f"-Dtest={classes}"),
            f"-Dsurefire.timeout={round(settings.test_timeout) or 1}",
            *("--projects", ",".join(os.path.relpath(module, folder) for module in modules), "test"),
            *(f"--global-{name}={own}/{name}" for name in _GLOBAL),
        )
        env = {
            "JAVA_HOME": str(java),
            # For a quick start, which leaves javac in need of more stack.
            "MAVEN_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xss16m",
            # Java reads neither HOME nor TMPDIR, and sizes its heap by the machine.
            "JAVA_TOOL_OPTIONS": f'"-Djava.io.tmpdir={own}" "-Duser.home={own}" -XX:-UsePerfData'
            f" -XX:MaxRAM={settings.test_memory_mb}m",
        }
        readable = (*(part.resolve() for part in parts), java, *Path("/etc").glob("java*"), repository)
        return Command(argv, folder, env, readable, is_build=True)


def unbuilt(files: Sequence[str], output: str, root: Path, traced: bool) -> tuple[TestResult, ...]:
    errors = list({found[0]: found for found in _COMPILER_ERROR.finditer(output)}.values())
    said = "\n".join(found[0] for found in errors) or output.partition("-> [Help")[0]
    said = said[max(0, said.find("[ERROR]")) :].replace("[ERROR] ", "")
    failed = TestResult("", "", "broken", reading.first_line(said), said)
    if lacking := re.search(r"in offline mode and the artifact (\S+)", output):
        failed = failed._replace(outcome="environment", message=f"Maven is offline, and lacks {lacking[1]}.")
    # A module's tests compile together, and one that does not compile yet is no fault of the others.
    named = dict.fromkeys(found[1].removeprefix(f"{root}/") for found in errors)
    faulty = [path for path in named if is_test(path) and not traced]
    places = [(Path(found[1]), int(found[2])) for found in errors]
    return tuple(reading.compile_error(failed._replace(path=path), places, root) for path in faulty or files)


def _own_frames(trace: str, classes: set[str]) -> str:
    return "\n".join(line for line in trace.split("\n") if classes.issuperset(_FRAME.findall(line)))


def _package(text: str) -> list[str]:
    found = re.search(r"(?m)^\ufeff?\s*package\s+([\w.]+)", text)
    return found[1].split(".") if found else []


@cache
def _homes(program: Path) -> tuple[Path, Path]:
    """Maven's and the JDK's. A version manager's shim needs the user's home, which the sandbox hides."""
    said = ask(program, "--batch-mode", "--version")
    if not (found := re.search(r"Maven home: (.+)[\s\S]*?(?:runtime|Java home): (.+)", said)):
        raise CannotRunError(f"{program} does not say where it is installed.", "Use Maven 3 or later.")
    return Path(found[1]), Path(found[2].removesuffix("/jre"))


def _local_repository() -> Path:
    """From the user's own settings: the change could name any folder."""
    named = re.findall(r"-Dmaven\.repo\.local=(\S+)", f"{os.getenv('MAVEN_ARGS')} {os.getenv('MAVEN_OPTS')}")
    with suppress(OSError, ElementTree.ParseError):
        named.append(ElementTree.parse(Path.home() / ".m2/settings.xml").findtext("{*}localRepository", ""))
    folder = next(filter(None, named), "~/.m2/repository").strip().replace("${user.home}", "~")
    return Path(folder).expanduser().absolute()


class JavaLayout(Layout):
    imports = r"import\b"
    header = r"package\b"
    affects_all = r"(?m)^ {0,4}\t?@(Before|After|Rule|ClassRule|RegisterExtension)"
    import_line = "{statement}\n"

    def bindings(self, statement: str) -> dict[str, str]:
        name = statement.rstrip("; ").rpartition(".")[2]
        return {statement if name == "*" else name: statement}

    def declared(self, node: Node) -> Iterable[str]:
        return super().declared(node) if node.type == "field_declaration" else [name_of(node)]

    def outline(self, text: str) -> Outline:
        found = self._test_class(text)
        if not (body := found and found.child_by_field_name("body")):
            raise EditError("The file of tests has no class.")
        members = self.outline_of(text, body.named_children, body.start_point[0] + 1)
        return super().outline(text)._replace(parts=members.parts, parts_end=members.parts_end)

    def alone(self, test: str, path: str, neighbour: str) -> str:
        found = self._test_class(test)
        return self.renamed(test, name_of(found), stem(path)) if found else test

    def _test_class(self, text: str) -> Node | None:
        classes = [node for node in self.parse(text).children if node.type == "class_declaration"]
        return next((node for node in classes if "Test" in name_of(node)), classes[0] if classes else None)
