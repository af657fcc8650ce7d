//! Padding: a border on each side of each axis, filled one axis after another.

use std::ops::Range;

use crate::array::{
    Array, DType, Error, Executor, Expr, Input, Layout, Op, QuantileOptions, ReduceOptions,
    Reduction, Result, Shape,
};
use crate::census::PinnedCaller;

/// What [`Executor::pad`] fills a border with. A list has a pair for each axis: one entry for the
/// border before it, and one for that after it.
#[derive(Clone, Copy, Debug)]
pub enum PadMode<'a> {
    /// These values.
    Constant(&'a [[Input<'a>; 2]]),
    /// The nearest element.
    Edge,
    /// Even steps from the nearest element to these values.
    LinearRamp(&'a [[Input<'a>; 2]]),
    /// A statistic of each line, or of this many of its nearest elements.
    Statistic(PadStatistic, Option<&'a [[usize; 2]]>),
    /// The array's mirror image.
    Mirror {
        /// Whether the nearest element is repeated, as in `b a | a b`, or not, as in `c b | a b c`.
        repeats_edge: bool,
        /// Whether the values are mirrored too, in that of the nearest element.
        is_odd: bool,
    },
    /// The elements from the other end.
    Wrap,
}

/// A statistic to pad with. For integers it is rounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum PadStatistic {
    Minimum,
    Maximum,
    Mean,
    Median,
}

/// One side of one axis. Its places count outwards: 0 is the first of the border, and -1 the
/// nearest element.
struct Border<'a> {
    /// All the lines along the axis that are to be padded, at their full length.
    lines: &'a Array,
    axis: usize,
    /// 0 before the elements, and 1 after them.
    side: usize,
    /// Where the elements are along the axis.
    inside: Range<usize>,
    width: isize,
}

impl Border<'_> {
    /// These places, in the array's own direction.
    fn at(&self, places: Range<isize>) -> Result<Array> {
        let (start, end) = (self.inside.start as isize, self.inside.end as isize);
        let (from, to) = match self.side {
            0 => (start - places.end, start - places.start),
            _ => (end + places.start, end + places.end),
        };
        self.lines.narrow(self.axis, from as usize..to as usize)
    }

    fn own<T: Copy>(&self, pairs: &[[T; 2]]) -> T {
        pairs[self.axis][self.side]
    }
}

impl Executor<'_> {
    /// `array` with `widths[k][0]` more entries before axis `k`, and `widths[k][1]` more after it.
    /// A corner is filled as a border of the later axis.
    ///
    /// ```
    /// # use clkeep::array::{PadMode, Workspace};
    /// # let workspace = Workspace::preferred()?;
    /// # let on = workspace.executor();
    /// let padded = on.pad(&on.from_slice(&[1, 2, 3])?, &[[1, 4]], PadMode::Wrap)?;
    /// assert_eq!(on.to_vec::<i32>(&padded)?, [3, 1, 2, 3, 1, 2, 3, 1]);
    /// # Ok::<(), clkeep::Error>(())
    /// ```
    #[track_caller]
    pub fn pad(&self, array: &Array, widths: &[[usize; 2]], mode: PadMode<'_>) -> Result<Array> {
        let _caller = PinnedCaller::new();
        check_padding(array, widths, mode)?;
        let inside = |axis: usize| widths[axis][0]..widths[axis][0] + array.shape()[axis];
        let widen = |(extent, [before, after]): (&usize, &[usize; 2])| {
            extent.saturating_add(*before).saturating_add(*after)
        };
        let shape: Shape = array.shape().iter().zip(widths).map(widen).collect();
        let layout = Layout::dense(&shape, array.expr().order())?;
        // SAFETY: the middle is written first, and each border only reads what lies further in.
        let padded = unsafe { self.allocate_uninit(layout, array.dtype()) }?;
        if padded.is_empty() {
            return Ok(padded);
        }
        let inside_from = |first: usize| {
            (first..array.rank()).try_fold(padded.clone(), |it, axis| it.narrow(axis, inside(axis)))
        };
        self.assign(&inside_from(0)?, array)?;
        for (axis, pair) in widths.iter().enumerate() {
            let lines = &inside_from(axis + 1)?;
            for side in (0..2).filter(|&side| pair[side] > 0) {
                let (inside, width) = (inside(axis), pair[side] as isize);
                self.fill_border(&Border { lines, axis, side, inside, width }, mode)?;
            }
        }
        Ok(padded)
    }

    fn fill_border(&self, border: &Border, mode: PadMode) -> Result<()> {
        let (whole, extent) = (border.at(0..border.width)?, border.inside.len());
        match mode {
            PadMode::Constant(values) => self.assign(&whole, border.own(values).expr()),
            PadMode::LinearRamp(ends) => self.fill_ramp(border, border.own(ends)),
            PadMode::Statistic(statistic, lengths) => {
                let length = lengths.map_or(extent, |lengths| border.own(lengths).min(extent));
                let nearest = border.at(-(length as isize)..0)?;
                self.assign(&whole, &self.pad_statistic(statistic, &nearest, border.axis)?)
            }
            PadMode::Mirror { repeats_edge, is_odd } if extent > 1 => {
                self.fill_mirrored(border, isize::from(!repeats_edge), is_odd)
            }
            PadMode::Wrap if extent > 1 => self.fill_wrapped(border),
            _ => self.assign(&whole, &border.at(-1..0)?),
        }
    }

    /// Each turn mirrors all that is there but the `skipped` outermost, so a wide border takes few.
    fn fill_mirrored(&self, border: &Border, skipped: isize, is_odd: bool) -> Result<()> {
        let mut done = 0;
        while done < border.width {
            let count = (border.inside.len() as isize + done - skipped).min(border.width - done);
            let image = border.at(done - skipped - count..done - skipped)?.flip(border.axis)?;
            let edge = border.at(done - 1..done)?;
            let values = if is_odd { &edge * 2 - &image } else { image.expr() };
            self.assign(&border.at(done..done + count)?, values)?;
            done += count;
        }
        Ok(())
    }

    fn fill_wrapped(&self, border: &Border) -> Result<()> {
        let (mut done, far_end) = (0, -(border.inside.len() as isize));
        while done < border.width {
            let count = (done - far_end).min(border.width - done);
            self.assign(&border.at(done..done + count)?, &border.at(far_end..far_end + count)?)?;
            done += count;
        }
        Ok(())
    }

    fn fill_ramp(&self, border: &Border, end: Input) -> Result<()> {
        let (edge, width) = (border.at(-1..0)?, border.width as i64);
        let working = edge.dtype().promote(self.default_float())?;
        let working = if self.limits().has_fp64 { working } else { working.single() };
        let (first, step) = if border.side == 0 { (0, 1) } else { (width - 1, -1) };
        let steps = self.arange(first, step, width as usize, working.real())?;
        let steps = steps.along_axis(border.axis, edge.rank())?;
        let end = self.eval(end.expr().cast(working))?;
        let rise = self.eval(edge.expr().cast(working) - &end)?;
        let target = border.at(0..border.width)?;
        if !edge.dtype().is_integer() {
            return self.assign(&target, &steps * (&rise / width) + &end);
        }
        // Rounding down shows the last bit, and NumPy divides in another order if a line is level.
        let is_level = rise.expr().binary(Op::Equal, 0);
        let any_level = self.reduce(Reduction::Any, is_level, ReduceOptions::default())?;
        let climbed = any_level.expr().select(&steps / width * &rise, &steps * (&rise / width));
        self.assign(&target, (climbed + &end).unary(Op::Floor))
    }

    fn pad_statistic(&self, statistic: PadStatistic, lines: &Array, axis: usize) -> Result<Array> {
        let axes = Some(&[axis as isize][..]);
        let options = ReduceOptions { axes, keep_dims: true, dtype: None };
        let values = match statistic {
            PadStatistic::Minimum => return self.reduce(Reduction::Min, lines, options),
            PadStatistic::Maximum => return self.reduce(Reduction::Max, lines, options),
            PadStatistic::Mean => self.mean(lines, options)?,
            PadStatistic::Median => {
                self.median(lines, QuantileOptions { axes, keep_dims: true, ..Default::default() })?
            }
        };
        match lines.dtype().is_integer() {
            true => self.eval(Expr::from(&values).unary(Op::Round)),
            false => Ok(values),
        }
    }
}

fn check_padding(array: &Array, widths: &[[usize; 2]], mode: PadMode) -> Result<()> {
    let rank = array.rank();
    let pairs = match mode {
        PadMode::Constant(values) | PadMode::LinearRamp(values) => values.len(),
        PadMode::Statistic(_, Some(lengths)) => lengths.len(),
        _ => rank,
    };
    if widths.len() != rank || pairs != rank {
        return Err(Error::Value(format!("padding takes a pair for each of the {rank} axes")));
    } else if matches!(mode, PadMode::Constant(_)) {
        return Ok(());
    }
    if matches!((mode, array.dtype()), (PadMode::LinearRamp(_), DType::Opaque(_))) {
        return Err(Error::Type(format!("there is no ramp of {}", array.dtype())));
    }
    match (0..rank).find(|&axis| array.shape()[axis] == 0 && widths[axis] != [0, 0]) {
        Some(axis) => {
            Err(Error::Value(format!("axis {axis} is empty: only a constant can pad it")))
        }
        None => Ok(()),
    }
}
