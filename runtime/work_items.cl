// Where a work-item is in its launch.

#include "runtime.h"

PURE uint8 __genisa_getR0(void);
PURE ushort __genisa_getLocalID_X(void);
PURE ushort __genisa_getLocalID_Y(void);
PURE ushort __genisa_getLocalID_Z(void);
PURE uint3 __genisa_getGlobalOffset(void);
PURE uint3 __genisa_getGlobalSize(void);
PURE uint3 __genisa_getLocalSize(void);
PURE uint3 __genisa_getEnqueuedLocalSize(void);
PURE uint3 __genisa_getNumWorkGroups(void);
PURE uint __genisa_getWorkDim(void);
PURE ushort __genisa_simdLaneId(void);
PURE uint __genisa_simdSize(void);
PURE bool __has_thread_id_in_header(void);

HELPER uint pick(uint3 v, uint axis, uint beyond) { return axis == 0 ? v.x : axis == 1 ? v.y : axis == 2 ? v.z : beyond; }

HELPER uint local_id(uint axis) {
    return pick((uint3)(__genisa_getLocalID_X(), __genisa_getLocalID_Y(), __genisa_getLocalID_Z()), axis, 0);
}

HELPER uint group_id(uint axis) { return pick(__genisa_getR0().s167, axis, 0); }

// The payload gives a launch's size in 32 bits, so this cannot overflow.
HELPER uint position(uint axis) {
    return group_id(axis) * pick(__genisa_getEnqueuedLocalSize(), axis, 1) + local_id(axis);
}

HELPER uint volume(uint3 size) { return size.x * size.y * size.z; }

HELPER uint local_linear_id(void) {
    uint3 size = __genisa_getLocalSize();
    return (local_id(2) * size.y + local_id(1)) * size.x + local_id(0);
}

HELPER uint sub_groups_in(uint items) { return (items + __genisa_simdSize() - 1) / __genisa_simdSize(); }

BUILTIN uint get_work_dim(void) { return __genisa_getWorkDim(); }
BUILTIN size_t get_local_id(uint axis) { return local_id(axis); }
BUILTIN size_t get_group_id(uint axis) { return group_id(axis); }
BUILTIN size_t get_global_offset(uint axis) { return pick(__genisa_getGlobalOffset(), axis, 0); }
BUILTIN size_t get_global_size(uint axis) { return pick(__genisa_getGlobalSize(), axis, 1); }
BUILTIN size_t get_local_size(uint axis) { return pick(__genisa_getLocalSize(), axis, 1); }
BUILTIN size_t get_enqueued_local_size(uint axis) { return pick(__genisa_getEnqueuedLocalSize(), axis, 1); }
BUILTIN size_t get_num_groups(uint axis) { return pick(__genisa_getNumWorkGroups(), axis, 1); }
BUILTIN size_t get_global_id(uint axis) { return position(axis) + get_global_offset(axis); }
BUILTIN size_t get_local_linear_id(void) { return local_linear_id(); }

BUILTIN size_t get_global_linear_id(void) {
    return (position(2) * get_global_size(1) + position(1)) * get_global_size(0) + position(0);
}

BUILTIN uint get_sub_group_local_id(void) { return __genisa_simdLaneId(); }
BUILTIN uint get_max_sub_group_size(void) { return __genisa_simdSize(); }
BUILTIN uint get_num_sub_groups(void) { return sub_groups_in(volume(__genisa_getLocalSize())); }
BUILTIN uint get_enqueued_num_sub_groups(void) { return sub_groups_in(volume(__genisa_getEnqueuedLocalSize())); }

BUILTIN uint get_sub_group_id(void) {
    return __has_thread_id_in_header() ? __genisa_getR0().s2 & 0xff : local_linear_id() / __genisa_simdSize();
}

BUILTIN uint get_sub_group_size(void) {
    return min(__genisa_simdSize(), volume(__genisa_getLocalSize()) - get_sub_group_id() * __genisa_simdSize());
}
