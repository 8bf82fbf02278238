"""The text of the gate's comments and of the job's summary."""

from collections.abc import Mapping
from typing import NamedTuple

from dual_brain_gate.domain.findings import Finding
from dual_brain_gate.domain.report import Report
from dual_brain_gate.frontends.github import discussion
from dual_brain_gate.frontends.github.api import MAX_BODY
from dual_brain_gate.frontends.github.discussion import COMMAND
from dual_brain_gate.frontends.github.followup import Standing
from dual_brain_gate.frontends.github.workflow import Workflow
from dual_brain_gate.render import markdown

_SUMMARY_BYTES = 2**20 - 1024
_HEADINGS = {"fixed": "Fixed", "unconfirmed": "Not raised again, and not shown to be fixed"}


class Outcome(NamedTuple):
    """All that there is to tell about one run, redacted."""

    report: Report
    standings: Mapping[str, Standing]  # by finding id
    remarks: Mapping[str, str]  # collaborators' verdicts
    cautions: tuple[str, ...]  # what limits this review
    carried: tuple[str, ...]  # rejections in the pull request's own files
    saved_review: str  # the marker that spares a rerun its model calls
    links: Mapping[str, str] = {}  # each finding's thread


def thread(standing: Standing, finding: Finding, suggestion: str | None = None) -> str:
    title, remark = markdown.escape(finding.title), markdown.escape(standing.remark)
    if standing.state == "open":
        fence = markdown.fence_for(suggestion or "")
        fix = "" if suggestion is None else f"{fence}suggestion\n{suggestion}{fence}"
        advice = f"Reply `{COMMAND} reject WHY` if this is wrong, or `{COMMAND} accept`."
        blocks = [
            f"**{title}**",
            markdown.facts(finding),
            *markdown.explanation(finding, fix),
            remark,
            advice,
        ]
    else:
        before = markdown.folded("What was found", [markdown.facts(finding), *markdown.explanation(finding)])
        blocks = [f"**{_HEADINGS.get(standing.state, 'Dismissed')}:** {title}", remark, before]
    return markdown.joined([discussion.marker("finding", [standing.record]), *blocks])


def report_comment(workflow: Workflow, outcome: Outcome, marker: str) -> str:
    page = _page(workflow, outcome, outcome.links, MAX_BODY - len(marker) - 2)
    return markdown.joined([marker, page]).rstrip()


def summary(workflow: Workflow, outcome: Outcome) -> str:
    """With every finding in full, since a comment may not have been posted."""
    return _page(workflow, outcome, {}, _SUMMARY_BYTES)


def _page(workflow: Workflow, outcome: Outcome, told_at: Mapping[str, str], max_bytes: int) -> str:
    report, standings = outcome.report, outcome.standings
    remarks = {**outcome.remarks, **{key: each.remark for key, each in standings.items() if each.remark}}
    dismissed = {finding.id for finding in report.dismissed}
    lists = {
        heading: [
            markdown.one_line(
                each.record.finding._replace(blocking=False), outcome.links.get(key, ""), each.remark
            )
            for key, each in standings.items()
            if each.state == state and (state == "fixed" or key not in dismissed)
        ]
        for state, heading in _HEADINGS.items()
    }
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
