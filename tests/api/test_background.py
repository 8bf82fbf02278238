"""A slow review goes on after the commit, and the push waits for it."""

import os
import signal
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.fakes import TOKEN
from tests.support.project import GATE, eventually
from tests.support.shop import BASE, BUGGY_CART, CART, FAULTY_LINE, FIXED_CART, FIXED_LINE, edit, finding


@pytest.fixture
def clone(project, model):
    """The shop, pushed to a remote, with both hooks and no wait."""
    project.commit(BASE)
    project.git("init", "-q", "--bare", project.home / "remote")
    project.git("remote", "add", "origin", project.home / "remote")
    project.git("push", "-q", "origin", "main")
    for stage, arguments in (("pre-commit", "run --hook"), ("pre-push", 'push "$@"')):
        project.write({f".git/hooks/{stage}": f"#!/bin/sh\nexec {GATE} {arguments}\n"})
        (project.root / ".git/hooks" / stage).chmod(0o755)
    project.configure("wait: 0\ndepth: quick")
    yield project
    for worker in workers(project):
        with suppress(ProcessLookupError):
            os.kill(worker, signal.SIGTERM)


@pytest.fixture
def answering(model):
    """The model holds back every answer until this is set."""
    event = threading.Event()
    model.intercept = lambda handler, request: not event.wait(120)
    yield event
    event.set()


def workers(project):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (
                b"frontends.worker" in (process / "cmdline").read_bytes()
                and (process / "cwd").resolve() == project.root
            ):
                found.append(int(process.name))
    return found


def commit(project, files, *options):
    project.stage(files)
    return project.shell("git", "commit", "-m", "Work", *options)


def push(project, *refs):
    return project.shell("git", "push", "origin", *(refs or ["main"]))


def sums(count, name="total"):
    return "".join(f"{name}_{n} = add(first, second, {n})\n" for n in range(count))


def test_a_late_finding_is_shown_once_and_stops_the_push_until_it_is_fixed(clone, model, answering):
    model.finds(finding())
    committed = commit(clone, {"shop/cart.py": BUGGY_CART})
    assert (committed.code, "pending" in committed.err) == (0, True)
    assert [each["commit"] for each in clone.gate("status", "--format", "json").json["pending"]] == [
        clone.git("rev-parse", "HEAD")
    ]
    answering.set()
    status = clone.gate("status", "--wait", "--format", "json")
    assert (status.code, status.json["pending"], len(status.json["open"])) == (1, [], 1)

    shown = [commit(clone, {"README.md": text}) for text in ("A shop.\n", "A small shop.\n")]
    assert [(each.code, "earlier commit" in each.text) for each in shown] == [(0, True), (0, False)]
    refused = push(clone)
    assert (refused.code, status.json["open"][0]["id"] in refused.text) == (1, True)

    assert clone.gate("apply").code == 0
    assert clone.read("shop/cart.py") == FIXED_CART
    calls = len(model.requests)
    clone.git("commit", "-qm", "Fix")
    assert (push(clone).code, len(model.requests)) == (0, calls)
    assert clone.git("for-each-ref", "refs/dual-brain") == ""


def test_applying_a_late_fix_keeps_what_blocks_the_next_commit(clone, model, answering):
    model.finds(finding())
    commit(clone, {"shop/cart.py": BUGGY_CART})
    answering.set()
    (late,) = clone.gate("status", "--wait", "--format", "json").json["open"]
    clone.stage({"shop/stock.py": "def left():\n    return nowhere\n"})
    assert clone.gate("run", env={"DUAL_BRAIN_MODEL": ""}).code == 1

    assert clone.gate("apply", late["id"]).code == 0
    task = clone.read(f".git/dual-brain/tasks/commit-{clone.git('rev-parse', 'HEAD')}.json")
    assert "nowhere" in task


def test_a_kill_an_amend_and_gc_lose_no_review_and_leave_nothing(clone, model, answering):
    model.finds(finding())
    commit(clone, {"shop/cart.py": BUGGY_CART})
    assert eventually(lambda: model.requests)
    os.kill(*workers(clone), signal.SIGKILL)
    commit(clone, {"README.md": "A shop.\n"}, "--amend", "--no-verify")
    clone.git("reflog", "expire", "--expire=now", "--all")
    clone.git("gc", "-q", "--prune=now")
    answering.set()

    refused = push(clone)
    assert (refused.code, len(model.prompts("findings"))) == (1, 2)
    assert (workers(clone), list(clone.tmp.iterdir())) == ([], [])
    found = clone.gate("status", "--format", "json").json["open"][0]["id"]
    assert clone.gate("reject", found, "--why", "credit is paid out").code == 0
    assert push(clone).code == 0


def test_the_variables_of_whoever_resumes_a_review_do_not_waive_it(clone, model, answering):
    model.finds(finding())
    commit(clone, {"shop/cart.py": BUGGY_CART})
    eventually(lambda: model.requests)
    for worker in workers(clone):
        os.kill(worker, signal.SIGKILL)
    answering.set()
    clone.gate("status", "--wait", env={"DUAL_BRAIN_SKIP": "another commit's"})
    assert len(clone.gate("status", "--format", "json").json["open"]) == 1


def test_quick_commits_queue_and_none_is_paid_for_twice(clone, model, answering):
    for name in "abc":
        assert commit(clone, {f"{name}.c": sums(12, name)}).code == 0
    assert eventually(lambda: model.requests)
    assert len(model.requests) == 1
    answering.set()
    assert clone.gate("status", "--wait").code == 0
    clone.git("switch", "-qc", "picked", "origin/main")
    clone.git("cherry-pick", "main")
    assert (push(clone, "main", "picked").code, len(model.requests)) == (0, 3)


def test_a_check_that_ends_within_the_wait_stops_the_commit(clone, answering):
    clone.configure("wait: 5\ntest_budget: 0")
    stopped = commit(clone, {"shop/cart.py": BUGGY_CART + "TAX = rate\n"})
    assert (stopped.code, "`rate`" in stopped.err) == (1, True)


def test_a_review_that_ends_within_the_wait_stops_the_commit(clone, model):
    clone.configure("wait: 100\ndepth: quick")
    model.finds(finding())
    stopped = commit(clone, {"shop/cart.py": BUGGY_CART})
    assert (stopped.code, stopped.err[:6]) == (1, "error[")


@pytest.mark.parametrize("unguarded", ["no push hook", "on_error: block"])
def test_a_hook_waits_where_nothing_would_stop_the_push(clone, unguarded):
    if unguarded == "no push hook":
        (clone.root / ".git/hooks/pre-push").unlink()
    else:
        clone.configure(f"wait: 0\n{unguarded}")
    clone.stage({"a.c": sums(12)})
    assert clone.review("--hook")["status"] == "passed"


@pytest.mark.parametrize("grown", ["grown.c", "grown.py"])
def test_the_push_reviews_every_ref_and_what_amends_add_up_to(clone, model, grown):
    clone.git("switch", "-qc", "unseen")
    clone.commit({"unseen.c": sums(12, "unseen")})
    clone.git("switch", "-q", "main")
    for steps in (1, 2, 3):  # the checks run on each step of the Python file, and record it
        step = {grown: "".join(f"grown_{n} = abs({n})\n" for n in range(8 * steps))}
        assert commit(clone, step, *["--amend"] * (steps > 1)).code == 0
    assert (clone.gate("status", "--wait").code, model.requests) == (0, [])
    assert push(clone, "main", "unseen").code == 0
    assert ["grown_0" in prompt and "grown_23" in prompt for prompt in model.prompts()] == [True, False]
    assert "unseen_0" in model.prompts()[1]


def test_a_secret_stops_the_push_even_if_a_later_commit_takes_it_out(clone):
    clone.commit({"key.txt": "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"})
    clone.commit({"key.txt": None})
    refused = push(clone)
    assert (refused.code, "adds a secret" in refused.text) == (1, True)


def test_a_merges_result_gets_the_built_in_checks(clone):
    clone.git("switch", "-qc", "caller")
    clone.commit({"shop/till.py": "from shop.cart import subtotal\n\nEMPTY = subtotal([])\n"})
    clone.git("switch", "-q", "main")
    clone.commit({name: text.replace("subtotal", "net") for name, text in BASE.items() if text})
    clone.git("merge", "-q", "--no-commit", "caller")
    assert [found["path"] for found in clone.review()["completed"] if found["blocking"]] == ["shop/till.py"]

    clone.git("commit", "-qm", "Merge", "--no-verify")
    refused = push(clone)
    assert (refused.code, "shop/till.py" in refused.text) == (1, True)


def test_status_lists_what_was_flagged_or_not_reviewed(clone, model):
    model.scripts["findings"] = [{"findings": [finding(kind="risk", quote="def subtotal")]}, "no JSON"]
    commit(clone, {"shop/cart.py": CART + sums(12).replace("add(first, second, ", "int(")})
    commit(clone, {"b.c": sums(12)})
    status = clone.gate("status", "--wait", "--format", "json")
    assert (status.code, len(status.json["flagged"])) == (0, 1)
    assert [each["commit"] for each in status.json["not_reviewed"]] == [clone.git("rev-parse", "HEAD")]
    assert status.json["flagged"][0]["id"] in push(clone, "HEAD~:main").text  # no commit has shown it


def test_a_hook_that_hands_over_still_tells_what_it_noticed(clone, answering):
    clone.configure("wait: 0\nbase_url: http://127.0.0.1:9/v1")
    files = {"a.c": sums(12), "node_modules/pad/index.js": "exports.pad = 1\n"}
    told = commit(clone, files).text
    assert ("pending" in told, "node_modules/ (installed packages) is staged" in told) == (True, True)
    answering.set()
    clone.configure("wait: 100\ndepth: quick\nbase_url: http://127.0.0.1:9/v1")
    told = commit(clone, {"b.c": sums(12)}).text
    assert ("passed" in told, "base_url" in told) == (True, True)


def test_a_pushs_finding_can_be_waived_or_applied_without_a_model(clone, model):
    model.finds(
        finding(
            edits=[edit(FAULTY_LINE, "# never below zero\n    " + "items = [*items]\n    " * 10 + FIXED_LINE)]
        )
    )
    unseen(clone, {"README.md": "A shop.\n"})
    unseen(clone, {"shop/cart.py": BUGGY_CART})
    assert push(clone).code == 1
    waived = clone.shell("git", "push", "--dry-run", "origin", "main", env={"DUAL_BRAIN_SKIP": "an outage"})
    assert (waived.code, "(user-skip): an outage" in waived.text) == (0, True)
    assert (
        clone.gate(*clone.gate("status").out.split("dual-brain-gate ")[-1].split("\n")[0].split()).code == 0
    )
    calls = len(model.requests)
    clone.git("commit", "-qm", "Fix")
    assert (push(clone).code, len(model.requests)) == (0, calls)


def unseen(project, files, *options):
    return commit(project, files, "--no-verify", *options)


def test_a_secret_that_is_amended_out_no_longer_stops_the_push(clone):
    unseen(clone, {"key.txt": f"{TOKEN}\n", "README.md": "A shop.\n"})
    assert clone.git("rev-parse", "HEAD")[:8] in push(clone).text
    clone.git("rm", "-q", "key.txt")
    assert commit(clone, {}, "--amend").code == 0
    assert push(clone).code == 0


def test_a_long_push_is_scanned_commit_by_commit_and_not_blamed_for_what_it_merged(clone, model):
    clone.git("switch", "-qc", "work")
    unseen(clone, {"key.txt": f"{TOKEN}\n"})
    unseen(clone, {"key.txt": "gone\n"})
    clone.git("switch", "-q", "main")
    unseen(clone, {"shop/cart.py": BUGGY_CART})
    clone.git("push", "-q", "--no-verify", "origin", "main")
    clone.git("switch", "-q", "work")
    clone.git("merge", "-q", "--no-verify", "--no-edit", "main")
    for number in range(20):
        unseen(clone, {"README.md": f"Page {number}.\n"})

    refused = push(clone, "work")
    assert (refused.code, "key.txt" in refused.text, model.requests) == (1, True, [])


def test_the_same_edit_in_another_function_gets_its_own_review(clone, model):
    guarded = "def {}(user):\n    require_admin(user)\n    return 1\n\n\n"
    text = "def require_admin(user):\n    pass\n\n\n" + guarded.format("look") + guarded.format("wipe")
    unseen(clone, {"shop/admin.py": text})
    clone.git("push", "-q", "--no-verify", "origin", "main")
    for _ in range(2):
        unseen(clone, {"shop/admin.py": (text := text.replace("    require_admin(user)\n", "", 1))})
    assert (push(clone).code, len(model.requests)) == (0, 2)


@pytest.mark.parametrize(
    ("upstream", "code"), [("def old():\n    return 2\n", 0), ("def new():\n    pass\n", 1)]
)
def test_a_rebase_is_checked_again_but_not_paid_for_again(clone, model, upstream, code):
    clone.configure("depth: quick")
    for text in ("def old():\n    return 1\n", upstream):
        unseen(clone, {"shop/tools.py": text})
    clone.git("push", "-q", "--no-verify", "origin", "main")
    clone.git("reset", "-q", "--hard", "HEAD~")
    user = "from shop.tools import old\n\n" + "".join(f"a{n} = old()\n" for n in range(12))
    commit(clone, {"shop/user.py": user})
    commit(clone, {"shop/user.py": user + "".join(f"b{n} = old()\n" for n in range(12))}, "--amend")
    clone.git("rebase", "-q", "origin/main")
    assert (push(clone).code, len(model.requests)) == (code, 2)


@pytest.mark.parametrize(("upstream", "code"), [("old", 0), ("new", 1)])
def test_a_waiver_covers_its_own_commit_and_not_the_rest_of_a_rebase(clone, upstream, code):
    clone.configure("depth: quick")
    for text in ("def old():\n    return 1\n", f"def {upstream}():\n    return 2\n"):
        unseen(clone, {"shop/tools.py": text})
    clone.git("push", "-q", "--no-verify", "origin", "main")
    clone.git("reset", "-q", "--hard", "HEAD~")
    commit(clone, {"shop/user.py": "from shop.tools import old\n\nONE = old()\n"})
    clone.stage({"shop/draft.py": "def left():\n    return nowhere\n"})
    assert clone.shell("git", "commit", "-m", "Draft", env={"DUAL_BRAIN_SKIP": "a draft"}).code == 0
    clone.git("rebase", "-q", "origin/main")
    pushed = push(clone)
    assert (pushed.code, "draft.py" in pushed.text) == (code, False)


def test_a_long_rebased_push_with_a_skipped_commit_pays_for_nothing_twice(clone, model):
    clone.configure("depth: quick")
    clone.commit({"NEWS.md": "From a teammate.\n"})
    clone.git("push", "-q", "--no-verify", "origin", "main")
    clone.git("reset", "-q", "--hard", "HEAD~")
    for files in ({"a.c": sums(12, "a")}, {"README.md": "A shop.\n"}, {"b.c": sums(12, "b")}):
        commit(clone, files)
    unseen(clone, {"c.c": sums(12, "unseen")})
    for number in range(20):
        unseen(clone, {"README.md": f"Page {number}.\n"})
    clone.git("rebase", "-q", "origin/main")
    assert push(clone).code == 0
    read = [[name for name in ("a", "b", "unseen") if f"{name}_0 = " in each] for each in model.prompts()]
    assert read == [["a"], ["b"], ["unseen"]]


@pytest.mark.parametrize("squash", ["reset", "merge", "rebase"])
def test_a_squash_of_reviewed_commits_calls_no_model(clone, model, squash):
    clone.git("switch", "-qc", "work")
    for name in "ab":
        commit(clone, {f"{name}.c": sums(12, name)})
        commit(clone, {"README.md": f"Part {name}.\n"})
    commit(clone, {"a.c": sums(13, "a")})
    clone.gate("status", "--wait")
    clone.git("switch", "-q", "main")
    clone.commit({"NEWS.md": "Something else.\n"})
    if squash == "reset":
        clone.git("switch", "-q", "work")
        clone.git("reset", "--soft", "origin/main")
    else:
        clone.git("merge", "--squash", "work")
    # A rebase runs no hook.
    clone.git("commit", "-m", "All", *["--no-verify"] * (squash == "rebase"))
    assert (push(clone, "HEAD").code, len(model.requests)) == (0, 2)


def test_a_part_of_a_reviewed_commit_gets_its_own_review(clone, model):
    commit(clone, {"a.c": sums(12, "a"), "b.c": sums(12, "b")})
    clone.git("reset", "-q", "HEAD~")
    unseen(clone, {"a.c": sums(12, "a")})
    assert (push(clone).code, len(model.requests)) == (0, 2)


def test_a_second_remote_gets_no_review_of_what_teammates_pushed(clone, model):
    clone.configure("depth: quick")
    model.finds(finding())
    unseen(clone, {"shop/cart.py": BUGGY_CART})
    assert push(clone).code == 1
    clone.git("revert", "--no-edit", "HEAD")
    unseen(clone, {"key.txt": f"{TOKEN}\n", "shop/theirs.py": "a = 1\n" * 12})
    clone.git("push", "-q", "--no-verify", "origin", "main")
    clone.git("init", "-q", "--bare", clone.home / "backup")
    clone.git("remote", "add", "backup", clone.home / "backup")
    calls = len(model.requests)
    assert (clone.shell("git", "push", "backup", "main").code, len(model.requests)) == (0, calls)


def test_a_commit_that_had_no_model_is_reviewed_at_the_push(clone, model):
    model.finds(finding())
    clone.configure("depth: quick")
    clone.stage({"shop/cart.py": BUGGY_CART})
    assert "checked" in clone.shell("git", "commit", "-m", "Work", env={"DUAL_BRAIN_MODEL": ""}).text
    assert push(clone).code == 1


def test_a_review_that_failed_beside_a_block_is_made_at_the_push(clone, model):
    model.scripts["findings"] = ["no JSON"]
    commit(clone, {"a.c": sums(12), "shop/tax.py": "TAX = rate\n"})
    status = clone.gate("status", "--wait", "--format", "json").json
    assert (len(status["open"]), len(status["not_reviewed"])) == (1, 1)
    model.finds()
    clone.gate("reject", status["open"][0]["id"], "--why", "It is set from outside.")
    calls = len(model.requests)
    assert (push(clone).code, len(model.requests)) == (0, calls + 1)


def test_only_a_verdict_or_a_fix_ends_a_late_finding(clone, model):
    model.finds(finding())
    commit(clone, {"shop/cart.py": BUGGY_CART})
    (late,) = clone.gate("status", "--wait", "--format", "json").json["open"]
    assert clone.gate("run", "--base", "origin/main", "--lift", late["id"]).code == 0
    clone.git("init", "-q", "--bare", clone.home / "backup")
    clone.git("remote", "add", "backup", clone.home / "backup")
    clone.git("push", "-q", "--no-verify", "backup", "main")
    assert clone.gate("status").code == 1

    clone.gate("reject", late["id"], "--why", "It is meant.")
    assert "earlier commit" not in commit(clone, {"README.md": "A shop.\n"}).text
