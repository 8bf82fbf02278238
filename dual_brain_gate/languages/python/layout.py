"""How a file of Python tests is laid out."""

import ast
import io
import re
import tokenize

from dual_brain_gate.domain.errors import EditError
from dual_brain_gate.languages.joining import Layout, Outline, Part
from dual_brain_gate.languages.python.parsing import Import, Named, assigned


class PythonLayout(Layout):
    affects_all = (
        r"(?m)^@.*\bautouse\s*=\s*True|^(pytestmark|pytest_plugins)\b"
        r"|^def ((setup|teardown)_(module|function)|(setUp|tearDown)Module|load_tests|pytest_\w+)"
    )
    gap = "\n\n"

    def bindings(self, statement: str) -> dict[str, str]:
        node = ast.parse(statement).body[0]
        assert isinstance(node, Import)
        start = statement.partition(" import")[0] + " " if isinstance(node, ast.ImportFrom) else ""
        singles = {alias.asname or alias.name: f"{start}import {ast.unparse(alias)}" for alias in node.names}
        return {statement if name == "*" else name: single for name, single in singles.items()}

    def is_set_up(self, part: Part) -> bool:
        pattern = rf"{self.affects_all}|^@.*\bfixture\(.*\bname=|^from .* import \*"
        return not part.names or bool(re.search(pattern, part.text))

    def outline(self, text: str) -> Outline:
        try:
            body = ast.parse(text).body
        except (SyntaxError, ValueError):
            raise EditError("The file of tests does not parse.") from None
        lines, start, imports_end = text.split("\n"), 0, 0
        imports: list[str] = []
        parts: list[Part] = []
        for node in body:
            end = node.end_lineno or 0
            if isinstance(node, ast.If) and "__main__" in ast.unparse(node.test):
                break  # what follows `unittest.main()` would not run as a script
            is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if not parts and (is_docstring or getattr(node, "module", "") == "__future__"):
                imports_end = end
            elif not parts and isinstance(node, Import):
                imports, imports_end = [*imports, ast.unparse(node)], end
            else:
                names = [node.name] if isinstance(node, Named) else assigned(node)
                parts.append(Part("\n".join(lines[start:end]).strip("\n"), tuple(names)))
            start = end
        return Outline(imports, parts, imports_end, start)

    def renamed(self, text: str, old: str, new: str) -> str:
        lines = text.split("\n")
        tokens = list(tokenize.generate_tokens(io.StringIO(text).readline))
        for before, token in reversed(list(zip([None, *tokens], tokens, strict=False))):
            if token.string == old and not (before and before.string == "."):
                row, column = token.start
                lines[row - 1] = lines[row - 1][:column] + new + lines[row - 1][column + len(old) :]
        return "\n".join(lines)
