#define KERNEL __kernel __attribute__((reqd_work_group_size(WIDTH, 1, 1)))
#define UNROLL _Pragma("unroll")
// Helpers take private arrays and contain barriers, so they must become part of their kernel.
#define HELPER static inline __attribute__((always_inline))
