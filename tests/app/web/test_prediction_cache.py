from types import SimpleNamespace

import pytest
from cachetools import LRUCache

from saliency_app.web import prediction_cache


@pytest.fixture
def add_entry(monkeypatch, tmp_path):
    """A function that adds an entry to an empty cache with a capacity of 100 bytes."""
    monkeypatch.setattr(
        prediction_cache, "_cache", LRUCache(100, prediction_cache._cache.getsizeof)
    )

    def add_sized_entry(key, byte_count):
        (path := tmp_path / key).touch()
        prediction_cache.put_entry(key, SimpleNamespace(byte_count=byte_count, oldest_file=path))
        return path

    return add_sized_entry


def list_cached_keys(keys):
    return [key for key in keys if prediction_cache.get_entry(key)]


def test_least_recently_used_entry_is_evicted_even_after_a_cleanup(add_entry):
    add_entry("a", 40)
    add_entry("b", 40)
    prediction_cache.get_entry("a")
    prediction_cache.evict_stale_entries()
    add_entry("c", 40)
    assert list_cached_keys("abc") == ["a", "c"]


def test_entry_larger_than_the_cache_is_not_stored(add_entry):
    add_entry("a", 40)
    add_entry("b", 101)
    assert list_cached_keys("ab") == ["a"]


def test_entry_is_stale_once_its_file_is_deleted(add_entry):
    add_entry("a", 40).unlink()
    assert prediction_cache.get_entry("a") is None
    prediction_cache.evict_stale_entries()
    assert prediction_cache._cache.currsize == 0
