"""The manual names what exists, and all of it."""

import argparse
import re
from importlib import import_module
from pathlib import Path

import pytest
import yaml

from dual_brain_gate.config.reader import read_settings
from dual_brain_gate.domain.decision import Decision
from dual_brain_gate.domain.report import Report
from dual_brain_gate.domain.settings import Settings
from dual_brain_gate.frontends import cli as commands

pytestmark = pytest.mark.pure

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
REFERENCE = (ROOT / "docs/reference.md").read_text()


def options_of(verb):
    parsers = [argparse.ArgumentParser()]
    import_module(f"dual_brain_gate.frontends.cli.{verb.replace('-', '_')}").add_arguments(parsers[0])
    found = set()
    for parser in parsers:
        for action in parser._actions:
            found.update(action.option_strings)
            parsers += action.choices.values() if isinstance(action.choices, dict) else ()
    return found


def section(title):
    return REFERENCE.split(f"\n## {title}\n")[1].split("\n## ")[0]


def found_in_pages(pattern):
    found = [(page, match) for page in PAGES for match in re.findall(pattern, page.read_text())]
    assert found
    return found


def test_every_command_line_uses_real_verbs_and_options():
    for page, (verb, rest) in found_in_pages(r"(?m)(?:^|`|\$ )dual-brain-gate ([a-z][a-z-]*)([^`#\n]*)"):
        assert verb in commands.verbs(), page.name
        assert set(re.findall(r"(?<!\S)--[a-z-]+", rest)) <= options_of(verb), (page.name, verb)


def test_every_config_example_loads():
    blocks = (
        (page, block, yaml.safe_load(block)) for page, block in found_in_pages(r"(?s)```yaml\n(.*?)```")
    )
    configs = [
        each for each in blocks if isinstance(each[2], dict) and each[2].keys() & set(Settings._fields)
    ]
    assert configs
    for page, block, _ in configs:
        assert read_settings(block.encode(), page.name)


def test_every_link_leads_somewhere():
    for page, (target, anchor) in found_in_pages(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)"):
        linked = page.parent / target if target else page
        assert linked.exists(), page.name
        headings = re.findall(r"(?m)^#+ (.*)", linked.read_text()) if anchor else [""]
        slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        assert anchor in slugs, page.name


def test_the_reference_lists_every_command_and_option_of_run():
    assert sorted(re.findall(r"`dual-brain-gate ([\w-]+)", section("Commands"))) == commands.verbs()
    assert set(re.findall(r"--\w[a-z-]+", section("Options of `run`"))) == options_of("run") - {
        "-h",
        "--help",
    }


def test_the_reference_lists_every_setting_with_its_default():
    rows = dict(re.findall(r"(?m)^\| `(\w+)`[ *]*\| (.*?) \|", section("Settings")))
    assert list(rows) == [name for name in Settings._fields if name != "stand_ins"]
    for name, default in rows.items():
        if default.startswith("`"):
            assert read_settings(f"{name}: {default.strip('`')}".encode(), "") == {
                name: getattr(Settings(), name)
            }


def test_the_reference_lists_every_variable_and_report_field():
    source = "".join(path.read_text() for path in ROOT.glob("dual_brain_gate/**/*.py"))
    assert set(re.findall(r"DUAL_BRAIN_\w+", source)) == set(
        re.findall(r"DUAL_BRAIN_\w+", section("Variables"))
    )
    assert all(
        f"`{field}`" in section("JSON") for field in Report("skipped", Decision("skip", "", "")).to_json()
    )
