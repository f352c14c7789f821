/*!
[config]
kernel_name: k
dimensions: 1
global_size: 3 0 0
local_size: 3 0 0
[test]
arg_in: 0 buffer int[1] -5
arg_out: 0 buffer int[1] -2
arg_out: 1 buffer int[3] 1 1 1
!*/
// One lane's address takes the registers of sixteen. That shows where the two payloads are sent as one.
kernel void k(global int *count, global int *seen) { seen[atomic_add(count, 1) + 5] = 1; }
