"""Who reviews: only models that the user named, and never the one that wrote the change."""

from dual_brain_gate.domain.errors import GateError, SameModelError
from dual_brain_gate.domain.report import Request
from dual_brain_gate.domain.reviewer import Panel
from dual_brain_gate.domain.settings import ReviewerSpec
from dual_brain_gate.llm.authors import Authorship, authorship, is_program, names_a_model, vendor_of
from dual_brain_gate.llm.base import BaseReviewer, Caller


def choose_panel(caller: Caller, request: Request) -> Panel:
    """Quick, and makes no call. An empty panel means that no model is named."""
    caller, note = stand_in(caller)
    named = caller.settings.reviewers
    if not named:
        return Panel()
    authors = authorship(request)

    others = [spec for spec in named if not author_behind(caller, spec, authors)]
    if not others:
        raise _refusal(named[0].model, author_behind(caller, named[0], authors))
    if authors.vendors:
        others.sort(key=lambda spec: vendor_of(spec.model) in authors.vendors)
    reviewers = tuple(make_reviewer(caller, spec) for spec in others)
    return Panel(reviewers, ", ".join(authors.models), (note,) if note else ())


def stand_in(caller: Caller) -> tuple[Caller, str]:
    """Turns to the user's own reviewers if they can use none of the repository's, and says so."""
    settings = caller.settings
    if not settings.stand_ins or not all(lacks := [_lack(caller, spec) for spec in settings.reviewers]):
        return caller, ""
    own = caller._replace(settings=settings._replace(reviewers=settings.stand_ins, stand_ins=()))
    if not lacks or all(_lack(own, spec) for spec in settings.stand_ins):
        return caller, ""
    return own, f"Your own reviewer stands in for the repository's: {lacks[0]}"


def _lack(caller: Caller, spec: ReviewerSpec) -> str:
    try:
        make_reviewer(caller, spec).require_access()
    except GateError as error:
        return error.message
    return ""


def author_behind(caller: Caller, spec: ReviewerSpec, authors: Authorship) -> str:
    """The author that this reviewer is, or may turn out to be; empty when there is none."""
    if author := authors.could_be(spec.model):
        return author
    if not (authors.models and is_program(spec)):
        return ""
    from dual_brain_gate.llm.program import ProgramReviewer

    return authors.could_be(ProgramReviewer(caller, spec).configured_model())


def make_reviewer(caller: Caller, spec: ReviewerSpec) -> BaseReviewer:
    """Raises UsageError for a name that can lead nowhere. A missing key or program fails only the call."""
    if is_program(spec):
        from dual_brain_gate.llm.program import ProgramReviewer

        return ProgramReviewer(caller, spec)
    from dual_brain_gate.llm.server import ServerReviewer

    return ServerReviewer(caller, spec)


def _refusal(reviewer: str, author: str) -> SameModelError:
    hint = "Name a different reviewer with `--model PROVIDER/NAME`."
    if reviewer == author:
        return SameModelError(f"{author} wrote this change, so it cannot review it.", hint)
    if names_a_model(reviewer):
        message = f"{reviewer} may be the same model as {author}, which wrote this change."
        return SameModelError(message, f"{hint} If they do differ, give both full names, with versions.")
    message = f"{reviewer} may run {author}, which wrote this change, so it cannot review it."
    return SameModelError(message, f"Say which other model to run, as in `--model {reviewer}/NAME`.")
