"""Why a test could not run in the sandbox, and which setting would mend that. It reads any runner's words."""

import os
import posixpath
import re
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from dual_brain_gate import config
from dual_brain_gate.domain import paths
from dual_brain_gate.domain.codebase import TestResult
from dual_brain_gate.languages import module_stem, syntax
from dual_brain_gate.languages.base import Language
from dual_brain_gate.redact import is_secret_file
from dual_brain_gate.workspace.private import assignments

if TYPE_CHECKING:
    from dual_brain_gate.workspace import Workspace

_REFUSED = (
    r"(?i)connection refused|ECONNREFUSED|Errno 111\b|connection to server|could(n't| not) connect to"
    r"|can't connect to|server closed the connection"
)
_OFFLINE = (
    r"(?i)name resolution|no such host|\bENOTFOUND\b|EAI_AGAIN|gaierror|network is unreachable|ENETUNREACH"
    r"|translate host|resolve host"
)
_UNSET = r"(?i)KeyError|\benv(iron\w*)?\b|\bvariable|not set|must be set|Undefined ?Value"
_NO_FILE = (
    r"(?i)no such file|ENOENT|not ?found|does not exist|cannot (find|open|load)|permission denied|EACCES"
    r"|no module named"
)
_NO_PACKAGE = (
    r"(?i)no module named|cannot find (module|package)|could not (find|resolve)|cannot load such file|offline"
)
_ALWAYS_THERE = ("PATH", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TERM", "TMPDIR", "PWD", "NO_COLOR")
_RUNNERS = ("pytest", "manage.py test", "jest", "vitest", "mocha", "go test", "cargo test", "rspec")
_FETCHED_BY = {"lfs": "git lfs pull", "locked": "git-crypt unlock"}
_CHECK_OUT = "The submodule {} is not checked out. Run `git submodule update --init`."
_MAKE_GIT = "git init -q && git add -A && git -c user.name=t -c user.email=t commit -qm t"
_VARIABLE = r"\b[A-Z][A-Z0-9_]{2,}\b"
_ASKING = r"(?i)env|config\("
_SHARED = r"SemLock|sem_open|/dev/shm|/dev/ptmx|pty devices"
_SHARED_TMP = r"(?im)^(?=.*(permission denied|not permitted)).*[ '\"]/tmp\b"
_NOT_SHARED = "Landlock cannot give tests shared memory or a terminal of their own. Install bubblewrap."


class Diagnoser:
    def __init__(self, workspace: "Workspace") -> None:
        self._workspace, self._settings = workspace, workspace.settings
        self._certain = cache(self._certain_remedy)

    def is_environment(self, result: TestResult) -> bool:
        """Whether the failure is the sandbox's doing. A test's own check is left to speak for itself."""
        return result.outcome in ("crash", "broken") and bool(
            self._certain(result.message) or self._contentless(result)
        )

    def remedy(self, result: TestResult) -> str:
        """For a test that lacks something, or a project none of whose tests run."""
        errors = [line for line in result.output.split("\n") if re.search(r"^E |rror|xception|panic", line)]
        lines = [result.message, *reversed(errors[-8:])]
        text = "\n".join(lines)
        if re.search(_REFUSED, text):
            return self._server(f"{text}\n{result.output}")
        certain = next(filter(None, map(self._certain, lines)), "")
        return certain or self._contentless(result) or self._likely(text, result)

    def newly_needed(self) -> str:
        """The remedy, if the change starts to read a variable or a `.env` that only the tests lack."""
        code = (file for file in self._workspace.change.files if syntax.language_of(file.path))
        for file in code:
            asking = "\n".join(row for hunk in file.hunks for row in hunk.added if re.search(_ASKING, row))
            names = [name for name in re.findall(_VARIABLE, asking) if name not in file.old_text]
            quoted = [name for name in re.findall(r"""['"]([\w./-]+)['"]""", asking) if is_secret_file(name)]
            lacking = (name for name in quoted if name in self._variable_files and name not in file.old_text)
            if remedy := (names and self._variables(names)) or self._untracked(next(lacking, "")):
                return remedy
        return ""

    def _certain_remedy(self, message: str) -> str:
        if re.search(_SHARED, message) and self._workspace.bench.sandbox().name == "landlock":
            return _NOT_SHARED
        if re.search(_REFUSED, message):
            return self._server(message)
        names = re.findall(_VARIABLE, message) if re.search(_UNSET, message) else []
        return self._variables(names) or (self._files(message) if re.search(_NO_FILE, message) else "")

    def _likely(self, text: str, result: TestResult) -> str:
        sandbox = self._workspace.bench.sandbox()
        if re.search(_OFFLINE, text):
            return "Tests have no network. Run that service on 127.0.0.1, and list it under `test_ports`."
        is_socket = re.search(r"(?i)sock|listen|bind|dial", result.output + text)
        if is_socket and re.search(r"(?i)not permitted|EPERM", text) and not sandbox.own_network:
            return f"{sandbox.name} cannot keep such a socket from yours here. On Linux, install bubblewrap."
        if re.search(_SHARED, result.output + text) and sandbox.name == "landlock":
            return _NOT_SHARED
        if re.search(_SHARED_TMP, text) and sandbox.name != "bubblewrap":
            return "Tests cannot use the machine's /tmp. Use `$TMPDIR` or, on Linux, install bubblewrap."
        if re.search(r"(?i)not a git repository|InvalidGitRepository|git\b.* exit status 128", text):
            return "The snapshot has no `.git`. Make one: " + _in_project(f"test_setup: {_MAKE_GIT}")
        if re.search(r"(?i)MemoryError|ENOMEM|out of memory|allocate memory|memory allocation", text):
            return _in_project(f"test_memory_mb: {2 * self._settings.test_memory_mb}")
        if not re.search(_NO_PACKAGE, text):
            if guess := self._variables(self._variables_read()) or self._variables_scripted():
                return f"Perhaps: {guess}"
            if re.search(_UNSET, text) and (names := re.findall(_VARIABLE, text)):
                return f"{names[0]} is not set. " + _in_project(f"test_env: {{{names[0]}: VALUE}}")
            if not re.search(_NO_FILE, text):
                return (
                    "Check that this test passes outside the gate. In the sandbox it gets no variable, server"
                    " or ignored file unless a `test_` setting gives it."
                )
        missing = self._workspace.bench.contents.missing(self._workspace.change.new_tree)
        if absent := [path for path, lack in missing.items() if lack == "submodule"]:
            return _CHECK_OUT.format(absent[0])
        return (syntax.language_of(result.path) or Language).how_to_equip

    def _server(self, text: str) -> str:
        listening = _listening_ports()
        named = [
            int(port)
            for port in re.findall(r"(?:port[ =]|PGSQL\.|(?:localhost|\.1|::1\]?)(?::|', ))(\d{2,5})\b", text)
        ]
        if not named:  # then those of this machine's servers that the project speaks of
            matches = self._workspace.grep(map(str, listening), "-w", "-o", "-m5", globs=[":!*lock*"])
            named = sorted({int(match.text) for match in matches if match.text.isdecimal()})[:3]
        own = "start a throwaway server with `test_setup`"
        if re.search(r"on socket|through socket", text):
            own += ". Either way, tests must connect to 127.0.0.1, not to a socket file"
        if wanted := [port for port in dict.fromkeys(named) if port not in self._settings.test_ports]:
            listed = f"test_ports: {[*self._settings.test_ports, *wanted[:3]]}"
            return (
                f"Tests cannot reach your servers. {self._in_user(listed)} Tests that a model wrote can then"
                f" write to that server. Or {own}."
            )
        if named:
            return (
                f"Port {named[0]} is listed under `test_ports`. Check that its server is running, or {own}."
            )
        return f"Tests cannot reach your servers. List the port under your own `test_ports`, or {own}."

    def _variables(self, names: list[str]) -> str:
        given = {*_ALWAYS_THERE, *self._settings.test_env_pass, *dict(self._settings.test_env)}
        wanted = [name for name in dict.fromkeys(names) if name not in given]
        if exported := [name for name in wanted if name in os.environ]:
            listed = ", ".join((*self._settings.test_env_pass, *exported))
            return f"Tests do not see your {', '.join(exported)}. " + self._in_user(
                f"test_env_pass: [{listed}]"
            )
        endings = tuple(f"_{name}" for name in wanted)  # an application often strips a prefix, as VITE_
        files = self._variable_files.items()
        holders = (path for path, held in files if any(f"_{name}".endswith(endings) for name in held))
        return self._untracked(next(holders, ""))

    def _variables_read(self) -> list[str]:
        """Of the user's variables, those that the project's code asks for by name."""
        own = {*os.environ, *(name for held in self._variable_files.values() for name in held)}
        matches = self._workspace.grep((name for name in own if "_" in name.strip("_")), "-w")
        code = (match.text for match in matches if syntax.language_of(match.path))
        asking = (line for line in code if re.search(_ASKING, line))
        # A guess must not talk anyone into handing over a model's key.
        keys = {spec.api_key_env for spec in self._settings.reviewers}
        found = (name for line in asking for name in re.findall(_VARIABLE, line) if name in own - keys)
        return [name for name in found if not name.endswith(("_API_KEY", "_TOKEN"))][:5]

    def _variables_scripted(self) -> str:
        """Those that the project's own test command sets, since the gate starts the runner without it."""
        scripts = self._workspace.grep(
            _RUNNERS, "-w", globs=["*.sh", "*Makefile", "*justfile", "*package.json"]
        )
        pairs = (re.findall(rf"({_VARIABLE})=([\w./-]+) ", match.text) for match in scripts)
        given = dict(self._settings.test_env)
        wanted = [f"{k}: {v}" for k, v in next(filter(None, pairs), ()) if k not in (*given, *_ALWAYS_THERE)]
        return _in_project(f"test_env: {{{', '.join(wanted)}}}") if wanted else ""

    def _files(self, message: str) -> str:
        workspace = self._workspace
        missing = workspace.bench.contents.missing(workspace.change.new_tree)
        quoted = re.findall(r"""['"`]([^'"`\n]+)['"`]|(\S*[/.]\w\S*?):? """, f"{message} ")
        for name in (posixpath.normpath(either or other) for either, other in quoted):
            # As an import names it: `shop.local` or `./local`.
            stems = "|".join(re.escape(f"/{each.lstrip('./')}") for each in (name, name.replace(".", "/")))
            module = re.compile(rf"({stems})(/|\.\w+$)" if "module" in message.lower() else "(?!)")
            for path, kind in missing.items():
                is_module = module.search(f"/{path}")
                if kind == "submodule" and f"{name}/".startswith(f"{path}/"):
                    return _CHECK_OUT.format(path)
                if kind == "partial" and (is_module or f"/{name.lstrip('./')}/" in f"/{path}/"):
                    return (
                        f"This clone lacks {path}. Run `git sparse-checkout add {posixpath.dirname(path)}`."
                    )
            if ignored := [path for path in self._ignored if module.search(f"/{path}") and path[-1] != "/"]:
                return self._untracked(ignored[0])
            if paths.is_inside(name) and (workspace.root / name).exists():
                asked = [name, posixpath.dirname(name) or name]
                ignored = workspace.git("check-ignore", "-z", "--stdin", stdin=dict.fromkeys(asked))
                if len(ignored) > 1 and syntax.language_of(name):  # a copy would hold the old code
                    return f"The snapshot has no {name}. To build it: " + _in_project("test_setup: COMMAND")
                if ignored:
                    return self._untracked(name)
            elif os.path.isabs(name) and os.path.isfile(name) and not name.startswith(("/usr/", "/dev/")):
                return f"Tests cannot read {name}. " + self._in_user(f"sandbox_read: [{name}]")
        return ""

    def _untracked(self, path: str) -> str:
        if not path or path in self._workspace.bench.secrets.files:
            return ""
        listed = ", ".join((*self._settings.test_files, path))
        return f"The snapshot has no {path}, which git does not track. " + self._in_user(
            f"test_files: [{listed}]"
        )

    def _contentless(self, result: TestResult) -> str:
        """For a file that is still a pointer or ciphertext, and that the failure's last lines name."""
        workspace, lines = self._workspace, result.output.split("\n")
        near, nearest = (set(re.findall(r"[\w.-]+", "\n".join(lines[-count:]))) for count in (20, 3))
        parts = {part for word in nearest for part in word.split(".")} - {""}
        for path, lack in workspace.bench.contents.missing(workspace.change.new_tree).items():
            is_named = posixpath.basename(path) in near or (
                syntax.language_of(path) and module_stem(path) in parts
            )
            if is_named and lack in _FETCHED_BY:
                return f"This clone lacks the content of {path}. Run `{_FETCHED_BY[lack]}`."
        return ""

    @cached_property
    def _ignored(self) -> list[str]:
        return self._workspace.git(
            "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
        )

    @cached_property
    def _variable_files(self) -> dict[str, set[str]]:
        """The names in each untracked file such as `.env`."""
        workspace, found = self._workspace, {}
        listing = ("ls-files", "-z", "--others", "--directory")
        for path in filter(is_secret_file, workspace.git(*listing)):
            with suppress(OSError):
                text = (workspace.root / path).read_text("utf-8", "replace")
                found[path] = {name for name, _ in assignments(text)}
        return found

    def _in_user(self, setting: str) -> str:
        root, file = self._workspace.working_trees[-1], config.user_config_path()
        if file.is_file() and re.search(rb"(?m)^repositories:", file.read_bytes()):  # a key may stand once
            return f'Add `{setting}` to the entry "{root}" under `repositories` in {file}.'
        return f'Add `repositories: {{"{root}": {{{setting}}}}}` to {file}.'


def _in_project(setting: str) -> str:
    return f"Add `{setting}` to {config.PROJECT_CONFIG}."


def _listening_ports() -> set[int]:
    tables = (table for table in map(Path, ("/proc/net/tcp", "/proc/net/tcp6")) if table.exists())
    rows = (row.split() for table in tables for row in table.read_text().splitlines())
    return {port for row in rows if row[3] == "0A" and (port := int(row[1][-4:], 16)) >= 1024}
