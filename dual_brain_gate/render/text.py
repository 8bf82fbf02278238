"""The report for a terminal, laid out like a compiler's messages."""

from collections.abc import Iterable, Iterator

from dual_brain_gate.core.finding import Finding
from dual_brain_gate.core.report import Report
from dual_brain_gate.render import wording

Span = tuple[str, str]  # text, and a style in rich's notation
Line = tuple[Span, ...]

_WIDTH = 100
_OUTPUT_LINES = 14
_STATUS_STYLES = {"blocked": "bold red", "not_reviewed": "bold yellow", "passed": "bold green"}
_DIFF_STYLES = {"-": "red", "+": "green", "@": "cyan"}
_BLANK: Line = ()


def render(report: Report, program: str = wording.PROGRAM, dismissed: bool = False) -> list[Line]:
    """`program` is how the reader can start the gate; `dismissed` also lists what was dismissed."""
    lines: list[Line] = []
    if report.status != "skipped" or report.shown:
        decision = report.decision
        lines += [(("Complement Report", "bold"), (f"  ({decision.rule}: {decision.reason})", "dim")), _BLANK]
        lines += _sections(report, program)
    if dismissed:
        lines += [(("DISMISSED", "bold"),), *(_dismissed(finding) for finding in report.dismissed), _BLANK]
    lines += _closing(report, program, dismissed)
    lines.append(
        ((f"{wording.PROGRAM}: ", "dim"), (wording.verdict(report), _STATUS_STYLES.get(report.status, "")))
    )
    return _printable(lines)


def render_finding(finding: Finding) -> list[Line]:
    return _printable(_finding(finding, wording.PROGRAM, applicable=False))


def _printable(lines: Iterable[Line]) -> list[Line]:
    return [
        tuple((wording.printable(text).replace("\n", "\\n"), style) for text, style in line) for line in lines
    ]


def _sections(report: Report, program: str) -> Iterator[Line]:
    # With nothing found, empty headings would be noise on every commit.
    if report.confirmed or report.shown:
        yield (("CONFIRMED", "bold green"), ("" if report.confirmed else "  none", "dim"))
        for claim in report.confirmed:
            yield from _paragraph("  ok ", claim.claim, "green")
            where = f"{claim.path}:{claim.line}: " if claim.path else ""
            yield ((f"     {where}{claim.evidence}", "dim"),)
        yield _BLANK
    for heading, findings in wording.sections(report) if report.shown else ():
        yield ((heading, "bold"), ("" if findings else "  none", "dim"))
        for finding in findings:
            yield from _finding(finding, program, applicable=heading == "COMPLETED")
            yield _BLANK
        if not findings:
            yield _BLANK


def _finding(finding: Finding, program: str, applicable: bool) -> Iterator[Line]:
    level, style = ("warning", "bold yellow") if finding.kind != "design" else ("idea", "bold cyan")
    if finding.blocking:
        level, style = "error", "bold red"
    yield from _paragraph(f"  {level}[{finding.id}]: ", finding.title, style, "bold")
    if finding.path:
        inside = f" in {finding.definition}" if finding.definition else ""
        yield (
            ("    --> ", "blue"),
            (wording.place(finding), ""),
            (f"{inside} ({finding.kind}, {finding.severity})", "dim"),
        )
    for number, line in enumerate(finding.source.split("\n") if finding.source else (), finding.line):
        yield (f"  {number:>5} | ", "blue"), (line, "")
    yield from _paragraph("    ", finding.detail)
    yield from _paragraph("    basis: ", f'"{finding.basis}"' if finding.has_basis else "", "dim")
    yield from _paragraph("    proof: ", wording.proof(finding), "dim")
    yield from _paragraph("    note: ", finding.why, "dim")
    if finding.trial.output:
        output = [line for line in finding.trial.output.split("\n") if line.strip()]
        if len(output) > _OUTPUT_LINES:
            output[2 : 3 - _OUTPUT_LINES] = ["..."]
        yield (("    test output:", "dim"),)
        yield from ((("      " + line, "red" if line.startswith("E ") else ""),) for line in output)
    if wording.has_patch(finding):
        yield (("    fix:", "dim"),)
        yield from (
            (("      " + line, _DIFF_STYLES.get(line[:1], "")),) for line in wording.fix_lines(finding)
        )
    if applicable and finding.test:
        yield ("    test: ", "dim"), (finding.test_path, "")
    if finding.blocking:
        yield ("    if this is wrong: ", "dim"), (f'{program} reject {finding.id} --why "REASON"', "")


def _dismissed(finding: Finding) -> Line:
    return (
        (f"  [{finding.id}] ", "dim"),
        (f"{finding.title} ({wording.place(finding)}) ", ""),
        (finding.why, "dim"),
    )


def _closing(report: Report, program: str, dismissed: bool) -> Iterator[Line]:
    for decision in report.decisions:
        yield from _paragraph("decision: ", decision, "cyan")
    for note in report.notes:
        yield from _paragraph("note: ", note, "cyan")
    for failure in report.failures:
        yield ("WARNING: ", "bold yellow"), (failure, "")
    for files in wording.unreviewed(report):
        yield from _paragraph("unreviewed: ", files, "yellow")
    for sentence in filter(None, (wording.how_to_name_a_model(report), wording.provenance(report))):
        yield ((sentence, "dim"),)
    if report.shown and report.artifacts.report:
        yield ((f"Full report: {report.artifacts.report}", "dim"),)
    if report.dismissed and not dismissed:
        yield ((f"To list what was dismissed: {program} report --dismissed", "dim"),)
    if report.completed:
        yield ("To take what is COMPLETED: ", ""), (f"{program} apply", "bold")


def _paragraph(label: str, text: str, label_style: str = "", style: str = "") -> Iterator[Line]:
    from textwrap import wrap

    rows = (
        row
        for line in text.split("\n")
        for row in wrap(line, _WIDTH - len(label), break_long_words=False, break_on_hyphens=False)
    )
    for position, row in enumerate(rows):
        yield (" " * len(label) if position else label, label_style), (row, style)
