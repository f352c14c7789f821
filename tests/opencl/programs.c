// The ways to make a program. With NO_VALUES in the environment, the device computes nothing.

#include "common.h"

static unsigned char bytes[1 << 20];

static void expect_result(cl_kernel kernel, int expected) {
    cl_mem buffer = buffer_of((int[64]){0}, sizeof(int[64]));
    cl_uint count = 0;
    OK(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL));
    for (cl_uint index = 0; index < count; index++)
        set_memory(kernel, index, buffer);
    launch(kernel, 1);
    OK(clFinish(queue));
    if (!getenv("NO_VALUES"))
        EXPECT(read_int(buffer, 0), expected);
}

static cl_program from_bytes(size_t size) {
    const unsigned char *start = bytes;
    return clCreateProgramWithBinary(context, 1, &device, &size, &start, NULL, &error);
}

static size_t save(cl_program program) {
    size_t size;
    unsigned char *start = bytes;
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    EXPECT(size > 0 && size <= sizeof bytes, 1);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof start, (void *)&start, NULL));
    return size;
}

static size_t read_file(const char *name) {
    FILE *file = fopen(name, "rb");
    size_t size = fread(bytes, 1, sizeof bytes, file);
    EXPECT(fclose(file), 0);
    return size;
}

static void source(void) {
    const char *text = "global int calls; kernel void k(global int *restrict out) { *out = BASE + ++calls; }";
    cl_program program = from_source(text), owner;
    cl_kernel kernel = build(program, "-cl-std=CL3.0 -cl-kernel-arg-info -D \"BASE=(4 * 10)\"");
    expect_result(kernel, 41);
    cl_kernel twin = clCloneKernel(kernel, &error);
    OK(clReleaseKernel(kernel));
    expect_result(twin, 42);
    char answer[128];
    OK(clGetKernelArgInfo(twin, 0, CL_KERNEL_ARG_NAME, sizeof answer, answer, NULL));
    EXPECT(strcmp(answer, "out"), 0);
    OK(clGetKernelInfo(twin, CL_KERNEL_PROGRAM, sizeof(cl_program), (void *)&owner, NULL));
    OK(clGetProgramInfo(owner, CL_PROGRAM_SOURCE, sizeof answer, answer, NULL));
    EXPECT(strcmp(answer, text), 0);
    EXPECT(clBuildProgram(program, 0, NULL, "", NULL, NULL), CL_INVALID_OPERATION);
    expect_result(build(from_bytes(save(program)), ""), 41);
}

static void refusals(void) {
    cl_program program = from_source("kernel void k(global int *x) {\n    *x = missing;\n}");
    EXPECT(clBuildProgram(program, 0, NULL, "", NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
    (void)fputs(build_log(program), stdout);
    clCreateKernel(program, "k", &error);
    EXPECT(error, CL_INVALID_PROGRAM_EXECUTABLE);
    EXPECT(clBuildProgram(program, 0, NULL, "-cl-no-such-option", NULL, NULL), CL_INVALID_BUILD_OPTIONS);
    OK(clCompileProgram(program, 0, NULL, "-Dmissing=5", 0, NULL, NULL, NULL, NULL));
    from_bytes(save(program) - 100);
    EXPECT(error, CL_INVALID_BINARY);
    expect_result(build(program, "-Dmissing=5"), 5);
}

static cl_program object(const char *text) {
    cl_program program = from_source(text), header = from_source("int twice(int), base(void);");
    const char *name = "parts/all.h";
    OK(clCompileProgram(program, 0, NULL, "", 1, &header, &name, NULL, NULL));
    return program;
}

static cl_program link_two(cl_program first, cl_program second, const char *options) {
    return clLinkProgram(context, 0, NULL, options, 2, (cl_program[]){first, second}, NULL, NULL, &error);
}

static void linking(void) {
    cl_program user = object("#include \"parts/all.h\"\nkernel void k(global int *x) { *x = twice(base()); }");
    cl_program twice = object("static int own(int x) { return x; } int twice(int x) { return 2 * own(x); }");
    cl_program base = object("static int own(int x) { return x + 1; } int base(void) { return own(20); }");
    cl_program library = link_two(twice, base, "-create-library");
    OK(error);
    expect_result(kernel_of(link_two(user, from_bytes(save(library)), "")), 42);
    EXPECT(strstr(build_log(link_two(user, twice, "")), "base") != NULL, 1);
    EXPECT(error, CL_LINK_PROGRAM_FAILURE);
    EXPECT(strstr(build_log(link_two(library, base, "")), "base") != NULL, 1);
    EXPECT(error, CL_LINK_PROGRAM_FAILURE);
}

static void spirv(void) {
    cl_program program = clCreateProgramWithIL(context, bytes, read_file("k.spv"), &error);
    OK(error);
    EXPECT(clSetProgramSpecializationConstant(program, 9, 4, &(int){17}), CL_INVALID_SPEC_ID);
    EXPECT(clSetProgramSpecializationConstant(program, 0, 2, &(int){17}), CL_INVALID_VALUE);
    OK(clSetProgramSpecializationConstant(program, 0, 4, &(int){17}));
    expect_result(build(program, ""), 17);
}

static void zebin(void) {
    expect_result(build(from_bytes(read_file("k.bin")), ""), 7);
}

static void printing(void) {
    (void)fputs("before, ", stdout);
    expect_result(build(from_source("kernel void k(global int *x) { printf(\"%s %v2d, \", \"in\", (int2)(1, 2)); }"),
           ""), 0);
    (void)fputs("after", stdout);
}

int main(int count, char **words) {
    const char *wanted = words[count - 1];
    open_device();
    CASE(source);
    CASE(refusals);
    CASE(linking);
    CASE(spirv);
    CASE(zebin);
    CASE(printing);
    return 2;
}
