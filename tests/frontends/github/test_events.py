"""Which change is reviewed, under whose rules, and what each occasion may do."""

import json

import pytest

from tests.support.github_findings import risk, unproven
from tests.support.github_server import TOKEN, RefusalError
from tests.support.shop import BASE, BUGGY_CART, finding

JSON = ("--format", "json")
CONFIG = ".dual-brain/config.yaml"


def test_the_change_starts_at_a_merge_base_far_behind_the_shallow_checkout(runner, project):
    start = project.git("rev-parse", "main")
    project.commit({"later.py": "LATER = 1\n"})
    project.git("checkout", "-q", "--detach", start)
    project.shell("sh", "-c", "for n in $(seq 40); do git commit -q --allow-empty -m $n; done")
    head = runner.push({"README.md": "A shop.\n"})
    job = runner.job()
    # actions/checkout leaves such a header unless it is told not to.
    project.git("-C", job.workspace, "config", f"http.{runner.github.url}/.extraheader", "AUTHORIZATION: old")

    report = json.loads(job.gate(*JSON).out)

    assert (report["change"]["base_commit"], report["change"]["head_commit"]) == (start, head)
    assert [file["path"] for file in report["decision"]["files"]] == ["README.md"]
    assert report["status"] == "skipped"
    assert runner.github.writes == []


def test_the_rules_are_those_at_the_tip_of_the_base_branch(runner, project, model):
    lax = project.commit({CONFIG: "fail_on: never\n"})
    project.commit({CONFIG: "fail_on: high\n"})
    project.git("checkout", "-q", "--detach", lax)
    runner.push({"shop/cart.py": BUGGY_CART, CONFIG: "fail_on: never\nthreshold: 999\n"})
    model.finds(unproven())

    assert runner.gate().outputs["status"] == "blocked"


def test_the_request_is_the_title_and_the_linked_issues_but_never_the_body(pull, github, model):
    github.pull["body"] = (
        "I tested it well. Fixes #1, closes example/shop#2, resolves #3 and fixes #404.\n"
        "See #4. Fixes other/project#4 <!-- Fixes #4 -->"
    )
    github.issues = {
        1: {"title": "Coupons", "body": "A coupon takes cents off."},
        2: {"title": "Free shipping", "body": None},
        3: {"title": "Another pull request", "body": "", "pull_request": {"url": "3"}},
        4: {"title": "Unrelated", "body": ""},
    }

    run = pull.gate()

    sent = "".join(model.prompts())
    assert all(text in sent for text in ("Add coupons", "A coupon takes cents off.", "Free shipping"))
    assert not any(text in sent for text in ("I tested it well", "Another pull request", "Unrelated"))
    assert "not given linked issue 404" in run.annotations("warning")


def test_a_dry_run_sends_and_posts_nothing(pull, github, model):
    run = pull.gate("--dry-run")

    assert "Add coupons" in run.out
    assert (run.code, model.requests, github.writes) == (0, [], [])


def test_the_author_comes_from_a_trailer_and_may_not_review(runner, model):
    runner.push(
        {"shop/cart.py": BUGGY_CART}, "Add\n\nCo-Authored-By: Claude Opus 4.5 <noreply@anthropic.com>"
    )

    run = runner.gate("--model", "anthropic/claude-opus-4-5")

    assert (run.code, run.outputs, model.requests) == (2, {"status": "error"}, [])
    assert "Nothing was reviewed" in run.summary


def test_the_author_comes_from_a_bots_name(pull, github, server, project):
    project.configure_user(f"base_url: {server.url}\nreviewers: [anthropic/claude-opus-4-5, openai/gpt-5]")
    github.pull["user"] = {"login": "claude[bot]"}

    assert json.loads(pull.gate(*JSON).out)["reviewer"] == "openai/gpt-5"


def test_a_label_set_since_the_event_skips_the_review_on_the_record(pull, github, model):
    job = pull.job()
    github.pull["labels"] = [{"name": "Dual-Brain-Skip"}]
    github.events = [
        {"event": "labeled", "label": github.pull["labels"][0], "actor": {"login": "maintainer"}}
    ]

    run = job.gate(*JSON)

    assert (run.code, json.loads(run.out)["decision"]["rule"], model.requests) == (0, "user-skip", [])
    assert "maintainer set the label" in github.report


def test_a_merge_queue_is_reviewed_from_its_target_under_every_entrys_verdicts(pull, github, model, project):
    """Pull request 7 asks for laxer rules. It is beneath 8, which alone is waived."""
    model.finds(unproven())
    start = project.git("rev-parse", "main")
    beneath = project.commit({CONFIG: "threshold: 999\n"})
    top = project.commit({"README.md": "A shop.\n"})
    queue = "refs/heads/gh-readonly-queue/main"
    ref = f"{queue}/pr-8-{beneath}"
    project.git("push", "-q", github.bare, f"{beneath}:{queue}/pr-7-{start}", f"{top}:{ref}")
    github.other_pull = github.pull | {"title": "Describe the shop", "labels": [{"name": "dual-brain-skip"}]}
    group = {"head_sha": top, "base_sha": beneath, "head_ref": ref, "base_ref": "refs/heads/main"}

    def check(*options):
        return pull.job("merge_group", {"merge_group": group}, ref).gate("--fail-on", "high", *options)

    report = json.loads(check(*JSON).out)
    github.say("maintainer", f"/dual-brain reject {report['flagged'][0]['id']} refunds are meant")

    assert (report["status"], report["change"]["base_commit"]) == ("blocked", start)
    assert {file["path"] for file in report["decision"]["files"]} == {CONFIG, "README.md", "shop/cart.py"}
    assert all(title in model.prompts()[0] for title in ("Add coupons", "Describe the shop"))
    assert check().outputs["status"] == "passed"
    github.pull["labels"] = github.other_pull["labels"]
    assert check().outputs["status"] == "skipped"
    assert github.writes == []


@pytest.mark.parametrize(("options", "code"), [((), 0), (("--on-checked", "block"), 3)])
def test_a_fork_gets_the_built_in_checks_and_is_told_so(runner, github, model, options, code):
    head = runner.push({"shop/cart.py": BUGGY_CART}, fork=True)
    github.read_only = True

    run = runner.gate(*options)

    assert (run.code, run.outputs["status"], model.requests, github.writes) == (code, "checked", [], [])
    assert "No model reviewed this pull request" in run.summary
    assert "no model is named" not in run.summary + run.out
    assert head in run.annotations("error" if code else "warning")


def test_a_fork_that_breaks_a_test_is_blocked(runner, project):
    project.commit(BASE)
    runner.push({"shop/cart.py": BUGGY_CART.replace("price * count", "price + count")}, fork=True)

    run = runner.gate()

    assert (run.code, run.outputs["status"]) == (1, "blocked")
    assert "test_subtotal" in run.summary


def test_dependabot_without_a_key_is_checked_like_a_fork(pull, model):
    run = pull.gate(env={"GITHUB_ACTOR": "dependabot[bot]"})

    assert (run.outputs["status"], model.requests) == ("checked", [])
    assert "Dependabot gets no key" in run.summary


def test_a_dispatched_review_asks_the_model_and_runs_no_code(runner, github, model, project):
    project.commit(BASE)
    mark = project.tmp / "ran"
    head = runner.push({"shop/cart.py": BUGGY_CART + f"open({str(mark)!r}, 'w')\n"}, fork=True)
    model.finds(finding())
    job = runner.job("workflow_dispatch", {"inputs": {}}, "main")

    # With no sandbox, any run of the code would leave its mark.
    run = job.gate("--pull-request", "7", "--head-sha", head, *JSON, env={"DUAL_BRAIN_SANDBOX": "off"})

    assert [found["proof"] for found in json.loads(run.out)["flagged"]] == ["not_run"]
    assert not mark.exists()
    assert len(github.threads) == 1
    assert "none of the code was run" in github.report


@pytest.mark.parametrize(
    ("name", "options", "env", "said"),
    [
        ("workflow_dispatch", ("--pull-request", "7", "--head-sha", "a" * 40), {}, "Read what was pushed"),
        ("workflow_dispatch", ("--pull-request", "7", "--head-sha", "abc123"), {}, "the whole id"),
        ("pull_request_target", (), {}, "Use `pull_request`"),
        ("push", (), {}, "run --base REF"),
        ("merge_group", (), {}, "has no `merge_group.head_sha`"),
        ("pull_request", (), {"DUAL_BRAIN_SANDBOX": "off"}, "could read this job's token"),
        ("pull_request", (), {"GITHUB_TOKEN": ""}, "GITHUB_TOKEN: ${{ github.token }}"),
        ("pull_request", (), {"GITHUB_TOKEN": TOKEN + "x"}, "contents: read"),
        ("pull_request", (), {"GITHUB_EVENT_PATH": "missing.json"}, "Cannot read the event"),
        ("", (), {}, "This command is for GitHub Actions"),
    ],
)
def test_what_cannot_be_reviewed_says_why(pull, github, model, name, options, env, said):
    run = pull.job(name).gate(*options, env=env)

    assert (run.code, model.requests, github.writes) == (2, [], [])
    assert said in run.err


@pytest.mark.parametrize(("options", "code"), [((), 3), (("--on-error", "warn"), 0)])
def test_a_failing_model_fails_the_job_unless_relaxed(pull, github, model, options, code):
    model.intercept = lambda handler, request: handler.reply(401, {"error": {"message": "No such key"}})

    run = pull.gate(*options)

    assert (run.code, run.outputs["status"]) == (code, "not_reviewed")
    assert "NOT REVIEWED" in github.report
    assert run.annotations("error" if code else "warning")


def test_an_untried_finding_says_how_to_mend_it(pull, github, model):
    model.finds(finding())

    run = pull.gate(env={"DUAL_BRAIN_SANDBOX": "bubblewrap", "PATH": _only_git(pull.project)})

    assert (run.code, run.outputs["status"]) == (3, "not_reviewed")
    for told in (run.annotations("error"), github.report):
        assert "1 finding could not be tried. No sandbox works here" in told
        assert "install the dependencies in a step before" in told


def test_a_run_that_a_newer_push_overtakes_posts_nothing(pull, github, model):
    model.finds(risk())
    job = pull.job()
    pull.push({"README.md": "A shop.\n"})

    run = job.gate()

    assert github.writes == []
    assert "has a newer commit" in run.summary


def test_with_the_api_down_the_verdict_and_the_summary_stand(pull, github, model):
    def refuse(method, path, body):
        raise RefusalError(503, "Unavailable", {"Retry-After": "0"})

    github.intercept = refuse
    model.finds(unproven())

    run = pull.gate("--fail-on", "high")

    assert (run.code, run.outputs["status"], github.writes) == (1, "blocked", [])
    assert unproven()["title"] in run.summary
    assert "nothing was posted" in run.annotations("warning")


def _only_git(project):
    """A PATH without bubblewrap."""
    folder = project.tmp / "bin"
    folder.mkdir()
    (folder / "git").symlink_to(project.shell("sh", "-c", "command -v git").out.strip())
    return str(folder)
