// Loads a binary, launches one kernel, and prints what the driver says of them as KEY=VALUE lines.
//
//   host opencl|level-zero BINARY KERNEL VARIABLE|- GLOBAL LOCAL OFFSET [bBYTES|lBYTES|vHEX|iSIDE|s]...
//
// With $CAPTURE, it then writes the memory that the driver has set up to that file.

#include "host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIXED_WORDS = 8, MOST_ARGUMENTS = 64, MOST_BYTES = 1 << 24 };

void check(int status, const char *call) {
    if (status != 0) {
        printf("failed=%d in %s\n", status, call);
        exit(1);
    }
}

static void read_sizes(char *text, size_t sizes[3]) {
    for (int axis = 0; axis < 3; axis++) {
        sizes[axis] = strtoul(text + (axis > 0), &text, 10);
    }
}

static void read_argument(const char *word, Argument *argument) {
    argument->kind = *word++;
    argument->size = argument->kind == 'v' ? strlen(word) / 2 : strtoul(word, NULL, 10);
    CHECK(argument->kind == 'v' && argument->size > sizeof argument->value);
    for (size_t at = 0; argument->kind == 'v' && at < argument->size; at++) {
        const char digits[] = {word[2 * at], word[(2 * at) + 1], 0};
        argument->value[at] = (unsigned char)strtoul(digits, NULL, 16);
    }
}

int main(int count, char **words) {
    static Argument arguments[MOST_ARGUMENTS];
    static unsigned char binary[MOST_BYTES];
    CHECK(setvbuf(stdout, NULL, _IOLBF, 0));
    CHECK(count < FIXED_WORDS || count > FIXED_WORDS + MOST_ARGUMENTS);
    FILE *file = fopen(words[2], "rb");
    CHECK(file == NULL);
    Launch launch = {
        .binary = binary,
        .binary_size = fread(binary, 1, sizeof binary, file),
        .kernel = words[3],
        .variable = strcmp(words[4], "-") == 0 ? NULL : words[4],
        .argument_count = (unsigned)(count - FIXED_WORDS),
        .arguments = arguments,
    };
    CHECK(fclose(file));
    read_sizes(words[5], launch.global);
    read_sizes(words[6], launch.local);
    read_sizes(words[7], launch.offset);
    for (unsigned index = 0; index < launch.argument_count; index++) {
        read_argument(words[FIXED_WORDS + index], &arguments[index]);
    }
    (strcmp(words[1], "opencl") == 0 ? launch_opencl : launch_level_zero)(&launch);
    if (getenv("CAPTURE") != NULL) {
        write_capture(getenv("CAPTURE"));
    }
    puts("launched=1");
    return 0;
}
