import os
import shutil

import numpy as np

from ml.cache import FeatureCache

FEATURES = {"features": np.arange(500, dtype=np.float16)}


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_features_are_found_by_recipe_and_key_from_another_process(tmp_path):
    FeatureCache(tmp_path, 10**6).put("recipe", "key", FEATURES)
    other = FeatureCache(tmp_path, 10**6)
    np.testing.assert_array_equal(other.get("recipe", "key")["features"], FEATURES["features"])
    assert other.get("other recipe", "key") is None
    assert other.get("recipe", "other key") is None


def test_the_cap_holds_and_what_was_used_longest_ago_goes(tmp_path):
    cache = FeatureCache(tmp_path, 10_000)
    for key in range(30):
        cache.put("recipe", str(key), FEATURES)
        # File times are too coarse to order writes this quick.
        for path in files(tmp_path):
            os.utime(path, (0, path.stat().st_mtime - 10))
        assert cache.get("recipe", "0")
        assert sum(path.stat().st_size for path in files(tmp_path)) <= 10_000
    assert cache.get("recipe", "29")
    assert cache.get("recipe", "1") is None


def test_a_truncated_file_counts_as_absent(tmp_path):
    cache = FeatureCache(tmp_path, 10**6)
    cache.put("recipe", "key", FEATURES)
    os.truncate(files(tmp_path)[0], 300)
    assert cache.get("recipe", "key") is None


def test_what_a_killed_writer_left_is_cleared(tmp_path):
    (tmp_path / "00").mkdir()
    (tmp_path / "00/left.partial").write_bytes(bytes(9_900))
    FeatureCache(tmp_path, 10_000).put("recipe", "key", FEATURES)
    assert [path.suffix for path in files(tmp_path)] == [".safetensors"]


def test_only_wanted_keys_are_kept_whatever_their_recipe_or_the_layout_that_wrote_them(tmp_path):
    cache = FeatureCache(tmp_path, 10**6)
    for recipe in ("one", "two"):
        cache.put(recipe, "kept/a.b.png", FEATURES)
        cache.put(recipe, "erased", FEATURES)
    (tmp_path / "ab").mkdir(exist_ok=True)
    (tmp_path / f"ab/{'ab' * 32}.safetensors").write_bytes(b"named by a hash of recipe and key")
    cache.keep_only(lambda keys: keys & {"kept/a.b.png"})
    assert len(files(tmp_path)) == 2
    assert cache.get("one", "kept/a.b.png")
    assert cache.get("two", "kept/a.b.png")


def test_a_deleted_cache_is_rebuilt(tmp_path):
    cache = FeatureCache(tmp_path / "cache", 10**6)
    cache.put("recipe", "key", FEATURES)
    shutil.rmtree(cache.folder)
    assert cache.get("recipe", "key") is None
    cache.put("recipe", "key", FEATURES)
    assert cache.get("recipe", "key")
