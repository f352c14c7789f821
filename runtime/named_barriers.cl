// Named barriers where the hardware has none. The functions have IGC's names, so that its IR can call them.

#include "runtime.h"

typedef struct {
    uint sub_groups;
    // Counts every arrival and is never reset, so a fast sub-group cannot confuse one round with the next.
    uint arrivals;
} barrier_state;

// The compiler has chosen each barrier's place, so the counter that IGC hands out places with stays unused.
BUILTIN local void *__builtin_spirv_OpNamedBarrierInitialize_i32_p3__namedBarrier_p3i32(int count, local void *place,
                                                                                         local void *counter) {
    local barrier_state *state = place;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_linear_id() == 0) {
        state->sub_groups = count;
        state->arrivals = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return place;
}

BUILTIN void __builtin_spirv_OpMemoryNamedBarrierWrapperOCL_p3__namedBarrier_i32_i32(local void *place, int flags, int scope) {
    local barrier_state *state = place;
    sub_group_barrier(flags, scope);
    if (sub_group_elect()) {
        uint ticket = atomic_inc(&state->arrivals);
        uint round_end = ticket - ticket % state->sub_groups + state->sub_groups;
        while ((int)(atomic_or(&state->arrivals, 0) - round_end) < 0) {}
    }
    sub_group_barrier(flags, scope);
}

BUILTIN void __builtin_spirv_OpMemoryNamedBarrierWrapperOCL_p3__namedBarrier_i32(local void *place, int flags) {
    __builtin_spirv_OpMemoryNamedBarrierWrapperOCL_p3__namedBarrier_i32_i32(place, flags, memory_scope_work_group);
}
