"""What the end of a turn says: to the agent that it sends back, or to the user."""

from collections.abc import Iterable, Iterator

from dual_brain_gate.domain.findings import Finding
from dual_brain_gate.domain.phrases import counted
from dual_brain_gate.domain.report import Report
from dual_brain_gate.render import wording

MARK = f"[{wording.PROGRAM}]"
# Some agents submit the gate's text as a prompt, which is known by this.
SENT_BACK = f"{MARK} Your change is blocked by"
_IN_FULL = 2
_LISTED = 5
_BLOCK_CHARACTERS = 1200
_LINE_CHARACTERS = 300


def for_agent(report: Report, is_last: bool, program: str) -> str:
    blocking = report.blocking
    lines = [f"{SENT_BACK} {counted(len(blocking), 'finding')}."]
    for finding in blocking[:_IN_FULL]:
        lines += ["", *_in_full(finding)]
    lines += ["", *_listed(blocking[_IN_FULL:])]
    if any(finding.section == "completed" for finding in blocking):
        lines.append(f"`{program} apply ID` makes the fix and adds its test; or fix it your own way.")
    lines.append(
        "When you stop, the gate checks again. If a finding is wrong, tell the user why: only they may reject"
        f" it. The full report is {report.artifacts.report or 'not saved'}"
    )
    if is_last:
        lines.append("The gate will not ask again. If anything stays unfixed, tell the user.")
    return wording.printable("\n".join(lines))


def for_user(report: Report, program: str) -> str:
    """Empty for a skip with nothing to tell."""
    fixed = [each.claim for each in report.confirmed if each.fixes]
    if report.status == "skipped" and not (report.shown or report.untried):
        return wording.printable(f"{MARK} {'. '.join(fixed)}.") if fixed else ""
    lines = [f"{MARK} {wording.verdict(report, program)}", *fixed, *report.failures]
    lines += [*(f"Not read: {each}" for each in wording.unreviewed(report)[:_LISTED]), *_listed(report.shown)]
    if report.blocking:
        advice = wording.overruling(program).replace("{id}", "ID")
        lines.append(f"The agent is not sent back again. This blocks the commit: have it fixed, or {advice}.")
    if report.shown and report.artifacts.report:
        lines.append(f"Full report: {report.artifacts.report}")
    return wording.printable("\n".join(lines))


def _in_full(finding: Finding) -> Iterator[str]:
    claim, proof = finding.claim, finding.proof
    yield from _listed([finding])
    yield _cut(finding.ruling.why if finding.ruling and finding.ruling.why else claim.detail)
    if claim.test:
        yield f"This test ({claim.test_file}) fails:"
        yield _fenced(claim.test)
    yield from filter(None, [_cut(proof.message if proof.shows_failure else wording.proof(proof))])
    if wording.has_patch(proof):
        yield f"It passes with this patch to {claim.place.path}:"
        yield _fenced("\n".join(wording.fix_lines(claim)))


def _listed(findings: Iterable[Finding]) -> list[str]:
    lines = [_cut(f"{each.id} {wording.place(each)}: {each.title}") for each in findings]
    return lines[:_LISTED] + ([f"And {len(lines) - _LISTED} more."] if len(lines) > _LISTED else [])


def _fenced(code: str) -> str:
    return f"````\n{_cut(code.strip(), _BLOCK_CHARACTERS)}\n````"


def _cut(text: str, limit: int = _LINE_CHARACTERS) -> str:
    return text if len(text) <= limit else f"{text[:limit]} [the rest is in the full report]"
