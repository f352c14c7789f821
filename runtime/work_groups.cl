// Work-group collectives. Each sub-group leaves its own result in local memory, and all combine those.

#include "runtime.h"

// A 64-bit slot for each sub-group.
PURE local ulong *__group_scratch(void);

#define SLOT(T, index) (*(local T *)(__group_scratch() + (index)))

HELPER void meet(void) { barrier(CLK_LOCAL_MEM_FENCE); }

#define ADD(a, b) ((a) + (b))

#define COLLECTIVES(T, op, combine, identity) \
    HELPER T combine_groups_##op(T x, uint count) { \
        SLOT(T, get_sub_group_id()) = sub_group_reduce_##op(x); \
        meet(); \
        T partial = identity; \
        for (uint n = get_sub_group_local_id(); n < count; n += get_sub_group_size()) \
            partial = combine(partial, SLOT(T, n)); \
        meet(); \
        return sub_group_reduce_##op(partial); \
    } \
    BUILTIN T work_group_reduce_##op(T x) { return combine_groups_##op(x, get_num_sub_groups()); } \
    BUILTIN T work_group_scan_inclusive_##op(T x) { \
        return combine(combine_groups_##op(x, get_sub_group_id()), sub_group_scan_inclusive_##op(x)); \
    } \
    BUILTIN T work_group_scan_exclusive_##op(T x) { \
        return combine(combine_groups_##op(x, get_sub_group_id()), sub_group_scan_exclusive_##op(x)); \
    }

#define ALL(T, least, most) \
    COLLECTIVES(T, add, ADD, (T)0) COLLECTIVES(T, min, min, (T)(most)) COLLECTIVES(T, max, max, (T)(least)) \
    BUILTIN T work_group_broadcast(T x, size_t i, size_t j, size_t k) { \
        if (get_local_id(0) == i && get_local_id(1) == j && get_local_id(2) == k) \
            SLOT(T, 0) = x; \
        meet(); \
        x = SLOT(T, 0); \
        meet(); \
        return x; \
    } \
    BUILTIN T work_group_broadcast(T x, size_t i, size_t j) { return work_group_broadcast(x, i, j, 0); } \
    BUILTIN T work_group_broadcast(T x, size_t i) { return work_group_broadcast(x, i, 0, 0); }
ALL(int, INT_MIN, INT_MAX) ALL(uint, 0, UINT_MAX) ALL(long, LONG_MIN, LONG_MAX) ALL(ulong, 0, ULONG_MAX)
ALL(half, -INFINITY, INFINITY) ALL(float, -INFINITY, INFINITY) ALL(double, -INFINITY, INFINITY)

BUILTIN int work_group_any(int predicate) { return work_group_reduce_max(predicate != 0); }
BUILTIN int work_group_all(int predicate) { return work_group_reduce_min(predicate != 0); }
