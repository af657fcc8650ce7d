// The body of pyopencl-complex.h, included once for each precision: CLK_C(mul) is cfloat_mul or
// cdouble_mul. A leading r in a name marks a real first operand, and a trailing r a real second one.

#define CLK_COMPLEX CLK_C(t)
#define CLK_NEW CLK_C(new)

typedef union CLKEEP_COMPLEX_ALIGNED {
    struct { CLK_REAL real, imag; };
    struct { CLK_REAL x, y; };
} CLK_COMPLEX;

static inline CLK_COMPLEX CLK_NEW(CLK_REAL real, CLK_REAL imag)
{
    CLK_COMPLEX z;
    z.real = real;
    z.imag = imag;
    return z;
}

static inline CLK_COMPLEX CLK_C(fromreal)(CLK_REAL r) { return CLK_NEW(r, 0); }
static inline CLK_REAL CLK_C(real)(CLK_COMPLEX z) { return z.real; }
static inline CLK_REAL CLK_C(imag)(CLK_COMPLEX z) { return z.imag; }
static inline CLK_REAL CLK_C(abs)(CLK_COMPLEX z) { return hypot(z.x, z.y); }
static inline CLK_REAL CLK_C(abs_squared)(CLK_COMPLEX z) { return z.x * z.x + z.y * z.y; }
static inline CLK_COMPLEX CLK_C(neg)(CLK_COMPLEX z) { return CLK_NEW(-z.x, -z.y); }
static inline CLK_COMPLEX CLK_C(conj)(CLK_COMPLEX z) { return CLK_NEW(z.x, -z.y); }

static inline CLK_COMPLEX CLK_C(addr)(CLK_COMPLEX z, CLK_REAL r) { return CLK_NEW(z.x + r, z.y); }
static inline CLK_COMPLEX CLK_C(radd)(CLK_REAL r, CLK_COMPLEX z) { return CLK_NEW(r + z.x, z.y); }
static inline CLK_COMPLEX CLK_C(subr)(CLK_COMPLEX z, CLK_REAL r) { return CLK_NEW(z.x - r, z.y); }
static inline CLK_COMPLEX CLK_C(rsub)(CLK_REAL r, CLK_COMPLEX z) { return CLK_NEW(r - z.x, -z.y); }

static inline CLK_COMPLEX CLK_C(add)(CLK_COMPLEX z, CLK_COMPLEX w)
{
    return CLK_NEW(z.x + w.x, z.y + w.y);
}

static inline CLK_COMPLEX CLK_C(sub)(CLK_COMPLEX z, CLK_COMPLEX w)
{
    return CLK_NEW(z.x - w.x, z.y - w.y);
}

static inline CLK_COMPLEX CLK_C(mul)(CLK_COMPLEX z, CLK_COMPLEX w)
{
    return CLK_NEW(z.x * w.x - z.y * w.y, z.x * w.y + z.y * w.x);
}

static inline CLK_COMPLEX CLK_C(mulr)(CLK_COMPLEX z, CLK_REAL r)
{
    return CLK_NEW(z.x * r, z.y * r);
}

static inline CLK_COMPLEX CLK_C(rmul)(CLK_REAL r, CLK_COMPLEX z) { return CLK_C(mulr)(z, r); }

// z * w + u
static inline CLK_COMPLEX CLK_C(fma)(CLK_COMPLEX z, CLK_COMPLEX w, CLK_COMPLEX u)
{
    return CLK_NEW(fma(z.x, w.x, fma(-z.y, w.y, u.x)), fma(z.x, w.y, fma(z.y, w.x, u.y)));
}

static inline CLK_COMPLEX CLK_C(divider)(CLK_COMPLEX z, CLK_REAL r)
{
    return CLK_NEW(z.x / r, z.y / r);
}

// Smith's method, which never squares the divisor.
static inline CLK_COMPLEX CLK_C(divide)(CLK_COMPLEX z, CLK_COMPLEX w)
{
    if (fabs(w.x) < fabs(w.y)) {
        z = CLK_NEW(z.y, -z.x);
        w = CLK_NEW(w.y, -w.x);
    }
    if (w.x == 0)
        return CLK_C(divider)(z, fabs(w.y));
    const CLK_REAL ratio = w.y / w.x;
    return CLK_C(divider)(CLK_NEW(z.x + z.y * ratio, z.y - z.x * ratio), w.x + w.y * ratio);
}

static inline CLK_COMPLEX CLK_C(rdivide)(CLK_REAL r, CLK_COMPLEX z)
{
    return CLK_C(divide)(CLK_NEW(r, 0), z);
}

static inline CLK_COMPLEX CLK_C(sqrt)(CLK_COMPLEX z)
{
    if (z.x == 0 && z.y == 0)
        return CLK_NEW(0, z.y);
    const CLK_REAL larger = sqrt(fabs(z.x) / 2 + hypot(z.x / 2, z.y / 2));
    const CLK_REAL smaller = fabs(z.y) / (2 * larger);
    return z.x >= 0 ? CLK_NEW(larger, copysign(smaller, z.y))
                    : CLK_NEW(smaller, copysign(larger, z.y));
}

static inline CLK_COMPLEX CLK_C(exp)(CLK_COMPLEX z)
{
    const CLK_REAL size = exp(z.x);
    return CLK_NEW(size * cos(z.y), z.y == 0 ? z.y : size * sin(z.y));
}

static inline CLK_COMPLEX CLK_C(log)(CLK_COMPLEX z)
{
    return CLK_NEW(log(hypot(z.x, z.y)), atan2(z.y, z.x));
}

static inline CLK_COMPLEX CLK_C(pow)(CLK_COMPLEX z, CLK_COMPLEX w)
{
    if (w.x == 0 && w.y == 0)
        return CLK_NEW(1, 0);
    if (z.x == 0 && z.y == 0 && w.x > 0)
        return CLK_NEW(0, 0);
    return CLK_C(exp)(CLK_C(mul)(CLK_C(log)(z), w));
}

static inline CLK_COMPLEX CLK_C(powr)(CLK_COMPLEX z, CLK_REAL r)
{
    return CLK_C(pow)(z, CLK_NEW(r, 0));
}

static inline CLK_COMPLEX CLK_C(rpow)(CLK_REAL r, CLK_COMPLEX z)
{
    return CLK_C(pow)(CLK_NEW(r, 0), z);
}

static inline CLK_COMPLEX CLK_C(sinh)(CLK_COMPLEX z)
{
    return CLK_NEW(sinh(z.x) * cos(z.y), cosh(z.x) * sin(z.y));
}

static inline CLK_COMPLEX CLK_C(cosh)(CLK_COMPLEX z)
{
    return CLK_NEW(cosh(z.x) * cos(z.y), sinh(z.x) * sin(z.y));
}

// Kahan's form, from "Branch Cuts for Complex Elementary Functions".
static inline CLK_COMPLEX CLK_C(tanh)(CLK_COMPLEX z)
{
    if (fabs(z.x) > 20)
        return CLK_NEW(sign(z.x), 2 * sin(2 * z.y) * exp(-2 * fabs(z.x)));
    const CLK_REAL t = tan(z.y), beta = 1 + t * t, s = sinh(z.x);
    return CLK_C(divider)(CLK_NEW(beta * s * sqrt(1 + s * s), t), 1 + beta * s * s);
}

// The circular functions are the hyperbolic ones of iz.
static inline CLK_COMPLEX CLK_C(cos)(CLK_COMPLEX z) { return CLK_C(cosh)(CLK_NEW(-z.y, z.x)); }

static inline CLK_COMPLEX CLK_C(sin)(CLK_COMPLEX z)
{
    const CLK_COMPLEX w = CLK_C(sinh)(CLK_NEW(-z.y, z.x));
    return CLK_NEW(w.y, -w.x);
}

static inline CLK_COMPLEX CLK_C(tan)(CLK_COMPLEX z)
{
    const CLK_COMPLEX w = CLK_C(tanh)(CLK_NEW(-z.y, z.x));
    return CLK_NEW(w.y, -w.x);
}

#undef CLK_NEW
#undef CLK_COMPLEX
#undef CLK_C
#undef CLK_REAL
