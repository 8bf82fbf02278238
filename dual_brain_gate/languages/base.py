"""What a language can tell the gate. Only its name, suffixes and grammar are needed.

Triage loads every `Language` on each commit, so whatever needs more than its top module is `lazy`.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.domain.settings import Project

if TYPE_CHECKING:
    from dual_brain_gate.domain.codebase import Codebase, Diagnosis, Runner
    from dual_brain_gate.languages.faults import Checked
    from dual_brain_gate.languages.joining import Layout
    from dual_brain_gate.languages.mentions import NameResolver
    from dual_brain_gate.languages.references import Uses
    from dual_brain_gate.languages.syntax.shape import Shape

Mask = Callable[[str], str]


class Definition(NamedTuple):
    name: str  # dotted, such as Cart.total
    kind: Literal["function", "type", "constant"]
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

    def reaches(self, use: "Occurrence") -> bool:
        """Scopes are whole functions: coarser than a compiler's, so this errs toward yes."""
        is_within = self.scope is None or self.scope[0] <= use.line <= self.scope[1]
        return self.role != "use" and (self.name, self.member) == (use.name, use.member) and is_within


class Call(NamedTuple):
    line: int
    on: str = ""  # the code of the object or module before the name


class Export(NamedTuple):
    name: str
    line: int
    required: tuple[str, ...] = ()  # what every caller depends on
    optional: tuple[str, ...] = ()  # may grow at its end without harm


# variable: stands for any expression. name: a function, attribute or type, which must be the same.
Role = Literal["", "variable", "name", "string", "block"]


class Construct:
    """A syntax tree of any language in one plain form. Its `key` is the same wherever the code stands."""

    def __init__(self, label: str, role: Role, children: list["Construct"], line: int) -> None:
        self.label, self.role, self.children, self.line = label, role, children, line
        self.key: int = hash((label, *(child.key for child in children)))

    def walk(self) -> Iterator["Construct"]:
        yield self
        for child in self.children:
            yield from child.walk()


def identifier(name: str, is_called: bool, line: int) -> Construct:
    return Construct(name, "name" if is_called or name[:1].isupper() else "variable", [], line)


class Syntax(Protocol):
    """Reading one kind of file. The functions of `languages.syntax` explain each answer."""

    def syntax_error(self, text: str) -> Problem | None: ...

    def definitions(self, text: str, around: int | None = None) -> Iterable[Definition]: ...

    def constants(self, text: str, name: str) -> Iterable[Definition]: ...

    def calls(self, text: str, name: str) -> Iterable[Call]: ...

    def inline_tests(self, text: str) -> Iterable[tuple[int, int]]: ...

    def occurrences(self, text: str, lines: list[int]) -> Iterable[Occurrence]: ...

    def exports(self, text: str) -> Iterable[Export]: ...

    def shapes(self, old_text: str, new_text: str) -> "tuple[Shape, Shape] | None": ...

    def construct(self, text: str) -> Construct | None: ...


class Grammar(NamedTuple):
    """A tree-sitter grammar, and what its node types mean."""

    parser: str  # module:function
    # The rest is optional. Without it, fewer changes are known to be harmless or to break something.
    functions: tuple[str, ...] = ()  # node types
    types: tuple[str, ...] = ()
    unordered: tuple[str, ...] = ()  # neighbours that a formatter may sort
    optional_semicolons: bool = False
    style: str = ""  # a module whose `REWRITES` undo what the language's formatter does
    binders: tuple[str, ...] = ()  # `node type.field`, or a node type alone, where a name is declared
    capitals_are_variants: bool = False  # in a pattern, a capitalised name declares nothing
    public: str = ""  # a regular expression for a public definition, from its line's start to its name
    # Valid code that the grammar cannot parse, and text of the same length that it can.
    gaps: tuple[tuple[bytes, bytes], ...] = ()
    test_mark: str = ""  # a regular expression for an attribute that makes a test of what follows it
    comments_count_with: tuple[str, ...] = ()  # in a file that holds such text, comments are code
    indented_comments_count_with: tuple[str, ...] = ()


def lazy(name: str) -> Any:
    """A method that calls `module:function` of this package, without `self`, and only then imports it."""
    module, function = name.split(":")
    return lambda _, *args: getattr(import_module(f"{__package__}.{module}"), function)(*args)


class Language:
    name: str
    suffixes: tuple[str, ...]
    grammar: Grammar
    test_files = ""  # a regular expression for the paths of tests outside a folder of tests

    # Names and imports
    package_file = ""  # the stem of a file that is imported by its folder's name
    package_is_folder = False  # files in one folder see each other's names without an import
    separator = "."  # between a module and its member
    underscore_drops = False  # a value that is bound to `_` is dropped at once
    import_pattern = ""  # a regular expression for an import; its group `name` goes to `resolve_import`
    export_pattern = ""  # one for a name that is exported, though it is no function or type
    embedded_in: tuple[str, ...] = ()  # suffixes of markup whose `<script>` blocks import like any module
    resolves_names = False  # it has a `name_resolver`

    # Tests
    runners: tuple[str, ...] = ()  # as the `projects` setting names them
    manifests: tuple[str, ...] = ()  # files that mark a project's folder
    has_interpreter = False  # the `python` setting names its program, and `check_interpreters` tries that
    has_inline_tests = False  # a test may stand in the source file that it tests
    how_to_equip = "Install the project's dependencies."

    @property
    def globs(self) -> list[str]:
        return [f"*{suffix}" for suffix in self.suffixes]

    @property
    def importer_globs(self) -> list[str]:
        return [f"*{suffix}" for suffix in self.suffixes + self.embedded_in]

    def grammar_for(self, path: str) -> Grammar:
        return self.grammar

    def syntax(self, path: str) -> Syntax:
        from dual_brain_gate.languages.syntax.grammar_syntax import GrammarSyntax

        return GrammarSyntax(self.grammar_for(path))

    def prepare(self, codebase: "Codebase") -> None:
        """Called before a change to its files is read. It must be quick."""

    def is_built_in(self, name: str) -> bool:
        """Whether the name still means something once its declaration is gone."""
        return False

    def imported_paths(self, line: str, folder: str) -> list[str]:
        """For triage: the paths, perhaps without a suffix, that a line in this folder may import."""
        return []

    def check_references(self, codebase: "Codebase", is_wanted: Callable[[str], bool]) -> "Checked":
        """What the change breaks. By default from syntax alone, helped by the next two methods."""
        from dual_brain_gate.languages import references

        return references.check(codebase, self, is_wanted)

    def resolve_import(self, codebase: "Codebase", importer: str, name: str, files: Collection[str]) -> str:
        """Which of these files an import leads to, or ""."""
        return ""

    def certain_uses(self, codebase: "Codebase", file: FileChange, dotted: str, uses: "Uses") -> "Uses":
        """Of the uses of a name that this file has lost, those that can mean nothing else."""
        return []

    def describe_installed(self, codebase: "Codebase", name: list[str], mask: Mask) -> list[str]:
        """Lines for the reviewer about a dotted name from an installed package, passed through `mask`."""
        return []

    def find_installed(self, codebase: "Codebase", name: str) -> tuple[bool, str] | None:
        """For a plan: whether an installed package has this name, and why. None for no such package."""
        return None

    def name_resolver(self, codebase: "Codebase") -> "NameResolver":
        raise NotImplementedError

    def can_test(self, path: str) -> bool:
        return bool(self.runners) and path.endswith(self.suffixes + self.embedded_in)

    def layout(self, path: str) -> "Layout | None":
        """How to add a test to this file. Without it, the test gets a file of its own."""
        return None

    def project_of(self, codebase: "Codebase", path: str) -> Project | None:
        """By the repository's files alone; the settings are applied afterwards."""
        from dual_brain_gate.languages.runners import nearest

        folder = nearest(codebase, path, self.manifests)
        return Project(folder, self.runners[0]) if folder else None

    def runner(self, codebase: "Codebase", project: Project) -> "Runner":
        """For a project that names one of `runners`."""
        raise NotImplementedError

    def check_interpreters(self, codebase: "Codebase", projects: Sequence[Project]) -> "Iterable[Diagnosis]":
        """`projects` are all the repository's, in any language."""
        return ()
