"""What a pull request's comments hold: the gate's records of earlier runs, and collaborators' verdicts."""

import json
import re
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from dual_brain_gate.domain import schema
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.findings import MODEL_ORIGINS, Finding
from dual_brain_gate.domain.report import Report
from dual_brain_gate.frontends.github.api import ApiError, Comment, Reply
from dual_brain_gate.frontends.github.workflow import Workflow

Holder = Literal["report", "finding"]

COMMAND = "/dual-brain"
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, zlib.error)
_USAGE = (
    f"Reply to a finding with `{COMMAND} reject WHY` or `{COMMAND} accept`."
    f" Anywhere else, give its id: `{COMMAND} reject ID WHY`."
)


class Record(NamedTuple):
    """What one run leaves for the next. Nothing on a runner survives, so it is kept in a comment."""

    finding: Finding  # once it has blocked, as it stood when it last did
    fixed: str = ""  # the evidence
    scope: str = ""  # digest of the code around it, at the last run
    verdict: int = 0  # the comment that last judged it
    judged_scope: str = ""  # a rejection holds while `scope` equals this


class Verdict(NamedTuple):
    id: str  # the finding's
    rejects: bool
    why: str
    by: str
    comment: int

    @property
    def sentence(self) -> str:
        return f"Rejected by {self.by}: {self.why}" if self.rejects else f"Accepted by {self.by}."


class Discussion(NamedTuple):
    report_id: int = 0
    threads: Mapping[str, Comment] = {}  # the gate's inline comments; these three by finding id
    records: Mapping[str, Record] = {}
    verdicts: Mapping[str, Verdict] = {}
    saved_review: str = ""  # see `review_marker`


class _Access(Reply):
    permission: str = ""


def read(workflow: Workflow, number: int) -> Discussion:
    general = workflow.api.list(Comment, f"issues/{number}/comments")
    inline, threads = read_inline(workflow, number)
    own = (each for each in general if is_own(workflow, each))
    report = next((each for each in own if each.body.startswith("<!-- dual-brain-gate:report ")), Comment())
    review = re.match(r".*\n(<!-- dual-brain-gate:review:\w+ \S+ -->)", report.body)
    # The report holds a thread's record only when the thread could not be brought up to date.
    kept = [*(_records("finding", each)[0] for each in threads.values()), *_records("report", report)]
    records = {record.finding.id: record for record in kept}
    verdicts = _verdicts(workflow, general + inline, threads)
    return Discussion(report.id, threads, records, verdicts, review[1] if review else "")


def read_inline(workflow: Workflow, number: int) -> tuple[list[Comment], dict[str, Comment]]:
    """All inline comments, and the gate's threads among them."""
    inline, threads = workflow.api.list(Comment, f"pulls/{number}/comments"), dict[str, Comment]()
    for comment in inline:
        if is_own(workflow, comment) and (kept := _records("finding", comment)):
            threads.setdefault(kept[0].finding.id, comment)
    return inline, threads


def is_own(workflow: Workflow, comment: Comment) -> bool:
    """Anyone can type the gate's markers, so only its own comments are believed."""
    return comment.user.login.lower() == workflow.login.lower()


def marker(holder: Holder, records: Iterable[Record]) -> str:
    """A comment's invisible first line."""
    listed = [record._asdict() | {"finding": schema.finding_to_json(record.finding)} for record in records]
    return _packed(holder, listed)


def review_marker(key: str, report: Report) -> str:
    """The report's second line: the model's part of a complete review. `key` stands for what was asked."""
    findings = tuple(each for each in report.findings if each.claim.origin in MODEL_ORIGINS)
    confirmed = tuple(each for each in report.confirmed if each.path or each.subtask)
    kept = Report(report.status, report.decision._replace(files=()), findings, confirmed, report.unreviewed)
    kept = kept._replace(decisions=report.decisions, reviewer=report.reviewer)
    return _packed(f"review:{key}", kept.to_json())


def saved_review(key: str, marker: str) -> Report | None:
    with suppress(*_DAMAGE):
        return schema.report_from_json(_unpacked(f"review:{key}", marker))
    return None


def is_command(comment: Comment) -> bool:
    """It must open the comment, so that quoting or explaining a command does not give it."""
    return re.match(rf"\s*{COMMAND}(\s|$)", comment.body) is not None


def parse_verdict(comment: Comment, threads: Mapping[str, Comment]) -> Verdict:
    form = rf"\s*{COMMAND}\s+(accept|reject)(?:\s+`?([0-9a-f]{{8}}(?:-\d+)?)`?)?(?:\s+--why)?(?::?\s+(.*))?"
    if not (said := re.fullmatch(form, comment.body, re.DOTALL)):
        raise UsageError("That is not a verdict.", _USAGE)
    # In a thread, eight hex digits are more likely a commit that the reason begins with.
    subjects = (key for key, thread in threads.items() if thread.id == comment.in_reply_to_id)
    if not (finding_id := next(subjects, said[2])):
        raise UsageError("That names no finding.", _USAGE)
    why = " ".join(f"{said[2] if said[2] and said[2] != finding_id else ''} {said[3] or ''}".split())
    if said[1] == "reject" and not why.strip("\"' "):
        raise UsageError("A rejection needs a reason, which is recorded.", _USAGE)
    return Verdict(finding_id, said[1] == "reject", why, comment.user.login, comment.id)


def is_collaborator(workflow: Workflow, comment: Comment) -> bool:
    if not comment.user.login or comment.user.type == "Bot":  # a bot can be made to repeat anybody's words
        return False
    try:
        access = workflow.api.get(_Access, f"collaborators/{quote(comment.user.login, safe='')}/permission")
    except ApiError as error:
        if error.status not in (403, 404):
            raise
        # A fork's token may not ask. MEMBER would take in a whole organisation.
        return error.status == 403 and comment.author_association in ("OWNER", "COLLABORATOR")
    return access.permission in ("admin", "write")


def _verdicts(workflow: Workflow, comments: list[Comment], threads: dict[str, Comment]) -> dict[str, Verdict]:
    """The latest on each finding."""
    verdicts = {}
    allowed: dict[str, bool] = {}
    for comment in sorted(filter(is_command, comments), key=lambda comment: comment.created_at):
        with suppress(UsageError):  # the run that the comment started has answered it
            verdict = parse_verdict(comment, threads)
            try:
                if verdict.by not in allowed:
                    allowed[verdict.by] = is_collaborator(workflow, comment)
            except ApiError as error:
                allowed[verdict.by] = False
                workflow.warn(f"The verdicts of {verdict.by} were not counted.", error)
            if allowed[verdict.by]:
                verdicts[verdict.id] = verdict
    return verdicts


def _packed(name: str, data: object) -> str:
    return f"<!-- dual-brain-gate:{name} {b64encode(zlib.compress(json.dumps(data).encode())).decode()} -->"


def _unpacked(name: str, text: str) -> Any:
    """Only the start of the text counts, since the rest holds other people's words."""
    found = re.match(rf"<!-- dual-brain-gate:{name} (\S+) -->", text)
    return json.loads(zlib.decompress(b64decode(found[1] if found else "")))


def _records(holder: Holder, comment: Comment) -> list[Record]:
    with suppress(*_DAMAGE):
        return [
            Record(schema.finding_from_json(each["finding"]), *(each[name] for name in Record._fields[1:]))
            for each in _unpacked(holder, comment.body)
        ]
    return []
