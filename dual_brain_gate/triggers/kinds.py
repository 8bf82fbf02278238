"""What a path says about its file. Plain string tests, since compiling patterns would slow every skip."""

import re

from dual_brain_gate.domain.paths import GATE_FOLDER

_PROSE_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc", ".txt", ".rdoc", ".pod", ".org")
_PROSE_NAMES = {
    "readme", "license", "licence", "copying", "notice", "authors", "contributors", "thanks", "todo",
    "changelog", "changes", "history", "news", "contributing", "maintainers", "license-mit", "license-apache",
}  # fmt: skip
_NOT_PROSE = (
    "requirements", "constraints", "cmakelists", "robots.txt", "runtime.txt", "allowlist", "denylist",
)  # fmt: skip
_INERT_SUFFIXES = (".css", ".scss", ".less", "go.mod", "gemfile", ".pyi", ".d.ts", ".d.cts", ".d.mts")
_TOOL_SETTINGS = {"package.json", "pyproject.toml", "setup.cfg", "tox.ini", ".editorconfig", ".mailmap"}
_UNSHIPPED_FOLDERS = {"doc", "docs", "example", "examples", "benchmarks", "benches"}
_TRANSLATION_FOLDERS = {"locale", "locales", "i18n", "l10n", "lang", "language", "translations"}
_LOCALE = r"[/._](?!db|js|ui)[a-z]{2}(?:[-_][a-z\d]{2,4})?[/.]"  # de.yml, pt-BR/, messages_fr.properties
_AGENT_NAMES = {
    *("agents.md", "agent.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md", "skill.md"),
    *("copilot-instructions.md", "conventions.md", "review.md", "llms.txt"),
}
_AGENT_FOLDERS = {
    *(GATE_FOLDER, ".claude", ".cursor", ".codex", ".gemini", ".windsurf", ".clinerules", ".agents", ".kiro"),
    *(".roo", ".continue", "prompts"),
}
_AGENT_SUFFIXES = (".instructions.md", ".prompt.md", ".agent.md", ".chatmode.md")
_DECISION_FOLDERS = {"adr", "adrs", "decisions", "decision-records", "architecture-decisions", "rfcs"}
_LOCK_NAMES = {
    *("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "bun.lockb", "go.sum", "go.work.sum"),
    *("packages.lock.json", "gradle.lockfile", "package.resolved", ".terraform.lock.hcl", "pylock.toml"),
}
_GATE_RECORDS = {"memory.md", "rules.md", ".gitattributes"}
_VENDORED = {
    "vendor", "vendored", "_vendor", "node_modules", "third_party", "third-party", "bower_components",
    "site-packages",
}  # fmt: skip
_BUILT_FOLDERS = {"__generated__", "__snapshots__"}
_BUILT_SUFFIXES = (
    *(".min.js", ".min.css", ".min.mjs", ".js.map", ".css.map", ".mjs.map", ".snap"),
    *("_pb2.py", "_pb2.pyi", "_pb2_grpc.py", ".pb.go", ".pb.gw.go", ".pb.cc", ".pb.h", "_pb.js", "_pb.d.ts"),
)
# Any change to these files bears on security. A leading slash marks the start of a name.
_PLACES = {
    "the gate's own config": (f"/{GATE_FOLDER}/config",),
    "a CI workflow": (
        *("/.github/workflows/", "/.github/actions/", "/action.yml", "/action.yaml", "/.gitlab-ci."),
        *("/.circleci/", "/jenkinsfile", "/azure-pipelines", "/.buildkite/", "/bitbucket-pipelines"),
        *("/cloudbuild.", "/.drone."),
    ),
    "a container's definition": (
        *("/dockerfile", ".dockerfile", "/containerfile"),
        *("/docker-compose", "/compose.y", "/devcontainer.json"),
    ),
    "a file that grants access": (
        *("/codeowners", "/sudoers", "/authorized_keys", "/.htaccess", "/.htpasswd", "/sshd_config"),
        *("/pg_hba.", "/.claude/settings", "/.mcp.json", "/.cursor/mcp.json", "/.codex/config"),
        "/.gemini/settings",
    ),
    "a package source": ("/.npmrc", "/.yarnrc", "/.pypirc", "/pip.conf", "/.gitmodules", "/.cargo/config"),
    "a git hook": ("/.husky/", "/.githooks/"),
    "a scanner's settings": ("/.gitleaks", "/.semgrep", "/.bandit", "/.snyk", "/.trivyignore", "/.secrets."),
}


def split(path: str) -> tuple[list[str], str]:
    """The folders and the file's name, in lower case."""
    *folders, name = path.lower().split("/")
    return folders, name


def is_gate_config(path: str) -> bool:
    return path.lower().startswith(f"{GATE_FOLDER}/config")


def is_prose(path: str) -> bool:
    folders, name = split(path)
    if name.endswith(".txt") and any(word in f"{''.join(folders[-1:])}/{name}" for word in _NOT_PROSE):
        return False
    return name.endswith(_PROSE_SUFFIXES) or name in _PROSE_NAMES


def is_translation(path: str) -> bool:
    folders, name = split(path)
    start = next((n for n, folder in enumerate(folders) if folder in _TRANSLATION_FOLDERS), None)
    has_locale = start is not None and re.search(_LOCALE, "/".join([*folders[start:], name]))
    is_text = name.endswith((".json", ".yml", ".yaml", ".properties", ".xlf", ".php"))
    return name.endswith((".po", ".pot")) or (is_text and bool(has_locale))


def is_inert(path: str) -> bool:
    """Prose, styles, declarations of types and lists of packages, of which nothing runs."""
    return is_prose(path) or is_requirements(path) or path.lower().endswith(_INERT_SUFFIXES)


def holds_no_check(path: str) -> bool:
    """None that protects the running program."""
    folders, name = split(path)
    return is_inert(path) or name in _TOOL_SETTINGS or not _UNSHIPPED_FOLDERS.isdisjoint(folders[:1])


def is_requirements(path: str) -> bool:
    folders, name = split(path)
    return name.endswith((".txt", ".in")) and "requirements" in f"{''.join(folders[-1:])}/{name}"


def instructs_an_agent(path: str) -> bool:
    folders, name = split(path)
    return name in _AGENT_NAMES or name.endswith(_AGENT_SUFFIXES) or not _AGENT_FOLDERS.isdisjoint(folders)


def is_decision_record(path: str) -> bool:
    folders, name = split(path)
    is_named = name.startswith(("adr-", "adr_", "adr0", "decisions.", "decision-log."))
    return is_prose(path) and (is_named or not _DECISION_FOLDERS.isdisjoint(folders))


def is_documentation(path: str) -> bool:
    return is_prose(path) and not instructs_an_agent(path) and not is_decision_record(path)


def made_by_a_tool(path: str) -> str:
    """What kind of generated file the path names, if any."""
    folders, name = split(path)
    if folders[:1] == [GATE_FOLDER] and (folders[1:] == ["verdicts"] or name in _GATE_RECORDS):
        return "one of the gate's own records"
    if name.endswith(".lock") or name in _LOCK_NAMES:
        return "a lock file"
    # Deep in a source tree, or as a Django app, `vendor` is as likely to be the code about a shop's vendors.
    if folders == ["vendor"] and name.endswith(".py"):
        return ""
    if not _VENDORED.isdisjoint(
        folder for i, folder in enumerate(folders) if folder != "vendor" or _may_vendor(folders[:i])
    ):
        return "vendored code"
    is_dist = "dist" in folders and "src" not in folders[: folders.index("dist")]  # else perhaps statistics
    is_built = is_dist or name.endswith(_BUILT_SUFFIXES) or not _BUILT_FOLDERS.isdisjoint(folders)
    return "a built file" if is_built else ""


def _may_vendor(above: list[str]) -> bool:
    return not above or above[-1] in ("static", "assets", "public", "js", "css", "lib", "deps")


def sensitive_place(path: str) -> str:
    lowered = f"/{path.lower()}"
    if "/node_modules/" in lowered or lowered.startswith("/vendor/"):
        return ""
    return next((name for name, pieces in _PLACES.items() if any(p in lowered for p in pieces)), "")
