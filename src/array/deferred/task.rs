//! An operation without its data, and a thread's memory of the latest ones.
//!
//! Working out the types, the shape and the formula takes half of the time of recording. A loop
//! does the same operations on arrays of the same layouts, so it finds those here.

use std::cell::RefCell;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxBuildHasher, FxHasher};
use smallvec::SmallVec;

use super::schedule::weight_of;
use super::{Deferred, LazyArray};
use crate::array::formula::Formula;
use crate::array::ops::sequence::Instruction;
use crate::array::{DType, Input, Kind, Layout, Op, Reduction, Scalar, Shape, broadcast_shapes};
use crate::kernel_cache::Key;

/// The most operands and axes of a task. A kernel's arguments might not hold more.
const MOST_OPERANDS: usize = 8;
const MOST_AXES: usize = 8;
/// The places in a thread's memory. An operation has just one, which it takes from any other.
const PLACES: usize = 256;

/// What is done with a task's operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Action {
    /// The result is the formula's.
    Map,
    /// The formula's elements are merged along the axes whose bits are set.
    Reduce(Reduction, u32),
    /// Two stacks of matrices are multiplied in tiles. There is no formula.
    Product,
}

pub(super) struct Task {
    pub action: Action,
    pub formula: Formula,
    /// The view that it has of each operand, other than the offset, which each node has for itself.
    pub views: SmallVec<[(DType, Layout); 3]>,
    pub dtype: DType,
    /// The result's, which has no gaps.
    pub layout: Layout,
    pub bytes: usize,
    pub weight: usize,
    pub needs_fp64: bool,
    /// What it is in a sequence, if one could take it, and the positions that it visits.
    pub instruction: Option<(Instruction, Shape)>,
    /// A hash that leaves out sizes.
    pub signature: u64,
    description: OnceLock<Box<[u64]>>,
}

pub(super) type Numbers = SmallVec<[Scalar; 1]>;

impl Task {
    /// There is none for an operation that is better run at once: one with nothing to do, or one
    /// that may yet be refused.
    pub fn new(
        action: Action,
        formula: &Formula,
        operands: &[&LazyArray],
        (dtype, layout): (DType, Layout),
    ) -> Option<Arc<Task>> {
        let dtypes = || formula.nodes().iter().map(|node| node.dtype).chain([dtype]);
        let bytes = layout.len().checked_mul(dtype.size()).filter(|&bytes| bytes > 0)?;
        if !(1..=MOST_OPERANDS).contains(&operands.len())
            || operands.iter().any(|array| array.is_empty() || array.rank() > MOST_AXES)
            || dtypes().any(|dtype| dtype.kind() == Kind::Opaque)
        {
            return None;
        }
        let signature = FxBuildHasher.hash_one((action, formula, operands.len(), layout.rank()));
        let mut views = SmallVec::new();
        operands.iter().for_each(|array| views.push((array.dtype(), array.layout().clone())));
        let instruction = match action {
            Action::Map => Instruction::of(formula, None).zip(Some(layout.shape().into())),
            Action::Reduce(reduction, _) => Instruction::of(formula, Some(reduction)).zip(
                operands
                    .iter()
                    .try_fold(Shape::new(), |shape, it| broadcast_shapes(&shape, it.shape()))
                    .ok(),
            ),
            Action::Product => None,
        };
        Some(Arc::new(Task {
            instruction,
            action,
            formula: formula.clone(),
            views,
            dtype,
            layout,
            bytes,
            weight: weight_of(formula),
            needs_fp64: dtypes().any(DType::needs_fp64),
            signature,
            description: OnceLock::new(),
        }))
    }

    /// The words of a [`Key`] for all but the views' offsets.
    pub fn description(&self) -> &[u64] {
        self.description.get_or_init(|| {
            let mut key = Key::default();
            (self.action, &self.formula, self.views.len()).hash(&mut key);
            let views = self.views.iter().map(|(dtype, view)| (dtype, view));
            for (dtype, view) in views.chain([(&self.dtype, &self.layout)]) {
                (dtype, view.rank()).hash(&mut key);
                view.shape().iter().zip(view.strides()).for_each(|axis| axis.hash(&mut key));
            }
            key.words().into()
        })
    }
}

/// One elementwise operation on its operands, or a copy of one array, as the memory knows it.
pub(super) struct Application<'a> {
    form: Form,
    /// Each only once, as in an expression.
    pub arrays: SmallVec<[&'a LazyArray; 3]>,
    /// Unless the formula depends on their values, which are then part of the form.
    numbers: Option<Numbers>,
}

/// All that its task depends on, other than the arrays' types, shapes and strides.
#[derive(Clone, Copy, PartialEq)]
struct Form {
    /// There is none for a copy.
    op: Option<Op>,
    lacks_fp64: bool,
    operands: [Option<Operand>; 3],
}

#[derive(Clone, Copy, PartialEq)]
enum Operand {
    /// This one of the distinct arrays.
    Array(u8),
    Number(DType),
    /// With whether its sign is negative, since the two zeros are equal.
    Exactly(Scalar, bool),
}

type Known = (Form, (Arc<Task>, Numbers));

thread_local! {
    static RECENT: RefCell<Vec<Option<Known>>> = RefCell::new(vec![None; PLACES]);
}

impl<'a> Application<'a> {
    #[inline]
    pub fn new(op: Option<Op>, inputs: &[Input<'a, Deferred>], lacks_fp64: bool) -> Option<Self> {
        let form = Form { op, lacks_fp64, operands: [None; 3] };
        let mut own = Application { form, arrays: SmallVec::new(), numbers: Some(Numbers::new()) };
        let has_integers = || {
            inputs
                .iter()
                .filter_map(|input| input.array())
                .any(|it| it.dtype().kind() < Kind::Float)
        };
        for (at, input) in inputs.iter().enumerate() {
            *own.form.operands.get_mut(at)? = Some(match *input {
                Input::Array(array) => {
                    let twin = own.arrays.iter().position(|other| other.is_same_view(array));
                    own.arrays.extend(twin.is_none().then_some(array));
                    Operand::Array(twin.unwrap_or(own.arrays.len() - 1) as u8)
                }
                Input::Number(number)
                    if op.is_some_and(|op| {
                        op == Op::Pow || (op.is_comparison() && has_integers())
                    }) =>
                {
                    let (real, imaginary) = number.parts();
                    own.numbers = None;
                    // The sign of an imaginary zero would be lost.
                    (imaginary.to_bits() == 0)
                        .then(|| Operand::Exactly(number, real.is_sign_negative()))?
                }
                Input::Number(number) => {
                    own.numbers.iter_mut().for_each(|numbers| numbers.push(number));
                    Operand::Number(number.dtype())
                }
            });
        }
        Some(own)
    }

    #[inline]
    fn place(&self) -> usize {
        let mut hasher = FxHasher::default();
        self.form.op.hash(&mut hasher);
        for operand in self.form.operands.iter().flatten() {
            hasher.write_u64(match *operand {
                Operand::Array(k) => k.into(),
                Operand::Number(_) => u64::MAX,
                Operand::Exactly(number, _) => number.parts().0.to_bits(),
            });
        }
        for array in &self.arrays {
            (array.len(), array.layout().strides().first(), array.rank(), array.dtype())
                .hash(&mut hasher);
        }
        hasher.finish() as usize % PLACES
    }

    /// Its task and numbers, if this thread has recorded one like it lately.
    #[inline]
    pub fn recall(&self) -> Option<(Arc<Task>, Numbers)> {
        let is_same = |((dtype, layout), array): (&(DType, Layout), &&LazyArray)| {
            (*dtype, layout.shape(), layout.strides())
                == (array.dtype(), array.shape(), array.layout().strides())
        };
        let find = |recent: &RefCell<Vec<Option<Known>>>| {
            let recent = recent.borrow();
            let (form, (task, numbers)) = recent[self.place()].as_ref()?;
            (*form == self.form && task.views.iter().zip(&self.arrays).all(is_same))
                .then(|| (task.clone(), self.numbers.as_ref().unwrap_or(numbers).clone()))
        };
        RECENT.try_with(find).ok()?
    }

    pub fn remember(&self, known: (Arc<Task>, Numbers)) {
        let _ =
            RECENT.try_with(|recent| recent.borrow_mut()[self.place()] = Some((self.form, known)));
    }
}
