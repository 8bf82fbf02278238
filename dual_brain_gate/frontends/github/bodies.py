"""The text of the gate's comments and of the job's summary."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dual_brain_gate import memory
from dual_brain_gate.domain.findings import Finding
from dual_brain_gate.domain.report import Report
from dual_brain_gate.frontends.github import records
from dual_brain_gate.frontends.github.api import MAX_BODY
from dual_brain_gate.frontends.github.followup import Standing
from dual_brain_gate.frontends.github.verdicts import COMMAND, Verdict
from dual_brain_gate.render import markdown
from dual_brain_gate.workspace import Workspace

_SUMMARY_BYTES = 2**20 - 1024
_HEADINGS = {"fixed": "Fixed", "unconfirmed": "Not raised again, and not shown to be fixed"}


class Outcome(NamedTuple):
    """All that there is to tell about one run."""

    report: Report
    standings: Mapping[str, Standing]
    verdicts: Mapping[str, Verdict]
    cautions: tuple[str, ...]  # what limits this review
    carried: tuple[str, ...]  # rejections in the pull request's own files, as Markdown
    run_url: str
    links: Mapping[str, str] = {}  # each finding's thread


def carried_rejections(
    workspace: Workspace, verdicts: Mapping[str, Verdict], rejected: Sequence[str]
) -> tuple[str, ...]:
    """They come from the pull request's own files, so anybody may have written them, under any name."""
    items = []
    for carried in memory.rejections_added(workspace.repo, workspace.change):
        claim = (
            f'{carried.title} ({carried.path}), in the name of {carried.who or "nobody"}: "{carried.why}".'
        )
        verdict = verdicts.get(carried.id)
        if verdict and verdict.rejects and carried.id in rejected:
            state = f"Confirmed by {verdict.by}."
        else:
            state = (
                f"It does not count here until a collaborator comments `{COMMAND} reject {carried.id} WHY`."
            )
        items.append(markdown.escape(workspace.redact(f"{claim} {state}")))
    return tuple(items)


def thread(standing: Standing, finding: Finding, suggestion: str | None = None) -> str:
    title = f"**{markdown.escape(finding.title)}**"
    remark = markdown.escape(standing.remark)
    if standing.state == "open":
        fence = markdown.fence_for(suggestion or "")
        fix = "" if suggestion is None else f"{fence}suggestion\n{suggestion}{fence}"
        advice = f"Reply `{COMMAND} reject WHY` if this is wrong, or `{COMMAND} accept`."
        blocks = [title, markdown.facts(finding), *markdown.explanation(finding, fix), remark, advice]
    else:
        label = _HEADINGS.get(standing.state, "Dismissed")
        before = markdown.folded("What was found", [markdown.facts(finding), *markdown.explanation(finding)])
        blocks = [f"**{label}:** {markdown.escape(finding.title)}", remark, before]
    return markdown.joined([records.marker("finding", [standing.record]), *blocks])


def report_comment(outcome: Outcome, marker: str, warnings: Sequence[str]) -> str:
    page = _page(outcome, warnings)._replace(links=outcome.links, max_bytes=MAX_BODY - len(marker) - 2)
    return markdown.joined([marker, markdown.render(_without_fixes(outcome), page)]).rstrip()


def summary(outcome: Outcome, warnings: Sequence[str]) -> str:
    """With every finding in full, since a comment may not have been posted."""
    page = _page(outcome, warnings)._replace(max_bytes=_SUMMARY_BYTES)
    return markdown.render(_without_fixes(outcome), page)


def _without_fixes(outcome: Outcome) -> Report:
    """They have a section of their own."""
    report = outcome.report
    return report._replace(confirmed=tuple(claim for claim in report.confirmed if not claim.fixes))


def _page(outcome: Outcome, warnings: Sequence[str]) -> markdown.Page:
    remarks = {finding_id: verdict.sentence for finding_id, verdict in outcome.verdicts.items()}
    remarks |= {finding_id: each.remark for finding_id, each in outcome.standings.items() if each.remark}
    dismissed = {finding.id for finding in outcome.report.dismissed}
    lists = {
        heading: [
            markdown.one_line(
                each.record.finding._replace(blocking=False), outcome.links.get(finding_id, ""), each.remark
            )
            for finding_id, each in outcome.standings.items()
            if each.state == state and (state == "fixed" or finding_id not in dismissed)
        ]
        for state, heading in _HEADINGS.items()
    }
    lists["Rejections that this pull request carries"] = list(outcome.carried)
    footer = f"Commit {outcome.report.change.head_commit[:12]}."
    if outcome.run_url:
        has_files = outcome.report.artifacts.patch or outcome.report.artifacts.tests
        artifact = " has the verified fixes and tests as an artifact" if has_files else " has the log"
        footer += f" [The run]({outcome.run_url}){artifact}."
    return markdown.Page(
        reject=f"{COMMAND} reject {{id}} WHY",
        remarks=remarks,
        warnings=(*outcome.cautions, *warnings),
        lists=lists,
        footer=footer,
    )
