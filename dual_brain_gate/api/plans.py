"""A run whose subject is a plan."""

from contextlib import closing

from dual_brain_gate.api.options import Options
from dual_brain_gate.api.session import Session
from dual_brain_gate.domain.decision import Decision
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.report import Report
from dual_brain_gate.domain.reviewer import Prompt
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory import editing
from dual_brain_gate.pipeline import plan


class PlanSession:
    def __init__(self, repo: Repository, options: Options, name: str, text: str) -> None:
        if not text.strip():
            raise UsageError("The plan is empty.", "Give a file that holds it, or pipe it to `plan -`.")
        self._session = Session(repo, options._replace(change=plan.as_change(repo, name, text)))

    def preview(self) -> tuple[Decision, list[Prompt]]:
        with closing(self._session.workspace) as workspace:
            return plan.preview(workspace, self._session.request)

    def review(self, record: bool) -> Report:
        session = self._session
        session.prepare_out()
        with closing(session.workspace) as workspace:
            report = session.published(*plan.run(workspace, session.request, session.options.progress))
        return report._replace(notes=(*report.notes, *_record(workspace.repo, report, record)))


def _record(repo: Repository, report: Report, wanted: bool) -> list[str]:
    """A plan may still be dropped, so its decisions are remembered only on request."""
    if not report.decisions:
        return ["There is no decision to record."] if wanted else []
    if not wanted:
        return ["If you adopt the plan, run this again with `--record` to remember its decisions."]
    if report.status != "passed":
        return ["Its decisions were not recorded, because the plan did not pass."]
    conflicts = {item: f"{f.title} {f.place.quote}" for f in report.shown for item in f.claim.memory_ids}
    try:
        return editing.record_decisions(repo, report.decisions, conflicts)
    except UsageError as error:
        return [f"Its decisions were not recorded. {error}"]
