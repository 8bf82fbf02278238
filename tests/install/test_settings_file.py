"""A second `init`, and a repository whose reviewer this user cannot use."""

import pytest

from dual_brain_gate.install.settings_file import _with_reviewer


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# Ours\nmodel: a/old  # cheap\r\nthreshold: 3", '# Ours\nmodel: "a/new"  # cheap\r\nthreshold: 3'),
        (
            "reviewers:\n- model: a/old\n  input_price: 1\n# Or\n- b/b\n",
            'reviewers:\n- "a/new"\n# Or\n- b/b\n',
        ),
        ("reviewers: [a/old, a/new]\n", 'reviewers: ["a/new", "a/old"]\n'),
        ("reviewers:\nthreshold: 3\n", 'reviewers: ["a/new"]\nthreshold: 3\n'),
        ("threshold: 3  # mine", 'threshold: 3  # mine\nreviewers: ["a/new"]\n'),
        ("# Nothing yet", '# Nothing yet\nreviewers: ["a/new"]\n'),
    ],
)
def test_only_the_reviewer_changes(before, after):
    assert _with_reviewer(before, "a/new") == after


def test_the_last_model_given_is_the_one_that_reviews(change, server):
    change.env |= {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "made-up-key"}
    change.configure("depth: quick  # ours\n")
    change.configure_user("# Mine\nreviewers:\n  - model: old\n    base_url: http://127.0.0.1:9/v1\n")
    own = ["--base-url", server.url]

    for name, options in (("new", own), ("openai/first", []), ("old", own), ("openai/second", [])):
        assert change.gate("init", "--installer", "none", "--model", name, *options).code == 0
        assert change.review("--force")["reviewer"] == name

    assert change.read(".dual-brain/config.yaml") == 'depth: quick  # ours\nreviewers: ["openai/second"]\n'
    assert change.read(change.home / ".config/dual-brain-gate/config.yaml").startswith("# Mine\n")


def test_the_users_own_reviewer_stands_in_and_keeps_its_key(change, server, other_server):
    change.configure("depth: quick\nmodel: openai/team\n")
    change.configure_user(f"reviewers: [{{model: mine, base_url: '{server.url}'}}]\n")
    change.env |= {"OPENAI_BASE_URL": other_server.url, "DUAL_BRAIN_API_KEY": "for-my-server"}

    report = change.review()

    assert (report["status"], report["reviewer"], other_server.requests) == ("passed", "mine", [])
    assert "Your own reviewer stands in for the repository's: openai/team has no key." in report["notes"]
    assert change.review("--model", "openai/team", env={"DUAL_BRAIN_API_KEY": ""})["status"] == "not_reviewed"
    assert change.review(env={"OPENAI_API_KEY": "made-up-key"})["reviewer"] == "openai/team"
