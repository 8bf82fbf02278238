"""The `Dual-Brain:` trailer, which says in a commit's message how its review went."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.report import Report
from dual_brain_gate.git import trees
from dual_brain_gate.git.repository import Repository, encode_text
from dual_brain_gate.store import runs

# As a first line it may be the author's own subject.
_LINE = (
    r"(?m)(?:(?<=\n)|\A(?=Dual-Brain: (?:passed|checked|pending|skipped|waived|blocked|not reviewed)))"
    r"Dual-Brain:[ \t]*(.*?)\r?(?:\n|\Z)"
)
_REPLAYS = ("rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD")
_LONGEST = 200


def after_review(repo: Repository, message_file: str | None) -> None:
    """At commit-msg the message is at hand; before that, a later hook must write the trailer."""
    from dual_brain_gate.install import wiring

    if message_file and message_file != "-":
        record(repo, Path(message_file))
    if not wiring.install_trailer(repo):
        print(wiring.NO_TRAILER_HOOKS, "Run `dual-brain-gate init`.", file=sys.stderr)


def record(repo: Repository, message_file: Path) -> None:
    body, comments = _split(repo, message_file.read_bytes().decode("utf-8", "surrogateescape"))
    if not (outcome := _outcome(repo)):
        return
    text = re.sub(_LINE, "", body).rstrip()
    if _is_written(repo, text):
        trailers = repo.run("interpret-trailers", "--parse", "--no-divider", stdin=encode_text(text + "\n"))
        text += ("\n" if trailers else "\n\n") + f"Dual-Brain: {outcome}"
    elif text == body.rstrip():
        return
    message_file.write_bytes(encode_text(f"{text}\n" + (f"\n{comments}" if comments else "")))


def _outcome(repo: Repository) -> str:
    """Empty for a commit that git replays unseen: it keeps what it has."""
    tree, head = trees.staged_tree(repo), repo.resolve("HEAD")
    is_amend = _is_amend(repo)
    if is_amend and tree == repo.resolve("HEAD^{tree}"):
        earlier = re.findall(_LINE, repo.text("cat-file", "commit", head))
        return str(earlier[-1]) if earlier else "not reviewed"
    with suppress(UsageError):  # a damaged report
        for _, report in runs.history(repo):
            if (report.change.base_commit, report.change.new_tree) == (head, tree):
                words = " ".join(_describe(report).split())[:_LONGEST]
                return words + (" (the amended part)" if is_amend and report.status != "not_reviewed" else "")
    is_folded = is_amend or (repo.git_dir / "rebase-merge/current-fixups").exists()
    is_replay = not is_folded and any((repo.git_dir / name).exists() for name in _REPLAYS)
    return "" if is_replay else "not reviewed"


def _describe(report: Report) -> str:
    if report.status == "skipped":
        is_waived = report.decision.rule == "user-skip"
        return f"waived: {report.decision.reason}" if is_waived else f"skipped by rule {report.decision.rule}"
    return f"passed by {report.reviewer}" if report.status == "passed" else report.status.replace("_", " ")


def _split(repo: Repository, message: str) -> tuple[str, str]:
    """The message, and the comments and diff that git put below it for the editor."""
    mark = repo.text("config", "core.commentChar", ok=(0, 1)) or "#"
    mark = "[#;@!$%^&|:]" if mark == "auto" else re.escape(mark)
    if os.environ.get("GIT_EDITOR") == ":" and not re.search(rf"(?m)^{mark}$", message):
        return message, ""  # with no editor, a line such as "#12 Mend the cart" is no comment
    lines = re.split(rf"(?m)^{mark} -+ >8 -+\r?$", message)[0].split("\n")
    while lines and re.match(rf"{mark}|\s*$", lines[-1]):
        lines.pop()
    body = "\n".join(lines)
    return body, message[len(body) :].lstrip("\r\n")


def _is_written(repo: Repository, text: str) -> bool:
    """git gives up on an empty message or an untouched template, and a trailer must not prevent that."""

    def words(message: str) -> list[str]:
        return re.sub(r"(?m)^Signed-off-by: .*", "", message).split()

    template = ""
    if name := repo.text("config", "--path", "commit.template", ok=(0, 1)):
        with suppress(OSError):
            template = _split(repo, (repo.root / name).read_text("utf-8", "surrogateescape"))[0]
    return words(text) not in ([], words(template))


def _is_amend(repo: Repository) -> bool:
    """git tells a hook nothing of it, but its command line does, and so does a date that is not new."""
    process = os.getppid()
    with suppress(OSError):
        while True:
            program, *arguments = Path(f"/proc/{process}/cmdline").read_bytes().split(b"\0")
            if os.path.basename(program) == b"git":
                return any(len(word) > 3 and b"--amend".startswith(word) for word in arguments)
            process = int(Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()[1])
    date = os.environ.get("GIT_AUTHOR_DATE", "").removeprefix("@")
    commit = repo.text("cat-file", "commit", "HEAD", ok=(0, 128))
    return bool(date and re.search(rf"(?m)^author .* {re.escape(date)}$", commit))
