// What the host programs share. Each takes the name of a case, and ends with status 1 at the first thing that is wrong.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(actual, expected) expect((long)(actual), (long)(expected), #actual, __LINE__)
#define OK(call) EXPECT(call, CL_SUCCESS)
#define CASE(name) if (strcmp(wanted, #name) == 0) return name(), 0

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static _Thread_local cl_int error;

static inline void expect(long actual, long expected, const char *text, int line) {
    if (actual != expected) {
        (void)fprintf(stderr, "line %d: %s is %ld, not %ld\n", line, text, actual, expected);
        exit(1);
    }
}

static inline void open_device(void) {
    cl_platform_id platform;
    cl_uint platforms;
    OK(clGetPlatformIDs(1, &platform, &platforms));
    EXPECT(platforms, 1);
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, &error);
    OK(error);
}

static inline cl_program from_source(const char *source) {
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &error);
    OK(error);
    return program;
}

static inline const char *build_log(cl_program program) {
    static _Thread_local char log[4096];
    OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    return log;
}

// The kernel `k`, which alone keeps the program alive.
static inline cl_kernel kernel_of(cl_program program) {
    cl_kernel kernel = clCreateKernel(program, "k", &error);
    if (error != CL_SUCCESS)
        (void)fputs(build_log(program), stderr);
    OK(error);
    OK(clReleaseProgram(program));
    return kernel;
}

static inline cl_kernel build(cl_program program, const char *options) {
    clBuildProgram(program, 0, NULL, options, NULL, NULL);
    return kernel_of(program);
}

static inline cl_mem buffer_of(const void *contents, size_t bytes) {
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, (void *)contents, &error);
    OK(error);
    return buffer;
}

static inline void set_memory(cl_kernel kernel, cl_uint index, cl_mem memory) {
    OK(clSetKernelArg(kernel, index, sizeof(cl_mem), (const void *)&memory));
}

static inline void launch(cl_kernel kernel, size_t items) {
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
}

static inline int read_int(cl_mem buffer, size_t index) {
    int value = -1;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, index * sizeof value, sizeof value, &value, 0, NULL, NULL));
    return value;
}

static inline cl_int status_of(cl_event event) {
    cl_int status;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status;
}
