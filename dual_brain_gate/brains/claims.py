"""From the left brain's answer to evidence: every quote is looked up, and none is taken on trust."""

import re
from collections.abc import Iterable, Mapping

from dual_brain_gate.brains.replies import Findings, MemoryCheck, ProposedEdit, ProposedFinding, Subtask
from dual_brain_gate.config.job import Job
from dual_brain_gate.core.finding import Confirmation, Edit, Finding, Kind, finding_id
from dual_brain_gate.core.memory import MemoryItem
from dual_brain_gate.core.report import Evidence
from dual_brain_gate.memory.relevance import overlap, stems
from dual_brain_gate.proof import anchor

_DONE, _NOT_DONE = "Done: ", "Not done: "
_ALL_INVENTED = (
    "Nothing that the reviewer quoted is in the code, so this review says little. Try a stronger model."
)


def to_evidence(job: Job, answer: Findings, memory: Mapping[str, MemoryItem]) -> Evidence:
    findings = [to_finding(job, proposed, memory) for proposed in answer.findings]
    confirmed = [confirm(job, claim.claim, claim.path, claim.quote) for claim in answer.confirmed]
    located = [*(finding.line for finding in findings), *confirmed]
    evidence = Evidence(
        findings=(
            *findings,
            *(remark("design", text, "suggestion") for text in answer.suggestions if text.strip()),
        ),
        confirmed=tuple(filter(None, confirmed)),
        notes=(_ALL_INVENTED,) if len(located) >= 3 and not any(located) else (),
        decisions=tuple(filter(None, answer.decisions)),
        memory_verified=tuple(item for finding in findings if finding.line for item in finding.memory_ids),
    )
    return evidence.merge(
        *(_subtask(job, subtask) for subtask in answer.subtasks if subtask.text),
        *(
            _memory_check(job, check, memory[check.id])
            for check in answer.memory_checks
            if check.id in memory
        ),
    )


def quoted(items: Iterable[MemoryItem]) -> list[str]:
    return [f'Memory ({item.type}): "{item.text}"' for item in items]


def to_finding(job: Job, proposed: ProposedFinding, memory: Mapping[str, MemoryItem]) -> Finding:
    cited = [memory[item] for item in dict.fromkeys(proposed.memory_ids) if item in memory]
    path = path_of(job, proposed.path)
    finding = Finding(
        # Going against a recorded decision is for a person to weigh, not a matter of taste.
        kind="risk" if cited and proposed.kind == "design" else proposed.kind,
        title=" ".join(proposed.title.split()),
        path=path,
        quote=proposed.quote,
        severity=proposed.severity,
        pattern="-".join(re.findall(r"[a-z0-9]+", proposed.pattern.lower()))[:60],
        detail="\n".join([proposed.detail, *quoted(cited)]).strip(),
        basis=proposed.basis,
        edits=tuple(_edit(job, edit, path) for edit in proposed.edits),
        test_path=proposed.test_path.removeprefix("./"),
        test=proposed.test.rstrip("\n") + "\n" if proposed.test.strip() else "",
        memory_ids=tuple(item.id for item in cited),
    )
    finding = anchor.locate(job, finding)
    return finding._replace(has_basis=bool(finding.line) and anchor.has_basis(job, finding))


def confirm(job: Job, claim: str, path: str, quote: str) -> Confirmation | None:
    path = path_of(job, path)
    place = anchor.find_quote(job, path, quote)
    if not place or not claim.strip():
        return None
    return Confirmation(claim, quote.strip().split("\n")[0][:200], path, place[0])


def remark(kind: Kind, text: str, origin: str, pattern: str = "", detail: str = "") -> Finding:
    """A finding about no particular line."""
    return Finding(
        kind,
        text.strip(),
        "",
        "",
        "low",
        pattern,
        detail,
        origin=origin,
        id=finding_id(kind, "", origin, text),
    )


def reconcile_subtasks(evidence: Evidence) -> Evidence:
    """A subtask that one part of a change lacks is not missing if another part holds it."""
    done = [each.claim.removeprefix(_DONE) for each in evidence.confirmed if each.claim.startswith(_DONE)]

    def is_done(finding: Finding) -> bool:
        wanted = finding.title.removeprefix(_NOT_DONE)
        alike = (text == wanted or overlap(stems(wanted), stems(text)) >= 0.5 for text in done)
        return finding.origin == "subtask" and any(alike)

    return evidence._replace(findings=tuple(each for each in evidence.findings if not is_done(each)))


def unchecked_completion(job: Job, evidence: Evidence) -> Evidence:
    """Under `--done`, silence about the subtasks must not read as "all done"."""
    is_judged = any(each.claim.startswith(_DONE) for each in evidence.confirmed) or any(
        each.origin == "subtask" for each in evidence.findings
    )
    if not job.done or is_judged or evidence.failures:
        return Evidence()
    why = (
        "the reviewer listed no subtasks" if job.request else "there is no request; give it with `--request`"
    )
    return Evidence(notes=(f"Whether the task is done was not checked: {why}.",))


def _edit(job: Job, edit: ProposedEdit, default: str) -> Edit:
    path = path_of(job, edit.path) if edit.old else edit.path.removeprefix("./")  # a new file is as named
    return Edit(path or default, edit.old, edit.new)


def _subtask(job: Job, subtask: Subtask) -> Evidence:
    is_promise = re.match(r"\W*(TODO|FIXME)\b", subtask.quote) and "TODO" not in subtask.text.upper()
    if not is_promise and (done := confirm(job, _DONE + subtask.text, subtask.path, subtask.quote)):
        return Evidence(confirmed=(done,))
    detail = "The reviewer found no code for this part of the request."
    missing = remark("risk", _NOT_DONE + subtask.text, "subtask", "missing-subtask", detail)
    return Evidence(findings=(missing._replace(severity="medium"),))


def _memory_check(job: Job, check: MemoryCheck, item: MemoryItem) -> Evidence:
    path = path_of(job, check.path)
    place = anchor.find_quote(job, path, check.quote)
    if not place:
        return Evidence()
    if check.holds:
        return Evidence(memory_verified=(item.id,))
    stale = Finding(
        "risk",
        f'A memory item is stale, since the code contradicts it: "{item.text}"',
        path,
        check.quote,
        "low",
        "stale-memory",
        f"If the code is right, run `dual-brain-gate memory forget {item.id}`.",
        memory_ids=(item.id,),
        origin="stale-memory",
    )
    return Evidence(findings=(anchor.place_at(job, stale, *place),))


def path_of(job: Job, written: str) -> str:
    """Models add a line number to a path, or leave out its folders."""
    path = written.strip().removeprefix("./")
    if not path or job.change.file(path) or path in job.repo.listing(job.change.new_tree):
        return path
    path = re.sub(r":\d+([-:]\d+)?$", "", path)
    fitting = [file.path for file in job.change.files if f"/{file.path}".endswith(f"/{path}")]
    is_meant = len(fitting) == 1 and path not in job.repo.listing(job.change.new_tree)
    return fitting[0] if is_meant else path
