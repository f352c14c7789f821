// Debian builds the driver without the library that writes its commands to a file, so they are taken from memory.

#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier): the C library's own switch for mincore
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "host.h"

enum { PAGE = 4096, PAGES_AT_ONCE = 4096 };

/// Skips the pages that were never touched: the driver reserves gigabytes.
static void write_pages(FILE *capture, unsigned char *start, size_t count) {
    static const unsigned char empty[PAGE];
    static unsigned char is_present[PAGES_AT_ONCE];
    CHECK(mincore(start, count * PAGE, is_present));
    for (size_t index = 0; index < count; index++) {
        const unsigned char *page = start + (index * PAGE);
        const uint64_t address = (uintptr_t)page;
        if ((is_present[index] & 1) != 0 && memcmp(page, empty, PAGE) != 0) {
            CHECK(fwrite(&address, sizeof address, 1, capture) != 1 || fwrite(page, PAGE, 1, capture) != 1);
        }
    }
}

void write_capture(const char *path) {
    FILE *capture = fopen(path, "wb");
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(capture == NULL || maps == NULL);
    for (char line[PAGE]; fgets(line, sizeof line, maps) != NULL;) {
        char *rest = NULL;
        const uintptr_t start = strtoul(line, &rest, 16);
        const uintptr_t end = strtoul(rest + 1, &rest, 16);
        const int is_data = strncmp(rest, " rw", 3) == 0 && strchr(rest, '/') == NULL && strstr(rest, "[stack") == NULL;
        for (uintptr_t at = start; is_data && at < end; at += (uintptr_t)PAGE * PAGES_AT_ONCE) {
            const size_t left = (end - at) / PAGE;
            write_pages(capture, (unsigned char *)at, left < PAGES_AT_ONCE ? left : PAGES_AT_ONCE);
        }
    }
    CHECK(fclose(maps) != 0 || fclose(capture) != 0);
}
