"""A line of any language as tokens, without its comments and its prose."""

import re

Tokens = tuple[str, ...]
MAX_WIDTH = 1000  # patterns take too long on a minified line
_MARKUP = (".html", ".erb", ".twig", ".tpl", ".phtml", ".jinja", ".j2", ".vue", ".hbs", ".ejs")
_COMMENT = (
    r"^\s*(--|#+|[<=>|]{7})(\s.*)?$|^\s*(//|\* +[\w@]+[,:]? [\w$]).*"
    r"|\s(#|//) [^\"']*$|/\*\*?\s.*?(\*/|$)|<!--.*?(-->|$)"
)
_TEXT = r"""(^|>)[^<>{}()=%$@]+(?=<|$)|\b(class|style)="[^"<{]*\""""
_TOKEN = (
    r"""'[\w ./:*!?-]*'|'\$|<%[=-]*|\{\{+|\{!!|[#$]\{|%#?[a-z]\b|!r\b"""
    r"|[=!]==?|[<>]=|[=!]~|&&|\|\|| [<>?] |\w+|\S"
)


def tokens(path: str, code: str) -> Tokens:
    code = re.sub(_COMMENT, "", code)
    code = re.sub(_TEXT, r"\1", code) if path.endswith(_MARKUP) else code
    return tuple(re.findall(_TOKEN, without_sentences(code).replace('"', "'")))


def without_sentences(code: str) -> str:
    """A message may speak of passwords without handling one. Only its placeholders are code."""

    def kept(string: re.Match[str]) -> str:
        is_sentence = re.search(r"[A-Za-z]{2} [a-z]+ [A-Za-z]", string[0]) and "=" not in string[0]
        return " ".join(["''", *re.findall(r"\{.*?\}|%#?\w", string[0])]) if is_sentence else string[0]

    return re.sub(r"""(["'`])(\\.|[^\\])*?\1""", kept, code) if len(code) <= MAX_WIDTH else code


def is_name(token: str) -> bool:
    """Or a mark that says how a value is escaped or anchored: `%q`, `<%=`, `{{`, `^`, a shell's `"$`."""
    is_mark = len(token) > 1 and token.startswith(("%", "<%", "{", "'$", "#{", "!r"))
    return token.isidentifier() or is_mark or token in ("\\", "^")


def is_value(token: str) -> bool:
    return token[0].isdigit() or (len(token) > 1 and token[0] == token[-1] == "'")
