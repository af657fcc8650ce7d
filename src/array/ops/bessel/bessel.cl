// One function of bessel.h for each element, computed in double precision.
//
// The host defines the element `value`, COMPLEX (0 or 1), and FUNCTION as one of the names below.

#define FIRST_KIND 0
#define SECOND_KIND 1
#define HANKEL 2

KERNEL void bessel(PARAMETERS)
{
    ARRAYS
    const ulong position = get_global_id(0);
    if (position >= plan.count)
        return;
    const value_t x = load_value(input, position);
    const int order = plan.order;
#if COMPLEX
    cdouble_t first, second;
#if FUNCTION == HANKEL
    hankel_01_complex(cdouble_new(x.x, x.y), &first, &second, 1);
    store_value(next_order, position, (value_t) (second.x, second.y));
#else
    bessel_j_complex(order, cdouble_new(x.x, x.y), &first, &second);
#endif
    store_value(output, position, (value_t) (first.x, first.y));
#elif FUNCTION == FIRST_KIND
    store_value(output, position, bessel_jv(order, x));
#else
    store_value(output, position, bessel_yn(order, x));
#endif
}
