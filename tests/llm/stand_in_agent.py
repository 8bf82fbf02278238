"""Stands in for claude, codex and gemini, or a user's command: takes their documented flags and no others.

It acts as the program that it is named after, records its call in ~/calls, and does what ~/behaviour says.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import tomllib
from pathlib import Path

REPLY = {"questions": [], "findings": []}
SETTINGS = {}
parser = argparse.ArgumentParser(allow_abbrev=False)
add = parser.add_argument


def switches(*names):
    for name in names:
        add(name, action="store_true")


def claude(fails):
    switches("-p", "--strict-mcp-config", "--no-session-persistence")
    for name in (
        "--model",
        "--output-format",
        "--json-schema",
        "--tools",
        "--setting-sources",
        "--system-prompt-file",
        "--settings",
    ):
        add(name)
    args = parser.parse_args()
    usage = {"input_tokens": 3, "cache_read_input_tokens": 997, "output_tokens": 50}
    said = {"errors": ["Not logged in"]} if fails else {"result": "Done.", "structured_output": REPLY}
    print(json.dumps({"type": "result", "is_error": fails, "usage": usage, **said}))
    confined = args.tools == args.setting_sources == "" and args.strict_mcp_config
    confined &= os.environ["ENABLE_CLAUDEAI_MCP_SERVERS"] == "false"
    SETTINGS.update(json.loads(Path(args.settings).read_text()))
    return args.model, confined, Path(args.system_prompt_file).read_text(), json.loads(args.json_schema)


def codex(fails):
    assert sys.argv.pop(1) == "exec"
    switches("--json", "--skip-git-repo-check", "--ephemeral", "--ignore-user-config", "--ignore-rules")
    for name in ("--model", "--output-schema", "-o", "--sandbox"):
        add(name)
    add("-c", action="append")
    add("prompt", choices=["-"])
    args = parser.parse_args()
    print(json.dumps({"type": "error", "message": "Reconnecting"}))
    if fails:
        print(json.dumps({"type": "turn.failed", "error": {"message": "Not logged in"}}))
    else:
        Path(args.o).write_text(json.dumps(REPLY))
        usage = {"input_tokens": 1000, "cached_input_tokens": 997, "output_tokens": 50}
        print(json.dumps({"type": "turn.completed", "usage": usage}))
    SETTINGS.update(tomllib.loads("\n".join(args.c)))
    tools = [SETTINGS["features"][name] for name in ("shell_tool", "apps", "plugins", "hooks")]
    confined = args.sandbox == "read-only" and not any(tools) and args.ignore_user_config
    return args.model, confined, "", json.loads(Path(args.output_schema).read_text())


def gemini(fails):
    switches("--skip-trust")
    for name in ("--model", "-p", "-o", "--policy", "-e", "--allowed-mcp-server-names"):
        add(name)
    args = parser.parse_args()
    claim = {"claim": "Sets \\@total_0", "path": "sums.pl", "quote": "\\@total_0 = add(first_amount"}
    reply = json.dumps(REPLY | {"confirmed": [claim]})
    stats = {
        "models": {"gemini": {"tokens": {"prompt": 1000, "cached": 997, "candidates": 20, "thoughts": 30}}}
    }
    said = {"error": {"message": "Not logged in"}} if fails else {"response": f"```json\n{reply}\n```"}
    print("Loaded cached credentials.\n" + json.dumps({"stats": stats, **said}, indent=2))
    (rule,) = tomllib.loads(Path(args.policy).read_text())["rule"]
    confined = (rule["toolName"], rule["decision"], args.e) == ("*", "deny", "none")
    confined &= bool(args.allowed_mcp_server_names) and os.environ["GEMINI_CLI_TRUST_WORKSPACE"] == "true"
    confined &= json.loads(Path(".gemini/settings.json").read_text())["hooksConfig"] == {"enabled": False}
    return args.model, confined, Path(os.environ["GEMINI_SYSTEM_MD"]).read_text(), None


def mine(fails):
    add("--model")
    model = parser.parse_args().model
    if fails:
        sys.exit("Not logged in")
    print(json.dumps(REPLY))
    return model, True, "", json.loads(Path(os.environ["DUAL_BRAIN_SCHEMA_FILE"]).read_text())


def main():
    behaviour = (Path.home() / "behaviour").read_text()
    call = {"stdin": sys.stdin.read(), "folder": os.getcwd(), "files": os.listdir(), "env": dict(os.environ)}
    call |= {"argv": sys.argv, "settings": SETTINGS}
    if behaviour == "hang":
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
        (Path.home() / "pids.new").write_text(f"{os.getpid()} {child.pid}")
        (Path.home() / "pids.new").rename(Path.home() / "pids")
        time.sleep(120)
    while behaviour == "flood":
        print("y" * 2**20)
    if behaviour == "overflow" and len(call["stdin"]) > 20_000:
        sys.exit("Prompt is too long")
    if behaviour.startswith("run "):
        nested = subprocess.run(behaviour.split()[1:], capture_output=True, text=True)
        call["nested"] = [nested.returncode, nested.stderr]
    program = {"claude": claude, "codex": codex, "gemini": gemini, "mine": mine}[Path(sys.argv[0]).name]
    call |= zip(("model", "confined", "system", "schema"), program(behaviour == "fail"), strict=True)
    with (Path.home() / "calls").open("a") as calls:
        calls.write(json.dumps(call) + "\n")


if __name__ == "__main__":
    main()
