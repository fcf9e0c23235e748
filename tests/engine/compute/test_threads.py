import threading

from engine._compute.threads import CORES, in_parallel, parallel_map, without_queueing


def test_urgent_work_takes_back_what_a_busy_pool_has_not_begun():
    busy, release, waits = threading.Semaphore(0), threading.Event(), []

    def block(_):
        busy.release()
        waits.append(release.wait(30))

    large = threading.Thread(target=in_parallel, args=(block, CORES + 1, 1))
    large.start()
    for _ in range(CORES):
        busy.acquire()
    with without_queueing():
        done = parallel_map(lambda item: (item, threading.current_thread()), range(3))
    release.set()
    large.join()
    assert done == [(item, threading.current_thread()) for item in range(3)]
    assert all(waits)
