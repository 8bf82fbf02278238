"""Loaded once by the process that runs are forked from: work that each run would otherwise repeat."""

from importlib import import_module
from pkgutil import walk_packages

from dual_brain_gate.domain import schema
from dual_brain_gate.domain.report import Report
from dual_brain_gate.proof import identity
from dual_brain_gate.redact import Redactor
from tests.support.shop import BUGGY_CART

for name in ("git", "languages", "triggers"):
    package = import_module(f"dual_brain_gate.{name}")
    for module in walk_packages(package.__path__, f"{package.__name__}."):
        if "harness" not in module.name:  # which runs inside the sandbox
            import_module(module.name)
Redactor()(BUGGY_CART + 'password = "not-a-real-1"', "shop/cart.py")  # compiles the patterns
identity.mask_as_release_1(BUGGY_CART, "shop/cart.py")
schema.decode(Report, {"status": "passed", "decision": {"action": "skip", "rule": "", "reason": ""}})
