import numpy as np

from saliency_core.base.files import atomic_path
from saliency_core.training.data.cache import ArrayCache


def test_cache_removes_partial_file_of_interrupted_write(tmp_path):
    cache = ArrayCache(tmp_path)
    path = cache.store("key", lambda: np.zeros(3))
    path.unlink()
    interrupted_write = atomic_path(path)
    interrupted_write.__enter__().write_bytes(b"half")
    cache.store("key", lambda: np.zeros(3))
    assert list(path.parent.iterdir()) == [path]
