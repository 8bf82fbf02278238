"""What has been said on a pull request: the gate's own comments, and collaborators' verdicts."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from dual_brain_gate.frontends.github import records, verdicts
from dual_brain_gate.frontends.github.records import Record
from dual_brain_gate.frontends.github.verdicts import Verdict
from dual_brain_gate.frontends.github.workflow import Workflow


class Thread(NamedTuple):
    """The gate's inline comment on one finding."""

    id: int
    url: str
    body: str
    lines: tuple[int, int]  # zeros once a push has outdated it
    record: Record


class Discussion(NamedTuple):
    report_id: int = 0
    threads: Mapping[str, Thread] = {}  # these three by finding id
    records: Mapping[str, Record] = {}
    verdicts: Mapping[str, Verdict] = {}


def read(workflow: Workflow, number: int, login: str) -> Discussion:
    """`login` is the gate's own. Anyone can type its markers, so only its comments are believed."""
    general = workflow.api.list(f"issues/{number}/comments")
    inline = workflow.api.list(f"pulls/{number}/comments")
    threads = threads_among(inline, login)
    known = {finding_id: thread.record for finding_id, thread in threads.items()}
    subjects = {thread.id: finding_id for finding_id, thread in threads.items()}
    found = Discussion(0, threads, known, verdicts.collect(workflow, general + inline, subjects))
    for comment in general:
        kept = records.unpack("report", comment.get("body") or "")
        if kept is not None and is_by(comment, login):
            # The report holds a thread's record only when the thread could not be brought up to date.
            known |= {record.finding.id: record for record in kept}
            return found._replace(report_id=comment["id"], records=known)
    return found


def threads_among(comments: list[Any], login: str) -> dict[str, Thread]:
    threads: dict[str, Thread] = {}
    for comment in comments:
        if is_by(comment, login) and (kept := records.unpack("finding", comment["body"])):
            last = comment.get("line") or 0
            lines = (comment.get("start_line") or last, last)
            thread = Thread(comment["id"], comment.get("html_url") or "", comment["body"], lines, kept[0])
            threads.setdefault(kept[0].finding.id, thread)
    return threads


def is_by(comment: Any, login: str) -> bool:
    return bool((comment.get("user") or {}).get("login", "").lower() == login.lower())
