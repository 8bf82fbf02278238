"""Telling the outcome in comments and the job's summary. Whatever gets no thread is told in the report."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from dual_brain_gate.domain.errors import EditError
from dual_brain_gate.domain.findings import Finding
from dual_brain_gate.domain.phrases import counted
from dual_brain_gate.domain.report import Report
from dual_brain_gate.frontends.github import discussion, target
from dual_brain_gate.frontends.github.api import MAX_BODY, ApiError, Comment, Reply
from dual_brain_gate.frontends.github.discussion import COMMAND, Discussion, Record
from dual_brain_gate.frontends.github.followup import Standing
from dual_brain_gate.frontends.github.workflow import Workflow
from dual_brain_gate.git.edits import editable_bytes, edited_files
from dual_brain_gate.redact import PLACEHOLDER
from dual_brain_gate.render import markdown, wording
from dual_brain_gate.workspace import Workspace

_SUMMARY_BYTES = 2**20 - 1024
_HEADINGS = {"fixed": "Fixed", "unconfirmed": "Not raised again, and not shown to be fixed"}
_MAX_NEW_THREADS = 40
_MAX_REFUSALS = 3
_TOLD_IN_THE_REPORT = "Findings without an inline comment are told in full in the report."


class Outcome(NamedTuple):
    """All that there is to tell about one run, redacted."""

    report: Report
    standings: Mapping[str, Standing]  # by finding id
    remarks: Mapping[str, str]  # collaborators' verdicts
    cautions: tuple[str, ...]  # what limits this review
    carried: tuple[str, ...]  # rejections in the pull request's own files
    saved_review: str  # the marker that spares a rerun its model calls
    links: Mapping[str, str] = {}  # each finding's thread


class Spot(NamedTuple):
    first: int
    last: int
    suggestion: str | None = None  # what replaces these lines, each with its line ending


class _File(Reply):
    filename: str = ""
    patch: str = ""

    def has(self, spot: Spot) -> bool:
        """By GitHub's own patch, since it refuses a whole review for one line outside it."""
        hunks = re.findall(r"(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@", self.patch)
        return any(int(at) <= spot.first and spot.last < int(at) + int(size or 1) for at, size in hunks)


class Poster:
    def __init__(self, workflow: Workflow, workspace: Workspace, number: int) -> None:
        self._workflow, self._workspace, self._number = workflow, workspace, number
        self._api, self._head = workflow.api, workspace.change.head_commit

    def post(self, outcome: Outcome, earlier: Discussion) -> Outcome:
        """Returns the outcome with its links. A failure becomes a warning."""
        is_trivial = outcome.report.status == "skipped" and outcome.report.decision.rule != "user-skip"
        if is_trivial and not (earlier.report_id or outcome.standings or outcome.carried):
            return outcome
        try:
            if target.read_pull(self._workflow, self._number).head.sha != self._head:
                self._workflow.warn("Nothing was posted, because the pull request has a newer commit.")
                return outcome
            links = self._update_threads(outcome, earlier.threads) | self._open_threads(outcome, earlier)
            outcome = outcome._replace(links=links)
            self._write_report(outcome, earlier.report_id)
        except ApiError as error:
            self._workflow.warn("The report could not be posted on the pull request.", error)
        return outcome

    def _update_threads(self, outcome: Outcome, threads: Mapping[str, Comment]) -> dict[str, str]:
        """Returns the links of those that are now up to date."""
        shown, links = {finding.id: finding for finding in outcome.report.shown}, {}
        for finding_id, thread in threads.items():
            standing = outcome.standings[finding_id]
            finding = shown.get(finding_id, standing.record.finding)
            fix = suggestion_for(self._workspace, finding) if standing.state == "open" else None
            # A suggestion replaces the lines that the comment stands on, whichever those are.
            fits = fix and (fix.first, fix.last) == (thread.start_line or thread.line, thread.line)
            body = _thread(standing, finding, fix.suggestion if fix and fits else None)
            try:
                if body != thread.body:
                    self._api.write("PATCH", f"pulls/comments/{thread.id}", body=body)
                links[finding_id] = thread.html_url
            except ApiError as error:
                self._workflow.warn("Not every inline comment could be brought up to date.", error)
                if error.status not in (404, 422):
                    break
        return links

    def _open_threads(self, outcome: Outcome, earlier: Discussion) -> dict[str, str]:
        report = outcome.report
        new = {each.id: each for each in report.completed + report.flagged if each.id not in earlier.threads}
        drafts: list[dict[str, object]] = []
        try:
            if new and (drafts := list(self._drafts(outcome, list(new.values())))[:_MAX_NEW_THREADS]):
                self._submit(drafts)
        except ApiError as error:
            self._workflow.warn(_TOLD_IN_THE_REPORT, error)
        # The answer to a review does not hold its comments, and one that failed may have been taken.
        with suppress(ApiError):
            threads = discussion.read_inline(self._workflow, self._number)[1] if drafts else {}
            return {key: thread.html_url for key, thread in threads.items() if key in new}
        return {}

    def _drafts(self, outcome: Outcome, new: Sequence[Finding]) -> Iterator[dict[str, object]]:
        files = {file.filename: file for file in self._api.list(_File, f"pulls/{self._number}/files")}
        for finding in sorted(new, key=lambda finding: not finding.blocking):
            path, line = finding.place.path, finding.place.line
            spots = filter(None, (suggestion_for(self._workspace, finding), Spot(line, line)))
            if spot := next(filter(files.get(path, _File()).has, spots), None):
                body = _thread(outcome.standings[finding.id], finding, spot.suggestion)
                start = {"start_line": spot.first, "start_side": "RIGHT"} if spot.first < spot.last else {}
                if markdown.size(body) <= MAX_BODY:
                    yield {"path": path, "body": body, "line": spot.last, "side": "RIGHT", **start}

    def _submit(self, drafts: Sequence[Mapping[str, object]]) -> None:
        """One review, so one notification. GitHub does not say which comment made it refuse one."""
        body = f"{wording.PROGRAM}: {counted(len(drafts), 'new finding')} in {self._head[:12]}."
        if not self._refusal("reviews", event="COMMENT", body=body, comments=drafts):
            return
        in_a_row = 0
        for draft in drafts:
            refusal = self._refusal("comments", **draft)
            in_a_row = in_a_row + 1 if refusal else 0
            if refusal:
                self._workflow.warn(_TOLD_IN_THE_REPORT, refusal)
            if in_a_row == _MAX_REFUSALS:  # the fault is not in their lines
                return

    def _refusal(self, kind: str, /, **content: object) -> ApiError | None:
        """Posts it. Returns GitHub's objection to its content, and raises any other error."""
        try:
            self._api.write("POST", f"pulls/{self._number}/{kind}", commit_id=self._head, **content)
        except ApiError as error:
            if error.status != 422:
                raise
            return error
        return None

    def _write_report(self, outcome: Outcome, report_id: int) -> None:
        kept = [each.record for key, each in outcome.standings.items() if key not in outcome.links]
        marker = self._marker(kept)
        if outcome.saved_review and len(marker + outcome.saved_review) <= MAX_BODY // 2:
            marker += "\n" + outcome.saved_review
        elif outcome.saved_review:
            self._workflow.warn("There is no room to save this review, so a rerun will ask the model again.")
        page = _page(self._workflow, outcome, outcome.links, MAX_BODY - len(marker) - 2)
        body = markdown.joined([marker, page]).rstrip()
        try:
            if report_id:
                self._api.write("PATCH", f"issues/comments/{report_id}", body=body)
                return
        except ApiError as error:
            if error.status != 404:  # somebody deleted it during the review
                raise
        posted = self._api.write("POST", f"issues/{self._number}/comments", body=body)
        if posted.user.login and not discussion.is_own(self._workflow, posted):
            consequence = f"The token belongs to {posted.user.login}, so the next run will post again."
            self._workflow.warn(consequence, "Give that name as `token-login`.")

    def _marker(self, kept: Sequence[Record]) -> str:
        """It may fill half of the comment. What still blocks has first claim."""
        if len(marker := discussion.marker("report", kept)) <= MAX_BODY // 2:
            return marker
        fitting: list[Record] = []
        for record in sorted(kept, key=lambda record: (not record.finding.blocking, bool(record.fixed))):
            if len(discussion.marker("report", [*fitting, record])) <= MAX_BODY // 2:
                fitting.append(record)
        lost = counted(len(kept) - len(fitting), "finding")
        self._workflow.warn(f"There is no room to save {lost} for the next run, which has to find anew.")
        return discussion.marker("report", fitting)


def suggestion_for(workspace: Workspace, finding: Finding) -> Spot | None:
    """All of a verified fix as one suggestion: a part of it would not be what the test proved."""
    path, edits, tree = finding.place.path, finding.claim.edits, workspace.change.new_tree
    if not wording.has_patch(finding.proof) or {edit.path for edit in edits} != {path}:
        return None
    try:
        old = (editable_bytes(workspace.repo, tree, path) or b"").decode().split("\n")
        new = edited_files(workspace.repo, tree, edits)[path].decode().split("\n")
    except (EditError, UnicodeDecodeError):
        return None
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    if start + end == len(old):  # an insertion has to replace a neighbour
        start, end = (start - 1, end) if start else (start, end - 1)
    text = "".join(f"{line}\n" for line in new[start : len(new) - end])
    # GitHub takes one blank line for none, and would not keep a CR or another control character.
    if text == "\n" or PLACEHOLDER in text or wording.printable(workspace.redact(text)) != text:
        return None
    return Spot(start + 1, len(old) - end, text)


def _shared(old: Sequence[str], new: Sequence[str]) -> int:
    differing = (at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(old), len(new)))


def summary(workflow: Workflow, outcome: Outcome) -> str:
    """With every finding in full, since a comment may not have been posted."""
    return _page(workflow, outcome, {}, _SUMMARY_BYTES)


def _page(workflow: Workflow, outcome: Outcome, told_at: Mapping[str, str], max_bytes: int) -> str:
    report, standings = outcome.report, outcome.standings
    remarks = {**outcome.remarks, **{key: each.remark for key, each in standings.items() if each.remark}}
    dismissed = {finding.id for finding in report.dismissed}
    lists: dict[str, list[str]] = {heading: [] for heading in _HEADINGS.values()}
    for key, (record, state, remark) in standings.items():
        if state == "fixed" or (state == "unconfirmed" and key not in dismissed):
            finding = record.finding._replace(blocking=False)
            lists[_HEADINGS[state]].append(markdown.one_line(finding, outcome.links.get(key, ""), remark))
    lists["Rejections that this pull request carries"] = list(map(markdown.escape, outcome.carried))
    has_files = report.artifacts.patch or report.artifacts.tests
    holds = "the verified fixes and tests as an artifact" if has_files else "the log"
    run = f" [The run]({workflow.url}) has {holds}." if workflow.url else ""
    page = markdown.Page(
        reject=f"{COMMAND} reject {{id}} WHY",
        links=told_at,
        remarks=remarks,
        warnings=(*outcome.cautions, *map(workflow.redact, workflow.warnings)),
        lists=lists,
        footer=f"Commit {report.change.head_commit[:12]}.{run}",
        max_bytes=max_bytes,
    )
    confirmed = tuple(claim for claim in report.confirmed if not claim.fixes)  # fixes have their own list
    return markdown.render(report._replace(confirmed=confirmed), page)


def _thread(standing: Standing, finding: Finding, suggestion: str | None) -> str:
    title, remark = markdown.escape(finding.title), markdown.escape(standing.remark)
    facts = markdown.facts(finding)
    if standing.state == "open":
        fence = markdown.fence_for(suggestion or "")
        fix = "" if suggestion is None else f"{fence}suggestion\n{suggestion}{fence}"
        advice = f"Reply `{COMMAND} reject WHY` if this is wrong, or `{COMMAND} accept`."
        blocks = [f"**{title}**", facts, *markdown.explanation(finding, fix), remark, advice]
    else:
        before = markdown.folded("What was found", [facts, *markdown.explanation(finding)])
        blocks = [f"**{_HEADINGS.get(standing.state, 'Dismissed')}:** {title}", remark, before]
    return markdown.joined([discussion.marker("finding", [standing.record]), *blocks])
