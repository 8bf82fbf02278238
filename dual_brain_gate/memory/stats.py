"""Scores from this clone's runs, and from the whole team's verdicts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory import verdicts
from dual_brain_gate.memory.store import Store

Row = Mapping[str, Any]
_UNNAMED = {"reviewer": "(built-in checks)", "author": "(unknown)", "skill": "", "pattern": "(none)"}


class Score(NamedTuple):
    name: str
    reviews: int = 0
    findings: int = 0  # that were shown
    catches: int = 0  # accepted, or blocking and not rejected
    accepted: int = 0
    rejected: int = 0
    false_positive_rate: float | None = None  # of the findings that have a verdict
    dismissed: int = 0  # by the gate, before anyone saw them
    silenced: int = 0
    tokens: int = 0
    seconds: float = 0.0


class Count(NamedTuple):
    name: str
    runs: int


class Waiver(NamedTuple):
    day: str
    who: str
    why: str


class Stats(NamedTuple):
    total: Score
    statuses: tuple[Count, ...]
    skips: tuple[Count, ...]  # by rule
    waivers: tuple[Waiver, ...]
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    by_reviewer: tuple[Score, ...]
    by_author: tuple[Score, ...]
    by_skill: tuple[Score, ...]
    by_pattern: tuple[Score, ...]
    silenced_patterns: tuple[str, ...]
    notes: tuple[str, ...]


def collect(repo: Repository) -> Stats:
    store = Store(repo)
    known = verdicts.known(repo, store)
    runs = [dict(row) for row in store.rows("SELECT * FROM runs ORDER BY time")]
    by_id = {row["id"]: dict(row, verdict="") for row in store.rows("SELECT * FROM findings")}
    for key, verdict in verdicts.latest(known).items():
        # A teammate's finding is known only by its verdict.
        finding = by_id.get(key) or {**verdict._asdict(), "caught": False, "why": ""}
        by_id[key] = finding | {"verdict": verdict.verdict, "shown": True}
    findings = list(by_id.values())
    reviews = [run for run in runs if run["status"] != "skipped"]
    costs = [run["cost"] for run in runs if run["cost"] is not None]
    return Stats(
        total=_score("all", reviews, findings),
        statuses=_counts("status", reviews),
        skips=_counts("rule", (run for run in runs if run["status"] == "skipped")),
        waivers=tuple(
            Waiver(date.fromtimestamp(run["time"]).isoformat(), run["skipped_by"], run["reason"])
            for run in runs
            if run["rule"] == "user-skip"
        ),
        calls=sum(run["calls"] for run in runs),
        input_tokens=sum(run["input_tokens"] for run in runs),
        output_tokens=sum(run["output_tokens"] for run in runs),
        cost=round(sum(costs), 6) if costs else None,
        by_reviewer=_scores("reviewer", reviews, findings),
        by_author=_scores("author", reviews, findings),
        by_skill=_scores("skill", reviews, findings),
        by_pattern=_scores("pattern", (), findings),
        silenced_patterns=tuple(verdicts.silenced(known)),
        notes=tuple(store.notes),
    )


def _counts(field: str, runs: Iterable[Row]) -> tuple[Count, ...]:
    counts: Counter[str] = Counter()
    for run in runs:
        counts[run[field]] += run["count"]
    return tuple(Count(*pair) for pair in counts.most_common())


def _scores(field: str, runs: Sequence[Row], findings: Sequence[Row]) -> tuple[Score, ...]:
    groups: dict[str, tuple[list[Row], list[Row]]] = defaultdict(lambda: ([], []))
    for side, rows in enumerate((runs, findings)):
        for row in rows:
            is_outage = field == "reviewer" and row.get("status") == "not_reviewed"
            groups[row[field] or ("(no answer)" if is_outage else _UNNAMED[field])][side].append(row)
    scores = (_score(name, *group) for name, group in groups.items() if name)
    return tuple(sorted(scores, key=lambda score: (-score.findings, -score.reviews, score.name)))


def _score(name: str, runs: Sequence[Row], findings: Sequence[Row]) -> Score:
    given = Counter(finding["verdict"] for finding in findings)
    judged = given["accept"] + given["reject"]
    return Score(
        name,
        reviews=sum(run["count"] for run in runs),
        findings=sum(bool(finding["shown"]) for finding in findings),
        catches=given["accept"] + sum(bool(f["caught"]) for f in findings if not f["verdict"]),
        accepted=given["accept"],
        rejected=given["reject"],
        false_positive_rate=round(given["reject"] / judged, 3) if judged else None,
        dismissed=sum(not finding["shown"] for finding in findings),
        silenced=sum(finding["why"] == "silenced" for finding in findings),
        tokens=sum(run["input_tokens"] + run["output_tokens"] for run in runs),
        seconds=round(sum(run["seconds"] for run in runs), 2),
    )
