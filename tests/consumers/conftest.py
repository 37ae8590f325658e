import pytest

from .naga import Naga


@pytest.fixture(scope="session")
def naga(webgpu):
    """Asking for `webgpu` shows that wgpu and a driver are there."""
    judge = Naga()
    yield judge
    judge.close()
