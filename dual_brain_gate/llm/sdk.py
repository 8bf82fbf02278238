"""The openai package, without the hundreds of modules of typed replies that the gate never uses.

They are most of its import time. Here its packages run their `__init__` only when a name is asked for
that the client's own modules lack, so a release with another layout is slower, but works.
"""

import sys
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

_COSTLY_PACKAGES = ("openai", "openai.lib", "openai.types", "openai.types.shared")
_NAMES_BY_MODULE = {
    "_client": ("OpenAI",),
    "_exceptions": ("APIConnectionError", "APIStatusError"),
    "_httpx2": ("DefaultHttpx2Client",),
    "_types": ("Omit", "omit"),
}


def _defer(name: str) -> None:
    spec = find_spec(name)
    if not (spec and (loader := spec.loader)):
        return
    package = sys.modules[name] = module_from_spec(spec)

    def load(attribute: str) -> Any:
        if find_spec(f"{name}.{attribute}"):
            return import_module(f"{name}.{attribute}")
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load


def _load_client_alone() -> None:
    for package in _COSTLY_PACKAGES:
        _defer(package)
    with suppress(ImportError, AttributeError):
        for module, names in _NAMES_BY_MODULE.items():
            for name in names:
                setattr(sys.modules["openai"], name, getattr(import_module(f"openai.{module}"), name))


# Only in the gate's own process: a program that calls the gate's API may have its own use for the package.
if "dual_brain_gate.frontends.cli" in sys.modules and "openai" not in sys.modules:
    _load_client_alone()

import openai as openai  # noqa: E402
