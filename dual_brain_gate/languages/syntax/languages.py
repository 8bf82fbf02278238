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


class Occurrence(NamedTuple):
    """One mention of a variable, function or type."""

    name: str
    line: int
    role: Literal["use", "declare", "import"]
    scope: tuple[int, int] | None  # the lines of the function around it
    member: bool = False  # a property's name, not a variable's


class Export(NamedTuple):
    name: str
    line: int
    required: tuple[str, ...] = ()  # what every caller depends on
    optional: tuple[str, ...] = ()  # may grow at its end without harm


class Language(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    grammar: str = ""  # module:function; Python is read by the standard library's parser
    functions: tuple[str, ...] = ()  # node types
    types: tuple[str, ...] = ()
    # The rest is optional. Without it, fewer changes are known to be harmless or to break something.
    unordered: tuple[str, ...] = ()  # neighbours that a formatter may sort
    optional_semicolons: bool = False
    style: str = ""  # a module of syntax/styles, for what its formatter rewrites
    binders: tuple[str, ...] = ()  # `node type.field`, or a node type alone, where a name is declared
    public: str = ""  # a regular expression for a public definition, from its line's start to its name
    # Valid code that the grammar cannot parse, and text of the same length that it can.
    gaps: tuple[tuple[bytes, bytes], ...] = ()
    package_is_folder: bool = False  # files in one folder see each other's names without an import
    test_mark: str = ""  # a regular expression for an attribute that makes a test of what follows it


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
    optional_semicolons=True,
    style="javascript",
    binders=(
        *("variable_declarator.name", "formal_parameters", "arrow_function.parameter"),
        *("required_parameter.pattern", "optional_parameter.pattern", "catch_clause.parameter"),
        *("for_in_statement.left", "import_clause", "namespace_import", "import_specifier"),
    ),
    public=r"^(export\b|(module\.)?exports\.)|^\s+((public|static|async|get|set|override) )*\*?[a-zA-Z]\w*$",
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
    gaps=(
        (rb"\bexport type \*", b"export      *"),
        # A generic call signature that follows a member without a semicolon.
        (rb"(?<=[\w>\])}])((?:\s*/\*(?:[^*]|\*(?!/))*\*/)?\r?\n[ \t]*)[ \t](?=<(\r?\n|[A-Z].*>\())", rb"\1;"),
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
        unordered=("import_spec",),
        optional_semicolons=True,
        binders=(
            *("short_var_declaration.left", "var_spec.name", "const_spec.name", "range_clause.left"),
            *("parameter_declaration.name", "variadic_parameter_declaration.name"),
            *("type_switch_statement.alias", "receive_statement.left"),
        ),
        public=r"\b[A-Z]\w*$",
        package_is_folder=True,
    ),
    Language(
        "rust",
        (".rs",),
        "tree_sitter_rust:language",
        functions=("function_item",),
        types=("struct_item", "enum_item", "trait_item", "impl_item", "mod_item"),
        unordered=("use_declaration", "extern_crate_declaration", "mod_item"),
        style="rust",
        binders=(
            *("let_declaration.pattern", "let_condition.pattern", "parameter.pattern", "closure_parameters"),
            *("for_expression.pattern", "match_pattern", "const_item.name", "static_item.name"),
            *("use_declaration.argument", "use_list", "use_as_clause.alias"),
        ),
        public=r"^\s*(pub |impl\b)",
        test_mark=r"#!?\[\s*(cfg\s*\(\s*(all\(([^()]*,)?\s*)?test\s*[,)]|(\w+::)*(rs)?test\b)",
    ),
    Language(
        "java",
        (".java",),
        "tree_sitter_java:language",
        functions=("method_declaration", "constructor_declaration"),
        types=("class_declaration", "interface_declaration", "enum_declaration", "record_declaration"),
        unordered=("import_declaration",),
        binders=(
            *("variable_declarator.name", "formal_parameter.name", "catch_formal_parameter.name"),
            *("enhanced_for_statement.name", "resource.name", "lambda_expression.parameters"),
            *("inferred_parameters", "import_declaration"),
        ),
        public=r"\b(public|protected) ",
    ),
)


def bare(name: str) -> str:
    """`total`, of `Cart.total`."""
    return name.rpartition(".")[2]


def family_of(path: str) -> str:
    """Files of one family can use each other's names. Empty for a language that the gate cannot parse."""
    language = language_of(path)
    return language.name.replace("typescript", "javascript") if language else ""


def language_of(path: str) -> Language | None:
    return next((language for language in LANGUAGES if path.endswith(language.suffixes)), None)
