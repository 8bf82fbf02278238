"""The reviewer is told what to look for most."""

import pytest

from dual_brain_gate.finders.brains.brief import instructions

LOGIN = "def check_password(user, password):\n    return user.password == password\n"


@pytest.mark.parametrize(
    ("files", "args", "expected"),
    [
        ({}, [], []),
        ({}, ["--focus", "adversarial"], ["adversarial"]),
        ({"auth.py": LOGIN}, [], ["security"]),
        ({"auth.py": LOGIN}, ["--focus", "general"], []),
    ],
)
def test_the_focus_is_the_users_or_follows_the_security_rule(change, model, files, args, expected):
    change.write(files)

    assert change.review("--worktree", *args)["status"] == "passed"

    assert len(model.requests) == 2
    for prompt in model.prompts():
        assert [name for name in ("security", "adversarial") if instructions(name) in prompt] == expected
