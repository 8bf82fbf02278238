"""JavaScript and TypeScript."""

import posixpath
import re

from dual_brain_gate.languages.base import Grammar, Language, lazy

_JAVASCRIPT = Grammar(
    "tree_sitter_javascript:language",
    functions=(
        "function_declaration",
        "generator_function_declaration",
        "method_definition",
        "function_expression",
        "arrow_function",
    ),
    types=("class_declaration",),
    optional_semicolons=True,
    style=f"{__name__}.style",
    binders=(
        *("variable_declarator.name", "formal_parameters", "arrow_function.parameter"),
        *("required_parameter.pattern", "optional_parameter.pattern", "catch_clause.parameter"),
        *("for_in_statement.left", "import_clause", "namespace_import", "import_specifier"),
    ),
    public=r"^(export\b|(module\.)?exports\.)|^\s+((public|static|async|get|set|override) )*\*?[a-zA-Z]\w*$",
)
_TYPESCRIPT = _JAVASCRIPT._replace(
    parser="tree_sitter_typescript:language_typescript",
    types=(
        "class_declaration",
        "abstract_class_declaration",
        "interface_declaration",
        "type_alias_declaration",
        "enum_declaration",
    ),
    gaps=(
        (rb"\bexport type \*", b"export      *"),
        # A generic call signature that follows a member without a semicolon.
        (rb"(?<=[\w>\])}])((?:\s*/\*(?:[^*]|\*(?!/))*\*/)?\r?\n[ \t]*)[ \t](?=<(\r?\n|[A-Z].*>\())", rb"\1;"),
    ),
)
_GLOBALS = ("Buffer", "Promise", "URL", "URLSearchParams", "TextEncoder", "TextDecoder", "process")
TYPESCRIPT_SUFFIXES = (".ts", ".tsx", ".mts", ".cts")
_SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", *TYPESCRIPT_SUFFIXES)
_COMPONENTS = (".vue", ".svelte")
TESTED_SUFFIXES = (*_SUFFIXES, *_COMPONENTS)


class JavaScript(Language):
    name = "javascript"
    suffixes = _SUFFIXES
    test_files = r"\.(test|spec)\.[cm]?[jt]sx?$"
    package_file = "index"
    import_pattern = r"""\b(from|import|require)\s*\(?\s*["'](?P<name>[^"'\s]+)["']"""
    embedded_in = _COMPONENTS
    export_pattern = (
        r"(?m)^export (?:declare |async |abstract |const (?=enum))*"
        r"(?:const|let|var|function\*?|class|enum|type|interface) ([\w$]+)"
    )
    runners = ("node", "vitest", "jest", "mocha")
    runner = lazy("javascript.runner:JavaScriptRunner")
    layout = lazy("javascript.runner:JavaScriptLayout")
    project_of = lazy("javascript.runner:detect")
    check_references = lazy("javascript.typescript:check")
    resolve_import = lazy("javascript.imports:resolve")
    certain_uses = lazy("javascript.imports:of_removed_name")
    describe_installed = lazy("javascript.installed:describe")
    find_installed = lazy("javascript.installed:find")

    def grammar_for(self, path: str) -> Grammar:
        if path.endswith(".tsx"):
            return _TYPESCRIPT._replace(parser="tree_sitter_typescript:language_tsx")
        return _TYPESCRIPT if path.endswith(TYPESCRIPT_SUFFIXES + _COMPONENTS) else _JAVASCRIPT

    def is_built_in(self, name: str) -> bool:
        return name in _GLOBALS

    def imported_paths(self, line: str, folder: str) -> list[str]:
        names = (found["name"] for found in re.finditer(self.import_pattern, line))
        return [posixpath.normpath(posixpath.join(folder, name)) for name in names if name.startswith(".")]


LANGUAGE = JavaScript()
