"""What `nirpy` exports: it joins the formats, the passes and the pass manager."""

from nirpy.api import copying
from nirpy.api.writing import msl_binding_map

__all__ = ["msl_binding_map"]

copying.register()
