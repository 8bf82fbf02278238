"""What the harness needs of the gate's package. It runs in a case's workspace, with the options of `run`.

inside.py claims OPTIONS   what the model says, with no check and no proof
inside.py tests OPTIONS    the outcomes of some tests in the sandbox; the plan is on stdin
"""

import argparse
import json
import sys
import time
from contextlib import closing
from typing import Any

from dual_brain_gate import llm, memory, pipeline
from dual_brain_gate.api.session import Session
from dual_brain_gate.domain import schema
from dual_brain_gate.domain.codebase import Selection
from dual_brain_gate.domain.errors import CannotRunError, GateError
from dual_brain_gate.domain.findings import Finding, Proof, digest
from dual_brain_gate.domain.report import Evidence
from dual_brain_gate.domain.reviewer import Prompt
from dual_brain_gate.frontends.cli import _options, run
from dual_brain_gate.git.repository import Repository


def claims(session: Session) -> dict[str, Any]:
    """`asked` lists each prompt in order with what it cost here, which is nothing for a cached reply."""
    from dual_brain_gate.finders.brains.brief import Brief  # pydantic is slow to import
    from dual_brain_gate.finders.brains.conversation import Conversation
    from dual_brain_gate.finders.brains.model_review import ModelReview

    asked = []

    class Metered(Conversation):
        def ask(self, prompt: Prompt, *rest: Any, **named: Any) -> Any:
            before, started = self.usage, time.monotonic()
            try:
                return super().ask(prompt, *rest, **named)
            finally:
                cost = (
                    self.usage.calls - before.calls,
                    self.usage.input_tokens - before.input_tokens,
                    self.usage.output_tokens - before.output_tokens,
                    time.monotonic() - started,
                )
                cached = self.usage.cached_replies > before.cached_replies
                asked.append({"prompt": digest(prompt.system, prompt.user), "cost": cost, "cached": cached})

    workspace, request = session.workspace, session.request
    triage = pipeline.decide(workspace, request)[0]
    brief = Brief.of(workspace, request, memory.recall(workspace, triage.files, request.text))
    conversation = Metered(session.caller, llm.choose_panel(session.caller, request))
    evidence = ModelReview(workspace, triage, brief, request.done).run(conversation, Evidence)
    findings = [schema.finding_to_json(Finding(Proof(claim))) for claim in evidence.claims]
    return {"findings": findings, "failures": evidence.failures, "asked": asked}


def tests(session: Session) -> dict[str, Any]:
    plan, bench = json.load(sys.stdin), session.workspace.bench
    overlay = {path: bytes.fromhex(content) for path, content in plan["overlay"].items()}
    if not (runner := bench.runner_for(plan["files"][0])):
        raise CannotRunError(f"The gate has no test runner for {plan['files'][0]}.")
    tree = plan["tree"] or session.workspace.change.new_tree
    ran = bench.run(runner, Selection(tuple(plan["files"])), tree, overlay)
    return {
        "finished": ran.finished,
        "results": [(result.path, result.id, result.outcome, result.message) for result in ran.results],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    run.add_arguments(parser)
    verb = {"claims": claims, "tests": tests}[sys.argv[1]]
    try:
        session = Session(Repository(), _options.options_from(parser.parse_args(sys.argv[2:])))
        with closing(session.workspace):
            print(json.dumps(verb(session)))
    except GateError as error:
        sys.exit(str(error))
