"""Commits on their way out: which have had their review, and which findings on them are still open."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import dropwhile, groupby
from typing import NamedTuple

from dual_brain_gate import memory
from dual_brain_gate.api import background
from dual_brain_gate.api.options import Options
from dual_brain_gate.api.session import Session
from dual_brain_gate.domain import schema
from dual_brain_gate.domain.change import Change
from dual_brain_gate.domain.decision import Decision
from dual_brain_gate.domain.findings import FROM_MODEL, FROM_SECRET_SCAN, Finding
from dual_brain_gate.domain.memory import Earlier
from dual_brain_gate.domain.phrases import counted
from dual_brain_gate.domain.report import Report, Reviewed, Status, Usage
from dual_brain_gate.domain.status import BranchStatus, Pending, Unfinished
from dual_brain_gate.git import changes
from dual_brain_gate.git.changes import Commit
from dual_brain_gate.git.diff import compare
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.pipeline import may_add_secret
from dual_brain_gate.redact import Redactor
from dual_brain_gate.store.ledger import Entry, Ledger, chains_from, ends_small, key_of, reviews_of

_ONE_BY_ONE = 20  # commits of a push; those before them are reviewed as one change
_SCANNED = 1000  # commits of a push that are scanned for secrets one by one
_RECENT = 100  # commits whose reviews are looked up one by one
_NEAREST = 5


class Update(NamedTuple):
    """One ref of a push."""

    remote: str
    tip: str
    remote_tip: str = ""


class _Leaving(NamedTuple):
    commits: Sequence[Commit] = ()  # the user's own
    span: Sequence[Commit] = ()  # with all that follow them


def review_push(repo: Repository, updates: Sequence[Update], options: Options) -> Report:
    """Waits for pending reviews, reviews what none has covered, and reports what stops the push."""
    ledger, base = Ledger(repo), Session.without_change(repo, options)
    if not base.request.skip:
        background.work(repo, wait=True, progress=options.progress)
    entries, fresh, still_open, seen = ledger.entries(), [], [], set[str]()
    used = set[str]()
    if base.workspace.settings.reviewers:  # as after a commit from a program that lacks the user's variables
        entries = [e for e in entries if all(each.cause != "no-model" for each in e.report.unreviewed)]
    for update in updates:
        leaving = _leaving(repo, update, entries)
        covering: dict[Commit, list[Entry]] = {}
        for commit in _grouped(repo, leaving.commits, entries):
            found, rest = _coverage(repo, commit, entries)
            earlier = None
            if any(entry.report.failures for entry in found):  # it blocked, but has not read everything
                rest = changes.of_commit(repo, commit)
                earlier = Earlier(tuple(finding for entry in found for finding in entry.report.blocking))
            if rest and commit.id not in seen:
                options.progress(f"Reviewing {commit.id[:8]} {commit.subject}")
                key = key_of(changes.of_commit(repo, commit))
                own = options._replace(change=rest, rules_tree="", ledger_key=key, is_rewrite=True)
                fresh.append((commit, Session(repo, own).review(earlier)))
                entries[:0] = filter(None, [ledger.entry(key)])
                found = [*found, *entries[:1]]
            covering[commit] = found
            used.update(entry.key for entry in found)
        seen.update(commit.id for commit in leaving.commits)
        still_open += _open_findings(base, leaving, covering, entries)

    unique = tuple({finding.id: finding for finding in still_open}.values())
    failures = tuple(f"{commit.id[:8]}: {each}" for commit, report in fresh for each in report.failures)
    told = [*_unseen(base, used, {report.change for _, report in fresh}), *(report for _, report in fresh)]
    reviewed, rejected = [r for r in told if r.decision.action == "review"], memory.rejected_ids(repo)
    shown = (finding for report in told for finding in report.flagged + report.completed)
    remarks = {finding.id: finding for finding in shown if not (finding.blocking or finding.id in rejected)}
    reason = f"{len(reviewed) or 'nothing'} left to review in {counted(len(seen), 'commit')}"
    rule, reason = (
        ("user-skip", base.workspace.redact(base.request.skip)) if base.request.skip else ("push", reason)
    )
    reviewer = next((report.reviewer for report in reviewed if report.reviewer), "")
    unblocked: Status = "passed" if reviewer else "checked" if reviewed else "skipped"
    return Report(
        "blocked" if unique else "not_reviewed" if failures else unblocked,
        Decision("review" if reviewed else "skip", rule, reason if seen else "no new commit"),
        (*unique, *remarks.values()),
        unreviewed=tuple(each for report in reviewed for each in report.unreviewed),
        untried=tuple(each for report in reviewed for each in report.untried),
        usage=Usage(*(sum(getattr(r.usage, name) for r in reviewed) for name in Usage._fields[:4])),
        failures=failures,
        notes=tuple(dict.fromkeys((*base.warnings, *(note for _, report in fresh for note in report.notes)))),
        reviewer=reviewer,
        again=next((report.again for report in told if report.again), ""),
        seconds=round(base.workspace.deadline.elapsed, 2),
    )


def status(repo: Repository, wait: bool, options: Options) -> BranchStatus:
    ledger = Ledger(repo)
    if wait:
        background.work(repo, wait=True, progress=options.progress)
    elif ledger.queue():
        background.start_worker(repo)
    queue, entries = ledger.queue(), ledger.entries()
    recent = changes.recent(repo, _RECENT) if entries or queue else []
    leaving = _leaving(repo, Update("origin", "HEAD"), entries) if recent else _Leaving()
    unpushed = _Leaving(leaving.commits[-_RECENT:], leaving.span[-_RECENT:])
    rejected, redact = memory.rejected_ids(repo), Redactor()
    covering, unfinished = {}, []
    flagged: dict[str, Finding] = {}
    for commit in recent:
        found = chains_from(commit.base_tree, entries).get(commit.tree, [])
        if commit in unpushed.commits:
            found = covering[commit] = _coverage(repo, commit, entries)[0]
        shown = (f for entry in found for f in entry.report.completed + entry.report.flagged)
        flagged |= {f.id: schema.map_prose(f, redact) for f in shown if not (f.blocking or f.id in rejected)}
        on_tree = (entry.report for entry in entries if entry.report.change.new_tree == commit.tree)
        if (latest := next(on_tree, None)) and latest.failures:
            unfinished.append(Unfinished(commit.id, commit.subject, " ".join(latest.failures), latest.again))
    subjects = {commit.tree: (commit.id, commit.subject) for commit in recent}
    pending = (Pending(*subjects.get(j.change.new_tree, ("", "")), j.change.new_tree, j.stage) for j in queue)
    still_open = _open_findings(Session.without_change(repo, options), unpushed, covering, entries)
    return BranchStatus(tuple(pending), tuple(still_open), tuple(flagged.values()), tuple(unfinished))


def _unseen(base: Session, used: set[str], fresh: set[Reviewed]) -> list[Report]:
    """The late reviews of these commits, which no commit has shown yet. A failed one has been made anew."""
    due = Ledger(base.workspace.repo).take_unseen(lambda e: e.key in used or bool(e.report.failures))
    reports = (e.report for e in due if not (e.report.failures or e.report.change in fresh))
    return [schema.map_prose(report, base.workspace.redact) for report in reports]


def _coverage(
    repo: Repository, commit: Commit, entries: Sequence[Entry]
) -> tuple[list[Entry], Change | None]:
    """The reviews that have read this commit's change, and what is left of it."""
    chains = chains_from(commit.base_tree, entries)
    if commit.tree in chains and not commit.parents[1:]:
        return chains[commit.tree], None
    change = changes.of_commit(repo, commit)
    if same := reviews_of(repo, change, entries):
        return [*chains.get(same[0].report.change.base_tree, ()), *same], None
    # An amended commit is read from where its last review ended, so small steps add up.
    best: tuple[list[Entry], Change] = ([], change)
    starts = [(tree, chain) for tree, chain in chains.items() if chain and not ends_small(chain)]
    for tree, chain in () if change.parents else starts[:_NEAREST]:
        is_secret = any(f.claim.origin == FROM_SECRET_SCAN for entry in chain for f in entry.report.blocking)
        if not is_secret and repo.resolve(tree):
            rest = change._replace(base_tree=tree, files=compare(repo, tree, commit.tree))
            best = min(best, (chain, rest), key=lambda each: sum(file.size + 1 for file in each[1].files))
    return best


def _leaving(repo: Repository, update: Update, entries: Sequence[Entry]) -> _Leaving:
    """What another remote has is not the user's to answer for, unless it was blocked in this clone."""
    commits = changes.unpushed(repo, update.tip, update.remote_tip)
    blocked = {entry.report.change.new_tree for entry in entries if entry.report.blocking}
    wider = changes.unpushed(repo, update.tip, update.remote_tip, update.remote, _RECENT) if blocked else []
    elsewhere = [each for each in dropwhile(lambda c: c.tree not in blocked, wider) if each not in commits]
    return _Leaving([*(each for each in elsewhere if each.tree in blocked), *commits], [*elsewhere, *commits])


def _grouped(repo: Repository, commits: Sequence[Commit], entries: Sequence[Entry]) -> Iterator[Commit]:
    """The first push of a long history must not make a review of each of its commits."""
    older = commits[:-_ONE_BY_ONE]
    may_split = not any(commit.parents[1:] for commit in older)  # or a part would take in what was merged
    reviewed = {each for each in older[-_RECENT:] if may_split and not _coverage(repo, each, entries)[1]}
    for is_reviewed, group in groupby(older, lambda commit: commit in reviewed):
        run = list(group)
        parents = {parent for commit in run for parent in commit.parents}
        tips = (end for end, commit in enumerate(run, 1) if commit.id not in parents)
        yield from run if is_reviewed else (changes.as_one(repo, run[:end]) for end in tips)
    yield from commits[-_ONE_BY_ONE:]


def _open_findings(
    base: Session, leaving: _Leaving, covering: Mapping[Commit, list[Entry]], entries: Sequence[Entry]
) -> list[Finding]:
    """Whether a finding is fixed is decided by its saved test, or its check, on the last of the commits."""
    if not leaving.commits:
        return []
    repo, rejected = base.workspace.repo, memory.rejected_ids(base.workspace.repo)
    secrets = [each for each in _secrets(base, leaving.commits, covering) if each.id not in rejected]
    reviews = [entry for found in covering.values() for entry in found]
    saved = [f for entry in reviews for f in entry.report.blocking if f.claim.origin != FROM_SECRET_SCAN]
    late = [
        f for entry in entries if entry.is_late for f in entry.report.blocking if f.claim.origin == FROM_MODEL
    ]
    waived = [c for c, found in covering.items() if any(e.report.decision.rule == "user-skip" for e in found)]
    # A rebase can break a sound commit without a conflict, as a merge can.
    moved = (c for c, found in covering.items() if found and found[-1].report.change.new_tree != c.tree)
    rebased = [commit for commit in moved if commit not in waived]
    if not (saved or late or rebased):
        return secrets
    whole = changes.of_commit(repo, changes.as_one(repo, leaving.span))
    # Its commit may have been amended and rebased past recognition, and still add the faulty code.
    by_id = {f.id: f for f in (*(f for f in late if whole.adds(f.place.path, f.place.quote)), *saved)}
    rest = tuple(finding for finding in by_id.values() if finding.id not in rejected)
    if not (rest or rebased):
        return secrets
    base.options.progress("Checking the commits as they stand now")
    blocking = [f for f in _without_model(base, whole, rest, recheck=not rebased) if f.id not in rejected]
    sources = {(finding.claim.origin, finding.place.path) for finding in rest}
    known = [f for f in blocking if f.claim.origin == FROM_MODEL or (f.claim.origin, f.place.path) in sources]
    new = [f for f in blocking if rebased and f not in known and f.claim.origin != FROM_SECRET_SCAN]
    if new and waived:  # only what another commit breaks on its own
        alone = (_without_model(base, changes.of_commit(repo, commit), recheck=False) for commit in rebased)
        ids = {finding.id for found in alone for finding in found}
        new = [finding for finding in new if finding.id in ids]
    return [*secrets, *known, *new]


def _secrets(
    base: Session, commits: Sequence[Commit], covering: Mapping[Commit, list[Entry]]
) -> Iterator[Finding]:
    """A secret leaves with its commit, even if a later one takes it out; and not once that is rewritten."""
    for commit in commits[-_SCANNED:]:
        blocking = (finding for entry in covering.get(commit, ()) for finding in entry.report.blocking)
        if commit in covering and all(finding.claim.origin != FROM_SECRET_SCAN for finding in blocking):
            continue
        change = changes.of_commit(base.workspace.repo, commit)
        advice = (
            f"Commit {commit.id[:8]} adds it, and would take it along even if a later one removed it."
            " Rewrite that commit, with `git commit --amend` or `git rebase -i`."
        )
        found = _without_model(base, change) if may_add_secret(base.workspace.of(change)) else ()
        for finding in (each for each in found if each.claim.origin == FROM_SECRET_SCAN):
            yield finding._replace(proof=finding.proof._replace(claim=finding.claim._replace(detail=advice)))


def _without_model(
    base: Session, change: Change, still_open: tuple[Finding, ...] = (), recheck: bool = True
) -> Sequence[Finding]:
    """What blocks. With `recheck`, only the secret scan runs, and the open findings are tried."""
    options = base.options._replace(change=change, rules_tree="", may_ask_model=False)
    session = Session(base.workspace.repo, options)
    session.request = session.request._replace(recheck=recheck)
    return session.review(Earlier(still_open)).blocking
