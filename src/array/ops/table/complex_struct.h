// The body of pyopencl-complex.h, read once for each precision: CLK_C(mul) is cfloat_mul or
// cdouble_mul. A leading r in a name marks a real first operand, and a trailing r a real second one.
//
// CLK_OP(name) is the array engine's operation, which takes and gives a CLK_VECTOR of two CLK_REALs.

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

static inline CLK_COMPLEX CLK_C(fromvector)(CLK_VECTOR v) { return CLK_NEW(v.x, v.y); }

#define CLK_PARTS(z) (CLK_VECTOR) (z.x, z.y)
#define CLK_UNARY(op) { return CLK_C(fromvector)(op(CLK_PARTS(z))); }
#define CLK_BINARY(op) { return CLK_C(fromvector)(op(CLK_PARTS(z), CLK_PARTS(w))); }

static inline CLK_COMPLEX CLK_C(mul)(CLK_COMPLEX z, CLK_COMPLEX w) CLK_BINARY(CLK_OP(multiply))
static inline CLK_COMPLEX CLK_C(divide)(CLK_COMPLEX z, CLK_COMPLEX w) CLK_BINARY(CLK_OP(divide))
static inline CLK_COMPLEX CLK_C(pow)(CLK_COMPLEX z, CLK_COMPLEX w) CLK_BINARY(CLK_OP(pow))
static inline CLK_COMPLEX CLK_C(sqrt)(CLK_COMPLEX z) CLK_UNARY(CLK_OP(sqrt))
static inline CLK_COMPLEX CLK_C(exp)(CLK_COMPLEX z) CLK_UNARY(CLK_OP(exp))
static inline CLK_COMPLEX CLK_C(log)(CLK_COMPLEX z) CLK_UNARY(CLK_OP(log))
static inline CLK_COMPLEX CLK_C(sin)(CLK_COMPLEX z) CLK_UNARY(CLK_OP(sin))
static inline CLK_COMPLEX CLK_C(cos)(CLK_COMPLEX z) CLK_UNARY(CLK_OP(cos))
static inline CLK_COMPLEX CLK_C(tan)(CLK_COMPLEX z) CLK_UNARY(CLK_OP(tan))
static inline CLK_COMPLEX CLK_C(sinh)(CLK_COMPLEX z) CLK_UNARY(CLK_OP(sinh))
static inline CLK_COMPLEX CLK_C(cosh)(CLK_COMPLEX z) CLK_UNARY(CLK_OP(cosh))
static inline CLK_COMPLEX CLK_C(tanh)(CLK_COMPLEX z) CLK_UNARY(CLK_OP(tanh))

static inline CLK_COMPLEX CLK_C(fromreal)(CLK_REAL r) { return CLK_NEW(r, 0); }
static inline CLK_REAL CLK_C(real)(CLK_COMPLEX z) { return z.real; }
static inline CLK_REAL CLK_C(imag)(CLK_COMPLEX z) { return z.imag; }
static inline CLK_REAL CLK_C(abs)(CLK_COMPLEX z) { return CLK_OP(abs)(CLK_PARTS(z)); }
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

static inline CLK_COMPLEX CLK_C(rdivide)(CLK_REAL r, CLK_COMPLEX z)
{
    return CLK_C(divide)(CLK_NEW(r, 0), z);
}

static inline CLK_COMPLEX CLK_C(powr)(CLK_COMPLEX z, CLK_REAL r)
{
    return CLK_C(pow)(z, CLK_NEW(r, 0));
}

static inline CLK_COMPLEX CLK_C(rpow)(CLK_REAL r, CLK_COMPLEX z)
{
    return CLK_C(pow)(CLK_NEW(r, 0), z);
}

#undef CLK_BINARY
#undef CLK_UNARY
#undef CLK_PARTS
#undef CLK_NEW
#undef CLK_COMPLEX
#undef CLK_C
#undef CLK_OP
#undef CLK_VECTOR
#undef CLK_REAL
