import os
import threading
from dataclasses import replace

import numpy as np
import pytest

import saliency_core
from tests.support.helpers import run_python


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="only Linux has taskset")
def test_inference_threads_respect_process_affinity():
    core = min(os.sched_getaffinity(0))
    script = f"""
import os
os.sched_setaffinity(0, [{core}])
import numpy, saliency_core
model = saliency_core.load()
model.predict(numpy.zeros((480, 640), "uint8")).density
print(set().union(*(os.sched_getaffinity(int(id)) for id in os.listdir("/proc/self/task"))))
"""
    run = run_python("-c", script)
    assert run.stdout.strip() == str({core}), run.stderr


@pytest.mark.parametrize("steady", [False, True])
def test_threaded_prediction_equals_sequential_prediction(fast, steady):
    page = np.random.default_rng(0).integers(0, 255, (60, 40, 3), np.uint8)
    threaded, sequential = (
        model.predict(page, screen_height=40, steady=steady).grid
        for model in (fast, replace(fast, use_thread_pool=False))
    )
    np.testing.assert_array_equal(threaded, sequential)


@pytest.mark.parametrize(("threads", "uses_calling_thread"), [(1, True), (None, False)])
def test_thread_limited_model_runs_in_calling_thread(threads, uses_calling_thread):
    thread_ids = set()

    def predict_raw(pixels):
        thread_ids.add(threading.get_ident())
        return np.ones((4, 4))

    model = replace(saliency_core.load(threads=threads), predict_raw=predict_raw)
    model.predict(np.zeros((48, 64), np.uint8), steady=True)
    assert (thread_ids == {threading.get_ident()}) == uses_calling_thread
