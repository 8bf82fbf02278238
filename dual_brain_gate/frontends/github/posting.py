"""Bringing the pull request's comments up to date. Whatever gets no thread is told in the report."""

from collections.abc import Mapping, Sequence

from dual_brain_gate.domain.phrases import counted
from dual_brain_gate.frontends.github import bodies, discussion, placement, records, target
from dual_brain_gate.frontends.github.api import MAX_BODY, ApiError
from dual_brain_gate.frontends.github.bodies import Outcome
from dual_brain_gate.frontends.github.discussion import Discussion, Thread
from dual_brain_gate.frontends.github.records import Record
from dual_brain_gate.frontends.github.workflow import Workflow
from dual_brain_gate.render import markdown, wording
from dual_brain_gate.workspace import Workspace

_MAX_NEW_THREADS = 40  # GitHub allows 80 writes a minute


class Poster:
    def __init__(self, workflow: Workflow, workspace: Workspace, number: int, login: str) -> None:
        self._workflow, self._workspace, self._number, self._login = workflow, workspace, number, login
        self._api = workflow.api
        self._head = workspace.change.head_commit

    def post(self, outcome: Outcome, earlier: Discussion) -> Outcome:
        """Returns the outcome with its links. A failure becomes a warning."""
        report = outcome.report
        is_trivial = report.status == "skipped" and report.decision.rule != "user-skip"
        if is_trivial and not (earlier.report_id or outcome.standings or outcome.carried):
            return outcome
        try:
            if target.read_pull(self._workflow, self._number).head != self._head:
                self._workflow.warn("Nothing was posted, because the pull request has a newer commit.")
                return outcome
            current = self._update_threads(outcome, earlier.threads) | self._open_threads(outcome, earlier)
            outcome = outcome._replace(links={key: thread.url for key, thread in current.items()})
            self._write_report(outcome, earlier)
        except ApiError as error:
            self._workflow.warn("The report could not be posted on the pull request.", error)
        return outcome

    def _update_threads(self, outcome: Outcome, threads: Mapping[str, Thread]) -> dict[str, Thread]:
        """Returns those that are now up to date."""
        shown = {finding.id: finding for finding in outcome.report.shown}
        current = {}
        for finding_id, thread in threads.items():
            standing = outcome.standings[finding_id]
            finding = shown.get(finding_id, standing.record.finding)
            fix = placement.suggestion_for(self._workspace, finding) if standing.state == "open" else None
            # A suggestion replaces the lines that the comment stands on, whichever those are.
            fits = fix and (fix.first, fix.last) == thread.lines
            body = bodies.thread(standing, finding, fix.suggestion if fix and fits else None)
            try:
                if body != thread.body:
                    self._api.patch(f"pulls/comments/{thread.id}", body=body)
                current[finding_id] = thread
            except ApiError as error:
                self._workflow.warn("Not every inline comment could be brought up to date.", error)
                if error.status not in (404, 422):
                    break
        return current

    def _open_threads(self, outcome: Outcome, earlier: Discussion) -> dict[str, Thread]:
        drafts: list[dict[str, object]] = []
        try:
            drafts = self._drafts(outcome, earlier)
            if drafts:
                self._submit(drafts)
        except ApiError as error:
            self._workflow.warn("Findings without an inline comment are told in full in the report.", error)
        if not drafts:
            return {}
        # The answer to a review does not hold its comments, and one that failed may have been taken.
        try:
            threads = discussion.threads_among(self._api.list(f"pulls/{self._number}/comments"), self._login)
        except ApiError:
            return {}
        new = (key for key in threads if key in outcome.standings and key not in earlier.threads)
        return {key: threads[key] for key in new}

    def _drafts(self, outcome: Outcome, earlier: Discussion) -> list[dict[str, object]]:
        new = [f for f in outcome.report.completed + outcome.report.flagged if f.id not in earlier.threads]
        hunks = placement.commentable(self._workflow, self._number) if new else {}
        drafts = []
        for finding in sorted(new, key=lambda finding: not finding.blocking):
            if not (spot := placement.spot_for(self._workspace, finding, hunks)):
                continue
            body = bodies.thread(outcome.standings[finding.id], finding, spot.suggestion)
            draft: dict[str, object] = {
                "path": finding.place.path,
                "body": body,
                "line": spot.last,
                "side": "RIGHT",
            }
            if spot.first < spot.last:
                draft |= {"start_line": spot.first, "start_side": "RIGHT"}
            if markdown.size(body) <= MAX_BODY:
                drafts.append(draft)
        return drafts[:_MAX_NEW_THREADS]

    def _submit(self, drafts: Sequence[Mapping[str, object]]) -> None:
        """One review, so one notification."""
        body = f"{wording.PROGRAM}: {counted(len(drafts), 'new finding')} in {self._head[:12]}."
        try:
            review = {"commit_id": self._head, "event": "COMMENT", "body": body, "comments": drafts}
            self._api.post(f"pulls/{self._number}/reviews", **review)
        except ApiError as error:
            if error.status != 422:
                raise
            self._submit_singly(drafts)

    def _submit_singly(self, drafts: Sequence[Mapping[str, object]]) -> None:
        """GitHub does not say which comment made it refuse a review."""
        for draft in drafts:
            try:
                self._api.post(f"pulls/{self._number}/comments", commit_id=self._head, **draft)
            except ApiError as error:
                if error.status != 422:
                    raise

    def _write_report(self, outcome: Outcome, earlier: Discussion) -> None:
        kept = [each.record for key, each in outcome.standings.items() if key not in outcome.links]
        body = bodies.report_comment(outcome, self._marker(kept), self._workflow.warnings)
        if earlier.report_id:
            try:
                self._api.patch(f"issues/comments/{earlier.report_id}", body=body)
                return
            except ApiError as error:
                if error.status != 404:  # somebody deleted it during the review
                    raise
        posted = self._api.post(f"issues/{self._number}/comments", body=body)
        if not discussion.is_by(posted, self._login):
            self._workflow.warn(
                f"The token belongs to {posted['user']['login']}, so the next run will post again.",
                "Give that name as `token-login`.",
            )

    def _marker(self, kept: Sequence[Record]) -> str:
        """It may fill half of the comment. What still blocks has first claim."""
        if len(marker := records.marker("report", kept)) <= MAX_BODY // 2:
            return marker
        fitting: list[Record] = []
        for record in sorted(kept, key=lambda record: (not record.finding.blocking, bool(record.fixed))):
            if len(records.marker("report", [*fitting, record])) <= MAX_BODY // 2:
                fitting.append(record)
        lost = counted(len(kept) - len(fitting), "finding")
        self._workflow.warn(
            f"There is no room to save {lost} for the next run, which will have to find anew."
        )
        return records.marker("report", fitting)
