"""Record a correction, relate it to earlier ones, and propose the rule that would have prevented them.

A named reviewer words the rule; without one, it is put together from the corrections themselves.
"""

import argparse
import json
import shlex

from dual_brain_gate import config, llm
from dual_brain_gate.api.session import Session
from dual_brain_gate.domain import schema
from dual_brain_gate.domain.errors import GateError
from dual_brain_gate.domain.report import SCHEMA
from dual_brain_gate.frontends.cli import _options, _output
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory import editing, tracked
from dual_brain_gate.memory.editing import Correction
from dual_brain_gate.memory.items import one_line
from dual_brain_gate.render.wording import PROGRAM

_DEADLINE = 60.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="+", metavar="TEXT", help="the user's own words, or - for stdin")
    parser.add_argument("--model", metavar="PROVIDER/NAME", help="the reviewer, as for `run`")
    parser.add_argument("--base-url", metavar="URL", help="an OpenAI-compatible server for it")
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.set_defaults(deadline=_DEADLINE)


def main(args: argparse.Namespace) -> int:
    repo = Repository()
    correction = editing.correct(repo, config.read_text("-") if args.text == ["-"] else " ".join(args.text))
    rule, notes = "", list(correction.changes)
    try:
        session = Session.without_change(repo, _options.options_from(args))
        correction, rule = _ask_reviewer(session, correction)
    except GateError as error:  # the correction is recorded, which is what matters
        notes.append(f"No model worded the rule: {error}")
    rule = rule or editing.plain_rule(correction)
    if args.format == "json":
        found = {"correction": correction.item, "times": correction.times, "related": correction.related}
        fields = {name: schema.encode(value) for name, value in found.items()}
        print(json.dumps({"schema": SCHEMA, **fields, "rule": rule, "notes": notes}, indent=2))
        return 0
    again = f", now made {correction.times} times" if correction.times > 1 else ""
    said = [f"Recorded in {tracked.MEMORY}{again}: {correction.item.id} {correction.item.text}", *notes]
    if correction.related:
        said += ["Related:", *(f"  {item.id}  [{item.type}] {item.text}" for item in correction.related)]
    elif not again:
        said.append("Nothing earlier is related.")
    adopt = f"{PROGRAM} memory add --type rule {shlex.quote(rule)}"
    _output.say([*said, f"Proposed rule: {rule}", f"To adopt it: {adopt}"])
    return 0


def _ask_reviewer(session: Session, correction: Correction) -> tuple[Correction, str]:
    panel = llm.choose_panel(session.caller, session.request)
    if not panel.reviewers:
        return correction, ""
    from dual_brain_gate.finders.brains.brief import correction_prompt  # pydantic is slow to import
    from dual_brain_gate.finders.brains.conversation import Conversation
    from dual_brain_gate.finders.brains.replies import Rule

    answer = Conversation(session.caller, panel).ask(
        correction_prompt(correction.item, correction.earlier), Rule
    )
    related = (i for i in correction.earlier if i.id in answer.memory_ids or i in correction.related)
    return correction._replace(related=tuple(related)), one_line(answer.rule)
