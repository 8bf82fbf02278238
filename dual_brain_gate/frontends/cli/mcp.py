"""Serve review, apply, reject, plan and status to a coding agent, over MCP on stdio."""

import argparse
from importlib.util import find_spec

from dual_brain_gate.domain.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has no options."""


def main(args: argparse.Namespace) -> int:
    if not (find_spec("mcp") and find_spec("mcp.server.mcpserver")):
        hint = "Install the gate with its extra, as `dual-brain-gate[mcp]`."
        raise UsageError("The MCP server needs version 2 of the `mcp` package.", hint)
    from dual_brain_gate.frontends.mcp_server import server

    server.run()
    return 0
