"""Where editable installs point, and which of the files there are the installed packages."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from dual_brain_gate.languages.runners.toolchains import public_parts, text_in

# setuptools' finder, and that of the `editables` library, which Hatch and PDM use.
_FINDERS = r"__editable__.*_finder|_editable_impl_.*|__editables_.*"
_MAPPED = r"""['"]([\w.]+)['"][:,] ['"]([^'"]+)['"]"""
_CHECKOUT = (".git", "pyproject.toml", "setup.py", "setup.cfg")
_MODULE = r"\w+\.(pyi?|(.+\.)?(so|pyd))"
_TOOLING = ("setup.py", "conftest.py", "noxfile.py", "test", "tests")


class Link(NamedTuple):
    target: Path
    source: Path  # the file in site-packages that makes the link
    module: str = ""  # what `target` imports as; empty for a folder on sys.path

    @property
    def root(self) -> Path:
        return self.target.parent if self.module else self.target


def links(site_packages: Iterable[Path]) -> Iterator[Link]:
    for file in (file for folder in site_packages for file in sorted(folder.glob("*.p[ty]*"))):
        if file.suffix == ".pth":
            for line in text_in(file).splitlines():
                if line.strip() and not line.startswith(("#", "import ", "import\t")):
                    yield Link((file.parent / line.strip()).resolve(), file)
        elif re.fullmatch(_FINDERS, file.stem):
            mappings = re.findall(r"(?m)^(?:MAPPING\b|F\.map_module).*", text_in(file))
            for module, target in re.findall(_MAPPED, "\n".join(mappings)):
                path = Path(target.removesuffix("__init__.py"))
                yield Link((path if path.exists() else path.with_suffix(".py")).resolve(), file, module)


def importable(link: Link) -> dict[Path, Path]:
    """The real files and folders of the link's packages, each by its path from a folder on sys.path."""
    if link.target.name in ("site-packages", "dist-packages"):  # another environment, and no checkout
        return {Path(entry.name): entry for entry in link.target.glob("*")}
    name = link.module.replace(".", "/") + (link.target.suffix if link.target.is_file() else "")
    parts = (part for entry in _entries(link) for part in public_parts(entry))
    return {Path(name, part.relative_to(link.target)): part.resolve() for part in parts}


def _entries(link: Link) -> list[Path]:
    is_checkout = any((link.target / mark).exists() for mark in _CHECKOUT)
    if link.module and not is_checkout:
        return [link.target]
    entries = list(link.target.glob("*"))
    code = [entry for entry in entries if _holds_code(entry)]
    if is_checkout:  # scripts, tests and private settings can be imported from here too
        declared = () if link.module else _declared(link)
        code = [entry for entry in code if entry.name not in _TOOLING]
        named = [entry for entry in code if entry.name.partition(".")[0].lower() in declared]
        packages = [entry for entry in code if (entry / "__init__.py").is_file()]
        code = code if link.module else named or packages or code
    return code + [entry for entry in entries if entry.suffix == ".egg-info"]


def _holds_code(entry: Path) -> bool:
    if not entry.is_dir():
        return re.fullmatch(_MODULE, entry.name) is not None
    is_environment = (entry / "pyvenv.cfg").exists()
    return entry.name.isidentifier() and not is_environment and any(entry.rglob("*.py"))


def _declared(link: Link) -> set[str]:
    """The top-level names that the build settings give or, as most backends infer, the project's own."""
    records = link.source.parent.glob("*.dist-info/RECORD")
    owners = [record.parent for record in records if f"\n{link.source.name}," in f"\n{text_in(record)}"]
    names = {re.sub(r"\..*", "", owner.name.partition("-")[0]) for owner in owners}
    for owner in (*owners, *link.target.glob("*.egg-info")):
        names.update(text_in(owner / "top_level.txt").split())
    settings = r"(?ms)^\[tool\.(?:hatch\.build|poetry\]|pdm\.build|flit\.module).*?(?=^\[|\Z)"
    for table in re.findall(settings, text_in(link.target / "pyproject.toml")):
        for value in re.findall(r"(?ms)^(?:packages|(?:only-)?includes?|name) *= *(\[.*?\]|.*?$)", table):
            names.update(re.findall(r"""['"][./]*(\w+)""", value))
    return {name.lower() for name in names}
