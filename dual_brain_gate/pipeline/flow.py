"""Brief -> questions -> findings -> proofs, with the built-in checks running alongside."""

import sysconfig

from dual_brain_gate import synthesis
from dual_brain_gate.checks import builtin
from dual_brain_gate.config.job import Job
from dual_brain_gate.core.deadline import Background
from dual_brain_gate.core.decision import Triage
from dual_brain_gate.core.finding import FROM_MODEL, Finding
from dual_brain_gate.core.memory import Lessons, Recollection
from dual_brain_gate.core.report import Evidence, Usage
from dual_brain_gate.core.reviewer import Panel, Prompt
from dual_brain_gate.pipeline.retry import recheck
from dual_brain_gate.proof.lab import Lab
from dual_brain_gate.proof.patch import prove_together
from dual_brain_gate.proof.prover import Prover
from dual_brain_gate.proof.related import RelatedTests
from dual_brain_gate.state.tasks import Task

_STRENGTH = {"not_run": 0, "inconclusive": 0, "refuted": 1, "covered": 2, "reproduced": 2, "fixed": 3}


def gather(
    job: Job, triage: Triage, task: Task, recollection: Recollection, panel: Panel
) -> tuple[Evidence, Usage]:
    """With an empty panel no model is asked. Under most skips, only what blocked before is checked again."""
    lessons = recollection.lessons
    sysconfig.get_config_vars()  # before Python 3.12, a second thread could read these half filled
    with Lab(job) as lab:
        related = RelatedTests(lab)
        prover = Prover(lab, related)
        checking = triage.decision.is_checked or any(f.origin != FROM_MODEL for f in task.open)
        reading = Background(lambda: builtin.read_code(lab, triage) if checking else Evidence())
        testing = Background(
            lambda: (
                reading.result().merge(builtin.run_tests(lab, related, triage)) if checking else Evidence()
            )
        )

        evidence, usage = Evidence(), Usage()
        if panel.reviewers:
            from dual_brain_gate.brains.review import Review  # pydantic is slow to import

            if task.reviewed_tree != job.change.new_tree:  # else the replies are likely to be cached
                panel.reviewers[0].warm_up()
            job.progress(f"{panel.reviewers[0].name} is reading the change")
            review = Review(lab, triage, recollection, panel)
            evidence = review.run(reading.result)

            job.progress("Running the reviewer's tests")
            findings = [
                f if synthesis.is_rejected(job, f, lessons) else prover.prove(f) for f in evidence.findings
            ]
            for old, new in review.repair(findings):
                retried = prover.prove(new)
                if _STRENGTH[retried.proof] > _STRENGTH[old.proof]:
                    findings[findings.index(old)] = retried
            evidence, usage = evidence._replace(findings=tuple(findings)), review.conversation.usage

        job.progress("Running the related tests")
        evidence = testing.result().merge(evidence)
        evidence = evidence.merge(recheck(job, prover, task, evidence.findings, lessons))
        conflicting = {f.id: f for f in prove_together(job, prover, related, _fixes(job, evidence, lessons))}
        evidence = evidence._replace(findings=tuple(conflicting.get(f.id, f) for f in evidence.findings))
        if lab.unconfined:
            evidence = evidence.merge(
                Evidence(notes=("The sandbox is off: tests ran with your own rights.",))
            )
        return evidence, usage


def preview(job: Job, triage: Triage, recollection: Recollection) -> list[Prompt]:
    from dual_brain_gate.brains.review import Review

    with Lab(job) as lab:
        return Review(lab, triage, recollection, Panel()).preview(builtin.read_code(lab, triage))


def _fixes(job: Job, evidence: Evidence, lessons: Lessons) -> list[Finding]:
    """What would go into `fix.patch`."""
    completed: dict[str, Finding] = {}
    for finding in evidence.findings:
        if synthesis.judge(job, finding, lessons)[0] == "completed":
            completed.setdefault(finding.id, finding)
    return list(completed.values())
