// NVIDIA's driver moves a vector of halves one element at a time, which takes over twice as long. These
// take only pointers to global memory.

#define LOAD_HALVES(lanes, index, pointer)                                                        \
    ({                                                                                            \
        const ushort##lanes loaded = ((global const ushort##lanes *)(pointer))[index];            \
        vload_half##lanes(0, (const half *)&loaded);                                              \
    })
#define STORE_HALVES(lanes, values, index, pointer)                                               \
    ({                                                                                            \
        ushort##lanes rounded;                                                                    \
        vstore_half##lanes##_rte(values, 0, (half *)&rounded);                                    \
        ((global ushort##lanes *)(pointer))[index] = rounded;                                     \
    })

#define vloada_half2(index, pointer) LOAD_HALVES(2, index, pointer)
#define vloada_half4(index, pointer) LOAD_HALVES(4, index, pointer)
#define vloada_half8(index, pointer) LOAD_HALVES(8, index, pointer)
#define vstorea_half2_rte(values, index, pointer) STORE_HALVES(2, values, index, pointer)
#define vstorea_half4_rte(values, index, pointer) STORE_HALVES(4, values, index, pointer)
#define vstorea_half8_rte(values, index, pointer) STORE_HALVES(8, values, index, pointer)

#define CONVERTS_HALVES_IN_REGISTERS
