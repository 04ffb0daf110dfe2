"""Block-quantized collectives among the processes or threads of one Linux host.

Arrays are contiguous NumPy arrays or CPU torch tensors. Calls use them without a copy, and release
the GIL.
"""

from . import _native
from ._communicator import Communicator
from ._format import Format, dequantize, quantize
from ._native import GroupError
from ._options import GroupOptions

__all__ = ["Communicator", "Format", "GroupError", "GroupOptions", "dequantize", "quantize"]
__version__: str = _native.version
