import numpy as np
import pytest

import lsqcore as lq


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def restore_threads():
    before = lq.get_num_threads()
    yield
    lq.set_num_threads(before)
