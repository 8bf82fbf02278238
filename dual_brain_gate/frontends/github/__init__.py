"""The Action's review: what it may do on this occasion, and all that is then told of it."""

import json
import os
import tempfile
from collections import ChainMap
from collections.abc import Iterator
from pathlib import Path

from dual_brain_gate import __version__
from dual_brain_gate.api.options import Options
from dual_brain_gate.api.session import Session
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.findings import digest
from dual_brain_gate.domain.phrases import counted
from dual_brain_gate.domain.report import Report
from dual_brain_gate.frontends.github import discussion, posting, target
from dual_brain_gate.frontends.github.api import ApiError
from dual_brain_gate.frontends.github.discussion import Discussion
from dual_brain_gate.frontends.github.followup import FollowUp
from dual_brain_gate.frontends.github.target import Target
from dual_brain_gate.frontends.github.workflow import Workflow
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.render import sarif


class PullRequestReview:
    def __init__(
        self, workflow: Workflow, repo: Repository, wanted: Target, options: Options, skip_label: str
    ) -> None:
        self._workflow, self._target, self._pulls = workflow, wanted, [wanted.pull]
        is_dispatch = wanted.occasion == "dispatch"
        lacks_keys = not (workflow.keys or is_dispatch)
        is_dependabot = lacks_keys and os.environ.get("GITHUB_ACTOR") == "dependabot[bot]"
        # Whose pull request it is, if GitHub withholds the secrets from it.
        self._keyless = "a fork" if wanted.occasion == "fork" else ("Dependabot" if is_dependabot else "")
        change, rules_tree = target.change_of(repo, workflow, wanted)
        if wanted.occasion == "queue":
            self._pulls += target.queued_beneath(repo, workflow, wanted, change.base_commit)
        options = options._replace(
            change=change,
            rules_tree=rules_tree,
            message="\n\n".join(pull.account for pull in self._pulls),
            out=options.out or tempfile.mkdtemp("", "dual-brain-report.", os.environ.get("RUNNER_TEMP")),
            may_run_code=not is_dispatch,
            may_ask_model=not self._keyless,
        )
        self.session = Session(repo, options)
        workflow.redact = self.session.workspace.redact
        if self.session.workspace.settings.sandbox == "off" and not is_dispatch:
            raise UsageError(
                "The sandbox is off, so the pull request's code could read this job's token and keys.",
                "Unset DUAL_BRAIN_SANDBOX, or remove `sandbox: off` from the runner's user config.",
            )
        asked = self.session.request
        # One pull request's label does not waive the others in its queue.
        waivers = [target.waiver(workflow, pull, skip_label) for pull in self._pulls]
        skip, who = waivers[0] if not asked.skip and all(why for why, _ in waivers) else (asked.skip, "")
        text = asked.text or "\n\n".join(target.original_request(workflow, pull) for pull in self._pulls)
        self.session.request = asked._replace(text=text, skip=skip, skipped_by=who)

    def run(self) -> posting.Outcome:
        workflow, workspace, said = self._workflow, self.session.workspace, self._discussion()
        follow_up = FollowUp(workspace, said or Discussion(), is_waived=bool(self.session.request.skip))
        key, saved = self._question_key(), said.saved_review if said else ""
        before = None if self.session.request.force else discussion.saved_review(key, saved)
        report = self.session.review(follow_up.earlier(before))
        if report.reviewer and not report.failures and (report.usage.calls or not before):
            saved = discussion.review_marker(key, report)
        if self._keyless:  # the pipeline only knows that it was given no model
            why = f"{self._keyless} gets no key"
            listed = (
                e._replace(why=why, cause="") if e.cause == "no-model" else e for e in report.unreviewed
            )
            report = report._replace(unreviewed=tuple(listed))
        remarks = {key: verdict.sentence for key, verdict in follow_up.verdicts.items()}
        cautions, carried = tuple(self._cautions(report)), tuple(follow_up.carried_rejections())
        outcome = posting.Outcome(report, follow_up.standings(report), remarks, cautions, carried, saved)
        workflow.set_outputs(self._outputs(report))
        # A fork's token cannot write, and a queue's commit is not the pull request's.
        if said and self._target.occasion in ("push", "dispatch"):
            outcome = posting.Poster(workflow, workspace, self._target.pull.number).post(outcome, said)
        workflow.write_summary(posting.summary(workflow, outcome))
        return outcome

    def _discussion(self) -> Discussion | None:
        try:
            each_said = [discussion.read(self._workflow, p.number) for p in self._pulls if p.number]
        except ApiError as error:
            consequence = "Earlier findings and verdicts could not be read, so nothing was posted."
            self._workflow.warn(consequence, error)
            return None
        if self._target.occasion != "queue":
            return next(iter(each_said), None)
        records = ChainMap(*(dict(said.records) for said in each_said))
        return Discussion(records=records, verdicts=ChainMap(*(dict(said.verdicts) for said in each_said)))

    def _question_key(self) -> str:
        """Title and labels have no part in it, so that editing them buys no second opinion."""
        workspace, options = self.session.workspace, self.session.options
        rules = workspace.repo.resolve(f"{workspace.rules_tree}:.dual-brain")
        given = (options.request, options.constraints, options.done, options.may_run_code, workspace.settings)
        change = workspace.change
        return digest(__version__, change.base_commit, change.head_commit, rules, repr(given))[:32]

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
        had_no_model = report.decision.action == "review" and not (report.reviewer or report.failures)
        untried = [each for each in report.untried if each.id and each.obstacle in ("runner", "environment")]
        if had_no_model and self._keyless:
            yield (
                f"No model reviewed this pull request: {self._keyless} gets no key, so only"
                " the built-in checks ran. For a model's review, a maintainer can start this workflow"
                f" by hand with pull-request `{self._target.pull.number}` and head-sha `{self._target.head}`."
            )
        elif had_no_model:
            yield "No model reviewed this pull request, because none is named. Set `model` and `api-key`."
        if self._target.occasion == "dispatch":
            yield "This review was started by hand, so none of the code was run and no finding is proven."
        elif untried:
            yield (
                f"{counted(len(untried), 'finding')} could not be tried. {untried[0].cause}"
                f" {untried[0].remedy} In a workflow, use a Linux runner, and install the dependencies in a"
                " step before the gate's."
            )
