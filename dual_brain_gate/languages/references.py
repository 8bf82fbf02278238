"""What a change breaks, judged from tree-sitter syntax alone: parsing, imports and removed names."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from tree_sitter import Node

from dual_brain_gate.domain.change import FileChange, Match
from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.languages import syntax
from dual_brain_gate.languages.base import Language
from dual_brain_gate.languages.faults import Checked, Fault, may_be_built, syntax_doubt
from dual_brain_gate.languages.syntax import bare
from dual_brain_gate.languages.syntax.trees import field_of, outward, parse, text_of

Uses = list[tuple[Match, Node]]
_BRACKETS = ("()", "[]", "{}")
_MARKUP = r"""(?s)(?:\A|</script>)(?:<!--.*?-->|.)*?(?:<script\b(?:"[^"]*"|[^>"])*>|\Z)"""
_MAX_NAMES, _MAX_PLACES = 200, 1000
_GRAMMAR_DOUBT = "The gate's grammar rejects some valid code, so let the compiler decide."
_NAMESAKE_DOUBT = "Names are matched without types, so this may be another one of the same name."


def check(
    codebase: Codebase,
    language: Language,
    is_wanted: Callable[[str], bool],
    compiled: Iterable[Fault] = (),
    compiled_suffixes: tuple[str, ...] = (),
) -> Checked:
    """`compiled` are the faults that a real compiler found in the files with these suffixes."""
    faults = list(compiled)
    if any(path.endswith(language.suffixes) for path in codebase.files()):
        for find in (_syntax_faults, _lost_files, _lost_symbols):
            # A file with a certain fault has to be opened anyway, and a compiler's word replaces a guess.
            blocked = {fault.path for fault in faults if not fault.doubt}
            fresh = (fault for fault in find(codebase, language) if fault.path not in blocked)
            faults += [each for each in fresh if not (each.doubt and each.path.endswith(compiled_suffixes))]
    return Checked(tuple(fault for fault in faults if is_wanted(fault.path)))


def _syntax_faults(codebase: Codebase, language: Language) -> Iterator[Fault]:
    for file in codebase.change.files:
        if not file.path.endswith(language.suffixes) or file.content != "text" or not file.hunks:
            continue
        problem = syntax.syntax_error(file.path, file.new_text)
        if problem and not syntax.syntax_error(file.old_path, file.old_text):
            doubt = syntax_doubt(file.path) or ("" if _is_beyond_doubt(language, file) else _GRAMMAR_DOUBT)
            title = f"{file.path} does not parse: {problem.message}"
            yield Fault(file.path, problem.line, "syntax-error", title, doubt)


def _is_beyond_doubt(language: Language, file: FileChange) -> bool:
    """No new syntax explains a conflict marker, or brackets that pair up neither as tokens nor as text."""
    if re.search(r"(?m)^<{7} ", file.new_text) and not re.search(r"(?m)^<{7} ", file.old_text):
        return True
    tokens = _tokens(parse(language.grammar_for(file.path), file.new_text))
    return any(
        tokens[left] != tokens[right]
        and file.new_text.count(left) - file.new_text.count(right)
        == tokens[left] - tokens[right] + file.old_text.count(left) - file.old_text.count(right)
        for left, right in map(tuple, _BRACKETS)
    )


def _tokens(root: Node) -> Counter[str]:
    counts, pending = Counter[str](), [root]
    while pending:
        node = pending.pop()
        pending += node.children
        if not (node.is_named or node.is_missing):
            counts.update(node.type)  # by character: `${` and `#[` open a bracket too
    return counts


def _lost_files(codebase: Codebase, language: Language) -> Iterator[Fault]:
    change = codebase.change
    gone = [file.old_path for file in change.files if file.status in ("deleted", "renamed")]
    if not (gone and language.import_pattern):
        return
    before, after = codebase.files(change.base_tree), codebase.files()
    importers = (f for f in change.files if f.path.endswith(language.suffixes + language.embedded_in))
    moved = {file.path: file.old_path for file in importers if file.status == "renamed"}
    stems = {part.partition(".")[0] for path in gone for part in path.split("/")[-2:]}
    matches = codebase.grep(stems, "-w", globs=language.importer_globs)
    # A file that moves loses its own relative imports.
    matches += codebase.grep(["./"], globs=[f":(literal){p}" for p in moved]) if moved else []
    for match in dict.fromkeys(matches):
        for found in re.finditer(language.import_pattern, match.text):
            name = found["name"]
            was = language.resolve_import(codebase, moved.get(match.path, match.path), name, before)
            if not was or language.resolve_import(codebase, match.path, name, after):
                continue
            token = _token_at(codebase, language, match, found.start())
            if _is_code(token) and not may_be_built(codebase, [was]):
                title = f"`{name}` is still imported, but {_fate(codebase, was, match)}"
                doubt = "The code guards this line." if _is_guarded(token) else ""
                yield Fault(match.path, match.line, "missing-module", title, doubt)


def _fate(codebase: Codebase, was: str, importer: Match) -> str:
    file = next((file for file in codebase.change.files if file.old_path == was), None)
    if file is None or file.status == "modified":
        return f"no longer leads from {importer.path} to {was}"
    return f"{was} moved to {file.path}" if file.status == "renamed" else f"{was} is deleted"


def removed_names(codebase: Codebase, language: Language) -> list[tuple[FileChange, str]]:
    """Dotted names, with the file that had them."""
    removed = []
    for file in codebase.change.files:
        if file.old_path.endswith(language.suffixes) and not syntax.syntax_error(file.path, file.new_text):
            had = _declared(language, file.old_path, file.old_text)
            removed += [(file, name) for name in sorted(had - _declared(language, file.path, file.new_text))]
    return removed[:_MAX_NAMES]


def _lost_symbols(codebase: Codebase, language: Language) -> Iterator[Fault]:
    removed = removed_names(codebase, language)
    matches = codebase.grep({bare(name) for _, name in removed}, "-w", globs=language.importer_globs)
    for file, dotted in removed:
        word = re.compile(rf"(?<![\w$]){re.escape(bare(dotted))}(?![\w$])")
        found = ((match, at.start()) for match in matches for at in word.finditer(match.text))
        places = list(islice(found, _MAX_PLACES + 1))
        if len(places) > _MAX_PLACES:
            continue  # so common a word has other meanings
        tokens = ((match, _token_at(codebase, language, match, column)) for match, column in places)
        uses = [(m, token) for m, token in tokens if re.search("identifier|constant|symbol", token.type)]
        certain = language.certain_uses(codebase, file, dotted, uses)
        title = f"`{bare(dotted)}` is removed from {file.old_path}, but still used"
        for match, _ in certain or _guesses(codebase, file, dotted, uses):
            yield Fault(match.path, match.line, "removed-name", title, "" if certain else _NAMESAKE_DOUBT)


def _declared(language: Language, path: str, text: str) -> set[str]:
    """Without what is local to a function."""
    definitions = syntax.definitions(path, text)
    functions = tuple(f"{each.name}." for each in definitions if each.kind == "function")
    names = {each.name for each in definitions if not each.name.startswith(functions)}
    exported = re.findall(language.export_pattern, text) if language.export_pattern else []
    return {name for name in names if re.fullmatch(r"[\w$.]+", name)} | set(exported)


def _guesses(codebase: Codebase, file: FileChange, dotted: str, uses: Uses) -> Uses:
    """Uses that the change did not write, in files that name the owner, of a name that nothing declares."""
    if any(_declares(token) for _, token in uses):
        return []
    folder, base = posixpath.split(file.old_path)
    owners = {base.partition(".")[0], posixpath.basename(folder), *dotted.split(".")[:-1]} - {""}
    near = {match.path for match in codebase.grep(owners, "-w")} if uses else set()
    guesses = []
    for match, token in uses:
        changed = codebase.change.file(match.path)
        if changed and match.line in changed.added_lines():
            return []  # the author has given the name a new source, such as a library
        if match.path in near or posixpath.dirname(match.path) == folder:
            guesses.append((match, token))
    return guesses


def _declares(token: Node) -> bool:
    kind = token.parent.type if token.parent else ""
    is_use = re.search(r"invocation|specifier|scoped_|qualified_|struct_expression|jsx_", kind)
    return not is_use and field_of(token) in ("name", "key", "pattern", "left", "alias")


def _token_at(codebase: Codebase, language: Language, match: Match, column: int) -> Node:
    text = codebase.read(match.path)
    if match.path.endswith(language.embedded_in):
        text = re.sub(_MARKUP, lambda markup: re.sub(r"[^\n]", " ", markup[0]), text)
    root = parse(language.grammar_for(match.path), text)
    row, offset = match.line - 1, len(match.text[:column].encode("utf-8", "replace"))
    return root.descendant_for_point_range((row, offset), (row, offset + 1)) or root


def _is_code(token: Node) -> bool:
    is_text = any(word in token.type for word in ("comment", "fragment", "content", "jsx_text"))
    return token.parent is not None and not is_text


def _is_guarded(token: Node) -> bool:
    return any(
        node.type in ("try_statement", "if_statement") or text_of(node.prev_named_sibling).startswith("#[cfg")
        for node in outward(token)
    )
