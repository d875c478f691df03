import pytest

from ml.cache import FeatureCache
from ml.renderings import learners
from tests.ml.renderings import studio


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return FeatureCache(tmp_path_factory.mktemp("cache"), 10**9)


@pytest.fixture(scope="session")
def learner(cache, tmp_path_factory):
    return learners.create("position", cache=cache, weights=tmp_path_factory.mktemp("weights"))


@pytest.fixture(scope="session")
def pool():
    return studio.cars(180, seed=0)


@pytest.fixture(scope="session")
def fresh():
    return studio.cars(45, seed=1)


@pytest.fixture(scope="session")
def model(learner, pool):
    return learner.fit(studio.renderings(pool), studio.labels(pool, 45), seed=0)
