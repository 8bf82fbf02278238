"""The languages that the gate parses. Adding one is one entry in LANGUAGES, and its grammar's wheel."""

from typing import Literal, NamedTuple


class Definition(NamedTuple):
    name: str  # dotted, such as Cart.total
    kind: Literal["function", "type"]
    first: int
    last: int


class Problem(NamedTuple):
    line: int
    message: str


class Language(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    grammar: str = ""  # module:function; Python is read by the standard library's parser
    functions: tuple[str, ...] = ()  # node types
    types: tuple[str, ...] = ()


_JAVASCRIPT = Language(
    "javascript",
    (".js", ".jsx", ".mjs", ".cjs"),
    "tree_sitter_javascript:language",
    functions=(
        "function_declaration",
        "generator_function_declaration",
        "method_definition",
        "function_expression",
        "arrow_function",
    ),
    types=("class_declaration",),
)
_TYPESCRIPT = _JAVASCRIPT._replace(
    name="typescript",
    suffixes=(".ts", ".mts", ".cts"),
    grammar="tree_sitter_typescript:language_typescript",
    types=(
        "class_declaration",
        "abstract_class_declaration",
        "interface_declaration",
        "type_alias_declaration",
        "enum_declaration",
    ),
)
LANGUAGES = (
    Language("python", (".py", ".pyi")),
    _JAVASCRIPT,
    _TYPESCRIPT,
    _TYPESCRIPT._replace(suffixes=(".tsx",), grammar="tree_sitter_typescript:language_tsx"),
    Language(
        "go",
        (".go",),
        "tree_sitter_go:language",
        functions=("function_declaration", "method_declaration"),
        types=("type_spec",),
    ),
    Language(
        "rust",
        (".rs",),
        "tree_sitter_rust:language",
        functions=("function_item",),
        types=("struct_item", "enum_item", "trait_item", "impl_item", "mod_item"),
    ),
    Language(
        "java",
        (".java",),
        "tree_sitter_java:language",
        functions=("method_declaration", "constructor_declaration"),
        types=("class_declaration", "interface_declaration", "enum_declaration", "record_declaration"),
    ),
)


def language_of(path: str) -> Language | None:
    return next((language for language in LANGUAGES if path.endswith(language.suffixes)), None)
