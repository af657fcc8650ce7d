//! The functions of vectors in this folder's `.cl` files, which a CPU uses in place of its driver's.

use super::source::Source;
use crate::array::{DType, Op};

/// A file's name, by which a source remembers having it, and its text.
macro_rules! named_text {
    ($name:literal) => {
        ($name, include_str!($name))
    };
}

impl Source {
    /// The call that applies `op` to the vectors `a` and `b` of `batch` elements, if we have a
    /// function for that.
    pub(super) fn own_call(&mut self, op: Op, dtype: DType, batch: usize) -> Option<String> {
        let is_double = dtype == DType::Float64;
        let (real, whole) = if is_double { ("double", "long") } else { ("float", "int") };
        let shared = |name: &str| {
            let operands = ["a", "b"][..op.arity()].join(", ");
            (format!("{name}_{real}s({operands})"), Some(named_text!("real_vectors.cl")))
        };
        let (call, extra) = match op {
            Op::Cbrt => shared("cube_root"),
            Op::Cosh => shared("hyperbolic_cosine"),
            Op::Expm1 => shared("exponential_minus_one"),
            Op::FloorDivide => shared("floored_division"),
            Op::Fmod => shared("truncated_rest"),
            Op::Log2 => shared("binary_logarithm"),
            Op::Logaddexp => shared("logarithm_of_sum"),
            Op::Remainder => shared("floored_rest"),
            Op::Sinh => shared("hyperbolic_sine"),
            Op::Log1p => (format!("logarithm_of_one_plus_{real}s(a)"), None),
            Op::Pow if is_double => ("power_of_doubles(a, b)".into(), None),
            _ if is_double => return None,
            Op::Pow => ("power_of_floats(a, b)".into(), Some(named_text!("float_power.cl"))),
            Op::Sin => ("sine_of_moderate(a, 0)".into(), None),
            Op::Cos => ("sine_of_moderate(a, 1)".into(), None),
            Op::Tan => ("sine_of_moderate(a, 0) / sine_of_moderate(a, 1)".into(), None),
            Op::Tanh => ("hyperbolic_tangent(a)".into(), None),
            _ => return None,
        };
        if self.is_first_use(&format!("vectors of {real}")) {
            self.push(&format!("#define WIDE(name) name##{batch}"));
            for ty in [real, whole] {
                self.push(&format!("typedef WIDE({ty}) {ty}s_t;\n#define as_{ty}s WIDE(as_{ty})"));
            }
            self.push(match is_double {
                true => include_str!("double_vectors.cl"),
                false => include_str!("float_vectors.cl"),
            });
        }
        if let Some((name, text)) = extra
            && self.is_first_use(&format!("{name} for {real}"))
        {
            let suffix = if is_double { "" } else { "##_F" };
            self.push(&format!(
                "#define REAL {real}\n#define WHOLE {whole}
                #define OWN(name) name##_{real}s\n#define CONSTANT(name) name{suffix}
                {text}
                #undef REAL\n#undef WHOLE\n#undef OWN\n#undef CONSTANT"
            ));
        }
        Some(call)
    }
}
