import gc
import os

# The tests already run on every core, so a pool of threads in each would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_collection_finish():
    """Spare the collector its walks over the libraries and the collected tests, which all live to the end."""
    gc.freeze()
    gc.set_threshold(10_000)
