// The buffer that printf appends to. Its first word counts the bytes in use, itself included.

#include "runtime.h"

PURE global uint *__genisa_getPrintfBuffer(void);

// The size that the driver allocates.
#define BUFFER_BYTES (4u << 20)

// Space for a record, or null where the buffer is full.
BUILTIN global uint *__printf_reserve(uint bytes) {
    global uint *buffer = __genisa_getPrintfBuffer();
    uint offset = atomic_add(buffer, bytes);
    if (offset <= BUFFER_BYTES - bytes)
        return buffer + offset / 4;
    // The first record that does not fit ends the output.
    if (offset <= BUFFER_BYTES - 4)
        buffer[offset / 4] = UINT_MAX;
    return 0;
}

BUILTIN void __printf_write(global uint *record, private uint *words, uint bytes) {
    if (record)
        __builtin_memcpy(record, words, bytes);
}
