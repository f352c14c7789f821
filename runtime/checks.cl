// What is left of a check on a program that is built for the simulator.

#include "runtime.h"

BUILTIN void __report_if(int fails, ulong cell, int value) {
    if (fails)
        *(volatile global int *)cell = value;
}
