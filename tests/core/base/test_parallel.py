import os
import threading

import pytest
from threadpoolctl import threadpool_limits

from saliency_core.base import parallel
from saliency_core.base.parallel import count_usable_cores, limit_blas_threads, parallel_map

V1_QUOTA, V1_PERIOD = "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"


@pytest.mark.parametrize(
    ("files", "cpu_cores", "expected"),
    [
        ({}, "", 12),
        ({}, "2", 2),
        ({}, "0.5", 1),
        ({}, "32", 12),
        ({"cpu.max": "max 100000\n"}, "", 12),
        ({"cpu.max": "250000 100000\n"}, "8", 3),
        ({V1_QUOTA: "-1\n", V1_PERIOD: "100000\n"}, "", 12),
        ({V1_QUOTA: "200000\n", V1_PERIOD: "50000\n"}, "", 4),
    ],
)
def test_core_count_is_the_lowest_limit(tmp_path, monkeypatch, files, cpu_cores, expected):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 12)
    monkeypatch.setenv("CPU_CORES", cpu_cores)
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert count_usable_cores(tmp_path) == expected


def test_nested_parallel_map_runs_in_calling_thread():
    def is_single_threaded(_):
        thread_ids = parallel_map(lambda _: threading.get_ident(), range(5))
        return set(thread_ids) == {threading.get_ident()}

    assert all(parallel_map(is_single_threaded, range(3)))


def test_blas_limit_holds_until_last_holder_exits():
    def get_thread_counts():
        return {
            pool["num_threads"]
            for pool in parallel._get_threadpool_controller().select(user_api="blas").info()
        }

    if not get_thread_counts():
        pytest.skip("The BLAS library has no thread limit.")
    with threadpool_limits(2, "blas"):
        first, second = limit_blas_threads(), limit_blas_threads()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert get_thread_counts() == {1}
        second.__exit__(None, None, None)
        assert get_thread_counts() == {2}


def test_parallel_map_keeps_order_and_bounds_read_ahead():
    items = iter(range(1000))
    results = parallel_map(str, items)
    assert [next(results), next(results)] == ["0", "1"]
    results.close()
    assert next(items) == max(2 * parallel.WORKER_COUNT, 4) + 2
