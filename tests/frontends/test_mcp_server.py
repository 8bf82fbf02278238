"""`mcp`, through the SDK's own client."""

import asyncio
import json

from tests.support.agents import TOKEN
from tests.support.project import GATE


def test_an_agent_reviews_rejects_plans_and_asks_for_the_status(change, model):
    from mcp import Client, StdioServerParameters  # slow, so not while tests are collected

    change.configure("depth: quick\ntest_budget: 0\n")
    change.stage({"key.pl": f'key = "{TOKEN}"'})
    steps = []

    async def note(progress, total, message):
        steps.append(message)

    async def converse():
        program = StdioServerParameters(command=GATE, args=["mcp"], env=change.env, cwd=change.root)
        async with Client(program) as client:
            tools = {tool.name for tool in (await client.list_tools()).tools}
            assert tools == {"review", "apply", "reject", "plan", "status"}
            asked = {"request": "Add coupons.", "author_model": "gpt-5"}
            report = (await client.call_tool("review", asked, progress_callback=note)).structured_content
            assert (report["status"], report["author"]) == ("blocked", "gpt-5")
            assert any("scripted" in step for step in steps), steps
            ids = [report["flagged"][0]["id"]]

            assert "has no verified fix" in (await client.call_tool("apply", {"ids": ids})).content[0].text
            refused = await client.call_tool("reject", {"ids": ids, "why": " "})
            assert refused.is_error
            assert "needs its reason" in refused.content[0].text
            assert not (await client.call_tool("reject", {"ids": ids, "why": "It is made up."})).is_error

            planned = await client.call_tool("plan", {"text": "Round prices to whole cents."})
            assert planned.structured_content["decision"]["rule"] == "plan"
            assert (await client.call_tool("status")).structured_content["open"] == []

    asyncio.run(converse())

    assert "Add coupons." in model.prompts()[0]
    (rejection,) = (change.root / ".dual-brain/verdicts").glob("*-reject-*")
    assert json.loads(rejection.read_text())["who"] == "an agent of Test"
