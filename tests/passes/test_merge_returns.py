def test_returns_become_jumps_to_one(rewrites):
    rewrites("""
      + body: scope {
        if %c {
      -     return
      +     break body
        }
        @use (%x)
      + }
    """)


def test_a_single_return_stays(keeps):
    keeps("if %c {\n@use (%x)\n}")
