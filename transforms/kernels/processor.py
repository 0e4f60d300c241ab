"""What the processor that Numba compiles for can do."""

import llvmlite.binding as llvm
from numba import config

_NAME = config.CPU_NAME or llvm.get_host_cpu_name()
_FEATURES = (llvm.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")

# Early Ryzens have PEXT, but take hundreds of cycles over it.
HAS_PEXT = "+bmi2" in _FEATURES and _NAME not in ("bdver4", "znver1", "znver2")
HAS_VECTOR_POPCOUNT = "+avx512vpopcntdq" in _FEATURES
