"""The review of a plan. The plan stands as the one added file of a change, so that it can be quoted."""

from collections.abc import Callable

from dual_brain_gate import llm, memory
from dual_brain_gate.domain import policy
from dual_brain_gate.domain.change import Change, FileChange, Hunk, split_lines
from dual_brain_gate.domain.decision import Decision
from dual_brain_gate.domain.findings import Finding, Proof
from dual_brain_gate.domain.report import Evidence, Report, Request, Unreviewed, Usage
from dual_brain_gate.domain.reviewer import Prompt
from dual_brain_gate.finders.brains.brief import Brief
from dual_brain_gate.finders.brains.conversation import Conversation, outgoing
from dual_brain_gate.finders.brains.plan import PlanReview
from dual_brain_gate.finders.plan import check_named_apis
from dual_brain_gate.git import trees
from dual_brain_gate.git.repository import REGULAR_MODES, Repository
from dual_brain_gate.llm import Caller
from dual_brain_gate.pipeline.attempt import policy_for
from dual_brain_gate.proof import identity
from dual_brain_gate.workspace import Workspace


def as_change(repo: Repository, name: str, text: str) -> Change:
    """Both trees are the working tree, so that no search finds a name in the plan itself."""
    tree, mode = trees.working_tree(repo), REGULAR_MODES[0]
    plan = FileChange(
        name, name, "added", mode, mode, "text", "", text, (Hunk(1, (), 1, tuple(split_lines(text))),)
    )
    return Change("worktree", tree, tree, (plan,), repo.resolve("HEAD"))


def run(workspace: Workspace, request: Request, progress: Callable[[str], None]) -> tuple[Report, Evidence]:
    caller, recalled, usage = (
        Caller.of(workspace, request.hook),
        memory.recall(workspace, workspace.change.files, request.text),
        Usage(),
    )
    panel = llm.choose_panel(caller, request)
    for reviewer in panel.reviewers[:1]:
        reviewer.warm_up()
    progress("Checking the names in the plan")
    checks = check_named_apis(workspace)
    read = Evidence(unreviewed=(Unreviewed(workspace.change.files[0].path, "no model is named", "no-model"),))
    if panel.reviewers:
        progress(f"{panel.reviewers[0].name} is reading the plan")
        conversation = Conversation(caller, panel)
        read = PlanReview(workspace, Brief.of(workspace, request, recalled), checks).run(conversation)
        read, usage = (
            read.merge(Evidence(reviewer=conversation.reviewer, notes=conversation.notes)),
            conversation.usage,
        )
    evidence = Evidence(notes=recalled.notes, author=panel.author).merge(checks, read)
    claims = identity.assign_ids(workspace, evidence.claims, recalled.rejections)
    findings = [
        Finding(Proof(claim, note="A plan has no code to test." if claim.needs_proof else ""))
        for claim in claims
    ]
    report = policy.conclude(
        _decision(workspace.change), findings, evidence, policy_for(workspace, recalled, findings)
    )
    return report._replace(usage=usage), evidence


def preview(workspace: Workspace, request: Request) -> tuple[Decision, list[Prompt]]:
    brief = Brief.of(workspace, request, memory.recall(workspace, workspace.change.files, request.text))
    prompts = PlanReview(workspace, brief, check_named_apis(workspace)).preview()
    return _decision(workspace.change), [outgoing(prompt, workspace.redact) for prompt in prompts]


def _decision(change: Change) -> Decision:
    return Decision("review", "plan", f"{change.files[0].path}, before there is code", "high")
