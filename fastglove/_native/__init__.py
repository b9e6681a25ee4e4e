"""Cython kernels. They take arrays and return numbers: no files, no threads, no printing."""
