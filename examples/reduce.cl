// Adds all of `x` to `*total`. Each work-item sums a stride of it, and each work-group makes one atomic update.
// Needs -cl-std=CL3.0.

kernel void reduce(global const int *x, global int *total, int count) {
    int sum = 0;
    for (int i = get_global_id(0); i < count; i += get_global_size(0)) sum += x[i];
    sum = work_group_reduce_add(sum);
    if (get_local_id(0) == 0) atomic_add(total, sum);
}
