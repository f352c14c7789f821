// Fences, barriers, asynchronous copies, and questions about generic pointers.

#include "runtime.h"

BUILTIN void __genisa_memoryfence(bool commit, bool flush_data, bool flush_constants, bool flush_textures,
                                  bool flush_instructions, bool is_global, bool invalidate, bool evict, int scope);
BUILTIN void __genisa_typedmemoryfence(bool invalidate);
BUILTIN void __genisa_threadgroupbarrier(void);
BUILTIN void __genisa_threadgroupbarrier_signal(void);
BUILTIN void __genisa_threadgroupbarrier_wait(void);
BUILTIN void __genisa_wavebarrier(void);
PURE bool __has_images(void);
PURE bool __has_write_through_l1(void);
PURE bool __xegen_is__local(const void *);
PURE bool __xegen_is__private(const void *);

enum { SCOPE_GROUP = 0, SCOPE_GPU = 3 };

#define GLOBAL_FENCE(invalidates, evicts, scope) \
    __genisa_memoryfence(true, false, false, false, false, true, invalidates, evicts, scope)

// The intrinsic takes constants, and an order may be known only at run time.
HELPER void device_fence(bool invalidates, bool evicts) {
    if (invalidates)
        evicts ? GLOBAL_FENCE(true, true, SCOPE_GPU) : GLOBAL_FENCE(true, false, SCOPE_GPU);
    else
        evicts ? GLOBAL_FENCE(false, true, SCOPE_GPU) : GLOBAL_FENCE(false, false, SCOPE_GPU);
}

// A work-group shares one first-level cache, so only a wider scope has to write it back or drop it.
BUILTIN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order, memory_scope scope) {
    bool acquires = order != memory_order_relaxed && order != memory_order_release;
    bool releases = order != memory_order_relaxed && order != memory_order_acquire;
    // Images have caches of their own, so even one work-item needs this, in any order.
    if (flags & CLK_IMAGE_MEM_FENCE && __has_images())
        __genisa_typedmemoryfence(true);
    if (!acquires && !releases)
        return;
    if (flags & CLK_LOCAL_MEM_FENCE)
        __genisa_memoryfence(true, false, false, false, false, false, false, false, SCOPE_GROUP);
    if (flags & CLK_GLOBAL_MEM_FENCE && (scope == memory_scope_device || scope == memory_scope_all_svm_devices))
        device_fence(acquires, releases && !__has_write_through_l1());
    else if (flags & CLK_GLOBAL_MEM_FENCE)
        GLOBAL_FENCE(false, false, SCOPE_GROUP);
}

HELPER void fence(cl_mem_fence_flags flags, memory_scope scope) {
    atomic_work_item_fence(flags, memory_order_acq_rel, scope);
}

BUILTIN void mem_fence(cl_mem_fence_flags flags) { fence(flags, memory_scope_work_group); }
BUILTIN void read_mem_fence(cl_mem_fence_flags flags) { fence(flags, memory_scope_work_group); }
BUILTIN void write_mem_fence(cl_mem_fence_flags flags) { fence(flags, memory_scope_work_group); }

BUILTIN void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    fence(flags, scope);
    __genisa_threadgroupbarrier();
}

// A sub-group is one thread, whose accesses to local and global memory the hardware keeps in order.
BUILTIN void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    fence(scope == memory_scope_sub_group ? flags & CLK_IMAGE_MEM_FENCE : flags, scope);
    __genisa_wavebarrier();
}

BUILTIN void intel_work_group_barrier_arrive(cl_mem_fence_flags flags, memory_scope scope) {
    atomic_work_item_fence(flags, memory_order_release, scope);
    __genisa_threadgroupbarrier_signal();
}

BUILTIN void intel_work_group_barrier_wait(cl_mem_fence_flags flags, memory_scope scope) {
    __genisa_threadgroupbarrier_wait();
    atomic_work_item_fence(flags, memory_order_acquire, scope);
}

#define DEFAULT_SCOPE(name, with) \
    BUILTIN void name(cl_mem_fence_flags flags) { with(flags, memory_scope_work_group); }
DEFAULT_SCOPE(barrier, work_group_barrier)
DEFAULT_SCOPE(work_group_barrier, work_group_barrier)
DEFAULT_SCOPE(sub_group_barrier, sub_group_barrier)
DEFAULT_SCOPE(intel_work_group_barrier_arrive, intel_work_group_barrier_arrive)
DEFAULT_SCOPE(intel_work_group_barrier_wait, intel_work_group_barrier_wait)

// The work-group copies `count` elements of `units` units each. Strides count elements.
#define GROUP_COPY(T) \
    BUILTIN void __group_copy(T *to, const T *from, size_t count, size_t units, size_t to_stride, size_t from_stride) { \
        uint step = get_local_size(0) * get_local_size(1) * get_local_size(2), width = units; \
        for (uint n = get_local_linear_id(); n < (uint)(count * units); n += step) \
            to[n / width * to_stride * units + n % width] = from[n / width * from_stride * units + n % width]; \
    }
GROUP_COPY(uchar) GROUP_COPY(ushort) GROUP_COPY(uint) GROUP_COPY(uint2) GROUP_COPY(uint4)

BUILTIN local void *__as_local(void *p) { return __xegen_is__local(p) ? (local void *)p : (local void *)0; }
BUILTIN private void *__as_private(void *p) { return __xegen_is__private(p) ? (private void *)p : (private void *)0; }

BUILTIN global void *__as_global(void *p) {
    return __xegen_is__local(p) || __xegen_is__private(p) ? (global void *)0 : (global void *)p;
}

BUILTIN cl_mem_fence_flags get_fence(void *p) { return __xegen_is__local(p) ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE; }
