//! Reductions of an expression over any axes.
//!
//! The order of merging depends only on shapes, strides and the device, so results repeat exactly.

pub(in crate::array) mod statistics;

use std::cmp::Reverse;

use smallvec::{SmallVec, smallvec};

use crate::Arg;
use crate::array::codegen::args::{Args, IndexWidth};
use crate::array::codegen::launcher::{Launcher, plan, read_or_stand_in};
use crate::array::codegen::source::Source;
use crate::array::codegen::walk::Walk;
use crate::array::error::show;
use crate::array::expr::Formula;
use crate::array::{Array, DType, Error, Executor, Expr, Kind, Op, Result, Shape, resolve_axes};

/// How many elements are merged into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// The sum. Integers wrap.
    Sum,
    /// The product. Integers wrap.
    Prod,
    /// The least element, or NaN if there is one.
    Min,
    /// The greatest element, or NaN if there is one.
    Max,
    /// Whether any element is non-zero.
    Any,
    /// Whether every element is non-zero.
    All,
    /// The position, in C order over the reduced axes, of the first least element or NaN.
    ArgMin,
    /// The position, in C order over the reduced axes, of the first greatest element or NaN.
    ArgMax,
}

/// Which axes a reduction removes, and the type that it works in.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReduceOptions<'a> {
    /// The axes to reduce, or all of them. Negative ones count from the end.
    pub axes: Option<&'a [isize]>,
    /// Whether reduced axes remain, with extent one.
    pub keep_dims: bool,
    /// The type that elements are converted to first. By default, sums and products of integers
    /// and bools have 64 bits, and other types are kept.
    pub dtype: Option<DType>,
}

impl<'a> ReduceOptions<'a> {
    /// Reduces `axes`, in the default type.
    pub fn along(axes: &'a [isize]) -> Self {
        ReduceOptions { axes: Some(axes), ..Default::default() }
    }
}

impl Reduction {
    const NAMES: [(Reduction, &'static str); 8] = [
        (Reduction::Sum, "sum"),
        (Reduction::Prod, "prod"),
        (Reduction::Min, "min"),
        (Reduction::Max, "max"),
        (Reduction::Any, "any"),
        (Reduction::All, "all"),
        (Reduction::ArgMin, "argmin"),
        (Reduction::ArgMax, "argmax"),
    ];

    /// The reduction that NumPy calls `name`.
    pub fn named(name: &str) -> Result<Reduction> {
        let found = Self::NAMES.iter().find(|(_, known)| *known == name);
        found.map(|entry| entry.0).ok_or_else(|| Error::Value(format!("{name} is not a reduction")))
    }

    /// NumPy's name for it.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    fn finds_position(self) -> bool {
        matches!(self, Reduction::ArgMin | Reduction::ArgMax)
    }

    fn picks_element(self) -> bool {
        matches!(self, Reduction::Min | Reduction::Max) || self.finds_position()
    }

    /// The type in which elements of `input` are merged.
    pub(crate) fn working_type(self, input: DType, asked: Option<DType>) -> Result<DType> {
        let dtype = match (self, asked, input.kind()) {
            (Reduction::Any | Reduction::All, ..) => DType::Bool,
            (_, Some(dtype), _) => dtype,
            (Reduction::Sum | Reduction::Prod, _, Kind::Bool | Kind::Signed) => DType::Int64,
            (Reduction::Sum | Reduction::Prod, _, Kind::Unsigned) => DType::UInt64,
            _ => input,
        };
        if input.kind() == Kind::Opaque || dtype.kind() == Kind::Opaque {
            return Err(Error::Type(format!("{} is not defined for {input}", self.name())));
        }
        if dtype.kind() == Kind::Complex && self.picks_element() {
            return Err(Error::Type(format!("{} is not defined for {dtype}", self.name())));
        }
        Ok(dtype)
    }

    /// The element that changes nothing, in OpenCL C.
    fn identity(self, dtype: DType) -> String {
        let least = matches!(self, Reduction::Max | Reduction::ArgMax);
        match (self, dtype.integer_range()) {
            (Reduction::Prod, _) if dtype.kind() == Kind::Complex => "1, 0".into(),
            (Reduction::Sum | Reduction::Any, _) => "0".into(),
            (Reduction::Prod | Reduction::All, _) => "1".into(),
            (_, Some((low, high))) => format!("{}UL", if least { low } else { high } as u64),
            _ if dtype == DType::Bool => u8::from(!least).to_string(),
            _ => if least { "-INFINITY" } else { "INFINITY" }.into(),
        }
    }

    /// Declares `value_t`, `IDENTITY`, and `combine` or `precedes`.
    pub(crate) fn declare(self, source: &mut Source, dtype: DType) -> Result<()> {
        let ty = source.ty(dtype);
        source.push(&format!("typedef {ty} value_t;"));
        source.push(&format!("#define IDENTITY ((value_t)({}))", self.identity(dtype)));
        let op = match self {
            Reduction::ArgMin | Reduction::ArgMax => {
                let sign = if self == Reduction::ArgMin { ">=" } else { "<=" };
                source.push("#define FIND_POSITION");
                // NaN precedes every number.
                source.push(&format!("#define precedes(a, b) (!(a {sign} b) & (b == b))"));
                return Ok(());
            }
            Reduction::Sum => Op::Add,
            Reduction::Prod => Op::Multiply,
            Reduction::Min => Op::Minimum,
            Reduction::Max => Op::Maximum,
            Reduction::Any => Op::LogicalOr,
            Reduction::All => Op::LogicalAnd,
        };
        let function = source.op(op, dtype)?;
        source.push(&if self == Reduction::Prod && dtype.kind() == Kind::Complex {
            // Multiplying by 1 + 0i would turn an infinite part's partner into NaN.
            format!(
                "HELPER value_t combine(value_t a, value_t b) {{\n\
                 return all(b == IDENTITY) ? a : all(a == IDENTITY) ? b : {function}(a, b);\n}}"
            )
        } else {
            format!("#define combine {function}")
        });
        Ok(())
    }
}

/// The bytes of the outputs that one CPU work-item takes through the rows together. Their totals
/// should stay in the first-level cache.
const CPU_ROW_BYTES: usize = 16 << 10;
/// Separate totals that one CPU work-item keeps for a single output.
const CPU_LANES: usize = 64;

/// How a CPU work-item is vectorised.
#[derive(Clone, Copy, Hash)]
struct CpuForm {
    /// If the fastest axis is a kept one, how many outputs a work-item takes.
    across: Option<usize>,
    /// A bit for each of the first operands whose fastest axis has stride one.
    unit_steps: u8,
}

/// All that a reduction kernel's source depends on.
#[derive(Hash)]
struct Form<'a> {
    reduction: Reduction,
    formula: &'a Formula,
    ranks: [usize; 2],
    index: IndexWidth,
    cpu: Option<CpuForm>,
}

impl Form<'_> {
    /// How many elements a GPU work-item fetches at once. Each is a copy of the formula.
    fn batch(&self) -> usize {
        let is_plain = self.formula.nodes().len() <= 3 && self.ranks[1] == 1;
        match self.formula.dtype().size() {
            _ if !is_plain => 4,
            ..=4 if !self.reduction.finds_position() => 16,
            _ => 8,
        }
    }

    fn write(&self, source: &mut Source) -> Result<()> {
        source.index_type(self.index);
        self.reduction.declare(source, self.formula.dtype())?;
        source.formula("element", self.formula)?;
        source.define("OPERANDS", self.formula.array_types().count());
        source.define("KEPT_RANK", self.ranks[0]);
        source.define("REDUCED_RANK", self.ranks[1]);
        let parameters = source.input_parameters(self.formula);
        source.push(&format!("#define PARAMETERS {parameters}"));
        let element = self.formula.call("element", |n| format!("in{n}[in{n}_at + at({n})]"));
        source.push(&format!("#define ELEMENT(at) {element}"));
        match self.cpu {
            Some(CpuForm { across, unit_steps }) => {
                source.define("ACROSS", across.is_some());
                source.define("COLUMNS", across.unwrap_or(CPU_LANES));
                source.define("UNIT_STEPS", unit_steps);
            }
            None => source.define("BATCH", self.batch()),
        }
        source.push(include_str!("reduce.cl"));
        Ok(())
    }
}

/// How one pass is shared out among work-groups: each takes one chunk of one block of outputs.
#[derive(Default)]
struct Division {
    blocks: usize,
    chunk_length: usize,
    /// `lane_bits`, `lane_shift` and `column_shift` of the GPU kernel.
    lanes: [usize; 3],
}

/// The loops of one pass.
struct Loops {
    kept: Walk,
    reduced: Walk,
}

impl Loops {
    /// Whether neighbouring outputs read nearer memory than one output's neighbouring elements.
    fn run_across(&self) -> bool {
        let distance = |walk: &Walk| -> usize {
            let step = |strides: &[isize]| strides[strides.len() - 1].unsigned_abs().min(1 << 40);
            walk.strides.iter().map(|strides| step(strides)).sum()
        };
        self.kept.len() > 1 && distance(&self.kept) < distance(&self.reduced)
    }

    fn cpu_form(&self, dtype: DType) -> CpuForm {
        let across = self.run_across() || (self.kept.len() > 1 && self.reduced.len() < CPU_LANES);
        let fastest = if across { &self.kept } else { &self.reduced };
        // A single element is as good as contiguous, which saves a variant.
        let is_unit = |n: usize| fastest.len() <= 1 || fastest.strides[n].last() == Some(&1);
        let operands = 0..fastest.strides.len().min(8);
        let across = across.then(|| CPU_ROW_BYTES / dtype.size().max(4));
        CpuForm { across, unit_steps: operands.map(|n| u8::from(is_unit(n)) << n).sum() }
    }

    // In both divisions, the upper bounds on chunks limit the roundings that one total takes.
    fn divide_for_cpu(&self, across: Option<usize>, units: usize) -> Division {
        let (outputs, length) = (self.kept.len(), self.reduced.len());
        let Some(columns) = across else {
            return Division { blocks: outputs, chunk_length: 256 * CPU_LANES, lanes: [0; 3] };
        };
        let extent = self.kept.shape[self.kept.rank() - 1];
        let blocks = outputs / extent * extent.div_ceil(columns);
        let chunk_length = length.div_ceil((4 * units).div_ceil(blocks)).clamp(64, 8192);
        Division { blocks, chunk_length: chunk_length.max(4096 / extent), lanes: [0; 3] }
    }

    fn divide_for_gpu(&self, width: usize, batch: usize, units: usize) -> Division {
        let (outputs, length, across) = (self.kept.len(), self.reduced.len(), self.run_across());
        let most_lanes = if across { width / outputs.next_power_of_two().min(64) } else { width };
        let lane_bits = (length / batch).min(most_lanes).max(1).ilog2() as usize;
        let columns = width >> lane_bits;
        let blocks = outputs.div_ceil(columns);
        // Many short chunks keep the device evenly busy to the end, but a single one saves a pass.
        let per_lane = match length.div_ceil(1 << lane_bits) {
            all @ ..=64 => all.max(1),
            all => (all.saturating_mul(blocks) / (64 * units)).clamp(32, 2048),
        };
        Division {
            blocks,
            chunk_length: per_lane.next_multiple_of(batch) << lane_bits,
            lanes: if across {
                [lane_bits, columns.ilog2() as usize, 0]
            } else {
                [lane_bits, 0, lane_bits]
            },
        }
    }

    /// The kernel's `plan_t`.
    fn plan(&self, division: &Division, has_origins: bool) -> SmallVec<[usize; 24]> {
        let Division { blocks, chunk_length, lanes } = *division;
        let mut words = smallvec![self.kept.len(), self.reduced.len(), chunk_length, blocks];
        SmallVec::push(&mut words, has_origins.into());
        words.extend_from_slice(&lanes);
        for walk in [&self.kept, &self.reduced] {
            for (axis, &extent) in walk.shape.iter().enumerate() {
                words.push(extent.max(1));
                words.extend(walk.strides.iter().map(|strides| strides[axis] as usize));
            }
        }
        words
    }
}

impl Executor<'_> {
    /// The sum of all elements, as an array of rank zero. Integers are summed in 64 bits.
    #[track_caller]
    pub fn sum<'e>(&self, input: impl Into<Expr<'e>>) -> Result<Array> {
        self.reduce(Reduction::Sum, input, ReduceOptions::default())
    }

    /// Merges the elements of `input` along some axes, without storing them first.
    ///
    /// ```
    /// # use clkeep::array::{Executor, ReduceOptions, Reduction};
    /// # use clkeep::{Context, Device, MemoryPool, Queue};
    /// # let queue = Queue::new(&Context::new(&[Device::preferred()?])?)?;
    /// # let pool = MemoryPool::for_queue(&queue)?;
    /// # let on = Executor::new(&queue, &pool);
    /// let m = on.from_slice(&[1.0f32, 2.0, 3.0, 4.0])?.reshape(&[2, 2])?;
    /// let squares = on.reduce(Reduction::Sum, &m * &m, ReduceOptions::along(&[0]))?;
    /// assert_eq!(on.to_vec::<f32>(&squares)?, [10.0, 20.0]);
    /// # Ok::<(), clkeep::array::Error>(())
    /// ```
    #[track_caller]
    pub fn reduce<'e>(
        &self,
        reduction: Reduction,
        input: impl Into<Expr<'e>>,
        options: ReduceOptions,
    ) -> Result<Array> {
        let input: Expr = input.into();
        let shape = input.shape()?;
        if input.arrays().is_empty() {
            return self.reduce(reduction, &self.eval(input)?, options);
        }
        let dtype = reduction.working_type(input.dtype(), options.dtype)?;
        let input = input.cast(dtype);
        let mut axes = match options.axes {
            Some(axes) => resolve_axes(axes, shape.len())?,
            None => (0..shape.len()).collect(),
        };
        if reduction.picks_element() && axes.iter().any(|&axis| shape[axis] == 0) {
            let (name, shape) = (reduction.name(), show(&shape));
            return Err(Error::Value(format!(
                "{name} of no elements: an axis of {shape} is empty"
            )));
        }
        let result_shape: Shape = (0..shape.len())
            .filter(|axis| options.keep_dims || !axes.contains(axis))
            .map(|axis| if axes.contains(&axis) { 1 } else { shape[axis] })
            .collect();
        if result_shape.contains(&0) {
            let dtype = if reduction.finds_position() { DType::Int64 } else { dtype };
            return self.output(&result_shape, dtype);
        }

        let strides = input.strides(&shape)?;
        axes.sort_unstable();
        if !reduction.finds_position() {
            axes.sort_by_key(|&axis| Reverse(strides.iter().map(|own| own[axis].abs()).max()));
        }
        let loops = Loops {
            kept: Walk::over(
                &shape,
                &strides,
                (0..shape.len()).filter(|axis| !axes.contains(axis)),
            ),
            reduced: Walk::over(&shape, &strides, axes.iter().copied()),
        };
        self.reduce_loops(reduction, &input, &loops, None, &result_shape)
    }

    /// Runs one pass, and then reduces its partial results. `origins` has the positions that an
    /// earlier pass found.
    #[track_caller]
    fn reduce_loops(
        &self,
        reduction: Reduction,
        input: &Expr,
        loops: &Loops,
        origins: Option<&Array>,
        result_shape: &[usize],
    ) -> Result<Array> {
        let (outputs, length) = (loops.kept.len(), loops.reduced.len());
        let cpu = self.is_cpu().then(|| loops.cpu_form(input.dtype()));
        let index = match cpu {
            Some(_) => IndexWidth::Wide,
            None => IndexWidth::covering(outputs * length.max(1), input.arrays().iter().copied()),
        };
        let ranks = [loops.kept.rank(), loops.reduced.rank()];
        let form = Form { reduction, formula: input.formula(), ranks, index, cpu };
        let launcher: Launcher =
            self.launcher("reduce", &form, self.cooperative_width(), |source, _| {
                form.write(source)
            })?;
        let units = self.limits().compute_units;
        let division = match cpu {
            Some(cpu) => loops.divide_for_cpu(cpu.across, units),
            None => loops.divide_for_gpu(launcher.width, form.batch(), units),
        };

        let chunks = length.div_ceil(division.chunk_length).max(1);
        let shape = if chunks == 1 { result_shape } else { &[chunks, outputs] };
        let values = self.output(shape, input.dtype())?;
        let positions = reduction.finds_position().then(|| self.output(shape, DType::Int64));
        let positions = positions.transpose()?;
        {
            let (words, mut inputs) = (loops.plan(&division, origins.is_some()), Args::new(index));
            inputs.inputs(input)?;
            let mut args: SmallVec<[Arg; 12]> = smallvec![Arg::Write(values.memory())];
            if let Some(positions) = &positions {
                args.push(Arg::Write(positions.memory()));
                args.push(read_or_stand_in(origins, positions));
            }
            args.push(plan(&words));
            args.extend(inputs.iter());
            // SAFETY: the loops visit the operands' own elements, `origins` is laid out like the
            // one operand, and each of `chunks * outputs` results is written once.
            unsafe { self.launch_groups(&launcher, division.blocks * chunks, &args)? };
        }
        if chunks == 1 {
            return Ok(positions.unwrap_or(values));
        }
        let strides = [values.layout().strides().into()];
        let loops = Loops {
            kept: Walk::over(shape, &strides, [1]),
            reduced: Walk::over(shape, &strides, [0]),
        };
        self.reduce_loops(reduction, &Expr::from(&values), &loops, positions.as_ref(), result_shape)
    }
}
