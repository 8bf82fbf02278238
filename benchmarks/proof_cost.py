"""The time that proving one Python finding adds to a review, over the bare test runs that it needs.

The same change is reviewed twice against an instant stand-in: with a finding that has no test, and with one
that has a test and a fix. Proving the second takes five runs of pytest: its test twice on the change and
once before it, then its test and the related test with the fix. The bare figure is five such runs in the
working tree, unconfined.

Both reviews run the related test once. The last columns count that sixth run too, on both sides, against a
review that runs no test. Every review writes a snapshot for the reference check, which a proof then reuses:
that cost shows in the review with no test, not in a ratio.
"""

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import sample
from scratch import GATE, Run, Scratch, count, median, print_table, progress
from stand_in import Json, StandIn, gate_answer

RELATED, PROVING = "tests/test_cart.py", "tests/test_coupon.py"
RELATED_TEST = """\
from shop.cart import subtotal


def test_subtotal():
    assert subtotal([(250, 2), (100, 1)]) == 600
"""
PROVING_TEST = """\
from shop.cart import goods


def test_coupon_larger_than_the_cart():
    assert goods([(300, 1)], "WELCOME") == 0
"""
FAULT, FIX = "return subtotal(lines) - discount(code)", "return max(0, subtotal(lines) - discount(code))"
CLAIM = {
    "kind": "correctness",
    "title": "A coupon worth more than the cart makes the price negative",
    "path": sample.PATH,
    "quote": FAULT,
    "basis": "A coupon never makes the price negative.",
}
PROOF = {
    "edits": [{"path": sample.PATH, "old": FAULT, "new": FIX}],
    "test_path": PROVING,
    "test": PROVING_TEST,
}


def filler(files: int) -> dict[str, str]:
    """Packages of 25 files: modules of about 2 kB, and a test file for every fourth."""
    made = {}
    for number in range(files):
        package = f"part_{number // 25}"
        if number % 25 == 0:
            made[f"{package}/__init__.py"] = ""
        elif number % 5 == 4:
            made[f"tests/{package}/test_unit_{number}.py"] = (
                f"from {package}.unit_{number - 1} import step_0\n\n\n"
                f"def test_step():\n    assert step_0(0) == {number - 1}\n"
            )
        else:
            steps = (f"def step_{n}(value):\n    return value * {n} + {number}\n" for n in range(40))
            made[f"{package}/unit_{number}.py"] = "\n\n".join(steps)
    return made


def review(scratch: Scratch, server: StandIn, finding: Json, expected: str, run_tests: bool = True) -> Run:
    scratch.forget_reviews()
    scratch.configure("" if run_tests else "test_budget: 0\n")
    server.begin(gate_answer({"findings": [finding]}))
    run = scratch.measure((GATE, "run", "--format", "json", "--python", sys.executable), server.gate_env)
    report = json.loads(run.out or "{}")
    proofs = [each["proof"] for section in ("completed", "flagged") for each in report.get(section, ())]
    tested = any("tests pass" in each["claim"] for each in report.get("confirmed", ()))
    if proofs != [expected] or tested != run_tests:
        sys.exit(f"The proof should be `{expected}`. Are pytest and a sandbox there?\n{run.out}{run.err}")
    return run


def bare(scratch: Scratch, source: str, test: str, expected_code: int) -> Run:
    scratch.write({sample.PATH: source, PROVING: PROVING_TEST})
    command = (sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", test)
    run = scratch.measure(command, {"PYTHONDONTWRITEBYTECODE": "1"})
    scratch.write({sample.PATH: sample.THIRTY_LINES_ADDED})
    (scratch.root / PROVING).unlink()
    if run.code != expected_code:
        sys.exit(f"pytest should exit with {expected_code} on {test}:\n{run.out}{run.err}")
    return run


def measure(folder: Path, server: StandIn, files: int, rounds: int) -> list[str]:
    scratch = Scratch(folder)
    own = sample.BASE | {RELATED: RELATED_TEST}
    scratch.commit(own | filler(files - len(own)))
    faulty = sample.THIRTY_LINES_ADDED
    fixed = faulty.replace(FAULT, FIX)
    scratch.stage({sample.PATH: faulty})
    # Unmeasured, so that pytest and the gate have their bytecode.
    scratch.measure((sys.executable, "-m", "pytest", "--version", "--version"))
    review(scratch, server, CLAIM | PROOF, "fixed")
    runs: dict[str, list[Run]] = defaultdict(list)
    for number in range(1, rounds + 1):
        progress(f"{files:,} files: round {number} of {rounds}")
        runs["untested"].append(review(scratch, server, CLAIM, "not_run", run_tests=False))
        runs["failing"].append(bare(scratch, faulty, PROVING, 1))
        runs["unproven"].append(review(scratch, server, CLAIM, "not_run"))
        runs["passing"].append(bare(scratch, fixed, PROVING, 0))
        runs["proven"].append(review(scratch, server, CLAIM | PROOF, "fixed"))
        runs["related"].append(bare(scratch, fixed, RELATED, 0))
    took = {name: median(each).seconds for name, each in runs.items()}
    added, five = took["proven"] - took["unproven"], 3 * took["failing"] + took["passing"] + took["related"]
    all_added, six = took["proven"] - took["untested"], five + took["related"]
    figures = (took["untested"], took["proven"], added, five, added / five, all_added, six, all_added / six)
    return [f"{files:,}", *(f"{figure:.2f}" for figure in figures)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=count, default=5, help="each figure is the median of this many")
    parser.add_argument("--files", type=count, nargs="+", default=[3, 5000], help="sizes of repository")
    args = parser.parse_args()
    server, rows = StandIn(), []
    for files in args.files:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measure(Path(folder), server, max(files, 3), args.rounds))
    proof = ("the proof adds, s", "5 bare runs, s", "ratio")
    all_tests = ("all tests add, s", "6 bare runs, s", "ratio")
    print_table(("files", "review with no test, s", "with the proof, s", *proof, *all_tests), rows)


if __name__ == "__main__":
    main()
