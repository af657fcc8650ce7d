// The counter and key types of the Philox and Threefry generators.
#ifndef CLKEEP_RANDOM_ARRAY_H
#define CLKEEP_RANDOM_ARRAY_H

struct r123array1x32 { uint v[1]; };
struct r123array2x32 { uint v[2]; };
struct r123array4x32 { uint v[4]; };
struct r123array1x64 { ulong v[1]; };
struct r123array2x64 { ulong v[2]; };
struct r123array4x64 { ulong v[4]; };

// Declares a generator's types, and the functions that follow from `name_R`.
#define CLKEEP_RANDOM_DECLARE(name, counter_array, key_array, default_rounds) \
    typedef struct counter_array name##_ctr_t; \
    typedef struct key_array name##_key_t; \
    typedef struct key_array name##_ukey_t; \
    enum { name##_rounds = default_rounds }; \
    static inline name##_ctr_t name##_R(uint rounds, name##_ctr_t counter, name##_key_t key); \
    static inline name##_key_t name##keyinit(name##_ukey_t key) { return key; } \
    static inline name##_ctr_t name(name##_ctr_t counter, name##_key_t key) \
    { \
        return name##_R(default_rounds, counter, key); \
    }

#endif
