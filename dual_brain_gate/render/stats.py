"""Statistics, as text and as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from dual_brain_gate.domain import schema
from dual_brain_gate.domain.phrases import counted
from dual_brain_gate.domain.report import SCHEMA
from dual_brain_gate.memory.stats import Count, Score, Stats
from dual_brain_gate.render.wording import PROGRAM, printable

_MAX_WAIVERS, _MAX_SCORES = 5, 15


def stats_object(stats: Stats) -> dict[str, Any]:
    fields = schema.encode(stats)
    totals = fields.pop("total")
    del totals["name"]
    return {
        "schema": SCHEMA,
        **totals,
        **fields,
        "statuses": dict(stats.statuses),
        "skips": dict(stats.skips),
    }


def render(stats: Stats) -> str:
    if not (stats.total.reviews or stats.skips or stats.total.findings):
        return printable("\n".join([*stats.notes, f"Nothing has been reviewed yet. Try `{PROGRAM} run`."]))
    lines = [f"{label:<17}{text}" for label, text in _totals(stats)]
    for title, scores in (
        ("reviewer", stats.by_reviewer),
        ("author", stats.by_author),
        ("skill", stats.by_skill),
    ):
        lines += _table(title, scores, with_runs=True)
    marked = [
        score._replace(name=score.name + (" (silenced)" if score.name in stats.silenced_patterns else ""))
        for score in stats.by_pattern
    ]
    lines += _table("pattern", marked, with_runs=False)
    if stats.waivers:
        lines += ["", "Reviews that were waived, latest last"]
        lines += (f"  {day}  {_cell(who)}: {_cell(why)}" for day, who, why in stats.waivers[-_MAX_WAIVERS:])
    return printable("\n".join([*lines, *stats.notes]))


def _totals(stats: Stats) -> Iterator[tuple[str, str]]:
    total = stats.total
    yield "Reviews", _breakdown(stats.statuses)
    yield "Skips", _breakdown(stats.skips)
    yield "Findings", f"{total.findings:,} shown, {total.dismissed:,} dismissed, {total.silenced:,} silenced"
    yield "Catches", f"{total.catches:,} (accepted, or blocking and not rejected)"
    if judged := total.accepted + total.rejected:
        yield (
            "False positives",
            f"{_rate(total)} ({total.rejected:,} rejected of {counted(judged, 'verdict')})",
        )
    else:
        yield "False positives", "unknown until a finding is accepted or rejected"
    tokens = f"{stats.input_tokens:,} in, {stats.output_tokens:,} out, {counted(stats.calls, 'call')}"
    yield "Tokens", tokens + ("" if stats.cost is None else f", cost {stats.cost:.4f}")
    if total.reviews:
        yield "Time", f"{total.seconds:,.1f} s, {total.seconds / total.reviews:.1f} s a review"


def _breakdown(counts: Sequence[Count]) -> str:
    parts = ", ".join(f"{count.runs:,} {count.name}" for count in counts)
    return f"{sum(count.runs for count in counts):,} ({parts})" if counts else "0"


def _cell(text: str) -> str:
    """A name or a reason is anyone's text, and must not start a row of its own."""
    return printable(" ".join(text.split()))


def _rate(score: Score) -> str:
    return "-" if score.false_positive_rate is None else f"{score.false_positive_rate:.0%}"


def _table(title: str, scores: Sequence[Score], with_runs: bool) -> list[str]:
    if not scores:
        return []
    rows = [[f"By {title}", "findings", "catches", "rejected", "false pos.", "dismissed"]]
    rows[0] += ["reviews", "tokens", "seconds"] if with_runs else []
    for s in scores[:_MAX_SCORES]:
        cells = [
            f"  {_cell(s.name)}",
            f"{s.findings:,}",
            f"{s.catches:,}",
            f"{s.rejected:,}",
            _rate(s),
            f"{s.dismissed:,}",
        ]
        rows.append(cells + ([f"{s.reviews:,}", f"{s.tokens:,}", f"{s.seconds:,.1f}"] if with_runs else []))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
    more = len(scores) - _MAX_SCORES
    return ["", *lines, *([f"  and {more:,} more, which `--format json` lists"] if more > 0 else [])]
