//! The tables that the transforms look up. They are computed in double precision on the host, and
//! the context keeps them among its constants.

use std::f64::consts::{FRAC_PI_2, PI};

use crate::array::codegen::source::Source;
use crate::array::{Array, Complex, DType, Executor, Result};

#[derive(Hash)]
pub(super) enum Table {
    /// With a byte for each radix, any period of turns, and the length of a folded pass.
    Pass(u128, Option<usize>, usize),
    Turns(usize),
    Chirp(usize),
    Filter(usize, usize),
}

/// `exp(-2πi k / n)`. The angle is reduced in integers, so quarter turns are exact.
fn root(k: usize, n: usize) -> Complex<f64> {
    let quarters = (4 * k + n / 2) / n;
    let rest = (4 * k) as i64 - (quarters * n) as i64;
    let (sin, cos) = (FRAC_PI_2 * (rest as f64 / n as f64)).sin_cos();
    let (re, im) = [(cos, -sin), (-sin, -cos), (-cos, sin), (sin, cos)][quarters % 4];
    Complex::new(re, im)
}

/// How many of an exponent's bits choose among the fine [`turns`] of `period`.
pub fn fine_bits(period: usize) -> usize {
    period.ilog2() as usize / 2
}

impl Executor<'_> {
    /// Adds `tables.cl`, and the types of a transform in the complex `dtype`.
    pub(super) fn write_tables(&self, source: &mut Source, dtype: DType) {
        let (real, complex) = (source.ty(dtype.real()), source.ty(dtype));
        source.push(&format!("typedef {real} real_t;\ntypedef {complex} complex_t;"));
        source.define("SERIAL", self.is_cpu());
        source.push(include_str!("tables.cl"));
    }

    fn complex_table(
        &self,
        table: Table,
        dtype: DType,
        values: impl FnOnce() -> Vec<Complex<f64>>,
    ) -> Result<Array> {
        if dtype.needs_fp64() {
            return self.constant(&table, values);
        }
        let narrow = |it: Complex<f64>| Complex::new(it.re as f32, it.im as f32);
        self.constant(&table, || values().into_iter().map(narrow).collect())
    }

    /// All that a pass looks up, and where its places, its turns and the roots of a `folded` pass start.
    /// The twiddles come first.
    pub(super) fn tables(
        &self,
        radices: &[usize],
        period: Option<usize>,
        folded: usize,
        dtype: DType,
    ) -> Result<(Array, [usize; 3])> {
        let length: usize = radices.iter().product();
        // The stages' twiddles add up to one less than the length.
        let places_start = radices.iter().sum::<usize>() + length - 1;
        let key = radices.iter().fold(0, |packed, &radix| packed << 8 | radix as u128);
        let table = self.complex_table(Table::Pass(key, period, folded), dtype, || {
            let roots = (0..folded).map(|k| root(k, folded)).collect();
            [twiddles(radices), places(radices), period.map_or(Vec::new(), turns), roots].concat()
        })?;
        let starts = [places_start, places_start + length, table.len() - folded];
        Ok((table, starts))
    }

    pub(super) fn turns(&self, period: usize, dtype: DType) -> Result<Array> {
        self.complex_table(Table::Turns(period), dtype, || turns(period))
    }

    /// `exp(-πi k² / length)` for each `k` below `length`.
    pub(super) fn chirp(&self, length: usize, dtype: DType) -> Result<Array> {
        self.complex_table(Table::Chirp(length), dtype, || chirp(length))
    }

    /// The transform of the chirp, mirrored about zero and padded. It is summed term by term, which
    /// leaves less error than a fast transform, and takes quadratic time.
    pub(super) fn filter(&self, length: usize, padded: usize, dtype: DType) -> Result<Array> {
        self.complex_table(Table::Filter(length, padded), dtype, || {
            let (chirp, roots) =
                (chirp(length), Vec::from_iter((0..padded).map(|k| root(k, padded))));
            let entry = |k: usize| {
                // Kahan's sum.
                let (mut sum, mut lost) = (chirp[0], Complex::ZERO);
                for (t, value) in chirp.iter().enumerate().skip(1) {
                    let term = value * (2.0 * roots[k * t % padded].re) + lost;
                    (sum, lost) = (sum + term, term - ((sum + term) - sum));
                }
                sum + lost
            };
            (0..padded).map(entry).collect()
        })
    }
}

/// For each stage in turn: the roots of unity of its radix, and then what each output but the first
/// is multiplied by, at each of the places between a butterfly's inputs.
fn twiddles(radices: &[usize]) -> Vec<Complex<f64>> {
    let (mut values, mut span) = (Vec::new(), radices.iter().product::<usize>());
    for &radix in radices {
        let gap = span / radix;
        values.extend((0..radix).map(|k| root(k, radix)));
        values.extend((1..radix).flat_map(|k| (0..gap).map(move |j| root(k * j, span))));
        span = gap;
    }
    values
}

/// Where the stages leave each frequency: at its number with the digits reversed.
fn places(radices: &[usize]) -> Vec<Complex<f64>> {
    let reverse = |frequency: usize| {
        let move_digit = |(place, rest), radix| (place * radix + rest % radix, rest / radix);
        Complex::from(radices.iter().fold((0, frequency), move_digit).0 as f64)
    };
    (0..radices.iter().product()).map(reverse).collect()
}

/// The roots of unity of a long `period` in two short lists: the fine steps less one, so that they
/// add next to no rounding, and then the coarse steps.
fn turns(period: usize) -> Vec<Complex<f64>> {
    let less_one = |k: usize| {
        let half_sine = (PI * k as f64 / period as f64).sin();
        Complex::new(-2.0 * half_sine * half_sine, root(k, period).im)
    };
    let step = 1 << fine_bits(period);
    let coarse = (0..period).step_by(step).map(|k| root(k, period));
    (0..step).map(less_one).chain(coarse).collect()
}

fn chirp(length: usize) -> Vec<Complex<f64>> {
    let square = |k: usize| ((k as u128).pow(2) % (2 * length) as u128) as usize;
    (0..length).map(|k| root(square(k), 2 * length)).collect()
}
