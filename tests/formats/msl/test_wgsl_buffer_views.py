import pytest

pytest.importorskip("numpy")
from tests.support.buffer_views import CASES, case


@pytest.mark.parametrize("name", CASES)
def test_views_read_and_write_the_same_bytes_on_metal(name, run_job):
    source, job, expected = case(name)
    assert run_job(source, job, True)[0, 0][: len(expected)] == expected
