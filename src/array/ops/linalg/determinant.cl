// Multiplies the diagonal of a matrix's LU factors. The product's power of two is kept apart, so
// that nothing overflows on the way.

KERNEL void determinant(PARAMETERS)
{
    ARRAYS
    LEAVE_IF_SPARE
    GO_TO(factors, THIS_MATRIX)
    GO_TO(pivots, THIS_MATRIX)
    value_t product = from_real(1);
    long exponent = 0;
    for (int k = 0; k < (int)plan.size; k++) {
        const value_t factor = AT(pivots, k, 0) == k ? AT(factors, k, k) : -AT(factors, k, k);
        const int first = balancing_power(magnitude(factor));
        product = one_times(product, factor * power_of_two(first));
        const int second = balancing_power(magnitude(product));
        product *= power_of_two(second);
        exponent -= first + second;
    }
    if (is_zero(product))
        product = 0, exponent = 0;
    const real_t size = COMPLEX ? sqrt(squared_size(product)) : fabs(real_part(product));
    determinants[THIS_MATRIX] = size != size ? product : ldexp(product, (int)clamp(exponent, -4096L, 4096L));
    logarithms[THIS_MATRIX] = log(size) + exponent * LN_2;
#if COMPLEX
    signs[THIS_MATRIX] = size == 0 ? product : product / size;
#else
    signs[THIS_MATRIX] = product > 0 ? 1 : product < 0 ? -1 : product;
#endif
}
