// The atomic functions of OpenCL C 1.x.

#include "runtime.h"

#define UPDATE(T, prefix, name, with) \
    BUILTIN T prefix##name(T *p, T value) { return with(p, value, __ATOMIC_RELAXED); }

#define ATOMICS(T, prefix) \
    UPDATE(T, prefix, add, __atomic_fetch_add) \
    UPDATE(T, prefix, sub, __atomic_fetch_sub) \
    UPDATE(T, prefix, and, __atomic_fetch_and) \
    UPDATE(T, prefix, or, __atomic_fetch_or) \
    UPDATE(T, prefix, xor, __atomic_fetch_xor) \
    UPDATE(T, prefix, min, __atomic_fetch_min) \
    UPDATE(T, prefix, max, __atomic_fetch_max) \
    UPDATE(T, prefix, xchg, __atomic_exchange_n) \
    BUILTIN T prefix##inc(T *p) { return __atomic_fetch_add(p, 1, __ATOMIC_RELAXED); } \
    BUILTIN T prefix##dec(T *p) { return __atomic_fetch_sub(p, 1, __ATOMIC_RELAXED); } \
    BUILTIN T prefix##cmpxchg(T *p, T expected, T value) { \
        __atomic_compare_exchange_n(p, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED); \
        return expected; \
    }

ATOMICS(int, atomic_) ATOMICS(uint, atomic_) ATOMICS(long, atomic_) ATOMICS(ulong, atomic_)
ATOMICS(int, atom_) ATOMICS(uint, atom_) ATOMICS(long, atom_) ATOMICS(ulong, atom_)

BUILTIN float atomic_xchg(float *p, float value) { return as_float(atomic_xchg((int *)p, as_int(value))); }
BUILTIN float atom_xchg(float *p, float value) { return atomic_xchg(p, value); }
