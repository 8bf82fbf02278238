"""What tests may read and no model or report may show: passed variables, `test_files`, decrypted files."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.git.contents import Contents
from dual_brain_gate.git.repository import decode_text, encode_text
from dual_brain_gate.languages import syntax
from dual_brain_gate.redact import PLACEHOLDER, Redactor, is_secret_file, recurring_secrets

if TYPE_CHECKING:
    from dual_brain_gate.workspace import Workspace

_MAX_BYTES = 256 * 2**20
_TELLS_NOTHING = r"(?i)true|false|none|null|localhost|127\.0\.0\.1|\W*"
_MAX_WORDS = 200


class ValueMasker:
    """Hides given values, and the lines and values of given texts, in a program's output."""

    def __init__(self, workspace: "Workspace", variables: Mapping[str, str], texts: Iterable[str]) -> None:
        pairs, values = list(variables.items()), set()
        for text in texts:
            pairs += assignments(text)
            values |= {line.strip() for line in text.split("\n") if len(line.strip()) >= 8}
            values |= {
                double or single for double, single in re.findall(r""""([^"\n]*)"|'([^'\n]*)'""", text)
            }
            values |= recurring_secrets(text, "")
        # A remedy has to name the port.
        values -= (ports := {value for name, value in pairs if "PORT" in name.upper() and value.isdecimal()})
        values |= {line.strip() for _, value in pairs for line in value.split("\n")} - ports
        values |= {part for value in values for part in re.findall(r"://[^/:]*:([^/@]+)@", value)}
        values |= {repr(value)[1:-1] for value in values}
        values = {value for value in values if len(value) >= 4 and not re.fullmatch(_TELLS_NOTHING, value)}
        # Hiding a word that the project's own files hold, such as its name, would only garble the output.
        words = sorted(value for value in values if value.isalpha() and value.isascii())[:_MAX_WORDS]
        values -= {m.text for m in workspace.grep(words, "-w", "-o") if not workspace.is_private(m.path)}
        self._long = Redactor(*values)
        self._short = [value for value in values if len(value) < 8]

    def __call__(self, text: str) -> str:
        text = self._long(text)
        for value in (value for value in self._short if value in text):
            text = re.sub(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", PLACEHOLDER, text)
        return text


class Secrets:
    def __init__(self, workspace: "Workspace", contents: Contents) -> None:
        self._workspace, self._contents = workspace, contents
        self.variables = {
            name: os.environ[name] for name in workspace.settings.test_env_pass if name in os.environ
        }

    def __bool__(self) -> bool:
        return bool(self.variables or self.files or self.decrypted)

    @cached_property
    def files(self) -> dict[str, bytes]:
        """Those of `test_files`."""
        workspace, patterns = self._workspace, self._workspace.settings.test_files
        tracked = {*workspace.files(), *workspace.files(workspace.change.base_tree)} if patterns else ()
        found = {
            path: root / path
            for root in reversed(workspace.working_trees)
            for pattern in patterns
            for path in workspace.untracked(root, pattern)
            if path not in tracked and (root / path).is_file()
        }
        if sum(file.stat().st_size for file in found.values()) > _MAX_BYTES:
            raise CannotRunError(
                f"`test_files` names more than {_MAX_BYTES >> 20} MiB.",
                "Name fewer, or let tests read a folder where it is, with `sandbox_read`.",
            )
        return {path: file.read_bytes() for path, file in found.items()}

    def stand_in_variables(self) -> dict[str, str]:
        return {name: self._stand_in(value) for name, value in self.variables.items()}

    def stand_in_files(self) -> dict[str, bytes | None]:
        """A file of variables keeps its names, so that settings still load. Any other is left out."""
        files: dict[str, bytes | None] = dict.fromkeys((*self.files, *self.decrypted))
        for path in filter(is_secret_file, self.files):
            pairs = assignments(decode_text(self.files[path]) or "")
            files[path] = encode_text("".join(f"{name}={self._stand_in(value)}\n" for name, value in pairs))
        return files

    def hide(self, output: str) -> str:
        return self._masker(output) if output and self else output

    def hide_names(self, said: str) -> str:
        """Those that only decrypted files hold: a trace shows functions, and a checker quotes any name."""
        if not (said and self.decrypted):
            return said
        workspace, (held, defined) = self._workspace, self._names
        quoted = re.findall(r"\w+", " ".join(re.findall(r"`[^`]*`|'[^']*'", said)))
        names = held.intersection(quoted) | defined.intersection(re.findall(r"\w+", said))
        for tree in (workspace.change.base_tree, workspace.change.new_tree):
            names -= {match.text for match in workspace.grep(names, "-w", "-o", tree=tree)}
        return re.sub(r"\w+", lambda word: PLACEHOLDER if word[0] in names else word[0], said)

    @cached_property
    def _names(self) -> tuple[set[str], set[str]]:
        """Every word of the decrypted files, and those that name a function or a type."""
        texts = {path: decode_text(data) or "" for path, data in self.decrypted.items()}
        defined = (each for path, text in texts.items() for each in syntax.definitions(path, text))
        words = set(re.findall(r"\w+", "\n".join(texts.values())))
        return words, {syntax.bare(each.name) for each in defined}

    def _stand_in(self, value: str) -> str:
        return value if self.hide(value) == value else "1" if value.isdecimal() else PLACEHOLDER

    @cached_property
    def decrypted(self) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        for tree in (self._workspace.change.base_tree, self._workspace.change.new_tree):
            for path, stored in self._contents.files(tree).items():
                if stored.decrypted is not None and stored.decrypted != found.get(path):
                    found[path] = b"\n".join(filter(None, (found.get(path), stored.decrypted)))
        return found

    @cached_property
    def _masker(self) -> ValueMasker:
        texts = (decode_text(data) or "" for data in (*self.files.values(), *self.decrypted.values()))
        return ValueMasker(self._workspace, self.variables, texts)


def assignments(text: str) -> list[tuple[str, str]]:
    """The names and values of a file such as `.env`."""
    pattern = r"""(?m)^[ \t\ufeff]*(?:export +)?([A-Za-z_][\w.-]*+)[ \t]*+[=:][ \t]*+("[^"]*+"|'[^']*+'|.*)"""
    return [
        (name, value[1:-1] if value.startswith(("'", '"')) else value.partition(" #")[0].strip())
        for name, value in re.findall(pattern, text)
    ]
