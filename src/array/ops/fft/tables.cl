// Looking things up in the tables of tables.rs. The host defines real_t, complex_t and SERIAL.

// The real (0) or the imaginary (1) part of an entry. A CPU makes vectors only of loops over plain numbers.
#if SERIAL
#define PART(table, at, part) ((__global const real_t *)table)[2 * (at) + part]
#else
#define PART(table, at, part) table[at].s##part
#endif

// Sets `re` and `im` to the root of unity `power`, a number of this `type`. It is the product of a coarse
// step and a fine one, which `turns` has less one.
#define FIND_TURN(type, power, re, im)                                                            \
    {                                                                                             \
        const type fines = (type)1 << plan.fine_bits;                                             \
        const type coarse = fines + ((power) >> plan.fine_bits), fine = (power) & (fines - 1);    \
        const real_t c = PART(turns, coarse, 0), s = PART(turns, coarse, 1);                      \
        const real_t u = PART(turns, fine, 0), v = PART(turns, fine, 1);                          \
        re = c + (c * u - s * v), im = s + (c * v + s * u);                                       \
    }
