//! Sums of floats on a CPU, in vectors that are spelt out.
//!
//! A compiler's own vectors are half as wide as AVX-512's, end in a loop over single elements, and are added
//! up lane by lane. That is most of the work where rows are short or in a cache, as in a matrix times a vector.

use crate::array::codegen::source::Source;
use crate::array::formula::{Formula, Step};
use crate::array::{DType, Op};

/// The code for a vector of the values of the step `at`, if it is plain arithmetic in the formula's type.
fn terms(formula: &Formula, at: u16) -> Option<String> {
    let node = formula.node(at);
    let operand = |k: usize| terms(formula, node.step.operands()[k]);
    let infix = |sign| Some(format!("({} {sign} {})", operand(0)?, operand(1)?));
    match node.step {
        _ if node.dtype != formula.dtype() => None,
        Step::Array(k) => Some(format!("VECTOR_AT({k}, in{k} + in{k}_at + at({k}))")),
        Step::Scalar(k) => Some(format!("(vector_t)(s{k})")),
        Step::Apply(Op::Add, _) => infix('+'),
        Step::Apply(Op::Subtract, _) => infix('-'),
        Step::Apply(Op::Multiply, _) => infix('*'),
        Step::Apply(Op::Square, _) => Some(format!("squared({})", operand(0)?)),
        Step::Apply(Op::Abs, _) => Some(format!("fabs({})", operand(0)?)),
        _ => None,
    }
}

/// Whether [`declare`] can take `formula`, which has only a few steps.
pub(super) fn suit(formula: &Formula) -> bool {
    matches!(formula.dtype(), DType::Float32 | DType::Float64)
        && terms(formula, formula.last()).is_some()
}

/// Declares what `vectors.cl` needs for vectors of this many `lanes`.
pub(super) fn declare(source: &mut Source, formula: &Formula, lanes: usize) {
    let terms = terms(formula, formula.last()).expect("the formula suits vectors");
    source.vectors(formula.dtype(), lanes);
    source.push(&format!("#define TERMS(at) {terms}"));
    source.push(include_str!("vectors.cl"));
}
