// The launch through OpenCL.

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

typedef cl_int (*FindVariable)(cl_device_id, cl_program, const char *, size_t *, void **);

/// The driver may compile a program again, and drop the code that it was given.
static int keeps_binary(cl_program program, const Launch *launch) {
    size_t size = 0;
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    unsigned char *kept = malloc(size);
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof kept, (void *)&kept, NULL));
    const int is_same = size == launch->binary_size && memcmp(kept, launch->binary, size) == 0;
    free(kept);
    return is_same;
}

static void set_argument(cl_context context, cl_kernel kernel, unsigned index, const Argument *argument) {
    const cl_image_format format = {CL_RGBA, CL_FLOAT};
    const cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = argument->size, .image_height = argument->size};
    cl_int status = CL_SUCCESS;
    void *object = NULL;
    if (argument->kind == 'b') {
        object = clCreateBuffer(context, CL_MEM_READ_WRITE, argument->size, NULL, &status);
    } else if (argument->kind == 'i') {
        object = clCreateImage(context, CL_MEM_READ_WRITE, &format, &shape, NULL, &status);
    } else if (argument->kind == 's') {
        object = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, &status);
    }
    CHECK(status);
    if (object != NULL) {
        CHECK(clSetKernelArg(kernel, index, sizeof object, (const void *)&object));
    } else {
        CHECK(clSetKernelArg(kernel, index, argument->size, argument->kind == 'v' ? argument->value : NULL));
    }
}

void launch_opencl(const Launch *launch) {
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    cl_int status = CL_SUCCESS;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    CHECK(status);
    const unsigned char *binary = launch->binary;
    cl_program program = clCreateProgramWithBinary(context, 1, &device, &launch->binary_size, &binary, NULL, &status);
    check(status, "clCreateProgramWithBinary");
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    printf("kept=%d\n", keeps_binary(program, launch));
    if (launch->variable != NULL) {
        const union {
            void *address;
            FindVariable call;
        } find = {clGetExtensionFunctionAddressForPlatform(platform, "clGetDeviceGlobalVariablePointerINTEL")};
        size_t bytes = 0;
        void *address = NULL;
        CHECK(find.call(device, program, launch->variable, &bytes, &address));
        printf("variable_bytes=%zu\n", bytes);
    }

    cl_kernel kernel = clCreateKernel(program, launch->kernel, &status);
    check(status, "clCreateKernel");
    for (unsigned index = 0; index < launch->argument_count; index++) {
        set_argument(context, kernel, index, &launch->arguments[index]);
    }
    size_t largest_group = 0;
    cl_ulong local_bytes = 0;
    cl_ulong private_bytes = 0;
    char attributes[1024];
    CHECK(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof(size_t), &largest_group, NULL));
    CHECK(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof(cl_ulong), &local_bytes, NULL));
    CHECK(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_PRIVATE_MEM_SIZE, sizeof(cl_ulong), &private_bytes, NULL));
    printf("private_bytes=%zu\n", (size_t)private_bytes);
    CHECK(clGetKernelInfo(kernel, CL_KERNEL_ATTRIBUTES, sizeof attributes, attributes, NULL));
    printf("largest_group=%zu\nlocal_bytes=%zu\nattributes=%s\n", largest_group, (size_t)local_bytes, attributes);

    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    CHECK(status);
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 3, launch->offset, launch->global, launch->local, 0, NULL, NULL));
    CHECK(clFinish(queue));
}
