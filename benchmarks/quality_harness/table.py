"""The figures, as Markdown."""

from collections.abc import Iterable, Sequence

from quality_harness.cases import REAL, Case
from quality_harness.scoring import Score
from quality_harness.ways import total

Scored = Sequence[tuple[Case, Sequence[Score]]]
_COLUMNS = (
    *("way", "faults caught", "and blocked", "false blocks", "false flags", "correct patches"),
    *("not reviewed", "calls", "tokens in", "tokens out", "seconds"),
)


def render(model: str, scored: Scored) -> str:
    ways = [score.way for score in scored[0][1]]
    blocks = [f"## Review quality: {model or 'no model'}"]
    for title, is_real in (("Small cases (model-written and model-labelled)", False), ("Real bugs", True)):
        if group := [(case, scores) for case, scores in scored if (case.kind == REAL) == is_real]:
            rows = (_summary(way, [(c, s[at]) for c, s in group]) for at, way in enumerate(ways))
            blocks += [f"{title}: {len(group)}. Costs are totals.", _table(_COLUMNS, rows)]
    by_case = ((case.name, case.kind, *(_outcome(case, s) for s in scores)) for case, scores in scored)
    blocks.append(_table(("case", "kind", *ways), by_case))
    failures = [
        f"- {case.name}, {s.way}: {s.failure}" for case, scores in scored for s in scores if s.failure
    ]
    if failures:
        blocks += ["Not reviewed (`--retry` runs these again):", "\n".join(failures)]
    return "\n\n".join(blocks)


def _summary(way: str, scored: Sequence[tuple[Case, Score]]) -> tuple[str, ...]:
    scores = [score for _, score in scored]
    faulty = [score for case, score in scored if case.faulty]
    clean = [score for case, score in scored if not case.faulty]
    return (
        way,
        _share([score.caught for score in faulty]),
        _share([score.caught and score.blocked for score in faulty]),
        _share([score.blocked for score in clean]),
        _share([bool(score.alarms) for score in clean]),
        _share([score.correct_patch for score in scores if score.offered_patch]),
        _share([bool(score.failure) for score in scores]),
        *(f"{figure:,.0f}" for figure in total(score.cost for score in scores)),
    )


def _outcome(case: Case, score: Score) -> str:
    if case.faulty:
        words = ["caught" if score.caught else "missed"]
        words += ["blocked" if score.caught else "blocked for something else"] * score.blocked
    else:
        words = ["false block" if score.blocked else "false flag" if score.alarms else "quiet"]
    words += ["correct patch" if score.correct_patch else "wrong patch"] * score.offered_patch
    return ", ".join(words + ["not reviewed"] * bool(score.failure))


def _share(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes)}/{len(outcomes)}" if outcomes else "-"


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))
