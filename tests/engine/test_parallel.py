import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from threadpoolctl import threadpool_info, threadpool_limits

from engine.parallel import side_by_side


def test_callers_that_overlap_leave_blas_its_own_threads():
    begun = Event()

    def first(_):
        begun.set()
        time.sleep(0.1)

    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as other:
        before = threadpool_info()
        earlier = other.submit(side_by_side, first, [None])
        begun.wait()
        side_by_side(lambda _: earlier.result(), [None])  # the later one also ends later
        assert threadpool_info() == before
