import pytest

from ..formats.conftest import make_job, webgpu  # noqa: F401
from ..formats.spirv.conftest import tools  # noqa: F401
from ..properties.conftest import native_c  # noqa: F401
from .naga import Naga


@pytest.fixture(scope="session")
def naga(webgpu):  # noqa: F811
    """Asking for `webgpu` shows that wgpu and a driver are there."""
    judge = Naga()
    yield judge
    judge.close()
