//! Convolution and correlation of vectors, by direct sums over sliding windows.

use crate::array::codegen::params::{In, Out, parameters};
use crate::array::error::show;
use crate::array::{
    Array, DType, Error, Executor, Expr, Input, Kind, Layout, Op, PadMode, ReduceOptions,
    Reduction, Result,
};
use crate::census::PinnedCaller;

parameters! {
    /// All are contiguous.
    struct Slide<'a> {
        results: Out<'a> = "stored_value_t",
        count: isize,
        vector: In<'a> = "stored_item_t",
        length: isize,
        margin: isize,
        taps: In<'a> = "stored_value_t",
        width: isize,
    }
}

/// Which shifts of one vector against another give an element of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    /// All at which they meet.
    Full,
    /// The middle ones of those, as many as the longer vector has elements.
    Same,
    /// Those at which the shorter lies inside the longer.
    Valid,
}

fn check_vectors(a: &Array, b: &Array) -> Result<()> {
    if [a, b].iter().all(|vector| vector.rank() == 1 && !vector.is_empty()) {
        return Ok(());
    }
    let (a, b) = (show(a.shape()), show(b.shape()));
    Err(Error::Shape(format!("two vectors with elements are needed, not shapes {a} and {b}")))
}

/// Each run of `width` neighbours in `vector`, as a row.
fn windows(vector: &Array, width: usize) -> Result<Array> {
    let (layout, shape) = (vector.layout(), [vector.len() + 1 - width, width]);
    vector.with_layout(Layout::new(&shape, &[layout.strides()[0]; 2], layout.offset())?)
}

impl Executor<'_> {
    /// The convolution of two vectors, by direct sums.
    #[track_caller]
    pub fn convolve(&self, a: &Array, b: &Array, overlap: Overlap) -> Result<Array> {
        let _caller = PinnedCaller::new();
        check_vectors(a, b)?;
        self.slide(a, b, overlap, false)
    }

    /// The sums of `a[n + k] * conj(b[n])` over `n`, for each shift `k`.
    #[track_caller]
    pub fn correlate(&self, a: &Array, b: &Array, overlap: Overlap) -> Result<Array> {
        let _caller = PinnedCaller::new();
        check_vectors(a, b)?;
        let conjugate = match b.dtype().kind() {
            Kind::Complex => self.eval(b.expr().unary(Op::Conj))?,
            _ => b.clone(),
        };
        self.slide(a, &conjugate.flip(0)?, overlap, a.len() < b.len())
    }

    /// The convolution. Where its middle lies between two elements, `leans_late` decides.
    fn slide(&self, a: &Array, b: &Array, overlap: Overlap, leans_late: bool) -> Result<Array> {
        let dtype = Expr::common_type(&[a.expr(), b.expr()])?;
        let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
        // Narrow integers wrap alike either way, and a tile of them crashes Mesa 25's compiler.
        let is_narrow = dtype.is_integer() && dtype.size() < 4 && !self.is_cpu();
        let (width, working) =
            (short.len(), if is_narrow { DType::Int32 } else { dtype.computed() });
        let margins = match overlap {
            Overlap::Full => [width - 1; 2],
            Overlap::Same if leans_late => [(width - 1) / 2, width / 2],
            Overlap::Same => [width / 2, (width - 1) / 2],
            Overlap::Valid => [0; 2],
        };
        let (taps, tuning) = (self.contiguous_as(&short.flip(0)?, working)?, self.tuning());
        let count = margins[0] + long.len() + margins[1] + 1 - width;
        let has_many_windows = match self.is_cpu() {
            true => {
                width <= tuning.slide_widest && long.len() >= tuning.slide_least_per_tap * width
            }
            false => width <= tuning.slide_widest || count >= tuning.slide_least_windows,
        };
        let sums = match has_many_windows {
            true => self.sum_each_window(&self.contiguous(long)?, &taps, margins[0], count)?,
            false => self.reduce_windows(long, &taps, margins)?,
        };
        self.contiguous_as(&sums, dtype)
    }

    /// Gives each work-item a few of the `count` windows, the first of which starts `margin` before `long`.
    fn sum_each_window(
        &self,
        long: &Array,
        taps: &Array,
        margin: usize,
        count: usize,
    ) -> Result<Array> {
        let (item, working, tuning) = (long.dtype(), taps.dtype(), self.tuning());
        let each = (tuning.slide_bytes / working.size().max(4)) | usize::from(!self.is_cpu());
        let launcher =
            self.launcher("slide", &(item, working), tuning.group_width, |source, _| {
                let (add, multiply) =
                    (source.op(Op::Add, working)?, source.op(Op::Multiply, working)?);
                // A compiler may round only once within one expression.
                let term = match working.kind() {
                    Kind::Float => "((a) * (b) + (c))".into(),
                    _ => format!("add(c, {multiply}(a, b))"),
                };
                let (is_nan, converted) =
                    (source.op(Op::Isnan, working)?, source.cast("x", item, working));
                source.push(&format!(
                    "#define add {add}\n#define multiply_add(a, b, c) {term}\n\
                     #define HAS_NAN {is_nan}\n#define convert(x) ({converted})"
                ));
                source.element("item", item);
                source.element("value", working);
                source.define("EACH", each);
                source.define("STAGE", 32 * each);
                source.parameters::<Slide>();
                source.push(include_str!("windows.cl"));
                source.push(match self.is_cpu() {
                    true => include_str!("slide.cl"),
                    false => include_str!("slide_tile.cl"),
                });
                Ok(())
            })?;
        let results = self.output(&[count], working)?;
        let parameters = Slide {
            results: Out(&results),
            count: count as isize,
            vector: In(long),
            length: long.len() as isize,
            margin: margin as isize,
            taps: In(taps),
            width: taps.len() as isize,
        };
        // SAFETY: a work-item checks its places and its results, unless all its windows lie inside the
        // vector. Each of those has a result. A GPU's tile takes less than 32 KiB.
        unsafe {
            self.launch_groups(&launcher, count.div_ceil(each * launcher.width), &parameters)
        }?;
        Ok(results)
    }

    /// The same by a reduction, which shares out the terms of a window too.
    fn reduce_windows(&self, long: &Array, taps: &Array, margins: [usize; 2]) -> Result<Array> {
        let (width, working) = (taps.len(), taps.dtype());
        let padded_windows = |vector: &Array| {
            let zeros = PadMode::Constant(&[[Input::Number(false.into()); 2]]);
            let padded = if margins == [0; 2] {
                vector.clone()
            } else {
                self.pad(vector, &[margins], zeros)?
            };
            windows(&padded, width)
        };
        let rows = padded_windows(long)?;
        // A zero of the margin would turn an infinite tap into NaN, so those terms are left out.
        let is_inside = (working.is_inexact() && margins != [0; 2])
            .then(|| padded_windows(&self.full(long.shape(), true, DType::Bool)?))
            .transpose()?;
        let mut terms = rows.expr().cast(working) * taps;
        if let Some(is_inside) = &is_inside {
            terms = is_inside.expr().select(terms, 0);
        }
        let options = ReduceOptions { dtype: Some(working), ..ReduceOptions::along(&[1]) };
        self.reduce(Reduction::Sum, terms, options)
    }
}
