// Buffers, images and shared memory.

#include "common.h"

static void count_up(int *values, int count) {
    for (int index = 0; index < count; index++)
        values[index] = index;
}

static void rectangles(void) {
    int values[64], corner[4] = {0}, seven = 7;
    count_up(values, 64);
    cl_mem buffer = buffer_of(values, sizeof values);
    size_t origin[] = {8, 1, 0}, zero[] = {0, 0, 0}, region[] = {8, 2, 1}, beside[] = {16, 1, 0},
           astride[] = {12, 2, 0};
    OK(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, origin, zero, region, 32, 0, 0, 0, corner, 0, NULL, NULL));
    EXPECT(memcmp(corner, (int[]){10, 11, 18, 19}, sizeof corner), 0);
    OK(clEnqueueCopyBufferRect(queue, buffer, buffer, origin, beside, region, 32, 0, 32, 0, 0, NULL, NULL));
    EXPECT(read_int(buffer, 21), 19);
    EXPECT(clEnqueueCopyBufferRect(queue, buffer, buffer, origin, astride, region, 32, 0, 32, 0, 0, NULL, NULL),
           CL_MEM_COPY_OVERLAP);
    OK(clEnqueueFillBuffer(queue, buffer, &seven, sizeof seven, 240, 12, 0, NULL, NULL));
    EXPECT(read_int(buffer, 59) * 10000 + read_int(buffer, 62) * 100 + read_int(buffer, 63), 590763);
}

static void aliases(void) {
    int values[64];
    count_up(values, 64);
    cl_mem whole = buffer_of(values, sizeof values);
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){128, 16}, &error);
    OK(error);
    cl_kernel kernel = build(from_source(
        "kernel void k(global int *a, global int *b, global int *part) {"
        "    a[0] = 5; b[1] = b[0] + (a == b); part[2] *= 2; }"), "");
    set_memory(kernel, 0, whole);
    set_memory(kernel, 1, whole);
    set_memory(kernel, 2, part);
    launch(kernel, 1);
    EXPECT(read_int(whole, 1), 6);
    EXPECT(read_int(whole, 34), 68);
    clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){4, 16}, &error);
    EXPECT(error, CL_MISALIGNED_SUB_BUFFER_OFFSET);
}

static void CL_CALLBACK note_release(cl_mem memory, void *count) {
    *(int *)count += memory != NULL;
}

static void mapping(void) {
    int values[8], released = 0;
    count_up(values, 8);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof values, values, &error);
    OK(clSetMemObjectDestructorCallback(buffer, note_release, &released));
    cl_kernel kernel = build(from_source("kernel void k(global int *x) { x[get_global_id(0)] += 10; }"), "");
    set_memory(kernel, 0, buffer);
    launch(kernel, 8);
    int *mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 8, 8, 0, NULL, NULL, &error);
    EXPECT(mapped - values, 2);
    EXPECT(mapped[1], 13);
    mapped[0] = 100;
    OK(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, NULL));
    EXPECT(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, NULL), CL_INVALID_VALUE);
    launch(kernel, 8);
    EXPECT(read_int(buffer, 2), 110);
    EXPECT(released, 0);
    OK(clReleaseMemObject(buffer));
    EXPECT(released, 1);
}

static void images(void) {
    float texels[16] = {0, 10, 20, -1, -1, -1, -1, -1, 30, 40, 50};
    cl_image_format single = {CL_R, CL_FLOAT}, bytes = {CL_BGRA, CL_UNORM_INT8};
    cl_image_desc padded = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 3, .image_height = 2, .image_row_pitch = 32,
    };
    cl_image_desc layered = {.image_type = CL_MEM_OBJECT_IMAGE1D_ARRAY, .image_width = 2, .image_array_size = 3};
    padded.buffer = buffer_of(texels, sizeof texels);
    cl_mem source = clCreateImage(context, CL_MEM_READ_ONLY, &single, &padded, NULL, &error);
    OK(error);
    cl_mem target = clCreateImage(context, CL_MEM_WRITE_ONLY, &bytes, &layered, NULL, &error);
    OK(error);
    cl_sampler_properties linear[] = {
        CL_SAMPLER_NORMALIZED_COORDS, CL_FALSE, CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR, 0,
    };
    cl_sampler sampler = clCreateSamplerWithProperties(context, linear, &error);
    size_t zero[] = {0, 0, 0}, all[] = {2, 3, 1}, row, slice;
    OK(clEnqueueFillImage(queue, target, (float[]){1, 0, 0.2F, 0}, zero, all, 0, NULL, NULL));
    cl_kernel kernel = build(from_source(
        "kernel void k(read_only image2d_t in, sampler_t how, write_only image1d_array_t out) {"
        "    write_imagef(out, (int2)(1, 2), read_imagef(in, how, (float2)(2, 1)) / 255);"
        "}"), "");
    EXPECT(clSetKernelArg(kernel, 0, sizeof(cl_mem), (const void *)&target), CL_INVALID_MEM_OBJECT);
    set_memory(kernel, 0, source);
    OK(clSetKernelArg(kernel, 1, sizeof(cl_sampler), (const void *)&sampler));
    set_memory(kernel, 2, target);
    launch(kernel, 1);
    unsigned char *mapped = clEnqueueMapImage(queue, target, CL_TRUE, CL_MAP_READ, zero, all, &row, &slice, 0, NULL,
           NULL, &error);
    OK(error);
    EXPECT(memcmp(mapped + 2 * slice, (unsigned char[]){51, 0, 255, 0, 0, 0, 30, 1}, 8), 0);
}

typedef struct Node {
    struct Node *next;
    cl_long value;
} Node;

static void shared(void) {
    Node *nodes[3];
    for (int index = 0; index < 3; index++) {
        nodes[index] = clSVMAlloc(context, CL_MEM_READ_WRITE, 2 * sizeof(Node), 4096);
        EXPECT((size_t)nodes[index] % 4096, 0);
        Node node = {index > 0 ? nodes[index - 1] + 1 : NULL, 1L << (4 * index)};
        OK(clEnqueueSVMMemcpy(queue, CL_TRUE, nodes[index] + 1, &node, sizeof node, 0, NULL, NULL));
    }
    cl_kernel kernel = build(from_source(
        "typedef struct Node { global struct Node *next; long value; } Node;"
        "kernel void k(global Node *first, global Node *result) {"
        "    long sum = 0;"
        "    for (global Node *it = first; it; it = it->next) { sum += it->value; result->next = it; }"
        "    result->value = sum;"
        "}"), "-cl-std=CL3.0");
    OK(clSetKernelArgSVMPointer(kernel, 0, nodes[2] + 1));
    set_memory(kernel, 1, clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof(Node), nodes[1], &error));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof nodes, (const void *)nodes));
    launch(kernel, 1);
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, nodes[1], sizeof(Node), 0, NULL, NULL));
    EXPECT(nodes[1]->value, 0x111);
    EXPECT(nodes[1]->next - nodes[0], 1);
    OK(clEnqueueSVMUnmap(queue, nodes[1], 0, NULL, NULL));
    clSVMFree(context, nodes[0]);
    launch(kernel, 1);
    EXPECT(clFinish(queue), CL_OUT_OF_RESOURCES);
}

int main(int count, char **words) {
    const char *wanted = words[count - 1];
    open_device();
    CASE(rectangles);
    CASE(aliases);
    CASE(mapping);
    CASE(images);
    CASE(shared);
    return 2;
}
