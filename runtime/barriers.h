// Intel's named and split barriers. Read before every source file, since the table of `intel.h` has no such types.

#pragma clang system_header

#define __XE_CALL __attribute__((overloadable, convergent))

typedef struct __namedBarrier NamedBarrier_t;
__XE_CALL __local NamedBarrier_t *named_barrier_init(int);
__XE_CALL void work_group_named_barrier(__local NamedBarrier_t *, cl_mem_fence_flags),
    work_group_named_barrier(__local NamedBarrier_t *, cl_mem_fence_flags, memory_scope),
    intel_work_group_barrier_arrive(cl_mem_fence_flags), intel_work_group_barrier_arrive(cl_mem_fence_flags, memory_scope),
    intel_work_group_barrier_wait(cl_mem_fence_flags), intel_work_group_barrier_wait(cl_mem_fence_flags, memory_scope);
