/*!
[config]
name: A stack that the kernel puts in its own buffer has all of its room there
kernel_name: k
global_size: 8 0 0
local_size: 8 0 0
[test]
arg_out: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[32768] repeat 0
!*/
#define G __attribute__((overloadable))
G void __genisa_SetStackCallsBaseAddress(long);
G long __genisa_getStackPointer(void);
G private int *__genisa_VLAStackAlloca(int, int);
kernel void k(global int *out, global int *memory) {
    // Threads lie far apart, so move the base until this one's stack starts at the buffer.
    __genisa_SetStackCallsBaseAddress(0);
    __genisa_SetStackCallsBaseAddress((long)memory - __genisa_getStackPointer());
    int i = get_global_id(0);
    volatile private int *own = __genisa_VLAStackAlloca(4 * get_sub_group_local_id(), 4);
    *own = i;
    out[i] = ((volatile global int *)memory)[get_sub_group_local_id()];
}
