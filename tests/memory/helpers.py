import re
from datetime import date, timedelta

MEMORY = ".dual-brain/MEMORY.md"
RULES = ".dual-brain/RULES.md"
PATH = "billing/coupons.sql"
LINES = (
    "SHIPPING = 490",
    "if code is None:",
    "amount = goods(items, code)",
    "return amount + shipping(amount)",
)


def ago(days):
    return (date.today() - timedelta(days)).isoformat()


def remark(number, **changes):
    """An unproven finding on one of LINES."""
    finding = {"kind": "risk", "pattern": "magic-number", "title": f"Remark {number}", "path": PATH}
    return finding | {"quote": LINES[number]} | changes


def ids(report, section="flagged"):
    return [finding["id"] for finding in sorted(report[section], key=lambda finding: finding["title"])]


def id_in(request, words):
    """The id that a model would read beside these words."""
    return re.search(rf"(m[0-9a-f]{{8}}) \[[\w-]+\] [^\n]*{words}", request["messages"][1]["content"])[1]


def listed(project, *options):
    result = project.gate("memory", "list", "--format", "json", *options)
    assert result.code == 0, result.err
    return result.json


def tiers(project):
    return {item["text"]: item["tier"] for item in listed(project)["items"]}
