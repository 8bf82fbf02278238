"""What repeats: rejections silence a pattern, acceptances make a rule, confirmations show a strength."""

from collections import defaultdict
from collections.abc import Sequence

from dual_brain_gate.core.finding import FROM_SECRET_SCAN
from dual_brain_gate.core.memory import Lessons, Verdict
from dual_brain_gate.memory.store import Signal
from dual_brain_gate.memory.verdicts import latest
from dual_brain_gate.memory.words import overlap, stems

THRESHOLD = 3
# Under these origins, a pattern names one of the gate's own features and not a kind of mistake.
_FEATURES = ("subtask", "stale-memory", "question")
_SAME_CLAIM = 0.6


def lessons(verdicts: Sequence[Verdict]) -> Lessons:
    standing = sorted(latest(verdicts).items())
    rejected = {key: verdict.definition_digest for key, verdict in standing if verdict.verdict == "reject"}
    return Lessons(rejected, tuple(silenced(verdicts)))


def silenced(verdicts: Sequence[Verdict]) -> dict[str, list[Verdict]]:
    """Each silenced pattern, with its rejections since it was last restored."""
    restored = {v.pattern: v.time for v in verdicts if v.verdict == "restore" and not v.id}
    return _repeated(
        [
            verdict
            for verdict in latest(verdicts).values()
            if verdict.verdict == "reject"
            and verdict.time > restored.get(verdict.pattern, 0)
            # Three test keys say nothing of the next one.
            and verdict.origin not in (*_FEATURES, FROM_SECRET_SCAN)
        ]
    )


def prevention_rules(verdicts: Sequence[Verdict]) -> dict[str, str]:
    """The rule for each pattern that was accepted often enough."""
    accepted = [
        verdict
        for verdict in latest(verdicts).values()
        if verdict.verdict == "accept" and verdict.origin not in ("stale-memory", "question")
    ]
    return {pattern: _rule(pattern, cases) for pattern, cases in _repeated(accepted).items()}


def strengths(confirmed: Sequence[Signal]) -> list[list[Signal]]:
    """Groups of claims that say much the same, each from enough different commits."""
    groups: list[tuple[set[str], list[Signal]]] = []
    for claim in confirmed:
        words = stems(claim.subject)
        group = next((claims for first, claims in groups if overlap(first, words) >= _SAME_CLAIM), None)
        if group is None:
            groups.append((words, [claim]))
        else:
            group.append(claim)
    return [claims for _, claims in groups if len({claim.source for claim in claims}) >= THRESHOLD]


def is_same_claim(first: str, second: str) -> bool:
    return overlap(stems(first), stems(second)) >= _SAME_CLAIM


def _repeated(verdicts: Sequence[Verdict]) -> dict[str, list[Verdict]]:
    groups = defaultdict(list)
    for verdict in verdicts:
        groups[verdict.pattern].append(verdict)
    return {name: group for name, group in sorted(groups.items()) if name and len(group) >= THRESHOLD}


def _rule(pattern: str, cases: Sequence[Verdict]) -> str:
    examples = dict.fromkeys(
        case.title.rstrip(".") + f" ({case.path})" * bool(case.path) for case in cases[:THRESHOLD]
    )
    return f"Before you commit, check for {pattern.replace('-', ' ')}. Reviews caught: {'; '.join(examples)}."
