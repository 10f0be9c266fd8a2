"""Three shoppers at once: python order_aio.py URL, where URL serves examples/demo."""

import asyncio
import sys

from touchline.aio import Client, connect, expect


async def order(client: Client, seed: str) -> str:
    async with client.browser(base_url=sys.argv[1]) as page:
        await page.goto("/")
        await page.get_by_label("Seed").fill(seed, submit=True)
        await expect(page.get_by_role("listitem")).not_to_be_hidden()
        return await page.get_by_role("listitem").text()


async def main() -> None:
    async with connect() as client:
        print(*await asyncio.gather(*(order(client, seed) for seed in ("basil", "dill", "sage"))), sep="\n")


asyncio.run(main())
