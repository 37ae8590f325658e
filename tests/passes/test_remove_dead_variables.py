import pytest


def test_local_goes_with_its_writes(rewrites):
    rewrites(
        """
        - decl_var uint[4] t
        - %t = deref_var &t
        - %ti = deref_array &(*%t)[%i]
          %source = deref_var &source
        - @lifetime_start (%t)
        - @store_deref (%ti, %x)
        - @copy_deref (%ti, %source)
        - @memcpy_deref (%t, %source, 4)
          @use (%x)
        """,
        "decl_var ssbo uint source",
    )


@pytest.mark.parametrize("mode", ["shader_temp", "shared"])
def test_global_that_is_only_written(rewrites, mode):
    rewrites("- %t = deref_var &t\n- @store_deref (%t, %x)\n@use (%x)", f"- decl_var {mode} uint t")


@pytest.mark.parametrize(
    "variable",
    [
        "ssbo uint t",
        "ubo uint t",
        "shader_in uint t",
        "shader_out uint t",
        "uniform sampler2D t",
        "shared Block t",
        'constant uint t #[LinkageAttributes("t", Export)]',
    ],
)
def test_what_others_rely_on_stays_unused(keeps, variable):
    keeps("", f"struct Block (block) {{ uint word (offset=0) }}\ndecl_var {variable}")


@pytest.mark.parametrize(
    "use",
    [
        "%r = @load_deref (%t)",
        "@copy_deref (%out, %t)",
        "@memcpy_deref (%out, %t, 4)",
        "%r = @deref_atomic (%t, 1) (atomic_op=iadd)",
        "@store_deref (%out, %t)",
        "%r = bcsel %c, %t, %t",
        "@store_deref (%t, %x) (access=volatile)",
        "@copy_deref (%t, %out) (src_access=volatile)",
        "%port = deref_var &port\n@copy_deref (%t, %port)",
    ],
)
def test_use_that_keeps_it(keeps, use):
    keeps(
        f"%t = deref_var &t\n%out = deref_var &out\n{use}",
        "decl_var shared uint t\ndecl_var ssbo uint out\ndecl_var ssbo volatile uint port",
    )


def test_read_in_another_function(keeps):
    keeps("""
        decl_var shader_temp uint t
        impl show {
            %t = deref_var &t
            %r = @load_deref (%t)
        }
        impl main {
            %t = deref_var &t
            @store_deref (%t, 1)
            call show
        }
    """)


def test_variable_that_a_decoration_names(keeps):
    keeps("", "decl_var shared uint t\ndecl_var ssbo uint out #[CounterBuffer(&t)]")


@pytest.mark.parametrize("copy", ["@copy_deref (%t, %q)", "@memcpy_deref (%t, %q, 4)"])
@pytest.mark.parametrize("qualifier", ["volatile", ""])
def test_copy_through_a_selected_pointer(keeps, rewrites, copy, qualifier):
    check, mark = (keeps, "") if qualifier else (rewrites, "- ")
    check(
        f"""
        {mark}decl_var uint t
        {mark}%t = deref_var &t
        %plain = deref_var &plain
        %port = deref_var &port
        %either = bcsel %c, %plain, %port
        %q = deref_cast (uint *)%either (ssbo uint)
        {mark}{copy}
        @use (%x)
        """,
        f"decl_var ssbo uint plain\ndecl_var ssbo {qualifier} uint port",
    )


def test_a_table_that_only_fed_a_dead_variable_goes_too(result):
    text = """
        decl_var uint[2] table = { 5, 6 }
        %table = deref_var &table
        %entry = deref_array &(*%table)[%i]
        %value = @load_deref (%entry)
        %unread = deref_var &unread
        @store_deref (%unread, %value)
        @use (%x)
    """
    assert "decl_var" not in result(text, "decl_var shared uint unread", pipeline="O")
