import itertools
import os
import signal
import time
from functools import partial

import pytest

from ctfcalc import parallel
from ctfcalc.errors import InputError
from ctfcalc.parallel import ordered_map


def test_results_keep_their_order_across_windows(monkeypatch):
    monkeypatch.setattr(parallel, "WINDOW", 70)
    assert list(ordered_map(str, range(300), jobs=2)) == list(map(str, range(300)))
    assert list(ordered_map(str, [], jobs=2)) == []


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("jobs", [1, 2])
def test_an_endless_input_is_read_only_a_window_ahead(jobs, monkeypatch):
    monkeypatch.setattr(parallel, "WINDOW", 50)
    numbers = itertools.count()
    results = ordered_map(abs, numbers, jobs)
    assert list(itertools.islice(results, 3)) == [0, 1, 2]
    results.close()
    assert next(numbers) <= 50


def test_no_jobs_is_refused():
    with pytest.raises(InputError, match="jobs"):
        ordered_map(abs, [1], jobs=0)


def test_a_killed_process_is_reported():
    with pytest.raises(ChildProcessError, match="killed"):
        list(ordered_map(os._exit, [1], jobs=2))


def test_a_cluster_survives_a_worker_that_is_killed_midway(tmp_path):
    distributed = pytest.importorskip("distributed")

    def square(mark, number):
        if number == 60 and not mark.exists():
            mark.write_text("killed")
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.002)
        return number * number

    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path,
    ) as cluster:
        work = partial(square, tmp_path / "mark")
        results = list(ordered_map(work, range(200), scheduler=cluster.scheduler_address))
    assert (tmp_path / "mark").exists()
    assert results == [number * number for number in range(200)]
