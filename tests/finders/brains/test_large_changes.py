"""Every hunk is reviewed or listed, within the limits."""

import re

import pytest


def module(name, functions=30):
    return "".join(f"def {name}_{n}(value):\n    return value + {n}\n\n\n" for n in range(functions))


FILES = {f"{name}.pl": module(name) for name in "abcdefgh"}


@pytest.fixture(autouse=True)
def small_context(project):
    project.commit({"README.md": "x\n"})
    project.configure("context_tokens: 3000")


def functions_shown(prompts):
    return sorted(re.findall(r"\+ def (\w+)", "\n".join(prompts)))


def all_functions(files):
    return sorted(re.findall(r"def (\w+)", "".join(files.values())))


def test_each_line_is_shown_once_and_only_changed_parts_go_again(project, model):
    files = FILES | {"huge.pl": module("huge", 200)}
    project.stage(files)
    first = project.review()
    assert (first["status"], first["unreviewed"]) == ("passed", [])
    assert functions_shown(model.prompts("findings")) == all_functions(files)
    assert first["usage"]["calls"] > 6
    assert len({request["messages"][0]["content"] for request in model.requests}) == 2

    project.stage({"c.pl": FILES["c.pl"].replace("+ 7", "- 7")})
    assert project.review()["usage"]["calls"] == 2


def test_a_module_stays_with_its_test(project, model):
    project.stage(FILES | {"tests/test_a.pl": module("test_a")})
    project.review()
    (prompt,) = (prompt for prompt in model.prompts("findings") if "+ def a_0" in prompt)
    assert "+ def test_a_0" in prompt


@pytest.mark.parametrize(
    ("limit", "remedy"), [("max_calls: 2", "max_calls"), ("max_tokens: 7000", "max_tokens")]
)
def test_what_a_limit_leaves_out_is_listed_and_the_riskiest_goes_first(project, model, limit, remedy):
    project.configure(f"context_tokens: 3000\n{limit}\ndepth: full")
    project.stage(FILES | {"zz_login.py": "def check_password(user, password):\n    return eval(password)\n"})

    report = project.review()

    assert report["status"] == "not_reviewed"
    assert remedy in report["failures"][0]
    read = set(re.findall(r"<data change: (\S+)", "\n".join(model.prompts("findings"))))
    assert read | {entry["path"] for entry in report["unreviewed"]} == {*FILES, "zz_login.py"}
    assert "zz_login.py" in read


def test_a_part_that_overflows_the_context_is_halved(project, model):
    project.configure("depth: quick")
    project.stage(FILES)
    refused = []

    def overflow(handler, request):
        if len(request["messages"][1]["content"]) > 6000:
            refused.append(request["messages"][1]["content"])
            error = {
                "code": "context_length_exceeded",
                "message": "This model's maximum context length is 2048",
            }
            return handler.reply(400, {"error": error})
        return False

    model.intercept = overflow

    assert project.review()["status"] == "passed"
    answered = [prompt for prompt in model.prompts() if not prompt.endswith(tuple(refused))]
    assert functions_shown(answered) == all_functions(FILES)


def test_one_failed_part_makes_the_run_not_reviewed(project, model):
    project.stage(FILES)
    model.scripts["findings"] = [lambda request: "?" if "+ def h_0" in str(request) else {"findings": []}]
    report = project.review()
    assert report["status"] == "not_reviewed"
    assert "h.pl" in [entry["path"] for entry in report["unreviewed"]]
    assert "a.pl" not in [entry["path"] for entry in report["unreviewed"]]


@pytest.mark.parametrize("text", ["x = 1\n" * 400_000, "x = 1;" * 2000 + "\n"], ids=["file", "line"])
def test_source_past_the_size_limit_is_refused_and_the_rest_is_read(project, model, text):
    project.stage({"big.c": text, "a.pl": FILES["a.pl"]})
    report = project.review("--force")
    assert (report["status"], [entry["path"] for entry in report["unreviewed"]]) == (
        "not_reviewed",
        ["big.c"],
    )
    assert "+ def a_0" in model.prompts()[0]
    assert bool(report["again"]) == (len(text) < 2**21)  # a larger context reads a long line


def test_a_subtask_that_another_part_holds_is_not_missing(project, model):
    def answer(request):
        evidence = {"path": "h.pl", "quote": "def h_0(value):"} if "+ def h_0" in str(request) else {}
        return {
            "findings": [],
            "subtasks": [{"text": "Add the h functions", **evidence}, {"text": "Log each call"}],
        }

    project.stage(FILES)
    model.scripts["findings"] = [answer]
    report = project.review("--done", "--request", "Add the functions, and log each call")
    assert [found["title"] for found in report["flagged"]] == ["Not done: Log each call"]
