"""The benchmarks. docs/reference/benchmarks.md gives their method and results."""

import os
import tempfile

# The peers are held to the instructions that nce is held to.
if os.environ.get("NCE_KERNELS") == "avx2":
    os.environ.update(
        XLA_FLAGS="--xla_cpu_max_isa=AVX2",
        ATEN_CPU_CAPABILITY="avx2",
        MKL_ENABLE_INSTRUCTIONS="AVX2",
        ONEDNN_MAX_CPU_ISA="AVX2",
        TORCHINDUCTOR_CACHE_DIR=tempfile.mkdtemp(),  # its cache does not tell the two apart
        OPENBLAS_CORETYPE="Haswell",
    )
