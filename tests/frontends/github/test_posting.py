"""One report, one comment a finding, and no finding lost when GitHub refuses."""

import random
import re
from itertools import cycle

import pytest

from tests.support.github_findings import risk, unproven
from tests.support.github_server import BOT, RefusalError
from tests.support.shop import BUGGY_CART, FAULTY_LINE, FIXED_CART, FIXED_LINE, edit, finding

PADDING = "".join(f"LIMIT_{number} = {number}\n" for number in range(30))


def test_a_rerun_repeats_nothing_however_the_model_words_it(pull, github, model):
    github.page_size = 1
    github.say("contributor", "Please have a look.")
    model.finds(unproven(), risk(), risk(kind="design", title="Use a table", quote="SHIPPING = 490"))
    pull.gate()
    assert "Use a table" in github.report
    model.finds(risk(title="Empty carts pay for shipping"), unproven())

    pull.gate("--force")

    assert (len(github.reviews), len(github.threads), len(github.comments)) == (1, 2, 2)
    assert "Empty carts pay for shipping" in github.threads[1]["body"]
    assert "Use a table" not in github.report


def test_every_push_is_reviewed_and_only_evidence_shows_a_fix(pull, github, model):
    model.finds(unproven(), risk())
    pull.gate()
    fixed, kept = github.threads
    model.finds()

    for number, cart in enumerate((FIXED_CART, BUGGY_CART, FIXED_CART)):
        pull.push({"shop/cart.py": cart})
        assert pull.gate().outputs["status"] == "passed"
        assert len(model.prompts("findings")) == number + 2
        assert ("**Fixed:**" in fixed["body"]) == (cart == FIXED_CART)
        assert "not shown to be fixed" in kept["body"]

    assert "The code that it quoted is gone." in github.report.partition("## Fixed")[2]
    assert github.threads == [fixed, kept]

    pull.push({"shop/cart.py": BUGGY_CART})
    pull.gate("--skip", "no time")
    assert "**Fixed:**" not in fixed["body"]


def test_code_that_moves_to_another_file_is_not_fixed(runner, github, model):
    runner.push({"shop/prices.py": BUGGY_CART})
    model.finds(unproven(path="shop/prices.py"))
    runner.gate()
    runner.push({"shop/prices.py": None, "shop/costs.py": BUGGY_CART})
    model.finds()

    runner.gate()

    assert "not shown to be fixed" in github.threads[0]["body"]


def test_a_proven_bug_still_blocks_when_the_model_keeps_quiet(pull, github, model):
    first, second = '    """\n    ' + FAULTY_LINE, '    """\n    left = subtotal(items) - discount(code)'
    rewritten = [edit(first, second + "\n    return max(0, left)"), edit("negative.", "negative at all.")]
    model.finds(finding(edits=rewritten))
    pull.gate()
    (thread,) = github.threads
    lines = BUGGY_CART.split("\n")
    suggestion = re.search(r"(?s)```suggestion\n(.*?)\n```", thread["body"])[1]
    lines[thread["start_line"] - 1 : thread["line"]] = [suggestion]
    expected = BUGGY_CART.replace(first, rewritten[0]["new"]).replace("negative.", "negative at all.")
    assert "\n".join(lines) == expected

    model.finds()
    pull.push({"shop/cart.py": BUGGY_CART.replace("SHIPPING = 490", "SHIPPING = 490\nVAT = 19")})
    thread |= {"line": None, "start_line": None}  # outdated: a suggestion there would land on other lines
    run = pull.gate()

    assert (run.code, github.threads) == (1, [thread])
    assert "```suggestion" not in thread["body"]
    assert "```diff" in thread["body"]


def test_a_fix_that_reaches_outside_the_diff_is_shown_as_a_diff(runner, github, model, project):
    project.commit({"shop/cart.py": "FLOOR = None\n" + PADDING})
    runner.push({"shop/cart.py": "FLOOR = None\n" + PADDING + BUGGY_CART})
    edits = [edit("FLOOR = None", "FLOOR = 0"), edit(FAULTY_LINE, FIXED_LINE.replace("0", "FLOOR"))]
    model.finds(finding(edits=edits), risk(quote="LIMIT_9 = 9", detail="Nine is too few."))

    runner.gate()

    (thread,) = github.threads
    assert "+FLOOR = 0" in thread["body"]
    assert "```suggestion" not in thread["body"]
    assert "Nine is too few." in github.report


def test_a_422_costs_only_the_refused_comment_which_goes_into_the_report(pull, github, model):
    def refuse(method, path, body):
        if method == "POST" and path.startswith("pulls") and "Refused here" in str(body):
            raise RefusalError(422, "Unprocessable Entity")

    github.intercept = refuse
    model.finds(unproven(), risk(detail="Refused here."))

    run = pull.gate()

    assert "answered 422 to POST pulls/7/comments" in run.annotations("warning")
    assert [unproven()["title"] in thread["body"] for thread in github.threads] == [True]
    assert "Refused here." in github.report


def test_single_posts_stop_when_all_are_refused(runner, github, model):
    def refuse(method, path, body):
        if method == "POST" and path.startswith("pulls"):
            raise RefusalError(422, "Validation Failed", errors=["User can only have one pending review"])

    github.intercept = refuse
    runner.push({"limits.pl": PADDING})
    model.finds(*(risk(path="limits.pl", quote=f"LIMIT_{n} = {n}") for n in range(10, 20)))

    runner.gate()

    assert github.writes.count("POST pulls/7/comments") == 3
    assert "only have one pending review" in github.report


def test_a_review_that_was_taken_despite_an_error_is_not_sent_twice(pull, github, model):
    def lose_the_answer(method, path, body):
        if path.endswith("reviews"):
            for comment in body["comments"]:
                github.say(BOT, **comment)
            raise RefusalError(502, "Bad Gateway")

    github.intercept = lose_the_answer
    model.finds(risk())

    pull.gate()

    (thread,) = github.threads
    assert thread["html_url"] in github.report


def test_a_rate_limit_is_waited_out(pull, github, model):
    statuses = cycle((403, 422, 429))

    def limit_once(method, path, body):
        if github.requests.count(f"{method} {path}") == 1:
            raise RefusalError(
                next(statuses), "You have exceeded a secondary rate limit", {"Retry-After": "0"}
            )

    github.intercept = limit_once
    model.finds(risk())

    run = pull.gate()

    assert (len(github.threads), len(github.comments)) == (1, 1)
    assert "GitHub answered" not in run.summary


@pytest.mark.parametrize(
    ("refusal", "advice"),
    [
        (RefusalError(403, "Resource not accessible by integration"), "`permissions:`"),
        (RefusalError(403, "API rate limit exceeded", {"Retry-After": "3600"}), "once the rate limit"),
        (RefusalError(307, "Moved", {"Location": "/elsewhere"}), "answered 307"),
    ],
)
def test_when_posting_fails_the_summary_and_the_exit_code_are_right(pull, github, model, refusal, advice):
    def refuse(method, path, body):
        if method != "GET":
            raise refusal

    github.intercept = refuse
    model.finds(unproven())

    run = pull.gate("--fail-on", "high")

    assert (run.code, run.outputs["status"]) == (1, "blocked")
    assert unproven()["detail"] in run.summary
    assert advice in run.annotations("warning")


def test_more_findings_than_fit_are_all_named(runner, github, model):
    runner.push({"limits.py": "".join(f"LIMIT_{number}_MAX = 1\n" for number in range(70))})
    noise = random.Random(0)
    claims = [
        risk(path="limits.py", quote=f"LIMIT_{n}_MAX", title=f"Limit {n}.", detail=noise.randbytes(900).hex())
        for n in range(70)
    ]
    model.finds(*claims)

    run = runner.gate()

    assert len(github.threads) == 40
    assert "Shortened to fit" in github.report
    assert all(claim["title"] in github.report and claim["detail"] in run.summary for claim in claims)
    assert len(run.annotations("warning").split("\n")) == 10


def test_another_token_is_told_to_name_its_account(pull, github):
    github.login = "review-app[bot]"

    assert "`token-login`" in pull.gate().annotations("warning")
    pull.gate("--token-login", github.login)

    assert len(github.comments) == 1


def test_a_secret_is_not_repeated_and_its_removal_is_shown(runner, github):
    secret = "ghp_" + random.Random(1).randbytes(18).hex()
    runner.push({"deploy.py": f'TOKEN = "{secret}"\n'})
    run = runner.gate()
    (thread,) = github.threads
    assert run.code == 1
    assert secret not in thread["body"] + github.report + run.summary + run.out + run.err

    runner.push({"deploy.py": 'import os\n\nTOKEN = os.environ["TOKEN"]\n'})

    assert runner.gate().code == 0
    assert "so revoke it." in thread["body"]
