//! Many small operations in one launch.
//!
//! A launch takes the host far longer than a small operation takes the device. So such operations
//! are written as a little program, which one work-group interprets: see `sequence.cl`. There is
//! one kernel for each type of element, whatever the operations are.

use smallvec::SmallVec;

use crate::array::codegen::args::Args;
use crate::array::codegen::launcher::Launcher;
use crate::array::codegen::params::{Parameter, RestIsIdle};
use crate::array::codegen::source::Source;
use crate::array::formula::{Formula, Step};
use crate::array::{DType, Executor, Kind, Op, Reduction, Result, Scalar, Strides};
use crate::{Arg, Memory};

/// The most allocations that one launch uses.
const MEMORIES: usize = 16;
/// The most bytes of its arguments. Longer ones would slow the launch.
const MOST_ARGUMENT_BYTES: usize = 4096;
/// The most elements of an allocation. The kernel counts them in an `int`.
pub(crate) const MOST_ELEMENTS: usize = 1 << 30;

/// The steps that the kernel has, numbered from one. The first three also merge terms.
const STEPS: [Op; 10] = {
    use Op::*;
    [Add, Maximum, Minimum, Subtract, Multiply, Divide, Negative, Square, Abs, Sqrt]
};
const MERGING_STEPS: usize = 3;

fn has_step(op: Op, dtype: DType) -> bool {
    let is_long = dtype.kind() == Kind::Complex && op == Op::Sqrt;
    op.body(dtype).is_ok() && op.result_type(dtype) == dtype && !is_long
}

/// What an operation computes: one step or none on at most two operands, or else totals of one
/// operand or of the products of two.
#[derive(Clone, Copy)]
pub(crate) struct Instruction {
    /// These two are zero if there is none.
    step: u8,
    merging: u8,
    /// Which of the formula's arrays each operand is, unless it is the number.
    operands: [Option<u16>; 2],
}

impl Instruction {
    /// There is none if the kernel cannot compute `formula` and then `reduction`.
    pub fn of(formula: &Formula, reduction: Option<Reduction>) -> Option<Instruction> {
        let (last, earlier) = formula.nodes().split_last()?;
        let dtype = last.dtype;
        let number_of = |steps: &[Op], op: Op| {
            let at = steps.iter().position(|&it| it == op).filter(|_| has_step(op, dtype))?;
            Some(at as u8 + 1)
        };
        let operand = |at: u16| match formula.node(at).step {
            Step::Array(k) => Some(Some(k)),
            Step::Scalar(_) => Some(None),
            _ => None,
        };
        let (step, [a, b]) = match last.step {
            Step::Apply(op, at) => (number_of(&STEPS, op)?, [at[0], at[op.arity() - 1]]),
            _ => (0, [formula.last(); 2]),
        };
        let merging = match reduction {
            Some(it) => number_of(&STEPS[..MERGING_STEPS], it.merging_op().ok()?)?,
            None => 0,
        };
        let operands = [operand(a)?, operand(b)?];
        let suits = dtype.size() >= 4
            && dtype.kind() != Kind::Opaque
            && earlier.iter().all(|node| node.dtype == dtype)
            && (merging == 0 || matches!(last.step, Step::Array(_) | Step::Apply(Op::Multiply, _)))
            && (step == 0 || operands != [None; 2]);
        suits.then_some(Instruction { step, merging, operands })
    }
}

/// An element of `memory` for each position of an operation.
pub(crate) struct Place<'a> {
    pub memory: &'a Memory,
    pub offset: usize,
    pub strides: Strides,
}

/// An instruction with its data.
pub(crate) struct Operation<'a> {
    pub instruction: Instruction,
    pub shape: &'a [usize],
    /// A bit for each axis that is merged.
    pub reduced: u32,
    pub out: &'a Place<'a>,
    /// The formula's arrays, and its number if it has one.
    pub arrays: &'a [Place<'a>],
    pub number: Option<Scalar>,
}

/// Operations on one type of element, on their way to the device.
pub(crate) struct Sequence<'a> {
    on: Executor<'a>,
    dtype: DType,
    launcher: Launcher,
    room: usize,
    code: Vec<[i32; 4]>,
    /// Each with whether it is written.
    memories: SmallVec<[(Memory, bool); MEMORIES]>,
    has_launched: bool,
}

impl<'a> Executor<'a> {
    /// An empty sequence of operations on `dtype`.
    pub(crate) fn sequence(&self, dtype: DType) -> Result<Sequence<'a>> {
        let (launcher, room) = self.sequence_kernel(dtype)?;
        let (code, memories) = (Vec::with_capacity(room), SmallVec::new());
        Ok(Sequence { on: *self, dtype, launcher, room, code, memories, has_launched: false })
    }

    /// Its kernel, and the entries of code that a launch takes.
    pub(crate) fn sequence_kernel(&self, dtype: DType) -> Result<(Launcher, usize)> {
        let bytes = self.limits().max_parameter_size.min(MOST_ARGUMENT_BYTES) - 8 * (MEMORIES + 2);
        let (room, tuning) = (bytes / 16 / 8 * 8, self.tuning());
        let write = |source: &mut Source, _| {
            source.define("ROOM", room);
            source.define("BATCH", (tuning.sequence_batch * 8 / dtype.size().max(8)).max(1));
            write(source, dtype)
        };
        Ok((self.launcher("array_sequence", &dtype, tuning.sequence_width, write)?, room))
    }
}

fn write(source: &mut Source, dtype: DType) -> Result<()> {
    let (ty, mut cases) = (source.ty(dtype), Vec::new());
    for (op, number) in STEPS.into_iter().zip(1usize..) {
        let operands = ["a", "b"][..op.arity()].join(", ");
        source.define(&format!("STEP_{}", op.name().to_uppercase()), number);
        cases.push(match has_step(op, dtype) {
            true => format!("case {number}: return {}({operands});\n", source.op(op, dtype)?),
            false => String::new(),
        });
    }
    let memories: String = (0..MEMORIES).map(|k| format!(" DO({k})")).collect();
    source.push(&format!(
        "typedef {ty} value_t;\n#define EACH_MEMORY(DO){memories}\n\
         #define AS_VALUE(words) as_{ty}((words).{})",
        &"xyzw"[..dtype.size() / 4],
    ));
    for (name, cases) in [("take_step", &cases[..]), ("merge", &cases[..MERGING_STEPS])] {
        source.push(&format!(
            "HELPER value_t {name}(int step, value_t a, value_t b) {{\n\
             switch (step) {{\n{}}}\nreturn a;\n}}",
            cases.concat()
        ));
    }
    source.push(include_str!("sequence.cl"));
    Ok(())
}

/// The loops over those of `shape`'s axes that are `wanted`, fastest first, each with its extent
/// and the strides of `places`.
fn loops(
    shape: &[usize],
    places: &[&Place; 3],
    wanted: impl Fn(usize) -> bool,
) -> SmallVec<[[i32; 4]; 8]> {
    let mut loops = SmallVec::<[[i32; 4]; 8]>::new();
    for axis in (0..shape.len()).rev().filter(|&axis| shape[axis] > 1 && wanted(axis)) {
        let (extent, [a, b, c]) = (shape[axis] as i32, places.map(|it| it.strides[axis] as i32));
        match loops.last_mut() {
            Some([inner, steps @ ..]) if steps.map(|it| it * *inner) == [a, b, c] => {
                *inner *= extent
            }
            _ => loops.push([extent, a, b, c]),
        }
    }
    loops
}

impl Sequence<'_> {
    /// Adds an operation, after launching those before it if there is no room.
    ///
    /// # Safety
    /// The operation has at most eight axes and fewer than 2¹⁶ positions, but some. Its places lie
    /// inside their memories, which hold no more than [`MOST_ELEMENTS`] of the sequence's type.
    /// `out` has an element of its own for each result. Each array is apart from those, unless
    /// nothing is merged and it has the very same ones.
    pub unsafe fn push(&mut self, operation: Operation) -> Result<()> {
        let Operation { instruction, shape, reduced, out, arrays, number } = operation;
        let [a, b] = instruction.operands.map(|it| it.map_or(out, |k| &arrays[usize::from(k)]));
        let places = [out, a, b];
        let kept = loops(shape, &places, |axis| reduced >> axis & 1 == 0);
        let merged = loops(shape, &places, |axis| reduced >> axis & 1 == 1);
        let is_number = instruction.operands.iter().position(Option::is_none).map_or(0, |k| k + 1);
        let number =
            number.filter(|_| is_number > 0).map(|it| it.encode(self.dtype)).transpose()?;
        if self.code.len() + 3 + kept.len() + merged.len() > self.room
            || self.memories.len() + places.len() > MEMORIES
        {
            self.launch()?;
        }

        let slots = places.map(|it| self.slot_of(it.memory));
        self.memories[usize::from(slots[0])].1 = true;
        let [results, terms] =
            [&kept, &merged].map(|it| it.iter().map(|it| it[0]).product::<i32>());
        let lanes = (self.launcher.width as i32 / results).min(terms).max(1);
        let Instruction { step, merging, .. } = instruction;
        self.code.push([
            i32::from_le_bytes([step, merging, kept.len() as u8, merged.len() as u8]),
            i32::from_le_bytes([slots[0], slots[1], slots[2], is_number as u8]),
            results,
            terms,
        ]);
        self.code.push([lanes.ilog2() as i32, out.offset as i32, a.offset as i32, b.offset as i32]);
        self.code.extend(number.map(bytemuck::cast::<_, [i32; 4]>));
        self.code.extend_from_slice(&kept);
        self.code.extend_from_slice(&merged);
        Ok(())
    }

    fn slot_of(&mut self, memory: &Memory) -> u8 {
        self.memories.iter().position(|(known, _)| known == memory).unwrap_or_else(|| {
            self.memories.push((memory.clone(), false));
            self.memories.len() - 1
        }) as u8
    }

    /// Enqueues the operations that have been added since the last launch. There are some.
    pub fn launch(&mut self) -> Result<()> {
        let end = (self.code.len() as i32).to_ne_bytes();
        self.code.resize(self.room, [0; 4]);
        let mut args = Args::default();
        // It uses only a few elements of each memory.
        RestIsIdle(true).pass(&mut args)?;
        args.plain(Arg::Value(bytemuck::cast_slice(&self.code))).plain(Arg::Value(&end));
        let unused = std::iter::repeat(&self.memories[0]);
        for (memory, is_written) in self.memories.iter().chain(unused).take(MEMORIES) {
            args.plain(if *is_written { Arg::Write(memory) } else { Arg::Read(memory) });
        }
        // SAFETY: whoever added each operation has vouched for its places.
        unsafe { self.on.launch_with(&self.launcher, 1, &args) }?;
        drop(args);
        self.code.clear();
        self.memories.clear();
        self.has_launched = true;
        Ok(())
    }

    /// Whether some of its operations have been enqueued.
    pub fn has_launched(&self) -> bool {
        self.has_launched
    }
}
