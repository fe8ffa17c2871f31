"""Jobs in their own processes."""

import asyncio
import multiprocessing

from ctfcalc.cli.workbench.protocol import Job, Upload
from ctfcalc.cli.workbench.workers import Workers

TEXT = "graph { Z -> X -> Y; Z -> Y }\nATE(X, Y)"
ROWS = "".join(f"{z},{x},{y}\n" * 5 for z in range(100) for x in (0, 1) for y in (0, 1))
TABLE = Upload("table.csv", f"Z,X,Y\n{ROWS}".encode())
ENDLESS = {
    "text": TEXT,
    "question": 0,
    "view": "estimate",
    "labels": ["obs"],
    "options": "--estimator counting --type Z=category --draws 1000000",
}


def test_a_long_job_shows_progress_blocks_nothing_and_is_stopped(monkeypatch):
    async def use(workers):
        before = set(multiprocessing.active_children())
        long = workers.run(Job("show", ENDLESS, [TABLE], {}))
        progress = (await anext(long))["progress"]
        assert 0 <= progress["done"] < progress["total"]
        (other,) = [message async for message in workers.run(Job("outline", {"text": TEXT}, [], {}))]
        assert other["result"]["names"] == ["Z", "X", "Y"]
        (busy,) = set(multiprocessing.active_children()) - before - {each.process for each in workers.idle}
        await long.aclose()
        while busy.is_alive():
            await asyncio.sleep(0.05)

    monkeypatch.setenv("PYTHONSAFEPATH", "")  # so that it is put back
    workers = Workers()
    try:
        asyncio.run(asyncio.wait_for(use(workers), 120))
    finally:
        for worker in workers.idle:
            worker.stop()
