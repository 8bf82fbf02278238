"""Reading JUnit XML, which every tool writes a little differently."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple
from xml.etree import ElementTree

from dual_brain_gate.domain.codebase import TestResult
from dual_brain_gate.languages.runners import reading

_ASSERTION = re.compile(r"(?i)assert|expectation|comparison|^$")
_EXCEPTION = re.compile(r"\s*([\w.:\\$]*(?:Error|Exception))\b")
# Such as `cart.py", line 12`, or `shop.Cart.total(Cart.java:12)`, where the package gives the folder.
_PLACE = re.compile(
    r"(?<![\w./-])(?:(?:[\w.]*/)*((?:\w+\.)*)[\w$]+\.[\w$<> -]+\()?([\w./-]+\.\w+)(?::|\", line | line )(\d+)"
)
_NOT_INSTALLED = re.compile(r"command not found|cannot load such file|in offline mode")


class Tree(NamedTuple):
    """The files that a report can name."""

    root: str  # the snapshot
    folder: str  # where the command ran, from the root
    sources: Collection[str]
    tests: Collection[str]

    def file_of(self, said: str) -> str:
        """A library's file may share a name with one of the project's, so all of the path must fit."""
        files = (*self.sources, *self.tests)
        said = said.replace("\\", "/").rpartition(f"{self.root}/")[2]
        for exact in (posixpath.normpath(posixpath.join(self.folder, said)), said):
            if exact in files:
                return exact
        fitting = [file for file in files if file.endswith(f"/{said}")]
        return fitting[0] if len(fitting) == 1 else ""


def read_report(data: bytes, files: Sequence[str], tree: Tree) -> Iterator[TestResult]:
    """The results of these test files."""
    try:
        document = ElementTree.fromstring(data)
    except ElementTree.ParseError:
        return
    for suite in document.iter():
        for case in suite.findall("testcase"):
            said = (case.get("file"), suite.get("file"), case.get("classname"), suite.get("name"))
            path = next((file for each in said for file in files if each and _names(each, file, tree)), None)
            if path or (len(files) == 1 and not (case.get("file") or "." in case.get("classname", ""))):
                yield _result(case, path or files[0], tree)


def _names(said: str, file: str, tree: Tree) -> bool:
    """A path, or a dotted name that holds the file's: `shop.CartTest`, `tests.test_cart.TestCart`."""
    stem = posixpath.splitext(posixpath.basename(file))[0]
    if "/" in said:
        return tree.file_of(said) == file or file.endswith(f"/{said.removeprefix('./')}")
    return said == posixpath.basename(file) or stem in re.split(r"[.$\\:]", said)


def _result(case: ElementTree.Element, path: str, tree: Tree) -> TestResult:
    name, group = case.get("name", ""), case.get("classname", "")
    method = name.partition("(")[0].partition("[")[0]
    definition = f"{group.rpartition('.')[2]}.{method}".replace("$", ".")
    result = TestResult(path, f"{group}.{name}".lstrip("."), "passed", definition=definition)
    with suppress(ValueError):
        result = result._replace(seconds=float(case.get("time", "0")))
    problem = next((child for child in case if child.tag in ("failure", "error")), None)
    if problem is None:
        return result._replace(outcome="skipped") if case.find("skipped") is not None else result
    text = (problem.text or "").strip() or problem.get("message", "")
    message = reading.first_line(problem.get("message") or text)
    thrown = _EXCEPTION.match(message) or _EXCEPTION.match(text)
    kinds = (problem.get("type", ""), thrown[1] if thrown else "")
    kind = next((each for each in kinds if each and each != "failure"), "")
    frames = ((tree.file_of(pkg.replace(".", "/") + file), int(n)) for pkg, file, n in _PLACE.findall(text))
    return reading.failure(
        result._replace(message=message, output=text),
        next((frame for frame in frames if frame[0] in tree.sources), ("", 0)),
        is_assertion=problem.tag == "failure" and bool(_ASSERTION.search(kind)),
        is_lacking=reading.is_denied(message) or bool(_NOT_INSTALLED.search(text)),
    )
