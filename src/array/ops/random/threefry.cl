// Threefry, from Salmon, Moraes, Dror and Shaw, "Parallel Random Numbers: As Easy as 1, 2, 3"
// (2011).
//
//     threefry4x32_ctr_t counter = {{0, 0, 0, 0}};
//     threefry4x32_key_t key = {{get_global_id(0), seed, 0, 0}};
//     threefry4x32_ctr_t bits = threefry4x32(counter, key);  // bits.v[0] to bits.v[3]
//
// There are also threefry2x32, threefry2x64 and threefry4x64, and
// threefry4x32_R(rounds, counter, key) for up to 72 rounds.
#ifndef CLKEEP_THREEFRY_CL
#define CLKEEP_THREEFRY_CL

#include <pyopencl-random123/array.h>

// Each byte of `rotations`, from the left, is the distance for one round out of eight.
#define CLKEEP_THREEFRY_MIX(bits, sum, mixed, rotations) { \
    const uint distance = rotations >> (56 - 8 * (r % 8)) & 0xFF; \
    sum += mixed; \
    mixed = (mixed << distance | mixed >> (bits - distance)) ^ sum; \
}

#define CLKEEP_THREEFRY(width, bits, word, parity, rotations0, rotations1) \
    CLKEEP_RANDOM_DECLARE( \
        threefry##width##x##bits, r123array##width##x##bits, r123array##width##x##bits, 20) \
    static inline struct r123array##width##x##bits threefry##width##x##bits##_R( \
        uint rounds, struct r123array##width##x##bits c, struct r123array##width##x##bits key) \
    { \
        word keys[width + 1]; \
        keys[width] = parity; \
        _Pragma("unroll") for (int k = 0; k < width; ++k) { \
            keys[k] = key.v[k]; \
            keys[width] ^= key.v[k]; \
            c.v[k] += key.v[k]; \
        } \
        _Pragma("unroll") \
        for (uint r = 0; r < 72; ++r) if (r < rounds) { \
            CLKEEP_THREEFRY_MIX(bits, c.v[0], c.v[r % 2 ? width - 1 : 1], rotations0) \
            if (width == 4) \
                CLKEEP_THREEFRY_MIX(bits, c.v[width - 2], c.v[r % 2 ? 1 : width - 1], rotations1) \
            if (r % 4 == 3) { \
                _Pragma("unroll") for (int k = 0; k < width; ++k) \
                    c.v[k] += keys[(r / 4 + 1 + k) % (width + 1)]; \
                c.v[width - 1] += r / 4 + 1; \
            } \
        } \
        return c; \
    }

CLKEEP_THREEFRY(2, 32, uint, 0x1BD11BDAU, 0x0D0F1A06111D1018UL, 0UL)
CLKEEP_THREEFRY(2, 64, ulong, 0x1BD11BDAA9FC1A22UL, 0x102A0C1F10201815UL, 0UL)
CLKEEP_THREEFRY(4, 32, uint, 0x1BD11BDAU, 0x0A0B0D1706111912UL, 0x1A151B05140B0A14UL)
CLKEEP_THREEFRY(4, 64, ulong, 0x1BD11BDAA9FC1A22UL, 0x0E341705192E3A20UL, 0x10392825210C1620UL)

#endif
