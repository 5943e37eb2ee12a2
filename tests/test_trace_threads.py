"""Idle threads, and exits that wait."""

import pytest
from tracing import on_each_python, trace

WORKER = """
import queue, threading
JOBS = queue.Queue()

def work():
    best = None
    while True:
        job = JOBS.get()
        {}
        JOBS.task_done()

threading.Thread(target=work, daemon=True).start()
{}
JOBS.join()
"""
SEND = "JOBS.put(bytearray(1_000_000))"
BRIEFLY = ("--exit-timeout", "1")


@on_each_python
def test_an_idle_thread_keeps_its_job(workspace, python):
    traced = trace(workspace, WORKER.format("size = len(job)", SEND), python)
    assert traced.lines == ["job = JOBS.get()"]
    assert traced.findings[0]["message"] == "an idle thread keeps its last job (1.0 MB) in `job`"


@pytest.mark.parametrize(
    ("work", "send"),
    [
        ("del job", SEND),
        ("best = best or job", SEND),
        ("pass", "kept = bytearray(1_000_000); JOBS.put(kept)"),
        ("pass", "JOBS.put([1, 2])"),
    ],
)
def test_a_job_that_is_needed_or_small_is_not_reported(workspace, work, send):
    assert trace(workspace, WORKER.format(work, send)).findings == []


@on_each_python
def test_a_stuck_thread_is_reported_at_its_start(workspace, python):
    code = """
        import queue, threading
        def work():
            queue.Queue().get()
        worker = threading.Thread(target=work)
        worker.start()
        print("done")
    """
    traced = trace(workspace, code, python, flags=("--exit-timeout", "1000"))
    assert (traced.lines, traced.findings[0]["confidence"]) == (["worker.start()"], "high")
    assert traced.trail == [
        ("worker = threading.Thread(target=work)", "makes the thread"),
        ("queue.Queue().get()", "waits here"),
    ]
    assert traced.run.stdout.startswith("done\n")


@on_each_python
@pytest.mark.parametrize(
    "last",
    [
        "threading.Thread(target=poll).start()",
        "threading.Timer(3600, print).start()",
        "concurrent.futures.ThreadPoolExecutor().submit(poll)",
        "one = threading.Thread(target=poll, daemon=True); one.start(); atexit.register(one.join)",
        "multiprocessing.get_context('fork').Process(target=time.sleep, args=(999,)).start()",
    ],
)
def test_other_waits_end_after_the_timeout(workspace, python, last):
    imports = "import atexit, concurrent.futures, multiprocessing, threading, time\n"
    code = f"{imports}def poll():\n    while True:\n        time.sleep(0.05)\n{last}\n"
    traced = trace(workspace, code, python, flags=BRIEFLY)
    assert (traced.lines, traced.findings[0]["effect"]) == ([last], "hang")


@pytest.mark.parametrize(
    "kind", ["threading.Thread", "multiprocessing.get_context('fork').Process"]
)
def test_what_computes_is_left_to_finish(workspace, kind):
    code = f"""
        import multiprocessing, threading, time
        def work(end=time.monotonic() + 3):
            while time.monotonic() < end:
                sum(range(1000))
            print("finished")
        {kind}(None, work).start()
    """
    traced = trace(workspace, code, flags=BRIEFLY)
    assert (traced.findings, traced.run.stdout) == ([], "finished\n")


def test_a_thread_that_an_alarm_will_wake_is_given_the_timeout(workspace):
    code = """
        import signal, threading
        due = threading.Event()
        signal.signal(signal.SIGALRM, lambda *_: due.set())
        threading.Thread(target=lambda: (due.wait(), print("woken"))).start()
        signal.alarm(3)
    """
    traced = trace(workspace, code, flags=("--exit-timeout", "1000"))
    assert (traced.findings, traced.run.stdout) == ([], "woken\n")


def test_a_shutdown_that_hangs_in_native_code_is_ended(workspace):
    code = """
        import atexit, ctypes
        lock, libc = ctypes.create_string_buffer(64), ctypes.CDLL(None)
        libc.pthread_mutex_lock(lock)
        atexit.register(libc.pthread_mutex_lock, lock)
    """
    traced = trace(workspace, code, flags=("--exit-timeout", "0.1"))
    assert "hung in native code" in traced.gaps[0]
