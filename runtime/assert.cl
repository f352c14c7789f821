// Failed assertions, which the driver prints from a buffer of their own before it aborts the program.

#include "runtime.h"

typedef struct {
    uint size, reason, used;
} Header;

enum { FAILED_ASSERTION = 1 };
// The types of printf's arguments.
enum { INT = 3, STRING = 5, LONG = 6 };

PURE global Header *__genisa_getAssertBufferPtr(void);
BUILTIN void __genisa_software_exception(void);
PURE ulong __xegen_host__address(constant char *);

HELPER global uint *put(global uint *at, ulong value) {
    at[0] = value;
    at[1] = value >> 32;
    return at + 2;
}

HELPER global uint *put(global uint *at, uint type, ulong value) {
    *at = type;
    return put(at + 1, value);
}

BUILTIN void __assertion_failed(constant char *condition, constant char *file, int line, constant char *function,
                                ulong gx, ulong gy, ulong gz, ulong lx, ulong ly, ulong lz) {
    // The format, the line, and nine arguments of 64 bits.
    const uint bytes = 8 + 8 + 9 * 12;
    global Header *header = __genisa_getAssertBufferPtr();
    atomic_xchg(&header->reason, FAILED_ASSERTION);
    uint offset = atomic_add(&header->used, bytes), size = header->size;
    global uint *at = (global uint *)header + offset / 4;
    if (offset <= size - bytes) {
        at = put(at, __xegen_host__address("%s:%d: %s: global id: [%lu,%lu,%lu], local id: [%lu,%lu,%lu] Assertion `%s` failed.\n"));
        at = put(at, STRING, __xegen_host__address(file));
        at = put(at, (ulong)line << 32 | INT);
        at = put(at, STRING, __xegen_host__address(function));
        at = put(put(put(at, LONG, gx), LONG, gy), LONG, gz);
        at = put(put(put(at, LONG, lx), LONG, ly), LONG, lz);
        put(at, STRING, __xegen_host__address(condition));
    } else if (offset <= size - 8) {
        // A record with no format ends the output.
        put(at, 0);
    }
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_all_svm_devices);
    __genisa_software_exception();
}

BUILTIN void __assert_that(int holds, constant char *condition, constant char *file, int line, constant char *function) {
    if (!holds)
        __assertion_failed(condition, file, line, function, get_global_id(0), get_global_id(1), get_global_id(2),
                           get_local_id(0), get_local_id(1), get_local_id(2));
}
