"""The ways to review a case, and what each would have cost alone."""

import json
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

from scratch import GATE

from dual_brain_gate.domain import schema
from dual_brain_gate.domain.findings import DEFECT_KINDS, Finding
from quality_harness.cases import Case
from quality_harness.command import Model
from quality_harness.workspace import INSIDE, Workspace

_BELIEVING = {"one plain pass": "quick", "two brains": "full"}
_PROVING = "two brains with proof"


class Cost(NamedTuple):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0


class Review(NamedTuple):
    way: str
    alarms: tuple[Finding, ...]  # the defects and risks that a user is shown
    patched: tuple[Finding, ...]  # those whose edits are offered
    failure: str  # why it is not a whole review
    cost: Cost


def total(costs: Iterable[Cost]) -> Cost:
    return Cost._make(sum(column) for column in zip(Cost(), *costs, strict=True))


def review(case: Case, space: Workspace, model: Model, deadline: int) -> list[Review]:
    options = [f"--request={case.request}", f"--python={sys.executable}", f"--deadline={deadline}"]
    options += ["--done"] * case.done + model.options
    if not model.name:
        return [_gate("built-in checks", space, options, {}, [])]
    env, settings = model.env, model.settings
    space.configure(json.dumps(settings))

    reviews = []
    paid: dict[str, Cost] = {}  # by prompt
    for way, depth in _BELIEVING.items():
        said, seconds = space.ask(*INSIDE, "claims", *options, f"--depth={depth}", env=env)
        paid |= {ask["prompt"]: Cost(*ask["cost"]) for ask in said["asked"] if not ask["cached"]}
        costs = [paid[ask["prompt"]] for ask in said["asked"]]
        seconds += sum(paid[ask["prompt"]].seconds for ask in said["asked"] if ask["cached"])
        reviews.append(_believe(way, said, total(costs)._replace(seconds=seconds)))
    if reviews[-1].failure:
        # The same prompts have just failed. Only a result of the checks would make them other ones.
        space.configure(json.dumps(settings | {"max_calls": 0}))
        unasked = _gate(_PROVING, space, options, env, [])
        if not unasked.alarms:
            return [*reviews, reviews[-1]._replace(way=_PROVING, alarms=(), patched=())]
        space.configure(json.dumps(settings))
    return [*reviews, _gate(_PROVING, space, options, env, costs)]


def _believe(way: str, said: dict[str, Any], cost: Cost) -> Review:
    alarms = tuple(f._replace(blocking=f.claim.kind in DEFECT_KINDS) for f in _alarms(said["findings"]))
    return Review(way, alarms, alarms, " ".join(said["failures"]), cost)


def _gate(way: str, space: Workspace, options: list[str], env: dict[str, str], earlier: list[Cost]) -> Review:
    """`earlier` holds the calls of `two brains`. Each prompt builds on the last, so the first ones recur."""
    report, seconds = space.ask(GATE, "run", "--format=json", *options, env=env)
    usage = report["usage"]
    own = Cost(usage["calls"], usage["input_tokens"], usage["output_tokens"], seconds)
    skipped = [f"Skipped: {report['decision']['reason']}"] * (report["decision"]["action"] == "skip")
    return Review(
        way,
        _alarms(report["completed"] + report["flagged"]),
        _alarms(report["completed"]),
        " ".join(report["failures"] + skipped),
        total([own, *earlier[: usage["cached_replies"]]]),
    )


def _alarms(findings: list[Any]) -> tuple[Finding, ...]:
    decoded = map(schema.finding_from_json, findings)
    return tuple(finding for finding in decoded if finding.claim.kind in (*DEFECT_KINDS, "risk"))
