#if WIDTH == 1 && defined(ON_LLVMPIPE)
// A load whose address is the same throughout a work-group is made even after its loop has ended.
// Not knowing that a group is one work-item, the compiler finds no such addresses.
#define KERNEL __kernel
#define get_group_id get_global_id
#else
#define KERNEL __kernel __attribute__((reqd_work_group_size(WIDTH, 1, 1)))
#endif
#define UNROLL _Pragma("unroll")
// For a loop whose copies would only take longer to compile.
#define ROLLED _Pragma("nounroll")
// For one whose body is a CPU's vector. Vectors across its turns would have to be gathered.
#define IN_TURN _Pragma("clang loop vectorize(disable) unroll(disable)")
// Helpers take private arrays and contain barriers, so they must become part of their kernel.
#define HELPER static inline __attribute__((always_inline))
