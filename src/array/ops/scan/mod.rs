//! Running sums and products along an axis.
//!
//! A long axis takes three steps: reduce each chunk, scan those totals, then scan each chunk.

use crate::Arg;
use crate::array::codegen::launcher::{FULL_WIDTH, items_that_fit, plan, read_or_stand_in};
use crate::array::codegen::source::Source;
use crate::array::{
    Array, DType, Error, Executor, Expr, Kind, Layout, ReduceOptions, Reduction, Result, Shape,
    resolve_axis,
};
use crate::census::PinnedCaller;

/// What a running sum or product works in, and whether it starts with that of no elements.
#[derive(Clone, Copy, Debug, Default)]
pub struct ScanOptions {
    /// The type of the result. By default integers and bools give 64 bits.
    pub dtype: Option<DType>,
    /// Whether the axis gains a first element: zero for sums, one for products.
    pub include_initial: bool,
}

/// How the work is shared out.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Style {
    /// A work-group scans a row, a tile at a time.
    Tiles,
    /// A work-item walks down this many columns.
    Columns(usize),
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
        self.on_one_state(input, |input| self.scan(Reduction::Sum, input, axis, options, None))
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
            Ok((self.scan(Reduction::Sum, input, axis, options, Some(&wrapped))?, wrapped))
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
        self.on_one_state(input, |input| self.scan(Reduction::Prod, input, axis, options, None))
    }

    /// `wrapped` is a new `UInt32`, which is set if a sum of integers does not fit their type.
    #[track_caller]
    fn scan(
        &self,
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
        let output = self.output(&shape, dtype)?;
        if options.include_initial {
            let initial = Expr::from(op == Reduction::Prod).cast(dtype);
            self.assign(&output.narrow(axis, 0..1)?, initial)?;
        }
        if input.is_empty() {
            return Ok(output);
        }
        let input = self.contiguous(input)?;
        let (outer, length) = (shape[..axis].iter().product::<usize>(), input.shape()[axis]);
        let inner: usize = shape[axis + 1..].iter().product();

        let (style, widest) = match (self.is_cpu(), inner) {
            (true, 1) => (Style::Columns(1), 1),
            (true, _) => (Style::Columns(512), 1),
            (false, 1) if length > 64 => (Style::Tiles, FULL_WIDTH),
            (false, _) => (Style::Columns(1), FULL_WIDTH),
        };
        let items = |width: usize| {
            let room = self.limits().local_mem_size.saturating_sub(2 * width * dtype.size());
            items_that_fit(if dtype.size() > 8 { 9 } else { 17 }, room, width * dtype.size())
        };
        let key = (op, input.dtype(), dtype, style, wrapped.is_some());
        let launcher = self.launcher("scan", &key, widest, |source, width| {
            source.define("CHECKED", wrapped.is_some());
            source.define("SIGNED", dtype.kind() == Kind::Signed);
            write_scan(source, op, input.dtype(), dtype, style, items(width))
        })?;
        let chunk_length = match style {
            Style::Tiles => {
                // A power of two, which reduces fastest, that nearly fills whole tiles.
                let tile = 1 << (items(launcher.width) * launcher.width).ilog2();
                tile * if length <= 4 * tile { 4 } else { 2 }
            }
            Style::Columns(_) if self.is_cpu() => 4096,
            // Short walks, until there are enough of them to fill the device.
            Style::Columns(_) => {
                (input.len() / (2048 * self.limits().compute_units)).clamp(64, 4096)
            }
        };
        let chunks = length.div_ceil(chunk_length);

        let carries = (chunks > 1).then(|| {
            let strides =
                [length * inner, chunk_length * inner, inner, 1].map(|step| step as isize);
            let whole_chunks = [outer, chunks - 1, chunk_length, inner];
            let view = input.with_layout(Layout::new(
                &whole_chunks,
                &strides,
                input.layout().offset(),
            )?)?;
            let dtype = Some(dtype);
            let totals =
                self.reduce(op, &view, ReduceOptions { dtype, ..ReduceOptions::along(&[2]) })?;
            self.scan(op, &totals, 1, ScanOptions { dtype, include_initial: false }, None)
        });
        let carries = carries.transpose()?;
        let groups = match style {
            Style::Tiles => outer * chunks,
            Style::Columns(columns) => {
                (outer * chunks * inner.div_ceil(columns)).div_ceil(launcher.width)
            }
        };
        let (skipped, pitch) = ((shape[axis] - length) * inner, shape[axis] * inner);
        let words =
            [input.layout().offset(), skipped, pitch, outer, length, inner, chunk_length, chunks];
        let args = [
            Arg::Write(output.memory()),
            Arg::Read(input.memory()),
            read_or_stand_in(carries.as_ref(), &output),
            Arg::Write(wrapped.unwrap_or(&output).memory()),
            plan(&words),
        ];
        // SAFETY: the plan describes the three contiguous arrays, only chunks after the first
        // read a carry, and only a checked kernel writes to `wrapped`.
        unsafe { self.launch_groups(&launcher, groups, &args)? };
        Ok(output)
    }
}

fn write_scan(
    source: &mut Source,
    op: Reduction,
    from: DType,
    to: DType,
    style: Style,
    items: usize,
) -> Result<()> {
    op.declare(source, to)?;
    if op == Reduction::Sum && to.is_inexact() {
        // Adding a positive zero would lose the sign of a negative one.
        source.push("#undef IDENTITY\n#define IDENTITY ((value_t)(-0.0f))");
    }
    let input = source.ty(from);
    let converted = source.cast(if from == DType::Bool { "(x != 0)" } else { "x" }, from, to);
    source.push(&format!("typedef {input} input_t;"));
    source.push(&format!("HELPER value_t convert(input_t x) {{ return {converted}; }}"));
    match style {
        Style::Columns(columns) => source.define("COLUMNS", columns),
        Style::Tiles => {
            source.define("ITEMS", items);
            source.push(include_str!("scan_group.cl"));
        }
    }
    source.push(include_str!("scan.cl"));
    Ok(())
}
