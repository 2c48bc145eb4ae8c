import pytest

import radmap_core


def _woods(seed):
    return radmap_core.simulate(size=560, level=8000, forest=True, windows=True, walk=True, seed=seed)


@pytest.fixture(scope="session")
def woods():
    return _woods(2)


@pytest.fixture(scope="session")
def other_woods():
    return _woods(1)


@pytest.fixture(scope="session")
def field():
    """Flat and bare, with no background: ground that the physics describes exactly."""
    return radmap_core.simulate(size=500, hills=0, walk=True)
