"""An LRU cache of predictions, so that editing a region does not run the model again."""

import threading
from collections.abc import Callable, Hashable
from operator import attrgetter
from pathlib import Path
from typing import Any, Protocol
from weakref import WeakValueDictionary

from cachetools import Cache, LRUCache

from saliency_app.web import limits
from saliency_core import Prediction


class CacheEntry(Protocol):
    @property
    def byte_count(self) -> int: ...

    @property
    def oldest_file(self) -> Path:
        """The file whose deletion makes the entry stale."""


_cache = LRUCache[Hashable, CacheEntry](limits.CACHE_MEGABYTES << 20, attrgetter("byte_count"))
_lock = threading.Lock()
_entry_locks = WeakValueDictionary[Hashable, threading.Lock]()


def count_grid_bytes(prediction: Prediction) -> int:
    grids = prediction.grid, prediction.view_grids, prediction.first_screen_view_grids
    return sum(grid.nbytes for grid in grids if grid is not None)


def get_entry(key: Hashable) -> Any:
    """Return the entry for `key`, or None if it is missing or stale."""
    with _lock:
        entry = _cache.get(key)
    return entry if entry and entry.oldest_file.exists() else None


def put_entry(key: Hashable, entry: CacheEntry) -> None:
    """Store `entry`, unless it is larger than the whole cache."""
    with _lock:
        _cache.pop(key, None)
        if entry.byte_count <= _cache.maxsize:
            _cache[key] = entry


def get_or_create_entry[T: CacheEntry](key: Hashable, create: Callable[[], T]) -> T:
    """Return the entry for `key`. Concurrent requests for a missing one call `create` once."""
    with _lock:
        entry_lock = _entry_locks.setdefault(key, threading.Lock())
    with entry_lock:
        if not (entry := get_entry(key)):
            put_entry(key, entry := create())
    return entry


def evict_stale_entries() -> None:
    with _lock:
        for key in list(_cache):
            # LRUCache's own lookup would mark every entry as recently used.
            if not Cache.__getitem__(_cache, key).oldest_file.exists():
                del _cache[key]
