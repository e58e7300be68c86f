import matplotlib
import numpy as np
import pytest
from hypothesis import settings

from nnduality import load_mnist

matplotlib.use("Agg")
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def mnist():
    images = load_mnist()[0]
    images.flags.writeable = False
    return images


@pytest.fixture
def rng():
    return np.random.default_rng(0)
