"""The manual names what exists, and all of it."""

import argparse
import re
from importlib import import_module
from pathlib import Path

import pytest
import yaml

from dual_brain_gate.config.reader import read_settings
from dual_brain_gate.domain.report import Report
from dual_brain_gate.domain.settings import Settings
from dual_brain_gate.frontends import cli as commands

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
REFERENCE = (ROOT / "docs/reference.md").read_text()
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def options_of(verb):
    parsers = [argparse.ArgumentParser()]
    import_module(f"dual_brain_gate.frontends.cli.{verb}").add_arguments(parsers[0])
    found = set()
    for parser in parsers:
        for action in parser._actions:
            found.update(action.option_strings)
            parsers += action.choices.values() if isinstance(action.choices, dict) else ()
    return found


def section(title):
    return REFERENCE.split(f"\n## {title}\n")[1].split("\n## ")[0]


@each_page
def test_every_command_line_uses_real_verbs_and_options(page):
    for verb, rest in re.findall(r"(?m)(?:^|`|\$ )dual-brain-gate ([a-z]+)([^`#\n]*)", page.read_text()):
        assert verb in commands.verbs()
        assert set(re.findall(r"(?<!\S)--[a-z-]+", rest)) <= options_of(verb)


@each_page
def test_every_config_example_loads(page):
    for block in re.findall(r"(?s)```yaml\n(.*?)```", page.read_text()):
        example = yaml.safe_load(block)
        if isinstance(example, dict) and example.keys() & set(Settings._fields):
            assert read_settings(block.encode(), page.name)


@each_page
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_reference_lists_every_command_and_option_of_run():
    assert sorted(re.findall(r"`dual-brain-gate (\w+)", section("Commands"))) == commands.verbs()
    assert set(re.findall(r"--\w[a-z-]+", section("Options of `run`"))) == options_of("run") - {
        "-h",
        "--help",
    }


def test_the_reference_lists_every_setting_with_its_default():
    rows = dict(re.findall(r"(?m)^\| `(\w+)`[ *]*\| (.*?) \|", section("Settings")))
    assert list(rows) == list(Settings._fields)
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
    assert all(f"`{field}`" in section("JSON") for field in Report._fields)
