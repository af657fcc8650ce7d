// A processor does not foresee long steps through memory. Any address will do.
#if defined(__x86_64__) || defined(__aarch64__)
#define PREFETCH_LINE(address) __builtin_prefetch((const void *)(size_t)(address));
#else
#define PREFETCH_LINE(address) {}
#endif
