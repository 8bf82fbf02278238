"""What the comments keep for later runs: never a secret, and enough to spare a model call."""

import json
import re
import zlib
from base64 import b64decode
from pathlib import Path

import pytest

from tests.support.github_findings import risk, unproven
from tests.support.github_server import RefusalError
from tests.support.shop import BUGGY_CART, FIXED_CART, PROVING_TEST, finding

JSON = ("--format", "json")
PASSWORD = "tr0ub4dor-" + "x9k2m7q4"


def all_posted(github):
    """With what the markers hide."""
    text = "\n".join(comment["body"] for comment in (*github.comments, *github.inline))
    packed = re.findall(r"<!-- dual-brain-gate:\S+ (\S+) -->", text)
    return text + "".join(zlib.decompress(b64decode(each)).decode() for each in packed)


def test_an_unchanged_head_costs_no_call_whatever_happens_to_labels_and_title(pull, github, model):
    model.finds(finding(), risk(), suggestions=["Keep the coupons in a table."])
    model.rules("minor")
    first = json.loads(pull.gate(*JSON).out)
    model.requests.clear()
    threads = [thread["body"] for thread in github.threads]

    github.pull["labels"] = [{"name": "dual-brain-skip"}]
    assert pull.gate().outputs["status"] == "skipped"
    github.pull |= {"labels": [{"name": "bug"}], "title": "Add discount codes"}
    run = pull.gate(*JSON)

    again = json.loads(run.out)
    assert model.requests == []
    assert [len(first[name]) for name in ("completed", "flagged", "suggested")] == [1, 1, 1]
    for name in ("status", "completed", "flagged", "suggested", "reviewer"):
        assert again[name] == first[name]
    assert [thread["body"] for thread in github.threads] == threads
    assert run.outputs["patch"]


def test_an_unfinished_review_or_another_reviewer_is_asked_for_again(runner, model):
    runner.push({"limits.pl": "".join(f"LIMIT_{number} = {number}\n" for number in range(30))})
    model.scripts["findings"] = ["no JSON", "no JSON", {"findings": []}]

    runs = [runner.gate(*options) for options in ((), (), ("--model", "other"))]

    assert [run.outputs["status"] for run in runs] == ["not_reviewed", "passed", "passed"]
    assert len(model.prompts("findings")) == 4


def test_a_test_that_needed_redaction_is_not_run_from_a_comment(pull, github, model):
    """Redacted, it would pass, and so lift its block."""
    test = PROVING_TEST.replace(
        "assert", f'password = "{PASSWORD}"\n        assert password[:2] != "tr" or', 1
    )
    model.finds(finding(test=test))
    assert pull.gate().code == 1
    model.finds()
    pull.push({"README.md": "A shop.\n"})

    (found,) = json.loads(pull.gate(*JSON).out)["flagged"]

    assert (found["blocking"], found["proof"], found["test"]) == (True, "not_run", "")
    assert PASSWORD not in all_posted(github)


def test_warnings_verdicts_and_errors_are_redacted(runner, github, model, project):
    def refuse(method, path, body):
        if path == "issues/1":
            raise RefusalError(410, f"Gone: {PASSWORD}")

    project.commit({"settings.py": f'DB_PASSWORD = "{PASSWORD}"\n'})
    runner.push({"shop/cart.py": BUGGY_CART})
    model.finds(unproven())
    runner.gate()
    verdict = github.say("maintainer", f"/dual-brain reject it works with {PASSWORD}", github.threads[0])
    github.pull["body"], github.intercept = "Fixes #1", refuse

    run = runner.gate()
    failed = runner.gate("--request-file", "key-0123456789", env={"OTHER_API_KEY": "key-0123456789"})

    github.inline.remove(verdict)
    assert all(text in github.report for text in ("Gone: ", "it works with "))
    assert PASSWORD not in all_posted(github) + run.summary + run.out + run.err
    assert "Nothing was reviewed" in failed.summary
    assert "0123456789" not in failed.summary + failed.err


@pytest.mark.with_pytest
def test_the_comments_of_release_0_2_keep_their_block_and_their_rejection(pull, github, model):
    left = json.loads(Path(__file__).with_name("comments_0_2.json").read_text())
    github.comments, github.inline = left["comments"], left["inline"]
    proven, rejected = github.threads
    model.finds(risk())

    assert pull.gate().code == 1
    assert "**Dismissed:**" in rejected["body"]
    assert "A finding outside the diff" in github.report.partition("## Not raised again")[2]

    pull.push({"shop/cart.py": FIXED_CART})

    assert pull.gate().code == 0
    assert "Its test now passes." in proven["body"]
    assert (len(github.comments), github.threads) == (1, [proven, rejected])
