"""The SIMD variants that this CPU can run."""

cdef extern from "kernels.h":
    const Kernels *baseline_kernels()
    const Kernels *avx2_kernels()
    const Kernels *avx512_kernels()

PADDING = WIDEST
DOCUMENT_END_ID = DOCUMENT_END
TEXT_END_ID = TEXT_END


cdef const Kernels *find(str name):
    if name == "avx512":
        return avx512_kernels()
    if name == "avx2":
        return avx2_kernels()
    return baseline_kernels() if name == "baseline" else NULL


def runnable():
    """The variants that run here, fastest first."""
    return [name for name in ("avx512", "avx2", "baseline") if find(name) != NULL]


cdef class Simd:
    """One variant's loops, to hand to a kernel."""

    def __cinit__(self, str name):
        self.kernels = find(name)
        self.name = name
        if self.kernels == NULL:
            raise ValueError(f"this CPU cannot run {name}")

    @property
    def lanes(self):
        return self.kernels.lanes
