"""The report for a terminal, laid out like a compiler's messages. What stops the commit comes first."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from dual_brain_gate.domain.findings import Finding
from dual_brain_gate.domain.report import Report
from dual_brain_gate.render import wording

if TYPE_CHECKING:
    from dual_brain_gate.domain.status import BranchStatus

Span = tuple[str, str]  # text, and a style in rich's notation
Line = tuple[Span, ...]

_WIDEST = 100
_OUTPUT_LINES = 14
_TOLD_IN_FULL = 5  # and all that block; the rest get a line each
_STATUS_STYLES = {"blocked": "bold red", "not_reviewed": "bold yellow", "passed": "bold green"}
_DIFF_STYLES = {"-": "red", "+": "green", "@": "cyan"}
_GLUE = "\N{NO-BREAK SPACE}"
_BLANK: Line = ()


class Layout(NamedTuple):
    program: str = wording.PROGRAM  # how the reader can start the gate
    columns: int = 0  # of the terminal, if there is one
    is_local: bool = True  # False where the reader can type no command but `reject`

    @property
    def width(self) -> int:
        return min(self.columns or _WIDEST, _WIDEST)

    def report(self, report: Report, dismissed: bool = False) -> list[Line]:
        verdict = wording.verdict(report, self.program if self.is_local else "")
        return [
            *self._body(report, dismissed),
            *self._last_line(verdict, _STATUS_STYLES.get(report.status, "")),
        ]

    def _body(self, report: Report, dismissed: bool = False) -> list[Line]:
        lines = [line for finding in report.blocking for line in (*self._finding(finding), _BLANK)]
        room = _TOLD_IN_FULL - len(report.blocking)
        for heading, findings in wording.sections(report):
            rest = [finding for finding in findings if not finding.blocking]
            lines += [((heading, "bold"),)] if rest else []
            for finding in rest:
                folded = self._paragraph(
                    f"[{finding.id}] ", f"{finding.title} ({wording.place(finding)})", "dim"
                )
                lines += (*self._finding(finding), _BLANK) if (room := room - 1) >= 0 else folded
        # report.md has them all. Here are only those that answer a question of the user's.
        for claim in (c for c in report.confirmed if c.fixes or c.subtask or report.decision.rule == "plan"):
            where = f"{claim.path}:{claim.line}: " if claim.path else ""
            lines += self._paragraph("ok: ", f"{claim.claim} ({where}{claim.evidence})", "green")
        for finding in report.dismissed if dismissed else ():
            lines += self._paragraph(
                f"dismissed[{finding.id}]: ",
                f"{finding.title} ({wording.place(finding)}) {finding.why}",
                "dim",
            )
        return _printable([*lines, *self._closing(report, dismissed)])

    def late(self, commit: str, report: Report) -> list[Line]:
        """The review of an earlier commit, which must not be taken for this one's."""
        ending = (
            "It stops `git push` until it is fixed or rejected."
            if report.blocking
            else wording.again(report, self.program)
        )
        named = f" ({commit})" if commit else ""
        heading: Line = ((wording.printable(f"The review of an earlier commit{named} has ended:"), "bold"),)
        return [heading, *self._body(report), *self._paragraph("", ending, style="bold"), _BLANK]

    def status(self, status: "BranchStatus") -> list[Line]:
        lines = [line for finding in status.open for line in (*self._finding(finding), _BLANK)]
        for each in status.pending:
            lines += self._paragraph(
                "pending: ",
                f"{each.commit[:8] or 'tree ' + each.tree[:8]} {each.subject} ({each.stage})",
                "cyan",
            )
        for commit, subject, why, again in status.not_reviewed:
            advice = f" `{self.program} {again}`" if again else ""
            lines += self._paragraph("not reviewed: ", f"{commit[:8]} {subject}. {why}{advice}", "yellow")
        for finding in status.flagged:
            lines += self._paragraph(
                f"flagged[{finding.id}]: ", f"{finding.title} ({wording.place(finding)})", "yellow"
            )
        counts = (
            f"{len(items)} {name.replace('_', ' ')}" for name, items in status._asdict().items() if items
        )
        if fixable := " ".join(finding.id for finding in status.open if finding.section == "completed"):
            lines.append(
                (("To stage each fix, with its test: ", ""), (f"{self.program} apply {fixable}", "bold"))
            )
        ending = " Each open finding stops `git push` until it is fixed or rejected." if status.open else ""
        summary = f"{', '.join(counts) or 'nothing is pending or open'}.{ending}"
        return [*_printable(lines), *self._last_line(summary)]

    def finding(self, finding: Finding) -> list[Line]:
        return _printable(self._finding(finding))

    def _finding(self, finding: Finding) -> Iterator[Line]:
        claim, place, proof = finding.claim, finding.place, finding.proof
        level, style = ("warning", "bold yellow") if finding.section != "suggested" else ("idea", "bold cyan")
        if finding.ruling and finding.ruling.verdict != "defect":
            level = {"minor": "minor", "intended": "changed", "unclear": "question"}[finding.ruling.verdict]
        if finding.blocking:
            level, style = "error", "bold red"
        reason = finding.ruling.why if finding.ruling else ""
        yield from self._paragraph(f"{level}[{finding.id}]: ", reason or claim.title, style, "bold", indent=2)
        if place.path:
            within = f" in {place.definition}" if place.definition else ""
            about = f"{within} ({claim.kind}, {claim.severity})"
            fits = len(f"  --> {wording.place(finding)}{about}") <= self.width
            yield ("  --> ", "blue"), (wording.place(finding), ""), (about if fits else "", "dim")
        for number, line in enumerate(place.source.split("\n") if place.source else (), place.line):
            yield (f"{number:>5} | ", "blue"), (self._clipped(line, 8), "")
        for label, text in wording.before_and_after(proof):
            yield from self._paragraph(f"  {label}: ", text, "dim")
        yield from self._paragraph("  ", f"{claim.title}\n{claim.detail}" if reason else claim.detail)
        yield from self._paragraph("  proof: ", wording.proof(proof), "dim")
        yield from self._paragraph("  note: ", finding.why, "dim")
        if output := [line for line in wording.output(proof).split("\n") if line.strip()]:
            if len(output) > _OUTPUT_LINES:
                output[2 : 3 - _OUTPUT_LINES] = ["..."]
            yield (("  test output:", "dim"),)
            yield from (
                (("    " + self._clipped(line, 4), "red" if line.startswith("E ") else ""),)
                for line in output
            )
        if wording.has_patch(proof):
            yield (("  fix:", "dim"),)
            for line in wording.fix_lines(claim):
                room, style = self.width - 4, _DIFF_STYLES.get(line[:1], "")
                yield from ((("    " + line[at : at + room], style),) for at in range(0, len(line), room))
        if finding.section == "completed" and claim.test:
            yield ("  test: ", "dim"), (claim.test_file, "")
        if finding.blocking:
            advice = (
                wording.overruling(self.program) if self.is_local else f"`{self.program} reject {{id}} WHY`"
            )
            rows = self._paragraph(
                "  if this is wrong: ", advice.replace("{id}", finding.id), "dim", indent=4
            )
            yield from (tuple((text.replace("`", ""), style) for text, style in row) for row in rows)

    def _closing(self, report: Report, dismissed: bool) -> Iterator[Line]:
        untried = (
            f"{each.title}: {each.cause}"
            for each in report.untried
            if not each.id and len(report.untried) > 1
        )
        told = tuple(each.cause for each in report.untried if each.id)  # with their findings
        for label, texts, style in (
            ("decision: ", report.decisions, "cyan"),
            ("note: ", report.notes, "cyan"),
            ("WARNING: ", [each for each in report.failures if not each.startswith(told)], "bold yellow"),
            ("unreviewed: ", wording.unreviewed(report), "yellow"),
            ("could not run: ", untried, "yellow"),
        ):
            yield from (line for text in texts for line in self._paragraph(label, text, style))
        for sentence in (wording.how_to_name_a_model(report), wording.provenance(report)):
            yield from self._paragraph("", sentence, style="dim")
        if report.shown and report.artifacts.report:
            path = report.artifacts.report.removeprefix(os.getcwd() + os.sep)
            yield ((f"Full report: {path}", "dim"),)
        if report.dismissed and self.is_local and not dismissed:
            yield ((f"To list what was dismissed: {self.program} report --dismissed", "dim"),)
        if report.completed and self.is_local and not wording.is_ci():
            yield ("To stage what is COMPLETED, with its tests: ", ""), (f"{self.program} apply", "bold")

    def _last_line(self, text: str, style: str = "") -> list[Line]:
        """A program or a log gets it in one piece."""
        label = f"{wording.PROGRAM}: "
        if self.columns and len(label + text) > self.width:
            return _printable(self._paragraph(label, text, "dim", style, indent=2))
        return _printable([((label, "dim"), (text, style))])

    def _paragraph(
        self, label: str, text: str, label_style: str = "", style: str = "", indent: int = 0
    ) -> Iterator[Line]:
        if not text:
            return
        from textwrap import TextWrapper

        margin = " " * (indent or len(label))
        wrapper = TextWrapper(
            self.width, subsequent_indent=margin, break_long_words=False, break_on_hyphens=False
        )
        for line in text.split("\n"):
            wrapper.initial_indent = label
            # A command stays on one line, so that it can be copied.
            for row in wrapper.wrap(re.sub(r"`[^`]{1,80}`", lambda code: code[0].replace(" ", _GLUE), line)):
                yield (row[: len(label)], label_style), (row[len(label) :].replace(_GLUE, " "), style)
                label = margin

    def _clipped(self, line: str, taken: int) -> str:
        return line if len(line) <= self.width - taken else line[: self.width - taken - 3] + "..."


def _printable(lines: Iterable[Line]) -> list[Line]:
    return [
        tuple((wording.printable(text).replace("\n", "\\n"), style) for text, style in line) for line in lines
    ]
