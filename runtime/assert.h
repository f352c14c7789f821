// For a program that uses `assert` and does not define it.

#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
void __attribute__((overloadable)) __assertion_failed(constant char *, constant char *, int, constant char *, ulong,
                                                      ulong, ulong, ulong, ulong, ulong);
#define assert(condition) \
    ((condition) ? (void)0 \
                 : __assertion_failed(#condition, __FILE__, __LINE__, (constant char *)__func__, get_global_id(0), \
                                      get_global_id(1), get_global_id(2), get_local_id(0), get_local_id(1), \
                                      get_local_id(2)))
#endif
