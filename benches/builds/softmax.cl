// The softmax of each row, with a work-group for a row.
kernel void softmax(global const float *in, global float *out, int columns, local float *partial) {
    int id = get_local_id(0), size = get_local_size(0);
    in += get_group_id(0) * columns;
    out += get_group_id(0) * columns;
    float largest = -INFINITY, sum = 0;
    for (int i = id; i < columns; i += size)
        largest = fmax(largest, in[i]);
    partial[id] = largest;
    for (int step = size / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < step)
            partial[id] = fmax(partial[id], partial[id + step]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < columns; i++)
        sum += exp(in[i] - partial[0]);
    for (int i = id; i < columns; i += size)
        out[i] = exp(in[i] - partial[0]) / sum;
}
