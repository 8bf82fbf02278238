"""Markdown, SARIF and the log: other people's text stays text."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft4Validator, FormatChecker
from markdown_it import MarkdownIt

from dual_brain_gate.domain.decision import Decision, FileDecision
from dual_brain_gate.domain.findings import Claim, Confirmation, Edit, Finding, Place, Proof, Ruling
from dual_brain_gate.domain.report import Report, Unreviewed, Untried
from dual_brain_gate.render import markdown, sarif
from tests.support import github_tools
from tests.support.github_findings import risk, unproven

PIECES = (
    *("@team", "&#64;team", "#12", "GH-12", "https://x.invalid", "www.x.invalid", ":tada:", "$x$"),
    *("<img src=x>", "</details>", "<!--", "![a](b)", "[a](b)", "[a]: b", "```suggestion", "~~~"),
    *("`", "``", "```", "\\", "\n", "\r", " ", "    ", "-", "+", "1.", "=", "|", "*", "_", "#", ">", "a"),
)
LIVELY = (
    "\n::error::forged ##[error]forged\n  ::stop-commands::x\r::add-mask::y 100% @team <img src=x> ![a](b)"
)
DECISION = Decision("review", "size", "30 lines changed")


def report_with(text):
    claim = Claim("correctness", text, Place(text, text, 1, text), detail=text, basis=text, id="0a1b2c3d")
    claim = claim._replace(test=text, test_path=text, edits=(Edit(text, text, text + "x"),))
    prose = ("note", "message", "output", "output_with_edits", "output_before", "remedy")
    proof = Proof(claim, "fixed", before="failed", **dict.fromkeys(prose, text))
    found = Finding(proof, Ruling("defect", text), section="completed", blocking=True, why=text)
    return Report(
        "blocked",
        DECISION._replace(reason=text),
        (found, found._replace(section="dismissed", blocking=False)),
        confirmed=(Confirmation(text, text),),
        untried=(Untried(text, text, text, "runner", text),),
        unreviewed=(Unreviewed(text, text),),
        failures=(text,),
        notes=(text,),
        decisions=(text,),
        reviewer=text,
    )


def living_parts(page):
    """What a CommonMark parser finds besides text and code, and what GitHub would link in the text."""
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(page)
    tokens += [child for token in tokens for child in token.children or ()]
    prose = " ".join(token.content for token in tokens if token.type == "text")
    parts = [
        (token.type, token.info, token.content if token.type.startswith("html") else "")
        for token in tokens
        if token.type not in ("text", "code_inline")
    ]
    return parts + re.findall(r"@\w|#\d|GH-\d|://|www\.|:\w+:", prose)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip))
def test_no_text_changes_the_structure_of_the_markdown(text):
    plain = living_parts(markdown.render(report_with("a")))

    assert living_parts(markdown.render(report_with(text))) == plain


def test_a_models_code_spans_stay_readable():
    assert markdown.escape("`a[0] < b` fails for <b>") == r"`a[0] < b` fails for \<b\>"


@pytest.mark.parametrize("count", [3, 1500])
def test_a_report_is_shortened_to_its_limit_and_what_blocks_is_told_first(count):
    claim = Claim("risk", "Título", Place("a.py", line=1), detail="é" * (27_000 // count))
    flagged = [Finding(Proof(claim._replace(id=f"{n:08}"))) for n in range(count)]
    blocking = claim._replace(id=flagged[1].id, detail="The blocking one. " + "é" * 5000)
    flagged[1] = Finding(Proof(blocking), blocking=True)

    page = markdown.render(Report("blocked", DECISION, tuple(flagged)), markdown.Page(max_bytes=32_000))

    assert len(page.encode()) <= 32_000
    assert "Shortened to fit" in page
    if count == 3:
        assert "The blocking one." in page
        assert all(finding.id in page for finding in flagged)
    else:
        assert re.search(r"- and [\d,]+ more", page)


@pytest.mark.parametrize("form", ["text", "markdown", "json"])
def test_nothing_from_a_model_or_a_path_comes_alive(runner, github, model, form):
    path = "odd,name:##[error]x.py"
    runner.push({path: "".join(f"VALUE_{n} = {n}\n" for n in range(20))})
    model.finds(risk(title=f"Title{LIVELY}", detail=LIVELY, path=path, quote="VALUE_7 = 7"))

    run = runner.gate("--format", form)

    (command,) = (line for line in run.commands if not line.startswith("::notice title=dual-brain-gate::"))
    assert re.fullmatch(r"::warning title=[^:,]*,file=odd%2Cname%3A[^:,]*,line=8::.*100%25 .*", command)
    for page in (github.report, github.threads[0]["body"], run.summary):
        assert not re.search("image|<img|@", str(living_parts(page)))
    if form == "json":
        assert json.loads(run.out)["flagged"][0]["path"] == path


def test_an_error_message_does_not_come_alive(pull):
    run = pull.gate("--request-file", LIVELY)

    assert [line.split()[0] for line in run.commands] == ["::error"]


def test_sarif_places_each_finding_under_a_stable_rule_and_fingerprint(shop, model):
    model.finds(unproven(), risk(kind="design"), unproven(quote="not in the file"))

    (run,) = shop.gate("run", "--format", "sarif", "--fail-on", "high").json["runs"]

    report = shop.gate("report", "--format", "json").json
    shown = report["flagged"] + report["suggested"]
    assert [(r["ruleId"], r["level"]) for r in run["results"]] == [
        ("correctness", "error"),
        ("design", "note"),
    ]
    for result, found in zip(run["results"], shown, strict=True):
        place = result["locations"][0]["physicalLocation"]
        assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == (
            found["path"],
            found["line"],
        )
        assert list(result["partialFingerprints"].values()) == [found["id"]]
        assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]


def test_sarif_gives_a_finding_without_a_place_the_first_reviewed_file():
    files = (FileDecision("README.md", "skip", "docs", ""), FileDecision("a.py", "review", "size", ""))
    idea = Finding(Proof(Claim("design", "No place")), section="suggested")

    (run,) = sarif.render(Report("passed", DECISION._replace(files=files), (idea,)))["runs"]
    (nowhere,) = sarif.render(Report("passed", DECISION, (idea,)))["runs"]

    (result,) = run["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a.py"
    assert "the change as a whole" in result["message"]["text"]
    assert nowhere["results"] == []
    assert "No place" in str(nowhere["invocations"])


def test_sarif_does_not_pass_off_a_failed_review_or_make_links():
    (run,) = sarif.render(report_with("[a](b) {0} é"))["runs"]

    assert run["invocations"][0]["executionSuccessful"] is False
    (result,) = run["results"]
    assert result["message"]["text"].startswith(r"\[a\](b) {{0}}")
    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert uri == "%5Ba%5D%28b%29%20%7B0%7D%20%C3%A9"


@pytest.mark.parametrize(
    "report",
    [
        Report("skipped", Decision("skip", "docs", "only prose")),
        Report("passed", DECISION, (Finding(Proof(Claim("design", "No place")), section="suggested"),)),
        report_with(LIVELY + "\udcff"),
    ],
    ids=["skip", "no place", "odd text"],
)
def test_sarif_fits_its_schema(report):
    validator = Draft4Validator(github_tools.schema("sarif"), format_checker=FormatChecker())

    assert [error.message for error in validator.iter_errors(sarif.render(report))] == []
