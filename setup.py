"""Builds the native kernels. FASTGLOVE_CHECKED=1 turns Cython's bounds checks on."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

NATIVE = Path("fastglove/_native")
SIMD = NATIVE / "simd"
CHECKED = os.environ.get("FASTGLOVE_CHECKED") == "1"
# Only the fused multiply-adds that we write, so that bits do not follow the compiler.
FLAGS = ["-O3", "-g0", "-fwrapv", "-ffp-contract=off", "-fno-math-errno", "-Wno-psabi"]
LINK_FLAGS = []
OPTIONS = {"parallel": os.cpu_count()}

if sysconfig.get_platform() == "win-amd64":
    # MSVC lacks the vector types of the SIMD loops. MinGW's GCC has them, but takes the stack
    # to be aligned for AVX, which on Windows it is not.
    OPTIONS["compiler"] = "mingw32"
    FLAGS += ["-DMS_WIN64", "-DNDEBUG", "-Wa,-muse-unaligned-vector-move"]
    LINK_FLAGS += ["-static-libgcc"]


def extension(source: Path) -> Extension:
    # One module links the SIMD loops; the others reach them through it.
    loops = sorted(SIMD.glob("*.c")) if source.stem == "dispatch" else []
    return Extension(
        f"fastglove._native.{source.stem}",
        [str(path) for path in (source, *loops)],
        include_dirs=[str(SIMD)],
        depends=[str(path) for path in sorted(SIMD.glob("*.h"))],
        extra_compile_args=FLAGS,
        extra_link_args=LINK_FLAGS,
    )


setup(
    ext_modules=cythonize(
        [extension(source) for source in sorted(NATIVE.glob("*.pyx"))],
        build_dir="build/checked" if CHECKED else "build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            # No module has state of its own, and threads share only what they read.
            "freethreading_compatible": True,
        },
    ),
    options={"build_ext": OPTIONS},
)
