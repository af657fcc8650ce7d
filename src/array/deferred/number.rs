//! Single numbers that the host asks for, as in `if x[i] > y[j]` or `x[rows[i]]`.
//!
//! If such a number is pending, and follows from stored elements by a few steps that are exact, the
//! host takes those steps itself. That saves the launch, and the wait too if it has the elements'
//! [windows](Window). The result stays pending.

use std::sync::Arc;

use smallvec::SmallVec;

use super::node::{Node, Source};
use super::task::Action;
use super::{LazyArray, Recorder};
use crate::Memory;
use crate::array::formula::Step;
use crate::array::ops::windows::Window;
use crate::array::{DType, Kind, Op, Result, Scalar};

/// The most nodes that the host goes through for one number.
const MOST_NODES: usize = 48;

/// One attempt, by the holder of the turn.
#[derive(Default)]
struct Calculation {
    nodes: usize,
    /// The window that it lacks, without which its result means nothing. A second would take longer
    /// to fetch than a kernel takes to run.
    missing: Option<(Memory, Window)>,
}

enum Operand {
    Stored(Memory),
    Pending(Arc<Node>),
}

impl Recorder {
    /// The only element of `array`, if that is pending here and the host can work it out.
    #[track_caller]
    pub(super) fn calculate(&self, array: &LazyArray) -> Result<Option<Scalar>> {
        let Some(cell) = array.memory().cell() else { return Ok(None) };
        // A second attempt lacks a window only if the first one's could not be kept.
        for _ in 0..2 {
            let (turn, mut calculation) = (self.take_turn()?, Calculation::default());
            self.run_backlog(&turn)?;
            let number = cell.node_in(self).and_then(|node| calculation.of(&node, array.dtype()));
            drop(turn);
            match calculation.missing.filter(|_| number.is_some()) {
                Some((memory, window)) => match self.at_once().copy_window(&memory, window) {
                    Err(crate::Error::CommandFailed { .. }) => break,
                    outcome => outcome?,
                },
                None => return Ok(number),
            }
        }
        Ok(None)
    }
}

impl Calculation {
    /// The result of `node`, which is read as `dtype`.
    fn of(&mut self, node: &Node, dtype: DType) -> Option<Scalar> {
        let task = &node.task;
        self.nodes += 1;
        if (task.action, task.layout.len(), task.dtype) != (Action::Map, 1, dtype)
            || self.nodes > MOST_NODES
        {
            return None;
        }
        let mut values = SmallVec::<[Scalar; 6]>::new();
        for step in task.formula.nodes() {
            let value = |at: u16| values[usize::from(at)];
            let result = match step.step {
                Step::Array(k) => self.operand(node, k.into(), step.dtype)?,
                Step::Scalar(k) => {
                    let item = node.numbers[usize::from(k)].encode(step.dtype).ok()?;
                    Scalar::decode(&item, step.dtype).ok()?
                }
                Step::Cast(from) => wrapped(whole(value(from))?, step.dtype)?,
                Step::Apply(op, [a, b, _]) => {
                    let b = if op.arity() > 1 { b } else { a };
                    wrapped(exactly(op, value(a), value(b))?, step.dtype)?
                }
                Step::Total(..) => return None,
            };
            values.push(result);
        }
        values.pop()
    }

    fn operand(&mut self, node: &Node, k: usize, dtype: DType) -> Option<Scalar> {
        let operand = match node.sources.lock().get(k)? {
            Source::Stored(watch) => Operand::Stored(watch.memory().clone()),
            Source::Node(earlier) => match earlier.stored.get() {
                Some(result) => Operand::Stored(result.memory().clone()),
                None => Operand::Pending(earlier.clone()),
            },
        };
        match operand {
            Operand::Stored(memory) => self.element(memory, node.offsets[k] * dtype.size(), dtype),
            Operand::Pending(earlier) => self.of(&earlier, dtype),
        }
    }

    /// It is a stand-in if its window is missing.
    fn element(&mut self, memory: Memory, at: usize, dtype: DType) -> Option<Scalar> {
        let window = Window::of(&memory, at)?;
        window.recall(at, dtype).or_else(|| {
            let (_, missing) = self.missing.get_or_insert((memory, window));
            Scalar::decode(&Scalar::Int(1).encode(dtype).ok()?, dtype)
                .ok()
                .filter(|_| *missing == window)
        })
    }
}

fn whole(number: Scalar) -> Option<i128> {
    if let Scalar::Bool(value) = number { Some(value.into()) } else { number.as_int() }
}

/// `value` as a bool, or with the bits that the integer type `dtype` keeps.
fn wrapped(value: i128, dtype: DType) -> Option<Scalar> {
    if dtype.kind() == Kind::Bool {
        return Some(Scalar::Bool(value != 0));
    }
    let (low, high) = dtype.integer_range()?;
    Some(Scalar::Int(low + (value.wrapping_sub(low) & (high - low))))
}

/// The result before it wraps, if every device would give the same.
fn exactly(op: Op, a: Scalar, b: Scalar) -> Option<i128> {
    use std::cmp::Ordering::{Equal, Greater, Less};
    if op.is_comparison() {
        // Some devices take the smallest numbers for zeros.
        let is_tiny = |x: f64| x != 0.0 && x.abs() < f32::MIN_POSITIVE.into();
        let order = match (a, b) {
            (Scalar::Float(a), Scalar::Float(b)) if !is_tiny(a) && !is_tiny(b) => a.partial_cmp(&b),
            _ => Some(whole(a)?.cmp(&whole(b)?)),
        };
        return Some(i128::from(match op {
            Op::Equal => order == Some(Equal),
            Op::NotEqual => order != Some(Equal),
            Op::Less => order == Some(Less),
            Op::Greater => order == Some(Greater),
            Op::LessEqual => matches!(order, Some(Less | Equal)),
            _ => matches!(order, Some(Greater | Equal)),
        }));
    }
    let (is_bool, a, b) = (matches!(a, Scalar::Bool(_)), whole(a)?, whole(b)?);
    Some(match op {
        Op::Add => a + b,
        Op::Subtract => a - b,
        Op::Multiply => a.wrapping_mul(b),
        Op::Negative => -a,
        Op::FloorDivide if b > 0 => a.div_euclid(b),
        Op::Remainder if b > 0 => a.rem_euclid(b),
        Op::Minimum => a.min(b),
        Op::Maximum => a.max(b),
        Op::BitwiseAnd => a & b,
        Op::BitwiseOr => a | b,
        Op::BitwiseXor => a ^ b,
        Op::BitwiseInvert if is_bool => 1 - a,
        Op::BitwiseInvert => !a,
        Op::BitwiseLeftShift if (0..64).contains(&b) => a << b,
        Op::BitwiseRightShift if (0..64).contains(&b) => a >> b,
        _ => return None,
    })
}
