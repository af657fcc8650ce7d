// Draws BATCH numbers for each work-item, from the law `plan.law` of this kernel's FAMILY.
//
// The host defines value_t, BATCH, FAMILY as one of the four names below, and LAW_name for each law. The
// real parameters are a, b and c, and the whole ones i, j and k, each kind in the law's order.
// A kernel for just one law, whose parameters are numbers, has that as ONLY_LAW.

#define DIRECT 0
#define REJECTING 1
#define NONCENTRAL 2
#define COUNTING 3

#define LAW_PARAMETERS uint law, real_t a, real_t b, real_t c, long i, long j, long k

#if FAMILY == DIRECT

// `pair` is the stream's first, and `exponential` is minus the logarithm of its first part.
HELPER value_t variate(STREAM, real2_t pair, real_t exponential, LAW_PARAMETERS)
{
    const real_t u = pair.x;
    switch (law) {
    case LAW_uniform:
        return fmin(a + (b - a) * u, a < b ? nextafter(b, a) : a);
    case LAW_exponential:
        return a * exponential;
    case LAW_laplace:
        return a + (pair.y < 0.5f ? b : -b) * exponential;
    case LAW_logistic:
        return a - b * (exponential + log1p(-u));
    case LAW_gumbel:
        // The upper tail comes from the least fractions, which are the finest.
        return a - b * log(-log1p(-u));
    case LAW_pareto:
        return expm1(exponential / a);
    case LAW_weibull:
        return a == 0 ? 0 : exp(log(exponential) / a);
    case LAW_power:
        return exp(-exponential / a);
    case LAW_rayleigh:
        return a * sqrt(2 * exponential);
    case LAW_triangular:
        return u * (c - a) <= b - a ? a + sqrt(u * (c - a)) * sqrt(b - a)
                                    : c - sqrt((1 - u) * (c - a)) * sqrt(c - b);
    case LAW_standard_cauchy:
        return cauchy_of(u);
    }
    const real_t z = normal_of(pair);
    if (law != LAW_wald)
        return law == LAW_normal ? a + b * z : exp(a + b * z);
    // Michael, Schucany and Haas (1976): one of the two roots, whose product is the mean's square.
    const real_t y = a * z * z / (2 * b), factor = 1 + y + sqrt(y) * sqrt(y + 2);
    return fractions(OWN_STREAM).x * (1 + 1 / factor) <= 1 ? a / factor : a * factor;
}

#elif FAMILY != COUNTING

HELPER value_t variate(STREAM, LAW_PARAMETERS)
{
    const bool is_ratio = law == LAW_f || law == LAW_noncentral_f;
    const bool has_degrees = law != LAW_gamma && law != LAW_log_gamma && law != LAW_beta;
    real2_t shapes = has_degrees ? (real2_t)(a, b) / 2 : (real2_t)(a, b), first = 0, second = 0;
#if FAMILY == NONCENTRAL
    shapes.x += poisson(OWN_STREAM, (is_ratio ? c : b) / 2);
#else
    if (law == LAW_vonmises) {
        const real_t angle = a + von_mises(OWN_STREAM, b);
        return clamp(angle - 2 * PI * rint(angle / (2 * PI)), -PI, PI) + 0 * angle;
    }
#endif
    _Pragma("nounroll") for (uint turn = 0; turn <= (is_ratio || law == LAW_beta); turn++) {
        second = gamma_parts(OWN_STREAM, turn ? shapes.y : shapes.x);
        first = turn ? first : second;
    }
    const real_t gamma = first.y == 0 ? first.x : first.x * exp(first.y);
    const real_t gap = first.y - second.y, ratio = first.x / second.x * (gap == 0 ? 1 : exp(gap));
    switch (law) {
    case LAW_gamma:
        return b * gamma;
    case LAW_log_gamma:
        return log(first.x) + first.y;
    case LAW_beta:
        return ratio < 1 ? ratio / (1 + ratio) : 1 / (1 + 1 / ratio);
    case LAW_standard_t:
        return normal_of(fractions(OWN_STREAM)) * (isinf(a) ? 1 : sqrt(shapes.x / gamma));
    default:
        return is_ratio ? ratio * b / a : 2 * gamma;
    }
}

#else

// One of `span` integers, or of 2^64 if that is zero. The fraction has 64 bits to spare.
HELPER ulong offset_below(STREAM, ulong span)
{
    const uint4 words = draw(plan, element, (*drawn)++);
    const ulong high = upsample(words.x, words.y), low = upsample(words.z, words.w);
    return span ? mul_hi(high, span) + (mul_hi(low, span) > ~(high * span)) : high;
}

HELPER value_t variate(STREAM, LAW_PARAMETERS)
{
    if (law == LAW_integers)
        return i + offset_below(OWN_STREAM, (ulong)j - (ulong)i + k);
    if (law == LAW_zipf)
        return zipf(OWN_STREAM, a);
    if (law == LAW_geometric || law == LAW_logseries) {
        const real2_t u = fractions(OWN_STREAM);
        real_t failing = log1p(-a);
        if (law == LAW_logseries) {
            // Kemp (1981): a geometric count whose chance is itself random.
            failing *= u.y;
            failing = failing < -1 ? log1p(-exp(failing)) : log(-expm1(failing));
        }
        return max(convert_long_sat(ceil(log(u.x) / failing)), 1L);
    }
    if (law == LAW_poisson || law == LAW_negative_binomial) {
        if (law == LAW_negative_binomial) {
            const real2_t gamma = gamma_parts(OWN_STREAM, a);
            a = fmin(gamma.x * exp(gamma.y) * (1 - b) / b, REAL(9.1e18f));
        }
        return poisson(OWN_STREAM, a);
    }
    // The rarer outcome is counted, and for a sample of more than half, in what is left behind.
    const long all = i + j, rare = min(i, j), taken = min(k, all - k);
    uint cells = 2;
    long4 empty = (long4)(0, i, 0, 0);
    real_t mean = i * fmin(a, 1 - a);
    if (law == LAW_hypergeometric) {
        cells = 4;
        empty = (long4)(0, rare, taken, all - rare - taken);
        mean = REAL(rare) * (REAL(taken) / max(all, 1L));
    }
    long count = count_of(OWN_STREAM, cells, empty, mean);
    if (law == LAW_hypergeometric) {
        count = taken == k ? count : rare - count;
        return rare == i ? count : k - count;
    }
    return a > 0.5f ? i - count : count;
}

#endif

#ifdef ONLY_LAW
#define LAW ONLY_LAW
#define OWN(name) name
#else
#define LAW plan.law
// An absent array has just its stand-in's first element.
#define OWN(name) (plan.has_##name##_each ? name##_each[plan.has_##name##_each ? element : 0] : name)
#endif

KERNEL void sample(PARAMETERS)
{
    ARRAYS
    const ulong first = get_global_id(0) * BATCH;
    if (first >= plan.count)
        return;
#if FAMILY == DIRECT
    // With nothing else in this loop, a CPU's compiler runs it in vectors.
    real_t xs[BATCH], ys[BATCH], exponentials[BATCH];
    ROLLED for (long at = 0; at < BATCH; at++) {
        uint drawn = 0;
        const real2_t pair = fractions(plan, first + at, &drawn);
        xs[at] = pair.x;
        ys[at] = pair.y;
        exponentials[at] = -log_of_normal(pair.x);
    }
#define DRAWN_AHEAD (real2_t)(xs[at], ys[at]), exponentials[at],
#else
#define DRAWN_AHEAD
#endif
    ROLLED for (long at = 0; at < BATCH && first + at < plan.count; at++) {
        const ulong element = first + at;
        uint drawn = FAMILY == DIRECT;
        out[element] = variate(plan, element, &drawn, DRAWN_AHEAD LAW,
                               OWN(a), OWN(b), OWN(c), OWN(i), OWN(j), OWN(k));
    }
}
