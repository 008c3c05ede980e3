"""The environment of a timed process: with all the host's instructions, or with AVX2 alone."""

import os

INSTRUCTIONS = ("host", "avx2")

_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def environment(instructions):
    """An OpenBLAS that the shell has pinned to an older core would flatter us, so it is freed."""
    free = {name: own for name, own in os.environ.items() if not name.startswith("OPENBLAS_")}
    return free | (_AVX2 if instructions == "avx2" else {})
