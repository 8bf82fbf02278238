"""The replay's plumbing. The replies are scripted, so nothing here says how well a model reviews."""

import json
import sys

import pytest

from tests.benchmarks.test_quality import BENCHMARKS, row
from tests.support.project import project_python
from tests.support.shop import BASE, BUGGY_CART, FIXED_CART, finding

CHECK = "from shop.cart import goods\n\ndef test_hidden():\n    assert goods([], 'LOYAL') == 0\n"


@pytest.fixture
def replay(project):
    project.commit(BASE)
    bug, fix = (project.commit({"shop/cart.py": text}) for text in (BUGGY_CART, FIXED_CART))
    commits = [{"sha": bug, "label": "bug", "fix_sha": fix, "check": CHECK}, {"sha": fix, "label": "clean"}]
    project.write({"list.jsonl": "".join(json.dumps({"repo": "x/repo"} | each) + "\n" for each in commits)})
    script = (sys.executable, BENCHMARKS / "regressions.py", "--list", "list.jsonl")
    return lambda *args: project.shell(*script, "--python", project_python() / "python", *args)


@pytest.mark.slow
def test_a_stop_and_its_patch_are_scored_and_a_second_run_resumes(project, replay, server):
    server.finds(finding())
    options = (project.root.parent, "--model", "scripted", "--base-url", server.url, "--depths", "quick")

    first = replay(*options)

    assert row(first, "quick")[:6] == ["1/1", "1/1", "1/1", "0/1", "0/2", str(len(server.requests))]
    assert not any("test_hidden" in prompt for prompt in server.prompts())
    server.requests.clear()
    assert (replay(*options).out, server.requests) == (first.out, [])


def test_a_missing_clone_is_named_with_the_command_that_makes_it(replay):
    result = replay("nowhere")
    assert result.code == 2
    assert "git clone https://github.com/x/repo nowhere/repo" in result.text
