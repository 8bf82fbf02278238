"""Each name in a plan is confirmed, flagged, or listed as one that the gate cannot check. No code is run."""

import re
from collections import Counter

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.change import Match
from dual_brain_gate.domain.errors import CannotRunError, OutOfTimeError
from dual_brain_gate.domain.findings import Claim, Confirmation, Place
from dual_brain_gate.domain.report import Evidence
from dual_brain_gate.languages import all_languages, family_of, syntax
from dual_brain_gate.languages.mentions import Mention, NameResolver, Resolved, mentions, shown_language
from dual_brain_gate.languages.syntax import bare
from dual_brain_gate.proof import anchor
from dual_brain_gate.workspace import Workspace

_MAX_NAMES = 200
_PROSE = ("*.md", "*.rst", "*.txt", f"{paths.GATE_FOLDER}/")


def check_named_apis(workspace: Workspace) -> Evidence:
    plan = workspace.redact(workspace.change.files[0].new_text)
    named = mentions(plan)
    named, unchecked = named[:_MAX_NAMES], named[_MAX_NAMES:]
    present = Counter(filter(None, map(family_of, workspace.files())))
    main = shown_language(plan) or next((name for name, _ in present.most_common(1)), "")
    able = (each for each in all_languages() if each.resolves_names and main != "other")
    language = next((each for each in able if main in (each.name, "") or each.name in present), None)
    evidence, resolved, resolver = Evidence(), {}, None
    if named and language:
        try:
            resolver = language.name_resolver(workspace)
            resolved = resolver.resolve([mention for mention in named if mention.form != "file"])
        except CannotRunError as error:
            evidence, resolver = Evidence(notes=(str(error),)), None
        except OutOfTimeError as error:
            return Evidence(failures=(str(error),))
    is_main = language is not None and main == language.name
    # Set if the plan is in its language: then a name that it cannot find is missing.
    authority = resolver if is_main or not main else None
    for mention in named:
        root = mention.name.partition(".")[0]
        if mention.form == "file":
            result: Evidence | None = _file(workspace, mention)
        elif mention.setting != "prose" and (installed := _installed(workspace, mention)):
            result = installed
        elif mention in resolved and (authority or resolved[mention].is_imported or resolved[mention].is_own):
            result = _resolved(workspace, mention, resolved[mention], may_block=is_main)
        elif resolver and root.isidentifier() and resolver.is_installed(root):
            result = None
        else:
            result = _by_search(workspace, mention, authority)
        evidence = evidence.merge(result or Evidence())
        unchecked += [mention] if result is None and not mention.is_planned else []
    names = ", ".join(dict.fromkeys(mention.written for mention in unchecked))
    note = f"The gate cannot tell whether these exist: {names}."
    return evidence.merge(Evidence(notes=(note,))) if names else evidence


def _file(workspace: Workspace, mention: Mention) -> Evidence:
    listing = workspace.files()
    if path := next((path for path in listing if f"/{path}".endswith(f"/{mention.name}")), ""):
        return _exists(mention, path)
    if "/" not in mention.name or (workspace.root / mention.name).exists():
        return Evidence()  # an output, or a file that git ignores
    return _missing(workspace, mention, "The repository has no such file.")


def _resolved(workspace: Workspace, mention: Mention, resolved: Resolved, may_block: bool) -> Evidence | None:
    if not resolved.problem:
        if not resolved.is_known:
            return None
        if not resolved.is_own:
            return _exists(mention, f"{resolved.name}, in the standard library or an installed package")
        if place := _definition(workspace, _holders(workspace, bare(resolved.name)), resolved.name):
            return _exists_at(workspace, mention, place)
        return _exists(mention, f"{resolved.name}, in the repository")
    # `queue.push()` or `email.body` may be about a variable, unless someone imports that module.
    is_module = resolved.is_imported or (mention.is_relied_on and mention.form == "call")
    if _is_mere_word(mention) and not (resolved.is_imported or resolved.is_own):
        return Evidence()
    if resolved.has_wrong_keyword:
        keywords = ", ".join(f"{word}=" for word in mention.keywords)
        mention = mention._replace(name=f"{mention.name}({keywords})")
    problem = workspace.bench.secrets.hide_names(resolved.problem).rstrip(".")
    is_certain = may_block and is_module and not resolved.is_own
    return _missing(workspace, mention, f"{problem}.", is_certain)


def _installed(workspace: Workspace, mention: Mention) -> Evidence | None:
    for language in all_languages():
        if answer := language.find_installed(workspace, mention.name):
            exists, why = answer
            return _exists(mention, why) if exists else _missing(workspace, mention, why)
    return None


def _by_search(workspace: Workspace, mention: Mention, authority: NameResolver | None) -> Evidence | None:
    """For any language: whether the repository's code has the word."""
    *owners, member = mention.name.split(".")
    if _is_mere_word(mention):
        return Evidence()
    around = _holders(workspace, owners[-1]) if owners else []
    is_own_type = bool(owners) and _definition(workspace, around, owners[-1]) is not None
    holders = _holders(workspace, member)
    if is_own_type:
        holders = [match for match in holders if match.path in {each.path for each in around}]
    written = next((match for match in holders if mention.written in match.text), None)
    if place := (_definition(workspace, holders, member) if is_own_type or not owners else None) or written:
        return _exists_at(workspace, mention, place)
    if is_own_type and not holders:
        return _missing(workspace, mention, f"No code that has `{owners[-1]}` has `{member}`.")
    if (authority and authority.is_built_in(member)) or (mention.form == "name" and not mention.is_relied_on):
        return Evidence()
    is_claimed = mention.is_relied_on or mention.setting != "fence"
    is_stranger = is_claimed and bool(owners) and not _holders(workspace, owners[0])
    is_uninstalled = authority and mention.form == "import"
    # An owner that is no known type or module is likely a variable, whose members could be anything.
    if (owners and not (authority and is_stranger)) or (holders and not owners and not is_uninstalled):
        return None
    where = "the repository or its installed packages" if authority else "the repository"
    absent = owners[0] if is_stranger else member
    return _missing(workspace, mention, f"Nothing named `{absent}` was found in {where}.")


def _is_mere_word(mention: Mention) -> bool:
    return mention.setting == "prose" and mention.form == "name"


def _holders(workspace: Workspace, word: str) -> list[Match]:
    found, plan = workspace.grep([word], "-w"), workspace.change.files[0].path
    return [match for match in found if match.path != plan and not paths.matches(match.path, _PROSE)]


def _definition(workspace: Workspace, holders: list[Match], name: str) -> Match | None:
    """Where the name is defined, if only one place fits or its path agrees with the name."""
    *owners, member = name.split(".")
    fitting = (
        match
        for match in holders[:_MAX_NAMES]
        for each in syntax.definitions(match.path, workspace.read(match.path))
        if bare(each.name) == member
        and each.first <= match.line <= each.last
        and (not owners or owners[-1] in re.split(r"[/.]", f"{match.path}.{each.name}"))
    )
    return next(fitting, None)


def _exists(mention: Mention, evidence: str) -> Evidence:
    return Evidence(confirmed=(Confirmation(f"`{mention.name}` exists", evidence),))


def _exists_at(workspace: Workspace, mention: Mention, place: Match) -> Evidence:
    line = workspace.redact(place.text.strip(), place.path)[:200]
    return Evidence(confirmed=(Confirmation(f"`{mention.name}` exists", line, place.path, place.line),))


def _missing(workspace: Workspace, mention: Mention, why: str, is_certain: bool = False) -> Evidence:
    """Only a package's API is certain to be wrong: the plan may mean to add what the repository lacks."""
    if mention.is_planned and not is_certain:
        return Evidence()
    mitigation = (
        "use what the installed version offers, or plan its upgrade."
        if is_certain
        else "correct the name, or say in the plan that it is new or has to be installed."
    )
    claim = Claim(
        "correctness" if is_certain else "risk",
        f"The plan names `{mention.name}`, which {'does not exist' if is_certain else 'was not found'}",
        Place(quote=mention.name),
        "high" if is_certain else "medium",
        "unknown-api",
        f"{why}\nMitigation: {mitigation}",
        origin="api",
        established=is_certain,
    )
    return Evidence((anchor.place_at(workspace, claim, workspace.change.files[0].path, mention.line),))
