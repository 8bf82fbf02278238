"""How a file of JavaScript or TypeScript tests is laid out."""

import re

from dual_brain_gate.languages.joining import Layout

_IMPORT = re.compile(
    r"(import(?: type)?|const|let|var)\b\s*([^{}'\"]*?)(?:\{([^{}]*)\})?\s*((?:from\b|=).*)", re.S
)


class JavaScriptLayout(Layout):
    imports = r"import\b(?!\s*[(.])|(const|let|var)\b[^=]*=\s*require\("
    header = r"#!|['\"]use strict"
    affects_all = r"(?m)^((\w+\.)?(before|after)(Each|All)?\(|(vi|jest|mock)\.)|@(jest|vitest)-environment"

    def bindings(self, statement: str) -> dict[str, str]:
        if not (found := _IMPORT.fullmatch(statement)):
            return super().bindings(statement)
        keyword, plain, listed, source = found.groups("")
        clauses = [each.strip() for each in plain.split(",") if each.strip()]
        clauses += [f"{{ {each.strip()} }}" for each in listed.split(",") if each.strip()]
        return {"".join(re.findall(r"[\w$]+", c)[-1:]): f"{keyword} {c} {source}" for c in clauses}
