"""How a file of Go tests is laid out."""

import re
from collections.abc import Sequence
from itertools import count

from dual_brain_gate.languages.joining import Layout, numbered


class GoLayout(Layout):
    imports = r"import\b"
    header = r"package\b"
    affects_all = r"(?m)^func (TestMain|init)\d*\("

    def bindings(self, statement: str) -> dict[str, str]:
        specs = re.findall(r'((?:[\w.]+ +)?"[^"]+")', statement.removeprefix("import"))
        return {spec: f"import {spec}" for spec in specs}

    def import_lines(self, imports: Sequence[str], margin: str) -> str:
        return "".join(f"\n{statement}\n" for statement in imports)  # as gofmt would leave them

    def alone(self, test: str, path: str, neighbour: str) -> str:
        """The files of a package share their names."""
        taken = {name for part in self.outline(neighbour).parts for name in part.names}
        for name in taken.intersection(name for part in self.outline(test).parts for name in part.names):
            free = next(numbered(name, n) for n in count(2) if numbered(name, n) not in neighbour + test)
            test = self.renamed(test, name, free)
        return test
