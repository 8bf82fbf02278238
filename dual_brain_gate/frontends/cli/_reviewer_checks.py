"""Whether each reviewer can work, for `doctor`."""

from collections.abc import Iterator
from math import ceil

from dual_brain_gate import config, llm
from dual_brain_gate.domain.errors import GateError, ReviewerError
from dual_brain_gate.domain.report import Request
from dual_brain_gate.domain.reviewer import Reviewer
from dual_brain_gate.domain.settings import ReviewerSpec
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.install.readiness import Result
from dual_brain_gate.llm.authors import authorship
from dual_brain_gate.llm.caller import Caller
from dual_brain_gate.render.wording import PROGRAM


def check(caller: Caller, request: Request, call: bool) -> Iterator[Result]:
    if not caller.settings.reviewers:
        mend = (
            f"Set DUAL_BRAIN_MODEL=PROVIDER/NAME, or put `model: PROVIDER/NAME` in {config.PROJECT_CONFIG}."
        )
        yield Result("warning", "No model is named, so only the built-in checks run.", mend)
    caller, note = llm.stand_in(caller)
    yield from [Result("warning", note)] if note else []
    authors = authorship(request)
    all_wrote_it = all(authors.could_be(spec.model) for spec in caller.settings.reviewers)
    for spec in caller.settings.reviewers:
        if author := authors.could_be(spec.model):
            found = f"{spec.model} may not review what {author} wrote."
            yield Result("broken", found, "Name another reviewer.") if all_wrote_it else Result("ok", found)
        else:
            yield _reviewer(caller, spec, call)


def _reviewer(caller: Caller, spec: ReviewerSpec, call: bool) -> Result:
    try:
        reviewer = llm.make_reviewer(caller, spec)
        found = f"{spec.model} {reviewer.check()}."
        if call:
            return Result("ok", f"{found} {_try_out(reviewer, Deadline(caller.deadline.seconds))}")
    except GateError as error:
        return Result("broken", error.message, error.hint)
    if seconds := reviewer.passed_over_for:
        found += f" It hung, so hooks pass it over for {ceil(seconds / 60)} min more."
        return Result("warning", found, f"An answer to `{PROGRAM} doctor --call` ends that.")
    return Result("ok", f"{found} Not called: `--call` tries it.")


def _try_out(reviewer: Reviewer, deadline: Deadline) -> str:
    from dual_brain_gate.finders.brains.brief import build_prompt  # pydantic is slow to import
    from dual_brain_gate.finders.brains.replies import Findings, read_answer

    prompt = build_prompt(
        "left", ["This is a test of the connection: nothing changed. Leave each list empty."], Findings
    )
    reply = reviewer.complete(prompt, deadline)
    try:
        read_answer(reply.text, Findings)
    except ValueError as problem:
        message = f"{reviewer.name} answered, but its reply is unreadable ({problem})."
        raise ReviewerError(message, "Name a model that follows a JSON schema.") from None
    return f"It answered in {deadline.elapsed:.1f} s."
