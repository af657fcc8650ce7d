// Philox, from Salmon, Moraes, Dror and Shaw, "Parallel Random Numbers: As Easy as 1, 2, 3" (2011).
//
//     philox4x32_ctr_t counter = {{0, 0, 0, 0}};
//     philox4x32_key_t key = {{get_global_id(0), seed}};
//     philox4x32_ctr_t bits = philox4x32(counter, key);  // bits.v[0] to bits.v[3]
//
// There are also philox2x32, philox2x64 and philox4x64, and philox4x32_R(rounds, counter, key).
#ifndef CLKEEP_PHILOX_CL
#define CLKEEP_PHILOX_CL

#include <pyopencl-random123/array.h>

// A plain product is faster than mul_hi on PoCL.
#define CLKEEP_MUL_HI32(x, y) (uint) ((ulong) (x) * (y) >> 32)
#define CLKEEP_MUL_HI64 mul_hi

#define CLKEEP_PHILOX2(bits, word, multiplier, key_step) \
    CLKEEP_RANDOM_DECLARE(philox2x##bits, r123array2x##bits, r123array1x##bits, 10) \
    static inline struct r123array2x##bits philox2x##bits##_R( \
        uint rounds, struct r123array2x##bits x, struct r123array1x##bits key) \
    { \
        _Pragma("unroll 10") \
        for (uint r = 0; r < rounds; ++r) { \
            const word first = x.v[0]; \
            x.v[0] = CLKEEP_MUL_HI##bits(first, multiplier) ^ x.v[1] ^ key.v[0]; \
            x.v[1] = first * multiplier; \
            key.v[0] += key_step; \
        } \
        return x; \
    }

#define CLKEEP_PHILOX4(bits, word, multiplier0, multiplier1, key_step0, key_step1) \
    CLKEEP_RANDOM_DECLARE(philox4x##bits, r123array4x##bits, r123array2x##bits, 10) \
    static inline struct r123array4x##bits philox4x##bits##_R( \
        uint rounds, struct r123array4x##bits x, struct r123array2x##bits key) \
    { \
        _Pragma("unroll 10") \
        for (uint r = 0; r < rounds; ++r) { \
            const word first = x.v[0], third = x.v[2]; \
            x.v[0] = CLKEEP_MUL_HI##bits(third, multiplier1) ^ x.v[1] ^ key.v[0]; \
            x.v[1] = third * multiplier1; \
            x.v[2] = CLKEEP_MUL_HI##bits(first, multiplier0) ^ x.v[3] ^ key.v[1]; \
            x.v[3] = first * multiplier0; \
            key.v[0] += key_step0; \
            key.v[1] += key_step1; \
        } \
        return x; \
    }

CLKEEP_PHILOX2(32, uint, 0xD256D193U, 0x9E3779B9U)
CLKEEP_PHILOX2(64, ulong, 0xD2B74407B1CE6E93UL, 0x9E3779B97F4A7C15UL)
CLKEEP_PHILOX4(32, uint, 0xD2511F53U, 0xCD9E8D57U, 0x9E3779B9U, 0xBB67AE85U)
CLKEEP_PHILOX4(64, ulong, 0xD2E7470EE14C6C93UL, 0xCA5A826395121157UL,
               0x9E3779B97F4A7C15UL, 0xBB67AE8584CAA73BUL)

#endif
