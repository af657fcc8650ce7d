//! An expression's steps, without its arrays and numbers.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::{DType, Op, Reduction};

/// One step of a formula. Operands are positions of earlier steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    Array(u16),
    Scalar(u16),
    Cast(u16),
    Apply(Op, [u16; 3]),
    /// The total of a step over the last axis. Only the kernel of `ops/rows` has these.
    Total(Reduction, u16),
}

impl Step {
    pub fn operands(&self) -> &[u16] {
        match self {
            Step::Array(_) | Step::Scalar(_) => &[],
            Step::Cast(from) | Step::Total(_, from) => std::slice::from_ref(from),
            Step::Apply(op, operands) => &operands[..op.arity()],
        }
    }

    /// The same step, for a formula in which step `k` is at `moved[k]`.
    pub fn renumbered(mut self, moved: &[u16]) -> Step {
        let operands = match &mut self {
            Step::Array(_) | Step::Scalar(_) => &mut [],
            Step::Cast(from) | Step::Total(_, from) => std::slice::from_mut(from),
            Step::Apply(op, operands) => &mut operands[..op.arity()],
        };
        operands.iter_mut().for_each(|at| *at = moved[usize::from(*at)]);
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Node {
    pub step: Step,
    pub dtype: DType,
}

/// Keys keep each word, so a step is packed into one.
impl Hash for Node {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let (kind, which, operands) = match self.step {
            Step::Array(k) => (0, 0, [k, 0, 0]),
            Step::Scalar(k) => (1, 0, [k, 0, 0]),
            Step::Cast(from) => (2, 0, [from, 0, 0]),
            Step::Total(reduction, of) => (3, reduction as u64, [of, 0, 0]),
            Step::Apply(op, operands) => (4, op as u64, operands),
        };
        hasher.write_u64(
            operands.iter().fold(which << 3 | kind, |word, &at| word << 16 | u64::from(at)),
        );
        self.dtype.hash(hasher);
    }
}

impl Node {
    /// The operation and the operands of a step that [gains from vectors](Op::gains_from_vectors).
    pub fn vector_form(&self) -> Option<(Op, &[u16])> {
        let Step::Apply(op, operands) = &self.step else { return None };
        op.gains_from_vectors(self.dtype).then(|| (*op, &operands[..op.arity()]))
    }
}

/// An expression without its data: all that a kernel's source depends on.
///
/// The last step is the result. Arrays and scalars are numbered in the order of their steps.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Formula(pub(super) SmallVec<[Node; 6]>);

impl Formula {
    pub fn nodes(&self) -> &[Node] {
        &self.0
    }

    pub fn node(&self, at: u16) -> &Node {
        &self.0[usize::from(at)]
    }

    /// The position of the last step.
    pub fn last(&self) -> u16 {
        self.0.len() as u16 - 1
    }

    /// Adds a step, and returns its position.
    pub fn push(&mut self, step: Step, dtype: DType) -> u16 {
        self.0.push(Node { step, dtype });
        self.last()
    }

    /// `results` and the steps that they need, in order. A step that `is_given` needs none.
    pub fn needed_for(&self, results: &[u16], is_given: impl Fn(u16) -> bool) -> Vec<u16> {
        let mut is_needed = vec![false; self.0.len()];
        results.iter().for_each(|&at| is_needed[usize::from(at)] = true);
        for at in (0..=self.last()).rev() {
            if is_needed[usize::from(at)] && !is_given(at) {
                let operands = self.node(at).step.operands();
                operands.iter().for_each(|&from| is_needed[usize::from(from)] = true);
            }
        }
        (0..=self.last()).filter(|&at| is_needed[usize::from(at)]).collect()
    }

    /// Whether some step is worth doing on vectors.
    pub fn calls_library(&self) -> bool {
        self.0.iter().any(|node| node.vector_form().is_some())
    }

    pub fn dtype(&self) -> DType {
        self.0[self.0.len() - 1].dtype
    }

    pub fn array_types(&self) -> impl Iterator<Item = DType> {
        self.0.iter().filter(|node| matches!(node.step, Step::Array(_))).map(|node| node.dtype)
    }

    pub fn scalar_types(&self) -> impl Iterator<Item = DType> {
        self.0.iter().filter(|node| matches!(node.step, Step::Scalar(_))).map(|node| node.dtype)
    }

    /// A call of the function that `Source::formula` declared as `name`. `element(k, dtype)` is the
    /// code for the element of array `k`; the scalars `s{k}` must be in scope.
    pub fn call(&self, name: &str, element: impl Fn(usize, DType) -> String) -> String {
        format!("{name}({})", self.arguments(element))
    }

    /// The arguments of such a call.
    pub fn arguments(&self, element: impl Fn(usize, DType) -> String) -> String {
        let elements = self.array_types().enumerate().map(|(k, dtype)| element(k, dtype));
        let scalars = (0..self.scalar_types().count()).map(|at| format!("s{at}"));
        elements.chain(scalars).collect::<Vec<_>>().join(", ")
    }
}
