// Work-group collectives. Each sub-group leaves its own result in local memory, and all combine those.

#include "runtime.h"

// A 64-bit slot for each sub-group.
PURE local ulong *__group_scratch(void);

#define SLOT(T, index) (*(local T *)(__group_scratch() + (index)))

HELPER void meet(void) { barrier(CLK_LOCAL_MEM_FENCE); }

#define ADD(a, b) ((a) + (b))
#define MUL(a, b) ((a) * (b))
#define AND(a, b) ((a) & (b))
#define OR(a, b) ((a) | (b))
#define XOR(a, b) ((a) ^ (b))
// A signed result that overflows must wrap.
#define WRAPPING_ADD(a, b) ((ulong)(a) + (b))
#define WRAPPING_MUL(a, b) ((ulong)(a) * (b))

// Clang declares some of these operations only under the other spelling.
#define SUB_GROUP(name) sub_group_non_uniform_##name

#define COLLECTIVES(T, op, combine, identity) \
    HELPER T combine_groups_##op(T x, uint count) { \
        SLOT(T, get_sub_group_id()) = SUB_GROUP(reduce_##op)(x); \
        meet(); \
        T partial = identity; \
        for (uint n = get_sub_group_local_id(); n < count; n += get_sub_group_size()) \
            partial = combine(partial, SLOT(T, n)); \
        meet(); \
        return SUB_GROUP(reduce_##op)(partial); \
    } \
    BUILTIN T work_group_reduce_##op(T x) { return combine_groups_##op(x, get_num_sub_groups()); } \
    BUILTIN T work_group_scan_inclusive_##op(T x) { \
        return combine(combine_groups_##op(x, get_sub_group_id()), SUB_GROUP(scan_inclusive_##op)(x)); \
    } \
    BUILTIN T work_group_scan_exclusive_##op(T x) { \
        return combine(combine_groups_##op(x, get_sub_group_id()), SUB_GROUP(scan_exclusive_##op)(x)); \
    }

#define ALL(T, sum, product, least, most) \
    COLLECTIVES(T, add, sum, (T)0) COLLECTIVES(T, mul, product, (T)1) \
    COLLECTIVES(T, min, min, (T)(most)) COLLECTIVES(T, max, max, (T)(least)) \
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

#define INTEGERS(T, least, most) \
    ALL(T, WRAPPING_ADD, WRAPPING_MUL, least, most) \
    COLLECTIVES(T, and, AND, (T)-1) COLLECTIVES(T, or, OR, (T)0) COLLECTIVES(T, xor, XOR, (T)0)
INTEGERS(char, CHAR_MIN, CHAR_MAX) INTEGERS(uchar, 0, UCHAR_MAX) INTEGERS(short, SHRT_MIN, SHRT_MAX) INTEGERS(ushort, 0, USHRT_MAX)
INTEGERS(int, INT_MIN, INT_MAX) INTEGERS(uint, 0, UINT_MAX) INTEGERS(long, LONG_MIN, LONG_MAX) INTEGERS(ulong, 0, ULONG_MAX)

#define FLOATS(T) ALL(T, ADD, MUL, -INFINITY, INFINITY)
EACH_FLOAT(FLOATS)

#define LOGICAL(form, op) BUILTIN int work_group_##form##_logical_##op(int p) { return work_group_##form##_##op(p != 0) & 1; }
#define LOGICALS(op) LOGICAL(reduce, op) LOGICAL(scan_inclusive, op) LOGICAL(scan_exclusive, op)
LOGICALS(and) LOGICALS(or) LOGICALS(xor)

BUILTIN int work_group_any(int predicate) { return work_group_reduce_max(predicate != 0); }
BUILTIN int work_group_all(int predicate) { return work_group_reduce_min(predicate != 0); }
