"""What any sandbox gives a command: system paths, variables, limits and `test_setup`.

A repository chooses `test_env`, and LD_PRELOAD would run its code in the program that builds the sandbox. So
these variables travel under other names, and the shell inside restores them.
"""

import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from dual_brain_gate.domain.codebase import Command
from dual_brain_gate.domain.settings import Settings

SETUP_FAILED = "[test_setup failed]"
_INHERITED = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "SYSTEMROOT", "PATHEXT", "COMSPEC")
_FILE_BLOCKS = 2 * 2**20  # 1 GiB, in the shell's blocks of 512 bytes
_CARRIER = "_FOR_TESTS_"
# Programs and libraries, and no more of /etc than they need: it also holds keys and registry passwords.
SYSTEM_PATHS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/sys/devices/system/cpu"),
    *(f"/etc/{name}" for name in ("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "os-release")),
    *(f"/etc/{name}" for name in ("passwd", "group", "hosts", "nsswitch.conf", "services", "protocols")),
    *(f"/etc/{name}" for name in ("localtime", "timezone", "mime.types", "ssl/certs", "ssl/openssl.cnf")),
)


def prepared(
    command: Command, settings: Settings, own: Path, variables: Mapping[str, str], setup_in: Path | None
) -> Command:
    """With its whole environment. `own` holds the home and temporary folders."""
    env = {"LANG": "C.UTF-8", "NO_COLOR": "1", "TERM": "dumb"}
    env["GIT_CONFIG_NOSYSTEM"] = "1"  # git ends at an /etc/gitconfig that it can see but not read
    env |= {name: os.environ[name] for name in _INHERITED if name in os.environ}
    for names, folder in (("HOME USERPROFILE", "home"), ("TMPDIR TEMP TMP", "tmp")):
        (own / folder).mkdir(exist_ok=True)
        env |= dict.fromkeys(names.split(), str(own / folder))
    env |= {**command.env, **library_path(command.env.get("LD_LIBRARY_PATH", ""))}
    added = {name: _joined(name, command.env.get(name), value) for name, value in variables.items()}
    if sys.platform == "win32":
        return command._replace(env=env | added)
    # The data limit, not the address space: Node and Go reserve far more than they use.
    limits = f"ulimit -d {settings.test_memory_mb * 1024}; ulimit -f {_FILE_BLOCKS}; ulimit -c 0"
    script = [f"{{ {limits}; }} 2>/dev/null"]
    script += (f'export {name}="${_CARRIER}{name}"; unset {_CARRIER}{name}' for name in added)
    if setup_in:
        # Into a file, since a server that it starts would go on writing between the runner's lines.
        log, setup = shlex.quote(str(own / "setup.log")), shlex.quote(settings.test_setup)
        script.append(
            f"(cd {shlex.quote(str(setup_in))} && /bin/sh -ec {setup}) >{log} 2>&1"
            f" || {{ /bin/cat {log}; echo '{SETUP_FAILED}'; exit 1; }}"
        )
    argv = ("/bin/sh", "-c", "\n".join([*script, 'exec "$@"']), "sh", *command.argv)
    return command._replace(argv=argv, env=env | {_CARRIER + name: value for name, value in added.items()})


def library_path(first: str = "") -> dict[str, str]:
    """Some Pythons do not start without it. A relative entry would load libraries from the change."""
    inherited = filter(os.path.isabs, os.environ.get("LD_LIBRARY_PATH", "").replace(";", ":").split(":"))
    joined = ":".join(filter(None, (first, *inherited)))
    return {"LD_LIBRARY_PATH": joined} if joined else {}


def _joined(name: str, runners: str | None, users: str) -> str:
    """What the runner sets stays in force, or tests could miss the snapshot or report no results."""
    if runners is None:
        return users
    if name.endswith("PATH"):
        return f"{runners}{os.pathsep}{users}"
    return f"{users} {runners}" if name.endswith(("OPTIONS", "OPTS", "FLAGS")) else runners
