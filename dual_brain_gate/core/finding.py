"""A claim about the change, and what the gate has learned by checking it."""

from typing import Literal, NamedTuple

Kind = Literal["correctness", "security", "coverage", "design", "risk"]
Severity = Literal["high", "medium", "low"]
Proof = Literal["fixed", "reproduced", "covered", "refuted", "inconclusive", "not_run"]

DEFECT_KINDS = ("correctness", "security")
FROM_MODEL = "model"
FROM_SECRET_SCAN = "secret"


class Edit(NamedTuple):
    """Replace `old`, which stands once in the file, by `new`. An empty `old` creates the file."""

    path: str
    old: str
    new: str


class Trial(NamedTuple):
    """What running a finding's test showed, beyond its proof status."""

    note: str = ""
    output: str = ""
    # The same test on the base tree: it passes, fails in the same way, or fails otherwise.
    at_base: Literal["", "passes", "same", "differs"] = ""
    crashed: bool = False  # the failure is an exception from project code, not an assertion
    intended: str = ""  # why the author evidently chose this behaviour
    repairable: bool = False  # the test or the edit is at fault, so the model may try again
    # Why the gate, not the model, could not finish: such a proof is tried again on the next run.
    obstacle: Literal["", "environment", "deadline"] = ""
    conflicts: bool = False  # the edits work alone, but not together with those of an earlier finding


class Finding(NamedTuple):
    kind: Kind
    title: str
    path: str
    quote: str
    severity: Severity = "medium"
    pattern: str = ""
    detail: str = ""
    basis: str = ""
    edits: tuple[Edit, ...] = ()
    test_path: str = ""
    test: str = ""
    memory_ids: tuple[str, ...] = ()
    origin: str = FROM_MODEL  # or the name of a built-in check
    established: bool = False  # a built-in check is certain of it

    # Where it stands. `line` is 0 when the quote is not in the file.
    id: str = ""
    line: int = 0
    source: str = ""  # the quoted lines, whole and redacted
    definition: str = ""
    definition_digest: str = ""  # a rejection holds while this stays the same
    touched: Literal["", "definition", "line", "removal"] = ""  # removal: it quotes deleted code
    has_basis: bool = False

    proof: Proof = "not_run"
    trial: Trial = Trial()
    unresolved: bool = False  # it blocked an earlier attempt at this commit, and is not shown to be fixed

    # Set by synthesis.
    blocking: bool = False
    why: str = ""  # why it was dismissed, or does not block

    @property
    def proven(self) -> bool:
        return self.established or self.proof in ("fixed", "reproduced")


class Confirmation(NamedTuple):
    """Something the author got right, with a located quote or a test run as its evidence."""

    claim: str
    evidence: str
    path: str = ""
    line: int = 0
    fixes: str = ""  # the id of an earlier finding whose saved test now passes


def digest(*parts: str) -> str:
    import hashlib  # loading OpenSSL is too slow for the skip path

    return hashlib.sha256("\0".join(parts).encode("utf-8", "backslashreplace")).hexdigest()


def finding_id(kind: str, path: str, definition: str, quote: str) -> str:
    """Stays the same when the model rewords the finding or the code moves."""
    return digest(kind, path, definition, " ".join(quote.split()))[:8]
