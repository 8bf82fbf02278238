"""What blocks, as a table."""

import pytest

from dual_brain_gate.domain.decision import Decision
from dual_brain_gate.domain.findings import Claim, Finding, Place, Proof, Ruling
from dual_brain_gate.domain.policy import Policy, carry_over, conclude, judge
from dual_brain_gate.domain.report import Evidence

pytestmark = pytest.mark.pure

PLACE = Place("a.py", "x = 1", 3, touched="line")
REVIEW = Decision("review", "size", "")


def finding(verdict=None, unresolved=False, place=PLACE, **fields):
    of_claim = {"kind": "correctness", "severity": "high", "pattern": "slug", "id": "1", "test": "t"}
    of_claim |= {name: fields.pop(name) for name in Claim._fields if name in fields}
    proof = Proof(Claim(title="Wrong", place=place, **of_claim), **fields)
    return Finding(proof, verdict and Ruling(verdict), unresolved)


# Each row: the finding, its section, and the settings of `fail_on` under which it blocks.
ALWAYS, GUESS = "proven minor high", PLACE._replace(is_guess=True)
TABLE = {
    "defect, fixed": (finding("defect", outcome="fixed", before="new"), "completed", ALWAYS),
    "defect, clashing fix": (finding("defect", outcome="fixed", conflicts=True), "flagged", ALWAYS),
    "defect, passed before": (finding("defect", outcome="reproduced", before="passed"), "flagged", ALWAYS),
    "defect, no fix, new code": (finding("defect", outcome="reproduced", before="new"), "flagged", "high"),
    "minor, fixed": (finding("minor", outcome="fixed"), "completed", "minor"),
    "minor, no fix": (finding("minor", outcome="reproduced", before="failed"), "flagged", ""),
    "intended": (finding("intended", outcome="fixed", before="passed"), "suggested", ""),
    "unclear": (finding("unclear", outcome="fixed"), "flagged", "high"),
    "no ruling": (finding(outcome="fixed", before="passed"), "flagged", "high"),
    "a ruling without a proof": (finding("defect", outcome="inconclusive"), "flagged", "high"),
    "unproven": (finding(), "flagged", "high"),
    "unproven, medium": (finding(severity="medium"), "flagged", ""),
    "unproven, in untouched code": (finding(place=PLACE._replace(touched="")), "suggested", ""),
    "still open": (finding(outcome="inconclusive", unresolved=True), "flagged", ALWAYS),
    "still open, now meant": (finding("intended", True, outcome="reproduced"), "suggested", ""),
    "established": (finding(origin="references", established=True), "flagged", ALWAYS),
    "established, with a fix": (finding(origin="x", established=True, outcome="fixed"), "completed", ALWAYS),
    "covered": (finding(kind="coverage", outcome="covered"), "completed", ""),
    "risk": (finding(kind="risk"), "flagged", ""),
    "design": (finding(kind="design"), "suggested", ""),
    "refuted": (finding(outcome="refuted"), "dismissed", ""),
    "misquoted": (finding(place=Place("a.py")), "dismissed", ""),
    "guessed, unproven": (finding(place=GUESS, obstacle="test"), "dismissed", ""),
    "guessed, proven": (finding("defect", place=GUESS, outcome="fixed"), "completed", ALWAYS),
    "guessed, untried": (finding(place=GUESS, obstacle="runner"), "flagged", "high"),
    "rejected": (finding("defect", outcome="fixed", id="rejected"), "dismissed", ""),
    "silenced": (finding(pattern="silenced"), "dismissed", ""),
    "silenced, proven": (finding("defect", pattern="silenced", outcome="fixed"), "completed", ALWAYS),
}


@pytest.mark.parametrize("row", TABLE)
def test_each_finding_has_its_section_and_blocks_or_not(row):
    given, section, blocks_under = TABLE[row]
    for fail_on in ("proven", "minor", "high", "never"):
        judged = judge(given, Policy(fail_on, frozenset({"rejected"}), frozenset({"silenced"})))
        assert (judged.section, judged.blocking) == (section, fail_on in blocks_under.split()), fail_on


@pytest.mark.parametrize(
    ("given", "status", "untried"),
    [
        (finding(obstacle="runner"), "not_reviewed", 1),
        (finding(obstacle="runner", severity="medium"), "passed", 1),
        (finding(obstacle="deadline", severity="low"), "not_reviewed", 1),
        (finding(obstacle="environment"), "passed", 1),
        (finding(obstacle="test"), "passed", 1),
        (finding(obstacle="runner", unresolved=True), "blocked", 1),
        (finding(outcome="fixed"), "not_reviewed", 0),
        (finding("minor", outcome="fixed"), "passed", 0),
    ],
)
def test_what_was_not_tried_or_ruled_on_is_no_pass(given, status, untried):
    report = conclude(REVIEW, [given], Evidence(reviewer="a model"), Policy())
    assert (report.status, len(report.untried)) == (status, untried)


@pytest.mark.parametrize(
    ("now", "quote_remains", "code_remains", "is_open"),
    [
        ({"outcome": "reproduced"}, False, False, True),
        ({"obstacle": "runner"}, False, False, True),
        ({"obstacle": "test"}, True, False, True),
        ({"obstacle": "test"}, False, True, True),
        ({"obstacle": "test"}, False, False, False),
        ({"obstacle": "test", "test": ""}, False, True, False),
    ],
)
def test_an_earlier_block_holds_until_its_code_is_gone(now, quote_remains, code_remains, is_open):
    carried = carry_over(
        finding("defect", outcome="fixed"), finding(**now).proof, quote_remains, code_remains
    )
    assert bool(carried and carried.unresolved) == is_open
