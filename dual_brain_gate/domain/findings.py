"""A claim about the change, the proof of it, and the finding that policy makes of the two."""

from typing import Literal, NamedTuple

Kind = Literal["correctness", "security", "coverage", "design", "risk"]
Severity = Literal["high", "medium", "low"]
Outcome = Literal["fixed", "reproduced", "covered", "refuted", "inconclusive", "not_run"]
Section = Literal["completed", "flagged", "suggested", "dismissed"]
Dismissal = Literal["", "misquoted", "refuted", "rejected", "silenced"]
# What kept tests from running. runner: the project's own tests cannot run either. environment: this test
# needs more than they do. forbidden: this review may run no code. test: the reviewer's test is at fault.
Obstacle = Literal["", "runner", "environment", "deadline", "budget", "forbidden", "test"]

DEFECT_KINDS = ("correctness", "security")
FROM_MODEL = "model"
MODEL_ORIGINS = (FROM_MODEL, "suggestion", "question", "subtask", "stale-memory")  # its remarks too
FROM_SECRET_SCAN = "secret"


class Edit(NamedTuple):
    """Replace `old`, which stands once in the file, by `new`. An empty `old` creates the file."""

    path: str
    old: str
    new: str


class Place(NamedTuple):
    path: str = ""
    quote: str = ""
    line: int = 0  # 0 for a claim about no line, or one that could not be placed
    source: str = ""  # the quoted lines, whole and masked
    definition: str = ""
    definition_digest: str = ""  # a rejection holds while this stays the same
    touched: Literal["", "definition", "line", "removal"] = ""  # removal: it quotes deleted code
    is_guess: bool = False  # the quote is not in the file, so only a failing test vouches for the claim


class Claim(NamedTuple):
    kind: Kind
    title: str
    place: Place = Place()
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
    repeats: str = ""  # the id of a rejected finding that the model says this is again
    id: str = ""
    test_home: str = ""  # the existing file that `apply` adds the test to, in place of writing `test_path`

    @property
    def test_file(self) -> str:
        """Where the user will find the test."""
        return self.test_home or self.test_path

    @property
    def needs_proof(self) -> bool:
        return self.origin == FROM_MODEL and self.kind in (*DEFECT_KINDS, "coverage")


class Proof(NamedTuple):
    """What running a claim's test showed."""

    claim: Claim
    outcome: Outcome = "not_run"
    note: str = ""  # in the gate's own words
    message: str = ""  # the failure in one line; like the outputs, it comes from the code that ran
    output: str = ""
    crashed: bool = False  # the failure is an exception from project code, not an assertion
    output_with_edits: str = ""  # where they do not work
    # The same test without the change. For code that is new, it could show nothing.
    before: Literal["", "passed", "failed", "new"] = ""
    output_before: str = ""
    obstacle: Obstacle = ""
    remedy: str = ""  # for the obstacle
    repairable: bool = False  # the model may mend its test or edits
    conflicts: bool = False  # the edits work alone, but not together with those of an earlier claim

    @property
    def shows_failure(self) -> bool:
        return self.claim.established or self.outcome in ("fixed", "reproduced")

    @property
    def needs_ruling(self) -> bool:
        return self.claim.origin == FROM_MODEL and self.shows_failure


class Ruling(NamedTuple):
    """Whether the behaviour that a test showed is wrong, and matters."""

    verdict: Literal["defect", "minor", "intended", "unclear"]
    why: str = ""


class Finding(NamedTuple):
    proof: Proof
    ruling: Ruling | None = None
    unresolved: bool = False  # it blocked an earlier attempt at this commit, and is not shown to be fixed
    section: Section = "flagged"
    blocking: bool = False
    dismissal: Dismissal = ""
    why: str = ""  # why it was dismissed, or does not block

    @property
    def claim(self) -> Claim:
        return self.proof.claim

    @property
    def place(self) -> Place:
        return self.claim.place

    @property
    def id(self) -> str:
        return self.claim.id

    @property
    def title(self) -> str:
        return self.claim.title

    def with_code(self, test: str, edits: tuple[Edit, ...]) -> "Finding":
        return self._replace(proof=self.proof._replace(claim=self.claim._replace(test=test, edits=edits)))


class Confirmation(NamedTuple):
    """Something the author got right, with a located quote or a test run as its evidence."""

    claim: str
    evidence: str
    path: str = ""
    line: int = 0
    fixes: str = ""  # the id of an earlier finding whose saved test now passes
    subtask: str = ""  # the part of the request that it shows to be done


def digest(*parts: str) -> str:
    import hashlib  # loading OpenSSL is too slow for the skip path

    return hashlib.sha256("\0".join(parts).encode("utf-8", "backslashreplace")).hexdigest()


def finding_id(kind: str, path: str, definition: str, quote: str) -> str:
    """Stays the same when the model rewords the finding or the code moves."""
    return digest(kind, path, definition, " ".join(quote.split()))[:8]
