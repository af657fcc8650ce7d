//! The QR iteration with Wilkinson's shift, for a tridiagonal matrix that is too small to divide.

/// It converges in about two sweeps for each value.
const MOST_SWEEPS_PER_VALUE: usize = 30;

/// The eigenvalues, ascending. `elements` has the diagonal's elements, each followed by the one beside
/// it. `rows` has a row for each, and these are combined as the eigenvectors say.
pub fn diagonalise(elements: &[f64], rows: &mut Vec<f64>) -> Vec<f64> {
    let (size, width) = (elements.len() / 2, rows.len() / (elements.len() / 2));
    let used = &elements[..2 * size - 1];
    let largest = used.iter().fold(f64::MIN_POSITIVE, |largest, it| it.abs().max(largest));
    // A power of two, so that a diagonal matrix keeps its values exactly.
    let scale = f64::from_bits(largest.to_bits() >> 52 << 52);
    let every_other =
        |first| Vec::from_iter(used.iter().skip(first).step_by(2).map(|it| it / scale));
    let (mut diagonal, mut links) = (every_other(0), every_other(1));

    let mut last = size - 1;
    for _ in 0..MOST_SWEEPS_PER_VALUE * size {
        let matters = |at: usize| {
            let beside = diagonal[at].abs() + diagonal[at + 1].abs();
            links[at].abs() > f64::EPSILON / 4.0 * beside.max(f64::EPSILON)
        };
        let Some(link) = (0..last).rfind(|&at| matters(at)) else { break };
        last = link + 1;
        let first = (0..link).rfind(|&at| !matters(at)).map_or(0, |split| split + 1);
        let block = &mut rows[first * width..(last + 1) * width];
        sweep(&mut diagonal[first..=last], &mut links[first..last], block);
    }

    let mut order = Vec::from_iter(0..size);
    order.sort_by(|&a, &b| diagonal[a].total_cmp(&diagonal[b]));
    *rows = order.iter().flat_map(|at| &rows[at * width..][..width]).copied().collect();
    order.iter().map(|&at| diagonal[at] * scale).collect()
}

/// Chases a bulge down a block whose links all matter.
fn sweep(diagonal: &mut [f64], links: &mut [f64], rows: &mut [f64]) {
    let (last, width) = (links.len(), rows.len() / diagonal.len());
    let (half_gap, square) = ((diagonal[last - 1] - diagonal[last]) / 2.0, links[last - 1].powi(2));
    let root = (half_gap * half_gap + square).sqrt();
    let shift = diagonal[last] - square / (half_gap + root.copysign(half_gap));
    let (mut kept, mut bulge) = (diagonal[0] - shift, links[0]);
    for at in 0..last {
        let quick = (kept * kept + bulge * bulge).sqrt();
        let length = if quick > 1e-140 { quick } else { kept.hypot(bulge) };
        let (cos, sin) = if length < 1e-290 { (1.0, 0.0) } else { (kept / length, bulge / length) };
        if at > 0 {
            links[at - 1] = length;
        }
        let turned = sin * (diagonal[at + 1] - diagonal[at]) + 2.0 * cos * links[at];
        diagonal[at] += sin * turned;
        diagonal[at + 1] -= sin * turned;
        links[at] = cos * turned - links[at];
        kept = links[at];
        if let Some(next) = links.get_mut(at + 1) {
            (bulge, *next) = (sin * *next, cos * *next);
        }
        let (upper, lower) = rows[at * width..][..2 * width].split_at_mut(width);
        for (x, y) in upper.iter_mut().zip(lower) {
            (*x, *y) = (cos * *x + sin * *y, cos * *y - sin * *x);
        }
    }
}
