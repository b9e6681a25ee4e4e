# How threads without the GIL tell each other where they are, and wait.
from libc.stdint cimport int32_t

cdef extern from * nogil:
    """
    #define fg_load(at) __atomic_load_n(at, __ATOMIC_ACQUIRE)
    #define fg_publish(at, value) __atomic_store_n(at, value, __ATOMIC_RELEASE)
    #define fg_add_one(at) __atomic_fetch_add(at, 1, __ATOMIC_RELAXED)
    #ifdef _WIN32
    __declspec(dllimport) void __stdcall Sleep(unsigned long);
    #define fg_nap(is_long) Sleep(is_long)
    #else
    #include <sched.h>
    #include <unistd.h>
    #define fg_nap(is_long) ((is_long) ? usleep(50) : sched_yield())
    #endif
    """
    int32_t load "fg_load"(const int32_t *at)
    void publish "fg_publish"(int32_t *at, int32_t value)
    int32_t add_one "fg_add_one"(int32_t *at)  # returns the value before
    void nap "fg_nap"(bint is_long)
