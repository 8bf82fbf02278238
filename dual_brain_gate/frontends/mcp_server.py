"""The MCP server. A tool's docstring is what the agent reads of it."""

import asyncio
from collections.abc import Callable
from itertools import count
from typing import Any, TypeVar

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from dual_brain_gate import __version__, api
from dual_brain_gate.domain.errors import GateError
from dual_brain_gate.redact import Redactor
from dual_brain_gate.render.wording import PROGRAM

T = TypeVar("T")

server: MCPServer[None] = MCPServer(
    PROGRAM,
    version=__version__,
    log_level="WARNING",
    instructions="A different model reviews your change, and its claims are run before they are believed."
    " `path` is a folder of the repository; by default, the one in which this server was started.",
)


@server.tool()
async def review(
    context: Context,
    request: str = "",
    author_model: str = "",
    worktree: bool = False,
    base: str | None = None,
    done: bool = False,
    constraints: list[str] | None = None,
    path: str | None = None,
) -> dict[str, Any]:
    """Review the staged change; with `worktree`, all uncommitted work; with `base`, the commits since it.

    `request` is the user's words, verbatim, with none of yours. `author_model` is your own model's id. `done`
    also checks that every part of the request is done. If `status` is `blocked`, fix each finding that has
    `blocking`. `not_reviewed` is no pass: tell the user.
    """
    asked = {"request": request, "author_model": author_model or None, "constraints": constraints}
    which = {"worktree": worktree, "base": base, "done": done}
    return await _run(context, lambda step: api.review(path, progress=step, **asked, **which).to_json())


@server.tool()
async def apply(context: Context, ids: list[str] | None = None, path: str | None = None) -> str:
    """Make the verified fixes of these findings, or of all in `completed`, and add their tests."""
    return "\n".join(await _run(context, lambda _: api.apply(path, ids or ())))


@server.tool()
async def reject(context: Context, ids: list[str], why: str, path: str | None = None) -> str:
    """Record that findings are wrong, as an agent's verdict. A blocking one needs the user's word."""
    return "\n".join(await _run(context, lambda _: api.reject(path, ids, why, by_agent=True)))


@server.tool()
async def plan(
    context: Context, text: str, request: str = "", author_model: str = "", path: str | None = None
) -> dict[str, Any]:
    """Review a design before there is code. `request` is the user's words, verbatim."""
    asked: dict[str, Any] = {"request": request, "author_model": author_model or None}
    return await _run(context, lambda step: api.plan(path, text, progress=step, **asked).to_json())


@server.tool()
async def status(context: Context, wait: bool = False, path: str | None = None) -> dict[str, Any]:
    """Pending reviews of commits, and the open findings that stop a push. `wait` lets them end."""
    return await _run(context, lambda step: api.status(path, wait, progress=step).to_json())


async def _run(context: Context, work: Callable[[Callable[[str], None]], T]) -> T:
    """In a thread, so that its steps reach the client as they happen."""
    loop, numbers = asyncio.get_running_loop(), count(1)

    def step(message: str) -> None:
        asyncio.run_coroutine_threadsafe(context.report_progress(next(numbers), message=message), loop)

    try:
        return await asyncio.to_thread(work, step)
    except GateError as error:
        raise ToolError(Redactor()(str(error))) from None
