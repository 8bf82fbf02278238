"""Secrets that the change adds. This runs on every commit, so it loads little."""

from dual_brain_gate.config.job import Job
from dual_brain_gate.core.change import FileChange, split_lines
from dual_brain_gate.core.finding import FROM_SECRET_SCAN, Finding, finding_id
from dual_brain_gate.redact import ALLOW_COMMENTS, Secret, find_secrets


def new_secrets(job: Job) -> tuple[Finding, ...]:
    return tuple(
        _finding(job, file, secret, line)
        for file in job.change.files
        for secret, line in _added_secrets(file)
        # One that the change only moves is in the history already.
        if not any(secret.value in other.old_text for other in job.change.files)
    )


def _added_secrets(file: FileChange) -> list[tuple[Secret, int]]:
    added = file.added_lines()
    # A key's body can change under an unchanged header, so such a file is read whole.
    lines = dict(enumerate(split_lines(file.new_text), 1)) if "PRIVATE KEY" in file.new_text else added
    text, numbers = "\n".join(lines.values()), list(lines)
    found: dict[int, Secret] = {}
    for secret in find_secrets(text, file.path):
        if secret.certain:
            first = text.count("\n", 0, secret.start)
            span = numbers[first : first + secret.value.count("\n") + 1]
            allowed = any(comment in lines[number] for number in span for comment in ALLOW_COMMENTS)
            if not allowed and any(number in added for number in span):
                found.setdefault(span[0], secret)
    return [(secret, line) for line, secret in found.items()]


def _finding(job: Job, file: FileChange, secret: Secret, line: int) -> Finding:
    from dual_brain_gate.proof.anchor import place_at

    finding = Finding(
        "security",
        f"The change adds a secret ({secret.kind})",
        file.path,
        quote="",
        severity="high",
        pattern="secret",
        detail=(
            "Take it out and read it from the environment; if it has left this machine, revoke it."
            f" For a test value, end the line with a comment that says `{ALLOW_COMMENTS[0]}`."
        ),
        origin=FROM_SECRET_SCAN,
        established=True,
    )
    placed = place_at(job, finding, line)
    # The redacted line would give the next secret in this place the same id, and so an old rejection.
    return placed._replace(id=finding_id(placed.kind, placed.path, placed.definition, secret.value))
