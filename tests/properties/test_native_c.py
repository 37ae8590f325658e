import pytest

import nirpy
from tests.support import native_c


@pytest.fixture(autouse=True)
def compilers(program):
    for name in ("clang-15", "llvm-spirv-15", "spirv-val"):
        program(name)


@pytest.mark.parametrize("pipeline", ["O", "lower_memcpy,O"])
@pytest.mark.parametrize("seed", range(4))
def test_optimized_kernels_compute_what_native_code_does(tmp_path, seed, pipeline):
    native_c.check(seed, tmp_path, pipeline)


def test_a_lost_store_is_noticed(tmp_path):
    def drop_last_store(function, context):
        stores = [
            i for i in function.actions() if isinstance(i, nirpy.ir.Intrinsic) and i.write_mask
        ]
        for store in stores[-1:]:
            store.remove()
        return bool(stores)

    with pytest.raises(AssertionError, match="seed 1, kernel k"):
        native_c.check(1, tmp_path, ["O", nirpy.function_pass("drop", "", drop_last_store)])
