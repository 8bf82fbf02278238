"""`/dual-brain reject` and `accept`: whose count, and how they start the review again."""

import re

import pytest

from tests.support.github_findings import unproven
from tests.support.github_server import RefusalError
from tests.support.shop import BUGGY_CART

STRICT = ("--fail-on", "high")


@pytest.fixture
def reviewed(pull, github):
    """The workflow run that reviewed the head."""
    head = github.pull["head"]["sha"]
    run = {"id": 55, "event": "pull_request", "head_sha": head, "status": "completed"}
    github.runs = [run | {"run_started_at": github.now()}]
    return github.runs[0]


@pytest.fixture
def thread(pull, github, model, reviewed):
    """The comment on a finding that blocks."""
    model.finds(unproven())
    assert pull.gate(*STRICT).code == 1
    github.requests.clear()
    return github.threads[0]


def id_in(thread):
    return re.search("`([0-9a-f]{8})`", thread["body"])[1]


def test_a_rejection_starts_a_run_and_holds_while_the_function_stays(pull, github, thread):
    reply = github.say("maintainer", "/dual-brain reject refunds are meant, ask @someone", thread)

    assert pull.comment(reply).gate().code == 0
    assert github.writes == ["POST actions/runs/55/rerun"]
    pull.push({"shop/cart.py": BUGGY_CART.replace("490", "590")})
    assert pull.gate(*STRICT).code == 0
    for body in (github.report, thread["body"]):
        assert "Rejected by maintainer: refunds are meant" in body
        assert "@someone" not in body

    pull.push({"shop/cart.py": BUGGY_CART.replace("def goods(items, code=None)", "def goods(items, code)")})
    assert pull.gate(*STRICT).code == 1
    assert "the code around it has changed since" in thread["body"]

    github.say("maintainer", f'/dual-brain reject {id_in(thread)} --why "still meant"')
    assert pull.gate(*STRICT).code == 0


def test_an_acceptance_overrides_a_rejection_and_the_finding_still_blocks(pull, github, model, thread):
    github.say("maintainer", "/dual-brain reject it is meant", thread)
    assert pull.gate(*STRICT).code == 0
    github.say("maintainer", f"/dual-brain accept {id_in(thread)}")

    assert pull.gate(*STRICT).code == 1
    assert "Accepted by maintainer." in thread["body"]
    assert len(model.prompts("findings")) == 1


def test_a_second_defect_on_a_line_has_its_own_thread_and_verdict(pull, github, model):
    model.finds(unproven(), unproven(title="Codes are never checked for expiry", pattern="expiry"))
    pull.gate(*STRICT)
    first, second = github.threads
    github.say("maintainer", f"/dual-brain reject `{id_in(first)}-2` codes do not expire")

    assert pull.gate(*STRICT).code == 1
    assert "Rejected by maintainer: codes do not expire" in second["body"]
    assert "Rejected" not in first["body"]


def test_no_one_else_has_a_say_and_imitations_are_left_alone(pull, github, thread):
    github.access["helper[bot]"] = "write"
    for login in ("contributor", "reader", "helper[bot]"):
        reply = github.say(login, "/dual-brain reject it is fine", thread, author_association="MEMBER")
        assert "Ignored" in pull.comment(reply).gate().out
    github.say("maintainer", "> /dual-brain reject it is fine\n\nI disagree.", thread)
    github.say("maintainer", "/dual-brain reject", thread)
    assert github.writes == []
    report, original = github.report, thread["body"]
    github.comments.clear()
    github.inline.remove(thread)
    copies = [github.say("contributor", report), github.say("contributor", original, path="shop/cart.py")]
    github.say("maintainer", "/dual-brain reject this copy is noise", copies[1])

    assert pull.gate(*STRICT).code == 1
    assert [copy["body"] for copy in copies] == [report, original]
    assert github.writes == ["POST pulls/7/reviews", "POST issues/7/comments"]


def test_a_token_that_may_not_ask_for_permissions_goes_by_the_association(pull, github, thread):
    def refuse(method, path, body):
        if path.startswith("collaborators"):
            raise RefusalError(403, "Must have push access to view collaborator permission.")

    github.intercept = refuse
    github.say("reader", "/dual-brain reject no", thread, author_association="MEMBER")
    assert pull.gate(*STRICT).code == 1
    github.say("maintainer", "/dual-brain reject no", thread, author_association="OWNER")
    assert pull.gate(*STRICT).code == 0


def test_a_verdict_whose_author_cannot_be_looked_up_does_not_count(pull, github, model, thread):
    def refuse(method, path, body):
        if path.startswith("collaborators"):
            raise RefusalError(502, "Bad Gateway", {"Retry-After": "0"})

    github.intercept = refuse
    github.say("maintainer", "/dual-brain reject no", thread, author_association="OWNER")
    model.finds()

    assert pull.gate(*STRICT).code == 1
    assert "The verdicts of maintainer were not counted." in github.report


def test_a_verdict_waits_for_the_review_that_is_running(pull, github, reviewed):
    def finish_later(method, path, body):
        if path.endswith("runs") and github.requests.count(f"GET {path}") == 2:
            reviewed["status"] = "completed"

    reviewed["status"], github.intercept = "in_progress", finish_later
    first, second = (github.say("maintainer", f"/dual-brain accept {n:08}") for n in (1, 2))

    assert [pull.comment(comment).gate().code for comment in (first, second)] == [0, 0]
    assert github.writes == ["POST actions/runs/55/rerun"]


@pytest.mark.parametrize(
    ("body", "options", "said"),
    [
        ("/dual-brain reject 0a1b2c3d", (), "needs a reason"),
        ("/dual-brain reject it is fine", (), "names no finding"),
        ("/dual-brain dismiss", (), "not a verdict"),
        ("/dual-brain accept 0a1b2c3d", ("--workflow", "other.yml"), "Set the input `workflow`"),
    ],
)
def test_a_collaborators_slip_is_answered(pull, github, reviewed, body, options, said):
    run = pull.comment(github.say("maintainer", body)).gate(*options)

    assert (run.code, github.writes) == (2, ["POST issues/7/comments"])
    assert said in github.comments[-1]["body"]


def test_a_refused_rerun_is_answered_in_the_thread(pull, github, thread):
    def refuse(method, path, body):
        if path.endswith("rerun"):
            raise RefusalError(403, "Resource not accessible by integration")

    github.intercept = refuse

    assert pull.comment(github.say("maintainer", "/dual-brain accept", thread)).gate().code == 2
    assert github.inline[-1]["in_reply_to_id"] == thread["id"]
    assert "Re-run jobs" in github.inline[-1]["body"]


def test_a_rejection_that_the_pull_request_carries_waits_for_a_collaborator(pull, github, model, project):
    model.finds(unproven())
    (found,) = project.review("--base", "main", *STRICT)["flagged"]
    assert project.gate("reject", found["id"], "--why", "refunds are meant").code == 0
    project.git("add", ".dual-brain")
    pull.push({"README.md": "A shop.\n"})

    assert pull.gate(*STRICT).code == 1
    carried = github.report.partition("## Rejections that this pull request carries")[2]
    assert "refunds are meant" in carried
    github.say("maintainer", re.search("`(/dual-brain .*) WHY`", carried)[1] + " agreed")

    assert pull.gate(*STRICT).code == 0
    assert "Confirmed by maintainer." in github.report
