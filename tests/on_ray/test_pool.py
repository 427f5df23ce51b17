import asyncio
import os
import time

import ray

from raydist.cluster.pool import ActorPool


def test_a_pool_grows_while_work_waits_and_no_further_than_its_limit():
    @ray.remote(num_cpus=0)
    class Slow:
        def ready(self):
            pass

        def work(self):
            time.sleep(0.2)
            return os.getpid()

    extras = []

    def spawn(name, extra):
        extras.append(extra)
        return Slow.options(name=name).remote()

    async def workers_used():
        pool, pids = ActorPool("slow", spawn, most=2, at_once=1, patience=0.1), set()
        for _ in range(100):
            calls = [pool.call(lambda actor: actor.work.remote()) for _ in range(4)]
            pids.update(await asyncio.gather(*calls))
            if len(pids) > 1:
                break
        return len(pids)

    assert asyncio.run(workers_used()) == 2
    assert extras == [False, True]
