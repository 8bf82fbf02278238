"""Config as people type it."""

import pytest

from dual_brain_gate import config
from dual_brain_gate.config.reader import read_settings
from dual_brain_gate.domain import paths
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.settings import ReviewerSpec
from dual_brain_gate.git.repository import Repository


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"\xef\xbb\xbfthreshold: 5\r\ndepth: Quick\r\n", {"threshold": 5, "depth": "quick"}),
        ("threshold: 5\n".encode("utf-16"), {"threshold": 5}),
        (b"# nothing yet\n", {}),
        (b"---\n", {}),
        (b"ignore:\n", {}),
        (b"sandbox: off\n", {"sandbox": "off"}),
        (b"sandbox: false\n", {"sandbox": "off"}),
        (b"python: 3.10\n", {"python": "3.10"}),
        (b"fail-on: high\n", {"fail_on": "high"}),
        (b"ignore: docs/**\n", {"ignore": ("docs/**",)}),
        (b"model: openai/x\n", {"reviewers": (ReviewerSpec("openai/x"),)}),
        (b"reviewers: {model: a, input_price: 0.5}\n", {"reviewers": (ReviewerSpec("a", input_price=0.5),)}),
    ],
)
def test_it_is_read_as_meant(text, expected):
    assert read_settings(text, "config.yaml") == expected


@pytest.mark.parametrize(
    ("text", "line", "advice"),
    [
        ("depth: full\ntreshold: 5\n", 2, "Did you mean `threshold`?"),
        ("depth: full\n\ndepth: quick\n", 3, "already set on line 1"),
        ("depth: full\nignore:\n  - *.md\n", 3, '"*.md"'),
        ("ignore: [docs, **/gen]\n", 1, '"**/gen"'),
        ("ignore: *md\n", 1, '"*md"'),
        ("threshold: ten\n", 1, "a whole number"),
        ("deadline: -1\n", 1, "without a sign"),
        ("fail_on: always\n", 1, "proven, minor, high, never"),
        ("api_key: abc\n", 1, "DUAL_BRAIN_API_KEY"),
        ("reviewers:\n\t- a\n", 2, "not tabs"),
        ("reviewers:\n  - input_price: 1\n", 2, "Add `model"),
        ("security_rules:\n  - {name: x, code: 'pay('}\n", 2, "not a regular expression"),
        ("```yaml\ndepth: full\n```\n", 1, "Remove the ```"),
        ("depth:\xa0full\nthreshold: 5\n", 1, "no-break space"),
        ("ignore:\n  -\xa0fixtures/\n", 2, "no-break space"),
        ("reviewers:\n  - model:\xa0openai/x\n", 2, "no-break space"),
        ("ignore:\n  - fixtures/, other/\n", 2, "an entry of its own"),
        ("ignore:\n  - fixtures/\n    other/\n", 2, "an entry of its own"),
        ("ignore:\n  - data\\private\\\n", 2, "Separate folders with /"),
        ("ignore: [\u201cother/\u201d]\n", 1, "curly quotes"),
        ('always_review: ["*.{csv,tsv}"]\n', 1, "Braces"),
        ("ignore: [../other/]\n", 1, "repository's root"),
        ("just words\n", 1, "`name: value`"),
    ],
)
def test_a_mistake_gets_its_line_and_a_suggestion(project, text, line, advice):
    project.configure(text)
    result = project.gate("run")
    assert (result.code, result.out) == (2, "")
    assert f".dual-brain/config.yaml:{line}:" in result.err
    assert advice in result.err


def test_each_layer_overrides_the_one_before(project, monkeypatch):
    monkeypatch.setattr(
        "os.environ", project.env | {"DUAL_BRAIN_AUTHOR_MODEL": "env", "DUAL_BRAIN_MODEL": "env"}
    )
    project.configure_user("threshold: 1\nmax_calls: 1\nauthor_model: user\n")
    project.configure("threshold: 2\nauthor_model: project\nconstraints: first\n")

    settings, _ = config.load(Repository(project.root), {"model": "flag", "depth": None})

    assert (settings.max_calls, settings.threshold, settings.author_model) == (1, 2, "env")
    assert (settings.reviewers, settings.constraints) == ((ReviewerSpec("flag"),), ("first",))


@pytest.mark.parametrize(
    "text",
    [
        "model: openai/x\nbase_url: {url}\n",
        "reviewers: [{{model: x, base_url: '{url}'}}]\n",
        "reviewers: [{{model: x, command: 'touch {marker}'}}]\n",
    ],
)
def test_a_repository_cannot_name_an_endpoint_or_a_command(shop, server, text):
    shop.configure(text.format(url=server.url, marker=shop.home / "ran"))
    report = shop.review(env={"DUAL_BRAIN_API_KEY": "for-my-own-server"})
    assert (report["status"], server.requests) == ("checked", [])
    assert "may not set it" in report["notes"][0]
    assert not (shop.home / "ran").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_no_break_space_is_named_in_any_encoding(encoding):
    with pytest.raises(UsageError, match="config:1: this has a no-break space"):
        read_settings("model:\xa0openai/x\n".encode(encoding), "config")


def test_a_pattern_matches_however_its_accents_and_spaces_were_typed():
    patterns = read_settings("ignore: [donne\u0301es/, My Files/, 'a, b/']".encode(), "config")["ignore"]
    assert all(paths.matches(f"{folder}/x", patterns) for folder in ("donn\xe9es", "My Files", "a, b"))


def test_ignore_is_read_despite_a_no_break_space_elsewhere():
    text = "ignore: [customers/]\nreviewers:\n  - model:\xa0openai/x\n"
    assert read_settings(text.encode(), "config.yaml", only="ignore") == {"ignore": ("customers/",)}
