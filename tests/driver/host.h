// One launch, as the command line of the test's host describes it.

#include <stddef.h>

typedef struct {
    /// 'b' a buffer, 'l' local memory, 'v' a value, 'i' a 2D image of four floats, 's' a sampler.
    char kind;
    /// In bytes, or an image's width and height.
    size_t size;
    unsigned char value[4096];
} Argument;

typedef struct {
    const unsigned char *binary;
    size_t binary_size;
    const char *kernel;
    /// A program-scope variable to look up, or NULL.
    const char *variable;
    size_t global[3], local[3], offset[3];
    unsigned argument_count;
    const Argument *arguments;
} Launch;

/// Ends the program if a call has failed.
void check(int status, const char *call);
#define CHECK(call) check((int)(call), #call)

/// Writes each page of this process's own memory that holds anything: its address, then its bytes.
void write_capture(const char *path);

void launch_opencl(const Launch *launch);
void launch_level_zero(const Launch *launch);
