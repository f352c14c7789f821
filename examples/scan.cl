// The running sums of `x`, by one work-group that carries its total from stretch to stretch.
// Needs -cl-std=CL3.0.

kernel void scan(global const int *x, global int *sums, int count) {
    int carried = 0, size = get_local_size(0);
    for (int start = 0; start < count; start += size) {
        int i = start + get_local_id(0);
        int sum = carried + work_group_scan_inclusive_add(i < count ? x[i] : 0);
        if (i < count) sums[i] = sum;
        carried = work_group_broadcast(sum, size - 1);
    }
}
