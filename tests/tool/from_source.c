// Lets Oclgrind stand for a GPU: given a zebin, it builds the source that $SOURCE holds.

#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <elf.h>
#include <stdlib.h>

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *sizes, const unsigned char **binaries, cl_int *statuses,
                                     cl_int *status) {
    const char *source = getenv("SOURCE");
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)binaries[0];
    (void)devices, (void)statuses;
    if (count != 1 || sizes[0] < sizeof *header || header->e_machine != EM_INTELGT) {
        *status = CL_INVALID_BINARY;
        return NULL;
    }
    return clCreateProgramWithSource(context, 1, &source, NULL, status);
}
