"""One review of a pull request: what it may do on this occasion, and all that is then told of it."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from dual_brain_gate.api.session import Options, Session
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.phrases import counted
from dual_brain_gate.domain.report import Report
from dual_brain_gate.frontends.github import bodies, checkout, discussion, request, runner
from dual_brain_gate.frontends.github.api import ApiError
from dual_brain_gate.frontends.github.discussion import Discussion
from dual_brain_gate.frontends.github.followup import FollowUp
from dual_brain_gate.frontends.github.posting import Poster
from dual_brain_gate.frontends.github.target import Target
from dual_brain_gate.frontends.github.workflow import Workflow
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.render import sarif


class PullRequestReview:
    def __init__(self, workflow: Workflow, target: Target, options: Options, skip_label: str) -> None:
        self._workflow, self._target, pull, repo = workflow, target, target.pull, Repository()
        is_dispatch = target.occasion == "dispatch"
        has_key = any(value for name, value in os.environ.items() if name.endswith("_API_KEY"))
        is_dependabot = os.environ.get("GITHUB_ACTOR") == "dependabot[bot]" and not (has_key or is_dispatch)
        # Whose pull request it is, if GitHub withholds the secrets from it.
        self._keyless = "a fork" if target.occasion == "fork" else "Dependabot" * is_dependabot
        change, rules_tree = checkout.change_of(repo, workflow, target)
        options = options._replace(
            change=change, rules_tree=rules_tree, message=request.authors_account(pull)
        )
        self.session = Session(
            repo, options._replace(may_run_code=not is_dispatch, may_ask_model=not self._keyless)
        )
        if self.session.workspace.settings.sandbox == "off" and not is_dispatch:
            raise UsageError(
                "The sandbox is off, so the pull request's code could read this job's token and keys.",
                "Unset DUAL_BRAIN_SANDBOX, or remove `sandbox: off` from the runner's user config.",
            )
        asked = self.session.request
        skip, who = (asked.skip, "") if asked.skip else request.waiver(workflow, pull, skip_label)
        text = asked.text or request.original_request(workflow, pull)
        self.session.request = asked._replace(text=text, skip=skip, skipped_by=who)

    def run(self, login: str) -> bodies.Outcome:
        workflow, workspace, said = self._workflow, self.session.workspace, self._discussion(login)
        follow_up = FollowUp(workspace, said or Discussion(), is_waived=bool(self.session.request.skip))
        report = self.session.review(follow_up.earlier)
        if self._keyless:  # the pipeline only knows that it was given no model
            why = f"{self._keyless} gets no key"
            listed = (
                e._replace(why=why, cause="") if e.cause == "no-model" else e for e in report.unreviewed
            )
            report = report._replace(unreviewed=tuple(listed))
        verdicts = follow_up.verdicts
        carried = bodies.carried_rejections(workspace, verdicts, follow_up.rejected)
        cautions = tuple(self._cautions(report))
        outcome = bodies.Outcome(
            report, follow_up.standings(report), verdicts, cautions, carried, workflow.url
        )
        runner.set_outputs(self._outputs(report))
        if said and self._target.takes_comments:
            outcome = Poster(workflow, workspace, self._target.pull.number, login).post(outcome, said)
        runner.write_summary(bodies.summary(outcome, workflow.warnings))
        return outcome

    def _discussion(self, login: str) -> Discussion | None:
        number = self._target.pull.number
        try:
            return discussion.read(self._workflow, number, login) if number else None
        except ApiError as error:
            self._workflow.warn(
                "Earlier findings and verdicts could not be read, so nothing was posted.", error
            )
            return None

    def _outputs(self, report: Report) -> dict[str, str]:
        outputs: dict[str, str] = {"status": report.status}
        if (artifacts := report.artifacts).report:
            folder = Path(artifacts.report).parent
            outputs |= {"folder": str(folder), "report": artifacts.report, "patch": artifacts.patch or ""}
            outputs["tests"] = "\n".join(artifacts.tests)
            try:
                (folder / "report.sarif").write_text(json.dumps(sarif.render(report), indent=2))
                outputs["sarif"] = str(folder / "report.sarif")
            except OSError as error:
                self._workflow.warn("The SARIF file could not be saved.", error)
        return outputs

    def _cautions(self, report: Report) -> Iterator[str]:
        """What this occasion left undone."""
        target = self._target
        if report.decision.action == "review" and not (report.reviewer or report.failures):
            if self._keyless:
                yield (
                    f"No model reviewed this pull request: {self._keyless} gets no key, so only"
                    " the built-in checks ran. For a model's review, a maintainer can start this workflow"
                    f" by hand with pull-request `{target.pull.number}` and head-sha `{target.head}`."
                )
            else:
                yield "No model reviewed this pull request, because none is named. Set `model` and `api-key`."
        if self._target.occasion == "dispatch":
            yield "This review was started by hand, so none of the code was run and no finding is proven."
        elif untried := [
            each for each in report.untried if each.id and each.obstacle in ("runner", "environment")
        ]:
            yield (
                f"{counted(len(untried), 'finding')} could not be tried. {untried[0].cause}"
                f" {untried[0].remedy} In a workflow, use a Linux runner, and install the dependencies in a"
                " step before the gate's."
            )
