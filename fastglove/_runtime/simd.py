"""Which SIMD variant runs."""

import os

from fastglove._native.dispatch import Simd, runnable
from fastglove._runtime.checks import one_of


def choose_simd() -> Simd:
    """The fastest variant that this CPU runs, unless FASTGLOVE_SIMD names another."""
    variants = runnable()
    wanted = os.environ.get("FASTGLOVE_SIMD", "").strip().lower() or variants[0]
    return Simd(one_of("FASTGLOVE_SIMD on this CPU", wanted, variants))
