// Events, threads, faults and bad calls.

#include <stdatomic.h>
#include <stdint.h>
#include <threads.h>

#include "common.h"

static void CL_CALLBACK pass_on(cl_event event, cl_int status, void *next) {
    EXPECT(status_of(event), status);
    OK(clSetUserEventStatus(next, status));
}

static void events(void) {
    cl_queue_properties unordered[] = {
        CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE, 0,
    };
    cl_command_queue other = clCreateCommandQueueWithProperties(context, device, unordered, &error);
    cl_event gate = clCreateUserEvent(context, &error), called = clCreateUserEvent(context, &error), late, early,
           marker;
    int one = 1, two = 2;
    cl_mem buffer = buffer_of(&(int){0}, sizeof(int));
    OK(clEnqueueWriteBuffer(other, buffer, CL_FALSE, 0, sizeof one, &one, 1, &gate, &late));
    OK(clEnqueueWriteBuffer(other, buffer, CL_TRUE, 0, sizeof two, &two, 0, NULL, &early));
    OK(clEnqueueMarkerWithWaitList(other, 0, NULL, &marker));
    OK(clSetEventCallback(marker, CL_COMPLETE, pass_on, called));
    EXPECT(read_int(buffer, 0), 2);
    EXPECT(status_of(marker) > CL_RUNNING, 1);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &called));
    EXPECT(read_int(buffer, 0), 1);
    cl_ulong start, end;
    OK(clGetEventProfilingInfo(late, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    OK(clGetEventProfilingInfo(early, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    EXPECT(end <= start, 1);

    gate = clCreateUserEvent(context, &error);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof two, &two, 1, &gate, &late));
    OK(clSetUserEventStatus(gate, -1));
    EXPECT(clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION);
    EXPECT(clWaitForEvents(1, &late), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    EXPECT(read_int(buffer, 0), 1);
}

static int add_often(void *total) {
    static atomic_int next = 1;
    char options[] = {'-', 'D', 'N', '=', (char)('0' + atomic_fetch_add(&next, 1)), 0};
    cl_kernel kernel = build(from_source("kernel void k(global int *total) { atomic_add(total, N); }"), options);
    set_memory(kernel, 0, total);
    for (int round = 0; round < 50; round++)
        launch(kernel, 10);
    OK(clReleaseKernel(kernel));
    return clFinish(queue);
}

static void threads(void) {
    cl_mem total = buffer_of(&(int){0}, sizeof(int));
    thrd_t all[4];
    for (int index = 0; index < 4; index++)
        EXPECT(thrd_create(&all[index], add_often, total), thrd_success);
    for (int index = 0, result = -1; index < 4; index++) {
        EXPECT(thrd_join(all[index], &result), thrd_success);
        OK(result);
    }
    EXPECT(read_int(total, 0), 50 * 10 * (1 + 2 + 3 + 4));
}

static cl_kernel overrun(cl_mem buffer) {
    cl_kernel kernel = build(from_source("kernel void k(global int *x) {\n    x[get_global_id(0)] += 3;\n}"), "");
    set_memory(kernel, 0, buffer);
    return kernel;
}

static void fault(void) {
    cl_mem buffer = buffer_of((int[40]){0}, sizeof(int[40]));
    cl_kernel kernel = overrun(buffer);
    cl_event event;
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, (size_t[]){16}, (size_t[]){25}, NULL, 0, NULL, &event));
    EXPECT(clWaitForEvents(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    EXPECT(status_of(event), CL_OUT_OF_RESOURCES);
    launch(kernel, 4);
    EXPECT(read_int(buffer, 3), 3);
    launch(kernel, 41);
    EXPECT(clFinish(queue), CL_OUT_OF_RESOURCES);
    OK(clFinish(queue));
}

static void going_on(void) {
    cl_mem buffer = buffer_of((int[40]){0}, sizeof(int[40]));
    cl_kernel kernel = overrun(buffer);
    launch(kernel, 1024);
    launch(kernel, 1024);
    EXPECT(read_int(buffer, 39), 6);
}

static void unfenced(void) {
    cl_mem buffer = buffer_of((int[65]){0}, sizeof(int[65]));
    const char *source = "kernel void k(global int *x) { int i = get_local_id(0); x[i] = i + 1;"
                         "barrier(CLK_LOCAL_MEM_FENCE); if (i == 0) x[64] = x[63]; }";
    cl_kernel kernel = build(from_source(source), "");
    size_t items = 64;
    set_memory(kernel, 0, buffer);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL));
    EXPECT(read_int(buffer, 64), 64);
}

static void bad_calls(void) {
    int value = 0;
    cl_mem buffer = buffer_of(&value, sizeof value), gone = buffer_of(&value, sizeof value);
    cl_kernel kernel = overrun(gone);
    OK(clReleaseMemObject(gone));
    EXPECT(clReleaseMemObject(gone), CL_INVALID_MEM_OBJECT);
    size_t one = 1, three = 3, two = 2, huge = SIZE_MAX, wide[] = {SIZE_MAX, SIZE_MAX, 2}, zero[] = {0, 0, 0};
    EXPECT(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL), CL_INVALID_MEM_OBJECT);
    EXPECT(clSetKernelArg(kernel, 0, sizeof(cl_mem), &huge), CL_INVALID_MEM_OBJECT);
    EXPECT(clSetKernelArg(kernel, 0, huge, &huge), CL_INVALID_ARG_SIZE);
    EXPECT(clSetKernelArg(kernel, 1, sizeof value, &value), CL_INVALID_ARG_INDEX);
    set_memory(kernel, 0, buffer);
    EXPECT(clEnqueueNDRangeKernel(queue, kernel, 4, NULL, &one, NULL, 0, NULL, NULL), CL_INVALID_WORK_DIMENSION);
    EXPECT(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &huge, NULL, 0, NULL, NULL), CL_INVALID_GLOBAL_WORK_SIZE);
    EXPECT(clEnqueueNDRangeKernel(queue, kernel, 1, &huge, &one, NULL, 0, NULL, NULL), CL_INVALID_GLOBAL_OFFSET);
    EXPECT(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &three, &two, 0, NULL, NULL), CL_INVALID_WORK_GROUP_SIZE);
    EXPECT(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, zero, 0, NULL, NULL), CL_INVALID_WORK_GROUP_SIZE);
    EXPECT(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 1, (cl_event *)&buffer, NULL),
           CL_INVALID_EVENT_WAIT_LIST);
    EXPECT(clFinish((cl_command_queue)buffer), CL_INVALID_COMMAND_QUEUE);
    EXPECT(clEnqueueReadBuffer(queue, buffer, CL_TRUE, huge, 2, &value, 0, NULL, NULL), CL_INVALID_VALUE);
    EXPECT(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 5, &value, 0, NULL, NULL), CL_INVALID_VALUE);
    EXPECT(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, zero, zero, wide, 0, 0, 0, 0, &value, 0, NULL, NULL),
           CL_INVALID_VALUE);
    EXPECT(clEnqueueReadImage(queue, buffer, CL_TRUE, zero, wide, 0, 0, &value, 0, NULL, NULL), CL_INVALID_MEM_OBJECT);
    EXPECT(clGetDeviceInfo(device, CL_DEVICE_NAME, 1, &value, NULL), CL_INVALID_VALUE);
    clCreateBuffer(context, 0, huge, NULL, &error);
    EXPECT(error, CL_INVALID_BUFFER_SIZE);
    clCreatePipe(context, 0, 4, 4, NULL, &error);
    EXPECT(error, CL_INVALID_OPERATION);
    EXPECT(clSVMAlloc(context, 0, huge, 0) == NULL, 1);
    launch(kernel, 1);
    EXPECT(read_int(buffer, 0), 3);
}

int main(int count, char **words) {
    const char *wanted = words[count - 1];
    open_device();
    CASE(events);
    CASE(threads);
    CASE(fault);
    CASE(going_on);
    CASE(unfenced);
    CASE(bad_calls);
    return 2;
}
