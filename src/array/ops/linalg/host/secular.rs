//! The eigenvalues of a diagonal matrix plus `z zᵀ`: the roots `x` of `1 + Σ z_j² / (p_j - x) = 0`.
//!
//! Each root is kept as its offset from the nearer pole, so that its distance from every pole has
//! full precision. The `z` that fits the computed roots exactly then gives eigenvectors that are
//! orthogonal, however close the roots are (Gu and Eisenstat, 1995).

/// What the poles `p_j` are.
#[derive(Clone, Copy, PartialEq)]
pub enum Poles {
    Values,
    /// The squares of the values, which are not negative.
    Squares,
}

pub struct Secular {
    poles: Poles,
    /// They ascend, and no two are equal.
    values: Vec<f64>,
    /// For each root, the pole that it is counted from, and how far it is from that.
    roots: Vec<(usize, f64)>,
    fitted: Vec<f64>,
}

impl Secular {
    /// No element of `z` is zero.
    pub fn solve(poles: Poles, values: Vec<f64>, z: &[f64]) -> Secular {
        let mut secular = Secular { poles, values, roots: Vec::new(), fitted: Vec::new() };
        let weights: Vec<f64> = z.iter().map(|it| it * it).collect();
        let (mut gaps, mut squares) = (vec![0.0; z.len()], vec![1.0; z.len()]);
        for at in 0..z.len() {
            let (origin, offset) = secular.find_root(at, &weights, &mut gaps);
            secular.roots.push((origin, offset));
            // Löwner's formula, with each root over the pole on its far side from `p_j`.
            let next = if at + 1 < z.len() { at + 1 } else { at };
            for (j, (square, gap)) in squares.iter_mut().zip(&gaps).enumerate() {
                let other = if j > at { at } else { next };
                let divisor = if next == at { 1.0 } else { secular.gap(other, j) };
                *square *= (offset - gap) / divisor;
            }
        }
        let fit = |(square, z): (f64, &f64)| square.abs().sqrt().copysign(*z);
        secular.fitted = squares.into_iter().zip(z).map(fit).collect();
        secular
    }

    /// A root, or for [`Poles::Squares`] its square root. They ascend.
    pub fn value(&self, at: usize) -> f64 {
        let (origin, offset) = self.roots[at];
        match self.poles {
            Poles::Values => self.values[origin] + offset,
            Poles::Squares => (self.values[origin].powi(2) + offset).sqrt(),
        }
    }

    /// Sets `vector` to the eigenvector of a root, scaled so that its product with `z` is -1.
    pub fn vector(&self, at: usize, vector: &mut Vec<f64>) {
        let (origin, offset) = self.roots[at];
        vector.clear();
        vector.extend(
            self.fitted.iter().enumerate().map(|(j, z)| z / (self.gap(j, origin) - offset)),
        );
    }

    /// `p_j - p_origin`, with no cancellation.
    #[inline]
    fn gap(&self, j: usize, origin: usize) -> f64 {
        let (a, b) = (self.values[j], self.values[origin]);
        if self.poles == Poles::Values { a - b } else { (a - b) * (a + b) }
    }

    fn count_from(&self, origin: usize, gaps: &mut [f64]) {
        gaps.iter_mut().enumerate().for_each(|(j, gap)| *gap = self.gap(j, origin));
    }

    /// The root above pole `at`. It leaves `gaps` counted from the root's origin.
    fn find_root(&self, at: usize, weights: &[f64], gaps: &mut [f64]) -> (usize, f64) {
        let sides = |gaps: &[f64], x| {
            [sums(&weights[..=at], &gaps[..=at], x), sums(&weights[at + 1..], &gaps[at + 1..], x)]
        };
        self.count_from(at, gaps);
        let width = gaps.get(at + 1).copied();
        let mut size = width.map_or_else(|| weights.iter().sum(), |width| width / 2.0);
        let [mut near, mut far] = sides(gaps, size);
        // Seen from the upper pole, the equation is the mirror image of one from the lower.
        let sign = if width.is_some() && 1.0 + near.0 + far.0 < 0.0 { -1.0 } else { 1.0 };
        let origin = if sign < 0.0 { at + 1 } else { at };
        if sign < 0.0 {
            self.count_from(origin, gaps);
            (near, far) = (far, near);
        }

        let (mut low, mut high) = (0.0f64, size);
        for turn in 0.. {
            let excess = sign * (1.0 + near.0 + far.0);
            if excess.abs() <= 2.0 * f64::EPSILON * (1.0 + near.0.abs() + far.0.abs()) {
                break;
            }
            *(if excess < 0.0 { &mut low } else { &mut high }) = size;
            let guess = model_root(size, width, excess, near.1, far.1);
            // Halving the bit patterns ends within 64 steps, wherever the root lies.
            let is_slow = turn > 16 && turn % 2 == 0;
            let halfway = f64::from_bits(low.to_bits().midpoint(high.to_bits()));
            if (guess - size).abs() <= f64::EPSILON * size || halfway == low {
                break;
            }
            size = if low < guess && guess < high && !is_slow {
                guess
            } else {
                halfway.max(high / 1e20)
            };
            [near, far] = sides(gaps, sign * size);
            if sign < 0.0 {
                (near, far) = (far, near);
            }
        }
        (origin, sign * size)
    }
}

/// `Σ w / (gap - x)`, and its derivative.
fn sums(weights: &[f64], gaps: &[f64], x: f64) -> (f64, f64) {
    // Separate totals let the compiler use vectors.
    const LANES: usize = 4;
    let (mut values, mut slopes) = ([0.0; LANES], [0.0; LANES]);
    let mut add = |weights: &[f64], gaps: &[f64]| {
        for (lane, (weight, gap)) in weights.iter().zip(gaps).enumerate() {
            let reciprocal = 1.0 / (gap - x);
            values[lane] += weight * reciprocal;
            slopes[lane] += weight * reciprocal * reciprocal;
        }
    };
    let ((weights, last_weights), (gaps, last_gaps)) =
        (weights.as_chunks::<LANES>(), gaps.as_chunks::<LANES>());
    weights.iter().zip(gaps).for_each(|(weights, gaps)| add(weights, gaps));
    add(last_weights, last_gaps);
    (values.iter().sum(), slopes.iter().sum())
}

/// The root of `c - s / y + t / (width - y)`, which has the equation's value at `x`, and the slopes
/// of its near and its far terms. With no `width` there are no far terms.
fn model_root(x: f64, width: Option<f64>, value: f64, near_slope: f64, far_slope: f64) -> f64 {
    let s = x * x * near_slope;
    let Some(width) = width else { return s / (value + x * near_slope) };
    let (c, t) =
        (value + x * near_slope - (width - x) * far_slope, (width - x).powi(2) * far_slope);
    let b = c * width + s + t;
    let root = (b * b - 4.0 * c * s * width).abs().sqrt();
    if b > 0.0 { 2.0 * s * width / (b + root) } else { (b - root) / (2.0 * c) }
}
