"""The report as Markdown. Text from a model, a file or a test stays text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from dual_brain_gate.domain.findings import Finding
from dual_brain_gate.domain.report import Report
from dual_brain_gate.render import wording

# GitHub finds mentions, issue numbers, emoji and addresses after it has undone backslash escapes.
_COMES_ALIVE = r"(?i)@|#(?=\d)|\bgh-(?=\d)|:(?=//|[\w+-]+:)|www(?=\.)"
_PLAIN = str.maketrans("", "", " (),.")
_LINE_LENGTH = 600
_SHORTEST_ITEM = 32


class Page(NamedTuple):
    """How the report is to look in one place: a file, a comment or a job's summary."""

    reject: str = ""  # what lifts a block, with `{id}` to fill in
    links: Mapping[str, str] = {}  # by id; a finding that is told elsewhere gets one line here
    remarks: Mapping[str, str] = {}  # by id
    warnings: tuple[str, ...] = ()
    lists: Mapping[str, Sequence[str]] = {}  # further sections, whose items are Markdown already
    footer: str = ""  # Markdown
    max_bytes: int = 0  # 0: no limit


_FILE = Page()


def render(report: Report, page: Page = _FILE) -> str:
    """Over the limit, findings shrink to a line each, the mildest first. Only then are lists cut short."""
    ranked = sorted(report.shown, key=lambda finding: not finding.blocking)
    told = {f.id: _told(f, page) for f in ranked if f.id not in page.links}
    whole = _document(report, page, told)
    if not page.max_bytes or size(whole) <= page.max_bytes:
        return whole
    cut = "Shortened to fit here. `report.md`, in the run's artifact, is whole."
    page = page._replace(footer=joined([cut, page.footer]))
    most = page.max_bytes // _SHORTEST_ITEM
    while (room := page.max_bytes - size(_document(report, page, {}, most))) < 0 and most:
        most //= 2
    if most < len(report.shown):  # a line that made way for details would only let in another
        return _document(report, page, {}, most)
    fitting = {}
    for finding_id, text in told.items():
        if size(text) + 4 <= room:
            fitting[finding_id] = text
            room -= size(text) + 4
    return _document(report, page, fitting, most)


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def joined(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks))


def escape(text: str) -> str:
    """One line in which nothing but code spans has a meaning."""
    # A skip's verdict is such plain words, and is spared compiling the patterns.
    if text[:1].isalpha() and text.replace(": ", "").translate(_PLAIN).isalnum() and "www" not in text:
        return " ".join(text.split())
    pieces = re.split(r"(?<!`)(`[^`]+`)(?!`)", " ".join(wording.printable(text).split()))
    for at in range(0, len(pieces), 2):
        inert = re.sub(_COMES_ALIVE, "\\g<0>\u200b", pieces[at])
        pieces[at] = re.sub(r"[\\`*_\[\]<>&|~#$]", r"\\\g<0>", inert)
    return re.sub(r"^(\d+(?=[.)](?: |$))|(?=[-+]))", r"\1\\", "".join(pieces))


def fenced(text: str, language: str = "") -> str:
    fence = fence_for(text)
    return f"{fence}{language}\n{wording.printable(text).rstrip()}\n{fence}"


def fence_for(text: str) -> str:
    return "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])


def folded(summary: str, blocks: Iterable[str]) -> str:
    """`summary` is HTML, so it takes only the gate's own words."""
    body = joined(blocks)
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>" if body else ""


def one_line(finding: Finding, link: str = "", remark: str = "") -> str:
    place = escape(_clipped(wording.place(finding)))
    facts = (
        f"`{finding.id}`",
        f"[{place}]({link})" if link else place,
        "**blocking**" if finding.blocking else "",
    )
    line = f"{escape(_clipped(finding.title))} ({', '.join(filter(None, facts))})"
    return f"{line}. {escape(_clipped(remark))}" if remark else line


def facts(finding: Finding) -> str:
    words = (
        wording.place(finding),
        finding.claim.kind,
        finding.claim.severity,
        "blocking" if finding.blocking else "",
    )
    return f"`{finding.id}` {escape(', '.join(filter(None, words)))}"


def explanation(finding: Finding, fix: str = "") -> Iterator[str]:
    """Why it is wrong, the fix, and the proof. `fix` takes the place of the edits' diff."""
    claim, proof = finding.claim, finding.proof
    yield f"**Ruled {finding.ruling.verdict}:** {escape(finding.ruling.why)}" if finding.ruling else ""
    yield " ".join(f"{label.title()}: {escape(text)}." for label, text in wording.before_and_after(proof))
    yield escape(claim.detail)
    yield f"Basis: {escape(claim.basis)}" if claim.basis and claim.needs_proof else ""
    yield f"Proof: {escape(known)}" if (known := wording.proof(proof)) else ""
    yield escape(finding.why)
    yield fix or (fenced("\n".join(wording.fix_lines(claim)), "diff") if wording.has_patch(proof) else "")
    output = fenced(wording.output(proof)) if proof.output else ""
    if claim.test:
        test = (escape(claim.test_file), fenced(claim.test), output)
        yield folded("The test and its failure" if output else "The test", test)
    else:
        yield folded("Output", [output])
    yield folded(
        "Its failure before the change", [fenced(proof.output_before)] if proof.output_before else []
    )


def _document(report: Report, page: Page, told: Mapping[str, str], most: int | None = None) -> str:
    """`most` limits the length of each list."""
    blocks = ["# Complement Report", f"**{escape(_clipped(wording.verdict(report)))}**"]
    warnings = [f"> **Warning:** {escape(_clipped(text))}" for text in (*report.failures, *page.warnings)]
    blocks += warnings[:most]
    lists = dict(page.lists)
    if report.status != "skipped" or report.shown:
        blocks += _sections(report, page, told, most)
        lists["Decisions to record"] = list(map(escape, report.decisions))
        lists["Unreviewed"] = [escape(f"{entry.path}: {entry.why}") for entry in report.unreviewed]
        lists["Untried"] = [
            escape(f"{entry.title}: {entry.cause} {entry.remedy}") for entry in report.untried
        ]
    lists["Dismissed"] = [one_line(f, remark=page.remarks.get(f.id, f.why)) for f in report.dismissed]
    blocks += (f"## {heading}\n\n{_bullets(items, most)}" for heading, items in lists.items() if items)
    blocks += (f"> {escape(note)}" for note in report.notes[:most])
    return joined([*blocks, page.footer]) + "\n"


def _sections(report: Report, page: Page, told: Mapping[str, str], most: int | None) -> Iterator[str]:
    decision = report.decision
    doubt = " Author unknown, so independence is unverified." if report.reviewer and not report.author else ""
    yield escape(f"Rule {decision.rule}: {_clipped(decision.reason)}. {wording.provenance(report)}{doubt}")
    claims = (f"{c.claim} ({f'{c.path}:{c.line}: ' if c.path else ''}{c.evidence})" for c in report.confirmed)
    yield "## CONFIRMED"
    yield _bullets(list(map(escape, claims)), most) or "None."
    for heading, findings in wording.sections(report):
        yield f"## {heading}" + ("" if findings else "\n\nNone.")
        brief = (f for f in findings if f.id not in told)
        yield _bullets(
            [one_line(f, page.links.get(f.id, ""), page.remarks.get(f.id, "")) for f in brief], most
        )
        yield from (told[finding.id] for finding in findings if finding.id in told)


def _told(finding: Finding, page: Page) -> str:
    advice = f"`{page.reject}`" if page.reject else wording.overruling()
    return joined(
        [
            f"### {escape(finding.title)}",
            facts(finding),
            fenced(finding.place.source) if finding.place.source else "",
            *explanation(finding),
            escape(page.remarks.get(finding.id, "")),
            f"If this is wrong: {advice.format(id=finding.id)}" if finding.blocking else "",
        ]
    )


def _bullets(items: Sequence[str], most: int | None) -> str:
    kept = list(items[:most])
    if len(kept) < len(items):
        kept.append(f"and {len(items) - len(kept):,} more")
    return "\n".join(f"- {item}" for item in kept)


def _clipped(text: str) -> str:
    return text if len(text) <= _LINE_LENGTH else text[:_LINE_LENGTH] + "..."
