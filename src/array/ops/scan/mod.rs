//! Running sums and products along an axis.
//!
//! A long axis takes three steps: reduce each chunk, scan those totals, then scan each chunk.
//! Where there are few totals, the last step does the second too.

pub(super) mod custom;
mod division;

use super::destination::Destination;
use crate::array::codegen::params::{In, InOut, Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::{
    Array, DType, Error, Executor, Expr, Kind, Layout, ReduceOptions, Reduction, Result, Shape,
    resolve_axis,
};
use crate::census::PinnedCaller;
use division::{Style, suits_one_pass};

/// What a running sum or product works in, and whether it starts with that of no elements.
#[derive(Clone, Copy, Debug, Default)]
pub struct ScanOptions {
    /// The type of the result. By default integers and bools give 64 bits.
    pub dtype: Option<DType>,
    /// Whether the axis gains a first element: zero for sums, one for products.
    pub include_initial: bool,
}

parameters! {
    /// For an input in the shape (outer, length, inner).
    struct Chunks<'a> {
        /// The same shape. It is contiguous but for the distance between its rows.
        output: Out<'a> = "stored_value_t",
        /// The total of each chunk, in the shape (outer, chunks - 1, inner).
        carries: Option<In<'a>> = "stored_value_t",
        /// Whether each of those includes the ones before it.
        are_carries_running: bool,
        /// A flag that is set if a sum of integers does not fit their type.
        wrapped: Option<InOut<'a>> = "uint",
        /// The distance between the output's rows, each of which may follow an initial element.
        output_pitch: usize,
        outer: usize,
        /// The rows that a lone work-item takes in turn.
        rows_each: usize,
        length: usize,
        inner: usize,
        chunk_length: usize,
        chunks: usize,
    }
}

parameters! {
    struct ScanArray<'a> {
        chunks: Chunks<'a>,
        input: In<'a> = "stored_input_t",
        /// The input's strides.
        row_step: isize,
        step: isize,
        column_step: isize,
    }
}

impl Executor<'_> {
    /// The running sum along `axis`.
    #[track_caller]
    pub fn cumulative_sum(
        &self,
        input: &Array,
        axis: isize,
        options: ScanOptions,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        self.on_one_state(input, |input| {
            self.scan(Destination::New, Reduction::Sum, input, axis, options, None)
        })
    }

    /// Like [`cumulative_sum`](Self::cumulative_sum), into a view of the result's shape, converting
    /// to its type.
    #[track_caller]
    pub fn cumulative_sum_into(
        &self,
        out: &Array,
        input: &Array,
        axis: isize,
        options: ScanOptions,
    ) -> Result<()> {
        self.scan_into(out, Reduction::Sum, input, axis, options)
    }

    /// The running sum of integers along `axis` in their own type, or `overflow` if one of the sums
    /// does not fit it. This waits for the device, as [`check`](Self::check) does.
    #[track_caller]
    pub fn checked_cumulative_sum(
        &self,
        input: &Array,
        axis: isize,
        overflow: Error,
    ) -> Result<Array> {
        let dtype = input.dtype();
        if !dtype.is_integer() {
            return Err(Error::Type(format!("only sums of integers are checked, not {dtype}")));
        }
        let options = ScanOptions { dtype: Some(dtype), include_initial: false };
        let _caller = PinnedCaller::new();
        let (sums, wrapped) = self.on_one_state(input, |input| {
            let wrapped = self.zeros(&[], DType::UInt32)?;
            Ok((
                self.scan(Destination::New, Reduction::Sum, input, axis, options, Some(&wrapped))?,
                wrapped,
            ))
        })?;
        if let Some(verdict) = self.check(&wrapped, overflow)? {
            sums.memory().add_event(&verdict)?;
        }
        Ok(sums)
    }

    /// The running product along `axis`.
    #[track_caller]
    pub fn cumulative_prod(
        &self,
        input: &Array,
        axis: isize,
        options: ScanOptions,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        self.on_one_state(input, |input| {
            self.scan(Destination::New, Reduction::Prod, input, axis, options, None)
        })
    }

    /// Like [`cumulative_prod`](Self::cumulative_prod), into a view of the result's shape,
    /// converting to its type.
    #[track_caller]
    pub fn cumulative_prod_into(
        &self,
        out: &Array,
        input: &Array,
        axis: isize,
        options: ScanOptions,
    ) -> Result<()> {
        self.scan_into(out, Reduction::Prod, input, axis, options)
    }

    #[track_caller]
    fn scan_into(
        &self,
        out: &Array,
        op: Reduction,
        input: &Array,
        axis: isize,
        options: ScanOptions,
    ) -> Result<()> {
        let _caller = PinnedCaller::new();
        let to = Destination::View(out);
        self.deliver(
            &self.on_one_state(input, |input| self.scan(to, op, input, axis, options, None))?,
            out,
        )
    }

    /// `wrapped` is a new `UInt32`, which is set if a sum of integers does not fit their type.
    #[track_caller]
    fn scan(
        &self,
        to: Destination,
        op: Reduction,
        input: &Array,
        axis: isize,
        options: ScanOptions,
        wrapped: Option<&Array>,
    ) -> Result<Array> {
        let axis = resolve_axis(axis, input.rank())?;
        let dtype = op.working_type(input.dtype(), options.dtype)?;
        let mut shape = Shape::from_slice(input.shape());
        shape[axis] += usize::from(options.include_initial);
        to.check(&shape)?;
        if let Some(wider) = op.wider_type(dtype) {
            let (terms, options) =
                (self.contiguous_as(input, dtype)?, ScanOptions { dtype: Some(wider), ..options });
            let totals = self.scan(Destination::New, op, &terms, axis as isize, options, None)?;
            return self.eval(totals.expr().cast(dtype));
        }
        let output = self.output_or(to.direct_for_several_reads(dtype, input), &shape, dtype)?;
        if options.include_initial {
            let initial = Expr::from(op == Reduction::Prod).cast(dtype);
            self.assign(&output.narrow(axis, 0..1)?, initial)?;
        }
        if input.is_empty() {
            return Ok(output);
        }
        let (outer, length) = (shape[..axis].iter().product::<usize>(), input.shape()[axis]);
        let inner: usize = shape[axis + 1..].iter().product();
        let input = self.scan_input(input, [outer, length, inner])?;
        let [row_step, step, column_step] = [0, 1, 2].map(|axis| input.layout().strides()[axis]);
        let is_strided = !input.is_contiguous();

        let (tuning, size) = (self.tuning(), dtype.size());
        let compile = |style: Style| {
            let key = (op, input.dtype(), dtype, style, wrapped.is_some(), is_strided);
            self.launcher("scan", &key, tuning.group_width, |source, width| {
                source.define("CHECKED", wrapped.is_some());
                source.define("SIGNED", dtype.kind() == Kind::Signed);
                if is_strided {
                    source.define("STRIDED", true);
                }
                declare(source, op, input.dtype(), dtype)?;
                style.write(self, source, width);
                Ok(())
            })
        };
        let is_short = |width| Style::rows_per_group(self, size, width, length) > 1;
        let style = match inner {
            1 if self.is_cpu() => Style::Columns(1),
            // Only compiling tells for sure how wide a group can be.
            1 if is_short(tuning.group_width)
                && is_short(compile(Style::ShortRows(size))?.width) =>
            {
                Style::ShortRows(size)
            }
            1 => Style::Tiles(size),
            _ if inner <= tuning.scan_narrow_columns && input.len() >= tuning.scan_least_narrow => {
                Style::Narrow(inner)
            }
            _ => Style::Columns(tuning.scan_columns),
        };
        let launcher = compile(style)?;
        // Floats keep their chunks, which save them roundings.
        let chunk_length = match !dtype.is_inexact() && suits_one_pass(self, [outer, length, inner])
        {
            true => length,
            false => style.chunk_length(self, launcher.width, length, input.len()),
        };
        let chunks = length.div_ceil(chunk_length);

        let are_carries_running = chunks - 1 > style.most_totals(self, launcher.width);
        let carries = (chunks > 1).then(|| {
            let strides = [row_step, chunk_length as isize * step, step, column_step];
            let whole_chunks = [outer, chunks - 1, chunk_length, inner];
            let view = input.with_layout(Layout::new(
                &whole_chunks,
                &strides,
                input.layout().offset(),
            )?)?;
            let dtype = Some(dtype);
            let totals =
                self.reduce(op, &view, ReduceOptions { dtype, ..ReduceOptions::along(&[2]) })?;
            if !are_carries_running {
                return self.contiguous(&totals);
            }
            let options = ScanOptions { dtype, include_initial: false };
            self.scan(Destination::New, op, &totals, 1, options, None)
        });
        let carries = carries.transpose()?;
        let rows_each =
            if self.is_cpu() { tuning.scan_least_run.div_ceil(length * inner) } else { 1 };
        let walks = outer.div_ceil(rows_each) * chunks;
        let groups = style.groups(self, launcher.width, walks, [chunk_length, inner]);
        let scanned = output.narrow(axis, shape[axis] - length..shape[axis])?;
        let chunks = Chunks {
            output: Out(&scanned),
            carries: carries.as_ref().map(In),
            are_carries_running,
            wrapped: wrapped.map(InOut),
            output_pitch: shape[axis] * inner,
            outer,
            rows_each,
            length,
            inner,
            chunk_length,
            chunks,
        };
        let parameters = ScanArray { chunks, input: In(&input), row_step, step, column_step };
        // SAFETY: the plan describes the three arrays, only chunks after the first read a carry, and
        // only a checked kernel writes to `wrapped`.
        unsafe { self.launch_groups(&launcher, groups, &parameters)? };
        Ok(output)
    }

    /// `input` in the shape (outer, length, inner): a view, or a copy where that is faster.
    fn scan_input(&self, input: &Array, shape: [usize; 3]) -> Result<Array> {
        let tuning = self.tuning();
        if let Some(view) = input.try_reshape(&shape)? {
            let stride = view.layout().strides()[if shape[2] > 1 { 2 } else { 1 }];
            let is_near = stride.unsigned_abs() * input.dtype().size() <= tuning.scan_widest_gap;
            if view.is_contiguous()
                || !self.is_cpu() && (is_near || input.len() <= tuning.scan_strided_array)
            {
                return Ok(view);
            }
        }
        self.contiguous(input)?.reshape(&shape)
    }
}

/// Defines what `scan.cl` needs to apply `op` to an array.
fn declare(source: &mut Source, op: Reduction, from: DType, to: DType) -> Result<()> {
    op.declare(source, to)?;
    if op == Reduction::Sum && to.is_inexact() {
        // Adding a positive zero would lose the sign of a negative one.
        source.push("#undef IDENTITY\n#define IDENTITY ((value_t)(-0.0f))");
    }
    source.element("input", from);
    source.parameters::<ScanArray>();
    let converted = source.cast("x", from, to);
    source.push(&format!("HELPER value_t convert(input_t x) {{ return {converted}; }}"));
    source.push("#define INPUT(at) convert(load_input(input, (long)(at)))");
    source.define("CARRIES", true);
    Ok(())
}
