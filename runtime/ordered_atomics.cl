// The atomic functions of OpenCL C 2.0: a relaxed operation between the fences that its order asks for.
// The resolver supplies the orders and the scope that a call leaves out.

#include "runtime.h"

PURE bool __has_atomic_float_add(void);
PURE bool __has_atomic_double_add(void);

#define ORDERED memory_order order, memory_scope scope

HELPER void before(ORDERED) {
    if (order != memory_order_relaxed && order != memory_order_acquire)
        atomic_work_item_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_order_release, scope);
}

HELPER void after(ORDERED) {
    if (order != memory_order_relaxed && order != memory_order_release)
        atomic_work_item_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_order_acquire, scope);
}

#define FENCED(T, expression) \
    before(order, scope); \
    T result = expression; \
    after(order, scope); \
    return result;

#define RELAXED_EXCHANGE(p, expected, value) \
    __atomic_compare_exchange_n(p, expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)

// `Bits` is the integer type of the same size.
#define MOVES(T, Bits) \
    BUILTIN void atomic_init(T *p, T value) { *p = value; } \
    BUILTIN T atomic_load_explicit(T *p, ORDERED) { FENCED(T, AS(T, __atomic_load_n((Bits *)p, __ATOMIC_RELAXED))) } \
    BUILTIN void atomic_store_explicit(T *p, T value, ORDERED) { \
        before(order, scope); \
        __atomic_store_n((Bits *)p, AS(Bits, value), __ATOMIC_RELAXED); \
        after(order, scope); \
    } \
    BUILTIN T atomic_exchange_explicit(T *p, T value, ORDERED) { \
        FENCED(T, AS(T, __atomic_exchange_n((Bits *)p, AS(Bits, value), __ATOMIC_RELAXED))) \
    } \
    BUILTIN bool atomic_compare_exchange_strong_explicit(T *p, T *expected, T value, memory_order order, \
                                                         memory_order on_failure, memory_scope scope) { \
        before(order, scope); \
        bool is_done = RELAXED_EXCHANGE((Bits *)p, (Bits *)expected, AS(Bits, value)); \
        after(on_failure == memory_order_relaxed ? order : on_failure, scope); \
        return is_done; \
    }

#define FETCH(T, Operand, name) \
    BUILTIN T atomic_fetch_##name##_explicit(T *p, Operand value, ORDERED) { \
        FENCED(T, __atomic_fetch_##name(p, value, __ATOMIC_RELAXED)) \
    }

#define INTEGER(T) \
    MOVES(T, T) FETCH(T, T, add) FETCH(T, T, sub) FETCH(T, T, and) FETCH(T, T, or) FETCH(T, T, xor) FETCH(T, T, min) \
    FETCH(T, T, max)
INTEGER(int) INTEGER(uint) INTEGER(long) INTEGER(ulong)
FETCH(ulong, long, add) FETCH(ulong, long, sub)

// Where the hardware has no such operation, retry until no other work-item came between.
#define FLOAT_FETCH(T, Bits, name, updated, is_native) \
    HELPER T retry_##name(T *p, T value) { \
        Bits seen = __atomic_load_n((Bits *)p, __ATOMIC_RELAXED); \
        T old; \
        do old = AS(T, seen); \
        while (!RELAXED_EXCHANGE((Bits *)p, &seen, AS(Bits, (T)(updated)))); \
        return old; \
    } \
    BUILTIN T atomic_fetch_##name##_explicit(T *p, T value, ORDERED) { FENCED(T, retry_##name(p, value)) } \
    BUILTIN T atomic_fetch_##name##_explicit(global T *p, T value, ORDERED) { \
        FENCED(T, (is_native) ? __atomic_fetch_##name(p, value, __ATOMIC_RELAXED) : retry_##name(p, value)) \
    }

#define FLOAT(T, Bits, adds, compares) \
    MOVES(T, Bits) \
    FLOAT_FETCH(T, Bits, add, old + value, adds) \
    FLOAT_FETCH(T, Bits, sub, old - value, adds) \
    FLOAT_FETCH(T, Bits, min, fmin(old, value), compares) \
    FLOAT_FETCH(T, Bits, max, fmax(old, value), compares)
FLOAT(half, short, false, false)
FLOAT(float, int, __has_atomic_float_add(), true)
FLOAT(double, long, __has_atomic_double_add(), false)

BUILTIN bool atomic_flag_test_and_set_explicit(int *p, ORDERED) { return atomic_exchange_explicit(p, 1, order, scope); }
BUILTIN void atomic_flag_clear_explicit(int *p, ORDERED) { atomic_store_explicit(p, 0, order, scope); }
