"""Which models are loaded and busy together. Loading is a list here, and Serve elsewhere."""

import asyncio

import pytest

from raydist import RunError
from raydist.lab.placement import Capacity, Node
from raydist.lab.priority import PrioritySemaphore
from raydist.lab.scheduler import Scheduler
from raydist.models.checkpoint import Checkpoint
from raydist.models.model import Model
from raydist.models.spec import parse_model


class Listing(Scheduler):
    def __init__(self, node, max_loaded=None):
        models = {
            name: Model(parse_model(name), name, name, Checkpoint(name, "")) for name in "abc"
        }
        super().__init__(models, Capacity((node,)), max_loaded)
        self.loaded, self.busy, self.most_loaded, self.most_busy, self.sent = set(), set(), 0, 0, []

    async def load(self, model, demand):
        self.loaded.add(model.label)
        self.most_loaded = max(self.most_loaded, len(self.loaded))
        return model.label

    async def wait_until_up(self, model, app):
        await asyncio.sleep(0)

    async def unload(self, app):
        assert app not in self.busy
        self.loaded.remove(app)

    async def send(self, app, batch, settled=None):
        assert app in self.loaded
        self.busy.add(app)
        self.most_busy = max(self.most_busy, len(self.busy))
        await asyncio.sleep(0.001)
        self.busy.remove(app)
        self.sent += [(app, item) for item in batch]

    async def work(self, send):
        await self.preload()
        runs = [self.run(name, "answering", range(300), send) for name in "abc"]
        await asyncio.gather(*runs, return_exceptions=True)
        if self.failure:
            raise self.failure


@pytest.mark.parametrize(
    ("node", "max_loaded", "loaded", "busy"),
    [
        (Node(8, gpus=3), None, 3, 3),
        (Node(8, gpus=2), None, 2, 2),
        (Node(8, gpus=3), 1, 1, 1),
        (Node(2), None, 3, 1),
        (Node(2, memory=3.5e9), None, 2, 1),
    ],
)
def test_models_take_turns_where_they_do_not_fit(node, max_loaded, loaded, busy):
    scheduler = Listing(node, max_loaded)
    asyncio.run(scheduler.work(scheduler.send))
    assert (scheduler.most_loaded, scheduler.most_busy) == (loaded, busy)
    assert sorted(scheduler.sent) == [(name, item) for name in "abc" for item in range(300)]


def test_after_a_failure_no_model_starts_another_batch():
    scheduler = Listing(Node(8, gpus=3))

    async def send(app, batch, settled):
        if app == "c":
            raise RunError("c failed.")
        await scheduler.send(app, batch)

    with pytest.raises(RunError, match="c failed"):
        asyncio.run(scheduler.work(send))
    assert sorted(scheduler.sent) == [(name, item) for name in "ab" for item in range(150)]


def test_a_free_place_goes_to_the_lowest_priority_and_a_cancelled_waiter_takes_none():
    async def run():
        room, order = PrioritySemaphore(1), []

        async def work(name, priority):
            async with room.taken(priority):
                order.append(name)
                await asyncio.sleep(0)

        tasks = [
            asyncio.create_task(work(*each)) for each in zip("abcde", [5, 2, 0, 1, 1], strict=True)
        ]
        await asyncio.sleep(0)
        tasks[2].cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        return "".join(order)

    assert asyncio.run(run()) == "adeb"
