// Loads a binary of examples/saxpy.cl on the first GPU that takes it, runs it, and checks the result.

#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 4096, MOST = 16, LARGEST_BINARY = 1 << 24 };

static cl_int status;

static void check(const char *step) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with OpenCL error %d\n", step, status);
        exit(1);
    }
}

// Null if the binary is for another device.
static cl_program load(cl_device_id device, const unsigned char *binary, size_t size, cl_context *context) {
    *context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check("clCreateContext");
    cl_program program = clCreateProgramWithBinary(*context, 1, &device, &size, &binary, NULL, &status);
    return status == CL_SUCCESS ? program : NULL;
}

static int run(cl_context context, cl_device_id device, cl_program program) {
    static float x[COUNT], y[COUNT];
    float a = 3;
    size_t items = COUNT;
    for (int i = 0; i < COUNT; i++) x[i] = (float)i, y[i] = (float)(i % 7);

    status = clBuildProgram(program, 1, &device, "", NULL, NULL);
    check("clBuildProgram");
    cl_kernel kernel = clCreateKernel(program, "saxpy", &status);
    check("clCreateKernel");
    status = clSetKernelArg(kernel, 0, sizeof a, &a);
    check("clSetKernelArg");
    cl_mem buffer = NULL;
    for (cl_uint index = 1; index <= 2; index++) {
        buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof x, index == 1 ? x : y, &status);
        check("clCreateBuffer");
        status = clSetKernelArg(kernel, index, sizeof(cl_mem), (const void *)&buffer);
        check("clSetKernelArg");
    }
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check("clCreateCommandQueueWithProperties");
    status = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL);
    check("clEnqueueNDRangeKernel");
    status = clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof y, y, 0, NULL, NULL);
    check("clEnqueueReadBuffer");

    int wrong = 0;
    for (int i = 0; i < COUNT; i++) wrong += y[i] != (float)(3 * i + i % 7);
    printf("%d of %d elements are right\n", COUNT - wrong, COUNT);
    return wrong != 0;
}

int main(int argc, char **argv) {
    static unsigned char binary[LARGEST_BINARY];
    if (argc != 2) return fputs("usage: run_saxpy FILE.bin\n", stderr), 2;
    FILE *file = fopen(argv[1], "rb");
    if (!file) return perror(argv[1]), 1;
    size_t size = fread(binary, 1, sizeof binary, file);
    fclose(file);

    cl_platform_id platforms[MOST];
    cl_uint platform_count = 0;
    clGetPlatformIDs(MOST, platforms, &platform_count);
    for (cl_uint p = 0; p < platform_count && p < MOST; p++) {
        cl_device_id devices[MOST];
        cl_uint device_count = 0;
        clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_GPU, MOST, devices, &device_count);
        for (cl_uint d = 0; d < device_count && d < MOST; d++) {
            cl_context context;
            cl_program program = load(devices[d], binary, size, &context);
            if (program) return run(context, devices[d], program);
            clReleaseContext(context);
        }
    }
    fprintf(stderr, "no GPU takes %s\n", argv[1]);
    return 1;
}
