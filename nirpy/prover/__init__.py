"""Prove that one shader refines another, for all inputs.

`execution` and `loops` run both programs on `terms`. Most pairs come out as the very same terms.
`induction` pairs their loops, `refinement` narrows down what still differs, and only that goes to
the solver. Like the interpreter, the prover shares nothing with the analyses and passes that it
checks.
"""

from nirpy.prover.proving import prove
from nirpy.prover.verdict import Proof

__all__ = ["Proof", "prove"]
