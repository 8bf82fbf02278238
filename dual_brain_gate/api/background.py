"""Reviews that outlast their hook. One worker at a time takes them from the queue, oldest first."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path

from dual_brain_gate.api.options import Options
from dual_brain_gate.api.session import Session
from dual_brain_gate.domain import schema
from dual_brain_gate.domain.decision import Decision
from dual_brain_gate.domain.errors import GateError, UsageError
from dual_brain_gate.domain.report import Report, Reviewed
from dual_brain_gate.domain.settings import Settings
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.git import changes
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.redact import Redactor
from dual_brain_gate.store.ledger import Entry, Job, Ledger, key_of

_MAX_STARTS = 3
_RECENT = 100
_POLL_SECONDS = 0.02
_OF_THE_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")


def hand_over(session: Session, pending: Report) -> Report:
    """The review's report if it ends within `wait`; else what blocks already, or else `pending`."""
    workspace, change = session.workspace, session.workspace.change
    ledger, key = Ledger(workspace.repo), key_of(change)
    if not ledger.job(key):
        request, out = session.request, session.options.out
        asked: dict[str, object] = {"request": request.text, "constraints": request.constraints}
        asked |= {"force": request.force, "done": request.done, "author_skill": request.skill}
        asked |= {"lift": request.lifted, "message": session.options.message}
        asked |= {"is_rewrite": pending.decision.rule == "reviewed"}  # git's signs of it end with the commit
        asked |= {"out": os.path.abspath(out)} if out else {}
        options = {name: schema.map_prose(value, workspace.redact) for name, value in asked.items()}
        settings = schema.encode(workspace.settings)
        ledger.enqueue(Job(key, str(workspace.root), Reviewed.of(change), options, settings, change.parents))
    start_worker(workspace.repo)
    patience = Deadline(workspace.settings.wait - workspace.deadline.elapsed)
    while (job := ledger.job(key)) and not patience.expired:
        session.options.progress(job.stage)
        time.sleep(_POLL_SECONDS)
    entry = None if job else ledger.entry(key)
    if report := entry.report if entry else ledger.interim(key):
        notes = tuple(dict.fromkeys((*session.warnings, *pending.notes, *report.notes)))
        return schema.map_prose(report._replace(notes=notes), workspace.redact)
    ledger.let_go(key)
    return session.published(pending)


def catch_up(repo: Repository) -> list[tuple[str, Report]]:
    """The late reviews that still have something to tell, each once, and with a name for its commit."""
    ledger = Ledger(repo)
    if any(time.time() - job.since > 1 for job in ledger.queue()):  # else its worker is on the way
        start_worker(repo)
    late = []
    for entry in ledger.take_unseen():
        from dual_brain_gate import memory

        judged = {verdict.id for verdict in memory.standing_verdicts(repo)}
        report = entry.report._replace(findings=tuple(f for f in entry.report.findings if f.id not in judged))
        if report.completed or report.flagged or report.failures:
            late.append((_commit_with(repo, report.change.new_tree), schema.map_prose(report, Redactor())))
    return late


def _commit_with(repo: Repository, tree: str) -> str:
    for commit in (each for each in changes.recent(repo, _RECENT, "--branches") if each.tree == tree):
        branches = repo.text("branch", "--contains", commit.id, "--format=%(HEAD)%(refname:short)").split()
        is_here = any(name.startswith("*") for name in branches)
        return commit.id[:8] + ("" if is_here else f", on the branch {branches[0]}")
    return ""


def start_worker(repo: Repository) -> None:
    """Unless one is at work. So whoever comes next resumes the queue after a kill or a reboot."""
    try:
        with Ledger(repo).worker_lock(0):
            pass
    except TimeoutError:
        return
    subprocess.Popen(
        (sys.executable, "-P", "-m", "dual_brain_gate.frontends.worker"),
        cwd=repo.root,
        env=_unhooked(os.environ),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ).returncode = 0  # nobody waits for it


def work(repo: Repository, wait: bool = False, progress: Callable[[str], None] = lambda step: None) -> None:
    """Until the queue is empty. Without `wait`, a worker that is at it already is left to it."""
    ledger = Ledger(repo)
    # Asked again once the lock is free, since a hook may have queued one more and seen it held.
    while waiting := ledger.queue():
        progress(f"Waiting for {len(waiting)} pending: {waiting[0].stage}")
        try:
            with ledger.worker_lock(0.5):
                while waiting := ledger.queue():
                    _finish(repo, ledger, waiting[0], progress)
        except TimeoutError:
            if not wait:
                return


def _finish(repo: Repository, ledger: Ledger, job: Job, progress: Callable[[str], None]) -> None:
    def note_stage(step: str) -> None:
        ledger.update(job._replace(stage=step))
        progress(step)

    job = job._replace(starts=job.starts + 1)
    note_stage("Reading the change")
    try:
        if job.starts > _MAX_STARTS:
            raise UsageError(f"Its worker was stopped {_MAX_STARTS} times.")
        root = Path(job.root) if os.path.isdir(job.root) else repo.root
        with closing(Repository(root, _unhooked(repo.env))) as home:
            change = changes.as_reviewed(home, job.change)._replace(parents=tuple(job.parents))
            options = Options(**job.options, hook=True, progress=note_stage, change=change, env={})
            options = options._replace(settings=schema.decode(Settings, job.settings), ledger_key=job.key)
            Session(home, options).review(on_interim=lambda report: ledger.set_interim(job.key, report))
    except Exception as error:  # nobody is there to be told now
        cause = str(error) if isinstance(error, GateError) else f"{type(error).__name__}: {error}."
        failure = f"The review could not be finished. {cause} The push reviews this change."
        decision = Decision("review", "error", "")
        report = Report("not_reviewed", decision, failures=(failure,), change=job.change)
        with suppress(OSError):
            ledger.record(Entry(job.key, schema.map_prose(report, Redactor())))
    ledger.dequeue(job.key)


def _unhooked(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name not in _OF_THE_HOOK}
