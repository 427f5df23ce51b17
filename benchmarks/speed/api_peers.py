"""Two samples from `a` and `b`, without raydist. As a program: PEER QUESTIONS URL CONCURRENCY."""

import asyncio
import os
import sys
from pathlib import Path


async def script(prompts: list[str], url: str, concurrency: int) -> None:
    from openai import AsyncOpenAI

    async def answers(model: str) -> list[object]:
        client, room = AsyncOpenAI(base_url=url, api_key="none"), asyncio.Semaphore(concurrency)

        async def ask(prompt: str) -> object:
            async with room:
                messages = [{"role": "user", "content": prompt}]
                return await client.chat.completions.create(model=model, messages=messages)

        return await asyncio.gather(*map(ask, prompts * 2))

    await asyncio.gather(answers("a"), answers("b"))


def inspect(prompts: list[str], url: str, concurrency: int) -> None:
    import inspect_ai
    from inspect_ai.dataset import Sample

    for name in "AB":  # As two providers, or they would share one limit.
        os.environ |= {f"{name}_BASE_URL": url, f"{name}_API_KEY": "none"}
    task = inspect_ai.Task(dataset=[Sample(input=prompt) for prompt in prompts], epochs=2)
    models = ["openai-api/a/a", "openai-api/b/b"]
    logs = inspect_ai.eval(task, models, max_connections=concurrency, max_tasks=2, display="none")
    assert {log.status for log in logs} == {"success"}


if __name__ == "__main__":
    peer, file, url, concurrency = sys.argv[1:]
    arguments = Path(file).read_text().splitlines(), url, int(concurrency)
    if peer == "script":
        asyncio.run(script(*arguments))
    else:
        inspect(*arguments)
