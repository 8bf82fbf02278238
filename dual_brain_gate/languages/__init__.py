"""All that the gate knows of each language. `base.Language` says what one can offer."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import cast

from dual_brain_gate.languages.base import Language

# Each is a module or folder here, with a `LANGUAGE`.
REGISTRY = (
    "python",
    "javascript",
    "go",
    "rust",
    "java",
    "ruby",
)
# Folders of tests, and the test files of languages that only a command runs.
# Deep in a Python package, a `test` folder is that package's own code, as django/test/ is.
_OTHER_TESTS = (
    r"(^|/)(tests|__tests__|testdata)/|(^|(^|/)src/)test/|/test/(?!.*\.py$)"
    r"|(^|/)(test_[^/]*|[^/]*_test|tests?)\.sh$|\.(test|spec)\.coffee$|Tests?\.(kt|cs|php)$"
)


def all_languages() -> Iterator[Language]:
    """Each is loaded only when its turn comes."""
    return map(_loaded, REGISTRY)


@cache
def _loaded(name: str) -> Language:
    return cast(Language, import_module(f"{__name__}.{name}").LANGUAGE)


def language_of(path: str) -> Language | None:
    return next((language for language in all_languages() if path.endswith(language.suffixes)), None)


def family_of(path: str) -> str:
    """Files of one family can use each other's names. Empty for a language that the gate cannot parse."""
    language = language_of(path)
    return language.name if language else ""


def module_path(path: str, language: Language | None = None) -> str:
    """What an import names: `shop/cart`, for `shop/cart.py` and for `shop/cart/__init__.py`."""
    stem = posixpath.splitext(path)[0] if language_of(path) else path
    language = language or language_of(path)
    folder, name = posixpath.split(stem)
    return folder if folder and language and name == language.package_file else stem


def module_stem(path: str) -> str:
    """The last word by which a file is imported."""
    return posixpath.basename(module_path(path)).partition(".")[0]


def runner_names() -> tuple[str, ...]:
    """What `runner` may say in the `projects` setting."""
    return ("auto", *(name for language in all_languages() for name in language.runners), "command")


@cache
def test_pattern() -> str:
    """A regular expression that the harnesses use too, so it must also be JavaScript's."""
    return "|".join([_OTHER_TESTS, *(each.test_files for each in all_languages() if each.test_files)])


def is_test(path: str) -> bool:
    """Whether the file is a test or exists to support tests."""
    return re.search(test_pattern(), path) is not None
