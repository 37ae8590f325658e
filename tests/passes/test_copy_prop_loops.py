import pytest

from tests.support import loops
from tests.support.loops import loop

HEAD = loops.HEAD
SETUP = f"decl_var uint[4] mine = null\n{loops.SETUP}\n%mine = deref_var &mine\n%at = iand %j, 3"
CLEAN = "copy_prop_loops, dce"
READ = "%element = deref_array &(*%mine)[%at]\n%r = @load_deref (%element)\n@use (%r)"


def fill(source="table", index="%k"):
    return f"""
        %from = deref_array &(*%{source}_at)[{index}]
        %value = @load_deref (%from)
        %to = deref_array &(*%mine)[%k]
        @store_deref (%to, %value)
    """


def is_seen_through(text):
    return "loop" not in text and "&mine" not in text


def test_read_goes_to_the_original(rewrites):
    after = """
          %element = deref_array &(*%mine)[%at]
        - %r = @load_deref (%element)
        + %original = deref_array &(*%table_at)[%at]
        + %r = @load_deref (%original)
          @use (%r)
    """
    rewrites(loop(fill().replace("@store", "- @store"), "4", after=after))


def test_source_may_be_a_formula_of_the_counter(result):
    body = "%base = iand %x, 3\n%index = iadd %base, %k\n" + fill("a", "%index")
    after = "@store_deref (%apart, %x)\n" + READ
    assert is_seen_through(result(loop(body, "4", after=after), pipeline=CLEAN))


@pytest.mark.parametrize("bound", ["3", "%n"])
def test_read_of_a_partial_copy_tests_its_index(result, bound):
    text = result(loop(fill(), bound, after=READ), pipeline=CLEAN)
    assert is_seen_through(text)
    assert text.index("if ") < text.index("@load_deref")


def test_nest_that_fills_members(result):
    inner = loop(
        """
        %from_row = deref_array &(*%grid)[%o]
        %from = deref_array &(*%from_row)[%k]
        %value = @load_deref (%from)
        %to_row = deref_array &(*%cells)[%k]
        %to = deref_array &(*%to_row)[%o]
        %first = deref_struct &%to->first
        %second = deref_struct &%to->second
        %flipped = inot %value
        @store_deref (%first, %value)
        @store_deref (%second, %flipped)
        """,
        "2",
    )
    outer = loop("INNER", "4").replace("%k", "%o").replace("%next", "%on").replace("%more", "%m")
    text = f"""
        struct Pair {{ uint first; uint second }}
        decl_var uint[4][2] grid = {{ {{ 1, 2 }}, {{ 3, 4 }}, {{ 5, 6 }}, {{ 7, 8 }} }}
        impl main (uint i, uint j) {{
            decl_var Pair[2][4] cells
            %grid = deref_var &grid
            %cells = deref_var &cells
            {outer.replace("INNER", inner)}
            %y = iand %i, 1
            %x = iand %j, 3
            %row = deref_array &(*%cells)[%y]
            %cell = deref_array &(*%row)[%x]
            %member = deref_struct &%cell->second
            %r = @load_deref (%member)
            @use (%r)
        }}"""
    assert "&cells" not in result(text, pipeline="copy_prop_loops, remove_dead_variables, dce")


@pytest.mark.parametrize(
    "between",
    [
        "@store_deref (%b, %x)",
        "@barrier () (execution_scope=WORKGROUP)",
        "@barrier () (execution_scope=NONE, mem_semantics=REL, mem_modes=ssbo)",
        "%one = deref_array &(*%mine)[1]\n@store_deref (%one, %x)",
        "%all = @load_deref (%mine)\n@use (%all)",
    ],
)
def test_copy_or_source_changes_before_the_read(keeps, between):
    keeps(loop(fill("a"), "4", after=f"{between}\n{READ}"))


def test_source_changes_before_the_next_trip_reads(keeps):
    later = loop(READ + "\n@store_deref (%a, %x)").replace("%k", "%o").replace("%next", "%on")
    keeps(loop(fill("a"), "4", after=later.replace("%more", "%m")))


@pytest.mark.parametrize(
    "body",
    [
        "if %c {\nbreak\n}\n" + fill(),
        "if %c {\ncontinue\n}\n" + fill(),
        f"if %c {{\n{fill()}\n}}",
        fill("flags"),
        fill("pushed"),
    ],
    ids=["break", "continue", "branch", "coherent", "push constant"],
)
def test_loop_that_is_no_plain_copy(keeps, body):
    keeps(loop(body, "4", after=READ))


def test_loop_that_may_not_run(keeps):
    keeps(f"if %c {{\n{loop(fill(), '4')}\n}}\n{READ}")


def test_partial_copy_over_older_contents(keeps):
    keeps(
        loop(
            fill(),
            "%n",
            ahead="%one = deref_array &(*%mine)[1]\n@store_deref (%one, %x)",
            after=READ,
        )
    )


def test_cache_that_unrolling_puts_in_registers_stays(keeps):
    keeps(loop(fill(), "4", after=READ.replace("%at", "2")))


def counting(start, step, test, is_test_first):
    check = f"%more = {test}\nif %more {{\n}} else {{\nbreak\n}}"
    parts = [check, fill()] if is_test_first else [fill(), check]
    return f"loop {{\n%k = phi {start}, %next\n%next = {step}\n{parts[0]}\n{parts[1]}\n}}\n{READ}"


@pytest.mark.parametrize(
    "shape",
    [
        (3, "isub %k, 1", "ige %k, 0", True),
        (0, "iadd %k, 1", "ige 3, %k", True),
        (0, "iadd %k, 1", "ult %next, 4", False),
    ],
)
def test_other_ways_to_count(result, shape):
    assert is_seen_through(result(counting(*shape), pipeline=CLEAN))


@pytest.mark.parametrize(
    "shape",
    [
        (3, "isub %k, 1", "ilt 0, %k", True),
        (1, "iadd %k, 1", "ult %k, 4", True),
        (0, "iadd %k, 2", "ult %k, 4", True),
        (0, "iadd %k, 1", "ult %next, 3", False),
    ],
)
def test_counts_that_miss_an_element(keeps, shape):
    keeps(counting(*shape))


def by_parts(second):
    body = f"""
        %from = deref_array &(*%rows)[%k]
        %row = @load_deref (%from)
        %to = deref_array &(*%copy)[%k]
        %to0 = deref_array &(*%to)[0]
        %to1 = deref_array &(*%to)[1]
        %part0 = extract %row [0]
        %part1 = extract %row [{second}]
        @store_deref (%to0, %part0)
        @store_deref (%to1, %part1)
    """
    return f"""
        decl_var uint[2][2] rows = {{ {{ 1, 2 }}, {{ 3, 4 }} }}
        impl main (uint i) {{
            decl_var uint[2][2] copy
            %rows = deref_var &rows
            %copy = deref_var &copy
            {loop(body, "2")}
            %at = iand %i, 1
            %outer = deref_array &(*%copy)[%at]
            %inner = deref_array &(*%outer)[%at]
            %r = @load_deref (%inner)
            @use (%r)
        }}"""


def test_element_stored_part_by_part(result, keeps):
    assert "&copy" not in result(by_parts(1), pipeline=CLEAN)
    keeps(by_parts(0))


@pytest.mark.parametrize("is_in_loop", [True, False])
def test_source_is_overwritten_next_to_the_element_that_a_trip_copies(keeps, is_in_loop):
    copy = "%ahead = iadd %k, 1\n" + fill("a", "%ahead")
    store = "%behind = deref_array &(*%a_at)[%k]\n@store_deref (%behind, %x)\n"
    keeps(
        loop(copy + store, "4", after=READ) if is_in_loop else loop(copy, "4", after=store + READ)
    )


def flattened(rows, columns, width, source="%flat"):
    body = f"%row = imul %o, {width}\n%flat = iadd %row, %k\n%turned = isub %flat, %o\n"
    inner = loop(body + fill(index=source).replace("mine)[%k]", "mine)[%flat]"), columns)
    outer = loop("INNER", rows).replace("%k", "%o").replace("%next", "%on").replace("%more", "%m")
    return outer.replace("INNER", inner) + READ


@pytest.mark.parametrize("source", ["%flat", "%turned"])
def test_nest_with_a_flattened_index(result, source):
    text = result(flattened("2", "2", 2, source), pipeline=CLEAN)
    assert is_seen_through(text)
    assert ("udiv" in text) == (source == "%turned")


@pytest.mark.parametrize(
    "shape", [("1", "2", 2), ("2", "1", 2), ("2", "%n", 2), ("2", "2", 1), ("1", "3", 3)]
)
def test_flattened_index_that_misses_an_element(keeps, shape):
    keeps(flattened(*shape))
