"""Whether each reviewer can work, for `doctor` and `init`."""

from collections.abc import Iterator
from math import ceil
from pathlib import Path

from dual_brain_gate import config, llm
from dual_brain_gate.domain.codebase import Diagnosis
from dual_brain_gate.domain.errors import GateError, ReviewerError
from dual_brain_gate.domain.report import Request
from dual_brain_gate.domain.reviewer import Reviewer
from dual_brain_gate.domain.settings import ReviewerSpec
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.install.skill import SKILL_PATHS
from dual_brain_gate.llm import Caller
from dual_brain_gate.llm.authors import Authorship, authorship, same_model, stands_for_any_model, vendor_of
from dual_brain_gate.render.wording import PROGRAM


def check(caller: Caller, request: Request, call: bool) -> Iterator[Diagnosis]:
    if not caller.settings.reviewers:
        mend = (
            f"Set DUAL_BRAIN_MODEL=PROVIDER/NAME, or put `model: PROVIDER/NAME` in {config.PROJECT_CONFIG}."
        )
        yield Diagnosis("warning", "No model is named, so only the built-in checks run.", mend)
    caller, note = llm.stand_in(caller)
    yield from [Diagnosis("warning", note)] if note else []
    yield from (_reviewer(caller, spec, authorship(request), call) for spec in caller.settings.reviewers)
    yield from _against_agents(caller)


def still_to_do(caller: Caller) -> Iterator[str]:
    """For `init`, which has just set things up."""
    if not caller.settings.reviewers:
        yield f"No model is named, so only the built-in checks run. Add one to {config.PROJECT_CONFIG}."
        return
    for result in check(caller, Request(), call=False):
        if result.status != "ok":
            label = "Still to do" if result.status == "broken" else "Note"
            yield f"{label}: {result.found} {result.mend}".strip()


def agents_in_use(root: Path) -> list[str]:
    """Those that `init --agent` has taught to name their own model as the author."""
    return [agent for agent, path in SKILL_PATHS.items() if (root / path).is_file()]


def _against_agents(caller: Caller) -> Iterator[Diagnosis]:
    names = [spec.model for spec in caller.settings.reviewers]
    for agent in agents_in_use(caller.repo.root):
        vendor = vendor_of(agent)
        if not (vendor and names) or any(vendor_of(name) != vendor for name in names):
            continue
        specific = [name for name in names if not stands_for_any_model(name)]
        if not specific:
            found = f"{agent} writes here, and {names[0]} may run the same model, so its reviews are refused."
            mend = f"Name another vendor's reviewer, or another model, as in cli/{agent}/NAME."
            yield Diagnosis("broken", found, mend)
        elif all(same_model(name, specific[0]) for name in specific) and not caller.settings.author_model:
            found = f"{agent} writes here. Whenever it runs {specific[0]} itself, the review is refused."
            yield Diagnosis(
                "warning", found, "Add a second reviewer, or set `author_model` to the model it runs."
            )


def _reviewer(caller: Caller, spec: ReviewerSpec, authors: Authorship, call: bool) -> Diagnosis:
    try:
        if author := llm.author_behind(caller, spec, authors):
            found = f"{spec.model} may not review what {author} wrote."
            if all(llm.author_behind(caller, each, authors) for each in caller.settings.reviewers):
                return Diagnosis("broken", found, "Name another reviewer.")
            return Diagnosis("ok", found)
        reviewer = llm.make_reviewer(caller, spec)
        setup = reviewer.check()
        found = f"{spec.model} {setup.how}."
        if call:
            return Diagnosis("ok", f"{found} {_try_out(reviewer, Deadline(caller.deadline.seconds))}")
    except GateError as error:
        return Diagnosis("broken", error.message, error.hint)
    if seconds := reviewer.passed_over_for:
        found += f" It hung, so hooks pass it over for {ceil(seconds / 60)} min more."
        return Diagnosis("warning", found, f"An answer to `{PROGRAM} doctor --call` ends that.")
    if setup.doubt:
        mend = f"Some servers take any name: `{PROGRAM} doctor --call` tells."
        return Diagnosis("warning", f"{found} {setup.doubt}", mend)
    return Diagnosis("ok", f"{found} Not called: `--call` tries it.")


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
