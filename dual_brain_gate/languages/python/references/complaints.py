"""The syntax around a diagnostic, and whether the code there is prepared for the name to be missing."""

import ast
import re
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypeVar

from dual_brain_gate.languages.faults import Diagnostic
from dual_brain_gate.languages.python.parsing import Import, Named, tree_of
from dual_brain_gate.languages.syntax import bare

N = TypeVar("N", bound=ast.AST)
# expected: the code allows for a missing name. conditional: it may not run. caught: so is any error.
Guard = Literal["", "caught", "conditional", "expected"]
_CONDITION = (
    r"TYPE_CHECKING|\bMYPY\b|\bos\.name\b|\bsys\.implementation|find_spec|\b(dir|globals|locals|vars)\("
    r"|(?i:version|platform|(?<![a-z])(py\d+\w*|pypy|win(32|dows)?|linux|darwin|mac(os)?|posix)(?![a-z]))"
    r"|\b_?(HAS|HAVE)_|_AVAILABLE\b|_available\("
)
_PROBE = r"\b(exists|is_?file|is_?dir|find_spec|environ|getenv|(Base)?Exception)\b"


class Complaint(NamedTuple):
    diagnostic: Diagnostic
    text: str  # the whole file
    chain: tuple[ast.AST, ...]  # from the module inward; empty when the file does not parse
    offset: int  # the column in bytes, as `ast` counts

    @property
    def quoted(self) -> list[str]:
        return re.findall(r"`([^`]+)`", self.diagnostic.message)

    @property
    def name(self) -> str:
        """What is missing or, for a wrong call, what is called."""
        if named := re.search(r"[aA]ttribute `(\w+)`", self.diagnostic.message):
            return named[1]
        if re.search("argument|parameter|overload", self.diagnostic.rule) and (call := self.call):
            return bare(ast.unparse(call.func))
        return bare(self.quoted[-1]) if self.quoted else ""

    @property
    def call(self) -> ast.Call | None:
        """ty points at the whole call when something is lacking, and otherwise at one argument."""
        calls = [node for node in reversed(self.chain) if isinstance(node, ast.Call)]
        if self.diagnostic.rule in ("missing-argument", "no-matching-overload"):
            calls = [call for call in calls if self.starts(call)]
            named = "".join(self.quoted[-1:])
            callees = (bare(named), bare(named.removesuffix(".__init__")))
            calls.sort(key=lambda call: bare(ast.unparse(call.func)) not in callees)
        else:
            calls = [call for call in calls if any(map(self.starts, call.args + call.keywords))]
        return calls[0] if calls else None

    @property
    def attribute(self) -> ast.Attribute | None:
        fitting = (n for n in self.chain if isinstance(n, ast.Attribute) and n.attr == self.name)
        return next(filter(self.starts, fitting), None)

    def starts(self, node: ast.expr | ast.keyword) -> bool:
        return (node.lineno, node.col_offset) == (self.diagnostic.line, self.offset)

    def innermost(self, kind: type[N]) -> N | None:
        return next((node for node in reversed(self.chain) if isinstance(node, kind)), None)

    def in_annotation(self) -> bool:
        fields = ("annotation", "returns")
        if self.innermost(ast.Constant) and not self.innermost(ast.JoinedStr):
            return True  # a name in quotes
        return any(getattr(up, field, None) is down for up, down in pairwise(self.chain) for field in fields)

    def guard(self, errors: str) -> Guard:
        """`errors` is a pattern for the exceptions that this fault raises."""
        caught, conditions = [], []
        for node, child in pairwise(self.chain):
            if isinstance(node, ast.Try | ast.TryStar) and child not in node.finalbody:
                kinds = [ast.unparse(each.type) if each.type else "Exception" for each in node.handlers]
                # The other branches run only if an import worked, or did not.
                caught += kinds if child in node.body else []
                conditions += ["version" for kind in kinds if re.search("Import|ModuleNotFound", kind)]
            elif isinstance(node, ast.With):
                managers = (ast.unparse(item.context_expr) for item in node.items)
                caught += (each for each in managers if re.search(r"suppress|[rR]aises", each))
            elif isinstance(node, ast.Call) and re.search(r"[rR]aises\w*$", ast.unparse(node.func)):
                caught += map(ast.unparse, node.args[:1])
            elif isinstance(node, ast.If | ast.IfExp) and child is not node.test:
                conditions.append(ast.unparse(node.test))
            elif isinstance(node, ast.BoolOp):
                conditions += (ast.unparse(value) for value in node.values if value is not child)
            elif isinstance(node, Named):
                conditions += (text for each in node.decorator_list if "skip" in (text := ast.unparse(each)))
            conditions += _early_exits(node, child)
        asks = rf"""(hasattr|getattr)\(.*['"]{re.escape(self.name)}['"]"""
        if any(re.search(errors, each) for each in caught) or any(re.search(asks, c) for c in conditions):
            return "expected"
        is_import = any(isinstance(node, Import) for node in self.chain)
        if is_import and any(re.search(_PROBE, each) for each in conditions + caught):
            return "expected"
        if any(re.search(_CONDITION, each) for each in conditions):
            return "conditional"
        return "caught" if any(re.search(r"\b(Base)?Exception\b", each) for each in caught) else ""


def complaint_about(diagnostic: Diagnostic, text: str) -> Complaint:
    line = "".join(text.removeprefix("\ufeff").split("\n")[diagnostic.line - 1 : diagnostic.line])
    offset = len(line[: diagnostic.column].encode("utf-8", "surrogateescape"))
    return Complaint(diagnostic, text, _chain(tree_of(text), (diagnostic.line, offset)), offset)


def _chain(tree: ast.Module, place: tuple[int, int]) -> tuple[ast.AST, ...]:
    """Before Python 3.12 every part of an f-string claims the whole string, so the deepest node wins."""
    deepest: tuple[ast.AST, ...] = ()
    chains: list[tuple[Any, ...]] = [(tree,)]
    for chain in chains:  # grows as it goes
        node = chain[-1]
        placed = isinstance(node, ast.stmt | ast.expr | ast.alias | ast.keyword)
        covers = placed and (node.lineno, node.col_offset) <= place < (node.end_lineno, node.end_col_offset)
        if covers and len(chain) > len(deepest):
            deepest = chain
        if covers or not placed or hasattr(node, "decorator_list"):  # a decorator lies outside
            chains += [(*chain, child) for child in ast.iter_child_nodes(node)]
    return deepest


def _early_exits(node: ast.AST, child: ast.AST) -> list[str]:
    """The conditions under which a block is left before it reaches `child`."""
    body = getattr(node, "body", None)
    if not isinstance(body, list) or child not in body or isinstance(node, ast.Module):
        return []
    earlier = (each for each in body[: body.index(child)] if isinstance(each, ast.If))
    leaving = ast.Return | ast.Raise | ast.Continue | ast.Break
    return [ast.unparse(each.test) for each in earlier if isinstance(each.body[-1], leaving)]
