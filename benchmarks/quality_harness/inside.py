"""What the harness needs of the gate's package. It runs in a case's workspace, with the options of `run`.

inside.py claims OPTIONS   what the model says, with no check and no proof
inside.py tests OPTIONS    the outcomes of some tests in the sandbox; the plan is on stdin
"""

import argparse
import json
import sys
import time
from typing import TYPE_CHECKING, Any

from dual_brain_gate import memory, reviewers, triage
from dual_brain_gate.commands import _options, run
from dual_brain_gate.config.job import Job
from dual_brain_gate.core import codec
from dual_brain_gate.core.finding import digest
from dual_brain_gate.core.report import Evidence
from dual_brain_gate.core.reviewer import Prompt
from dual_brain_gate.errors import CannotRunError, GateError
from dual_brain_gate.proof.lab import Lab
from dual_brain_gate.proof.runners.base import Selection
from dual_brain_gate.state.tasks import Task

if TYPE_CHECKING:
    from dual_brain_gate.brains.replies import A


def claims(job: Job) -> dict[str, Any]:
    """`asked` lists each prompt in order with what it cost here, which is nothing for a cached reply."""
    from dual_brain_gate.brains.conversation import Conversation  # pydantic is slow to import
    from dual_brain_gate.brains.review import Review

    asked = []

    class Metered(Conversation):
        def ask(self, prompt: Prompt, shape: "type[A]", cache_as: str = "") -> "A":
            before, started = self.usage, time.monotonic()
            try:
                return super().ask(prompt, shape, cache_as)
            finally:
                cost = (
                    self.usage.calls - before.calls,
                    self.usage.input_tokens - before.input_tokens,
                    self.usage.output_tokens - before.output_tokens,
                    time.monotonic() - started,
                )
                cached = self.usage.cached_replies > before.cached_replies
                asked.append({"prompt": digest(prompt.system, prompt.user), "cost": cost, "cached": cached})

    sorted_out, panel = triage.decide(job, Task()), reviewers.choose_panel(job)
    with Lab(job) as lab:
        review = Review(lab, sorted_out, memory.recall(job, sorted_out), panel)
        review.conversation = Metered(job, panel)
        evidence = review.run(Evidence)
    return {"findings": codec.encode(evidence.findings), "failures": evidence.failures, "asked": asked}


def tests(job: Job) -> dict[str, Any]:
    plan = json.load(sys.stdin)
    overlay = {path: bytes.fromhex(content) for path, content in plan["overlay"].items()}
    with Lab(job) as lab:
        runner = lab.runner_for(plan["files"][0])
        if runner is None:
            raise CannotRunError(f"The gate has no test runner for {plan['files'][0]}.")
        ran = lab.run(
            runner, Selection(tuple(plan["files"]), tuple(plan["only"])), job.change.new_tree, overlay
        )
    return {
        "finished": ran.finished,
        "results": [(result.path, result.id, result.outcome, result.message) for result in ran.results],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    run.add_arguments(parser)
    verb = {"claims": claims, "tests": tests}[sys.argv[1]]
    try:
        print(json.dumps(verb(_options.job_from(parser.parse_args(sys.argv[2:])))))
    except GateError as error:
        sys.exit(str(error))
