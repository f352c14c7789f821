// `assert` is a function that any other of its name beats, and no macro, so that a program may define its own.

#pragma clang system_header

#if defined NDEBUG && !defined assert
#define assert(...) ((void)0)
// This lets the program redefine it.
#pragma push_macro("assert")
#elif !defined assert
#pragma OPENCL EXTENSION __cl_clang_variadic_functions : enable
void __attribute__((overloadable)) assert(...);
#pragma OPENCL EXTENSION __cl_clang_variadic_functions : disable
#endif
