"""How to start the gate and each peer on a staged change, and how to tell that it finished its review."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from scratch import GATE, Run, Scratch
from stand_in import Answer, Json, StandIn, gate_answer, text_of

# Most peers exit with 0 whatever happened, so the reply holds this and their report must repeat it.
REMARK = "Remarked by the stand-in."
_OUTER_NETWORK = "DUAL_BRAIN_BENCHMARK_OUTER_NETWORK"
_TOKENIZERS = "pr-agent/lib/python*/site-packages/litellm/litellm_core_utils/tokenizers"
_LITELLM_LISTS = (
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
)
_PR_AGENT_REPLY = f"""\
review:
  estimated_effort_to_review_[1-5]: 1
  relevant_tests: "No"
  key_issues_to_review: []
  security_concerns: {REMARK}
"""
PEERS = ("PR-Agent", "Gito", "ai-review", "open-code-review")


class Contender(NamedTuple):
    name: str
    argv: tuple[str, ...]
    env: Mapping[str, str]
    answer: Answer
    last_words: str = REMARK  # a regular expression for what it prints or posts once it has finished
    reads_stdin: bool = False


class Cost(NamedTuple):
    run: Run
    finished: bool
    calls: int
    message_bytes: int
    request_bytes: int


def enter_loopback_namespace() -> None:
    """Start this script again where there is no network: some peers fetch price lists or updates."""
    advice = "Peers run only in a network namespace, which needs Linux, `unshare`, `ip` and user namespaces."
    try:
        network = os.readlink("/proc/self/ns/net")
        if os.environ.get(_OUTER_NETWORK, network) != network:
            subprocess.run(("ip", "link", "set", "lo", "up"), check=True)
            return
        unshare = ("unshare", "--map-root-user", "--net")
        subprocess.run((*unshare, "true"), check=True)
        os.execvpe(
            unshare[0],
            (*unshare, sys.executable, *sys.orig_argv[1:]),
            {**os.environ, _OUTER_NETWORK: network},
        )
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"{error}\n{advice}")


def gate(server: StandIn) -> Contender:
    answer = gate_answer({"findings": [], "suggestions": [REMARK]})
    return Contender("dual-brain-gate", (GATE, "run"), server.gate_env, answer, f"{REMARK}|skipped")


def installed_peers(folder: Path, server: StandIn) -> dict[str, Contender]:
    folder, api = folder.resolve(), f"{server.url}/v1"
    # Gito needs a tokenizer too, and offline only PR-Agent's packages have one.
    tokenizers = {"TIKTOKEN_CACHE_DIR": str(next(folder.glob(_TOKENIZERS), folder / "tokenizers"))}
    native = next(folder.glob("open-code-review/node_modules/@alibaba-group/ocr-*/bin/opencodereview"), "")
    peers = (
        Contender(
            "PR-Agent",
            (str(folder / "pr-agent/bin/pr-agent"), "--stdin", "review"),
            {
                "OPENAI__KEY": "none",
                "OPENAI__API_BASE": api,
                "CONFIG__MODEL": "gpt-4o",
                "CONFIG__FALLBACK_MODELS": "[]",
                "OTEL__IS_ENABLED": "false",
                "AWS_EC2_METADATA_DISABLED": "true",
                "HF_HUB_OFFLINE": "1",
                **tokenizers,
                **{f"LITELLM_LOCAL_{name}": "True" for name in _LITELLM_LISTS},
            },
            lambda request: _PR_AGENT_REPLY,
            reads_stdin=True,
        ),
        Contender(
            "Gito",
            (str(folder / "gito.bot/bin/gito"), "review", "--against", "HEAD", "--no-merge-base"),
            {"LLM_API_TYPE": "openai", "LLM_API_KEY": "none", "LLM_API_BASE": api, "MODEL": "gpt-4o"}
            | tokenizers,
            _list_or_summary,
            rf"SUMMARY .*\n{REMARK}",  # it also logs each reply as it comes
        ),
        Contender(
            "ai-review",
            (str(folder / "xai-review/bin/ai-review"), "run"),
            {
                "LLM__PROVIDER": "OPENAI",
                "LLM__META__MODEL": "gpt-4o",
                "LLM__HTTP_CLIENT__API_URL": api,
                "LLM__HTTP_CLIENT__API_TOKEN": "none",
                "VCS__PROVIDER": "GITHUB",
                "VCS__PIPELINE__OWNER": "owner",
                "VCS__PIPELINE__REPO": "repo",
                "VCS__PIPELINE__PULL_NUMBER": "1",
                "VCS__HTTP_CLIENT__API_URL": server.url,
                "VCS__HTTP_CLIENT__API_TOKEN": "none",
            },
            _list_or_summary,
        ),
        Contender(
            "open-code-review",
            (str(native), "review"),
            {
                "OCR_LLM_URL": api,
                "OCR_LLM_TOKEN": "none",
                "OCR_LLM_MODEL": "gpt-4o",
                "OCR_LLM_PROTOCOL": "openai",
                "OCR_USE_ANTHROPIC": "false",
                "OCR_NO_UPDATE": "1",
                "OCR_ENABLE_TELEMETRY": "0",
            },
            _task_done,
            "Review complete",
        ),
    )
    return {peer.name: peer for peer in peers if Path(peer.argv[0]).is_file()}


def review(contender: Contender, scratch: Scratch, server: StandIn) -> Cost:
    """Review what is staged, and put the working tree back as it was."""
    _open_pull_request(scratch, server)
    server.begin(contender.answer)
    diff = scratch.git("diff", "--cached") + "\n" if contender.reads_stdin else ""
    run = scratch.measure(contender.argv, contender.env, diff)
    scratch.git("clean", "-fdxq")
    said = "\n".join(server.comments) if contender.name == "ai-review" else run.out + run.err
    finished = run.code == 0 and re.search(contender.last_words, said) is not None
    return Cost(run, finished, len(server.prompts), server.message_bytes, sum(server.request_sizes))


def _open_pull_request(scratch: Scratch, server: StandIn) -> None:
    """ai-review has no local mode, so the staged change is also served as a pull request."""
    head = scratch.git("commit-tree", "-p", "HEAD", "-m", "Change", scratch.git("write-tree"))
    paths = scratch.git("diff", "--cached", "--name-only", "-z").split("\0")[:-1]
    server.pages = {
        "1": {
            "id": 1,
            "number": 1,
            "title": "Change",
            "user": {"login": "benchmark"},
            "base": {"ref": "main", "sha": scratch.git("rev-parse", "HEAD")},
            "head": {"ref": "change", "sha": head},
        },
        "files": [{"sha": head, "status": "modified", "filename": path} for path in paths],
    }


def _list_or_summary(request: Json) -> str:
    return "[]" if "a valid JSON array of" in text_of(request) else REMARK


def _task_done(request: Json) -> str | Json:
    if not request.get("tools"):
        return REMARK
    function = {"name": "task_done", "arguments": json.dumps({"state": "DONE"})}
    return {"content": None, "tool_calls": [{"id": "1", "type": "function", "function": function}]}
