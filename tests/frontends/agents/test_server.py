"""`mcp`, through the SDK's own client."""

import asyncio
import json

from tests.support import shop as shop_files
from tests.support.project import GATE


def test_an_agent_reviews_applies_rejects_plans_and_asks_for_the_status(shop, model):
    from mcp import Client, StdioServerParameters  # slow, so not while tests are collected

    shop.configure("depth: quick\ntest_budget: 0\n")
    model.finds(shop_files.finding())
    steps = []

    async def note(progress, total, message):
        steps.append(message)

    async def converse():
        program = StdioServerParameters(command=GATE, args=["mcp"], env=shop.env, cwd=shop.root)
        async with Client(program) as client:
            tools = {tool.name for tool in (await client.list_tools()).tools}
            assert tools == {"review", "apply", "reject", "plan", "status"}
            asked = {"request": "Add coupons.", "author_model": "gpt-5"}
            report = (await client.call_tool("review", asked, progress_callback=note)).structured_content
            assert (report["status"], report["author"]) == ("blocked", "gpt-5")
            assert "Running the reviewer's tests" in steps
            ids = [report["completed"][0]["id"]]

            assert not (await client.call_tool("apply", {"ids": ids})).is_error
            assert shop.read("shop/cart.py") == shop_files.FIXED_CART
            refused = await client.call_tool("reject", {"ids": ids, "why": " "})
            assert refused.is_error
            assert "needs its reason" in refused.content[0].text
            assert not (await client.call_tool("reject", {"ids": ids, "why": "It is a refund."})).is_error

            model.finds()
            planned = await client.call_tool("plan", {"text": "Round prices to whole cents."})
            assert planned.structured_content["decision"]["rule"] == "plan"
            assert (await client.call_tool("status")).structured_content["open"] == []

    asyncio.run(converse())

    assert "Add coupons." in model.prompts()[0]
    (rejection,) = (shop.root / ".dual-brain/verdicts").glob("*-reject-*")
    assert json.loads(rejection.read_text())["who"] == "an agent of Test"
