//! The parts that every self-test has. A feature adds its own with one line.

use super::{Outcome, Part, Trial, kernels, lifetime};

type Check = fn(&Trial) -> Outcome;

/// In the order in which they run. All others rely on transfers, so those come first.
const PARTS: &[(&str, Check)] = &[
    ("transfers", kernels::transfers::check),
    ("ranges", kernels::ranges::check),
    ("elementwise", kernels::elementwise::check),
    ("arithmetic", kernels::arithmetic::check),
    ("maths", kernels::maths::check),
    ("float16", kernels::halves::check),
    ("copies", kernels::copies::check),
    ("reductions", kernels::reductions::check_values),
    ("argmax", kernels::reductions::check_positions),
    ("scans", kernels::scans::check),
    ("folds", kernels::folds::check),
    ("sort", kernels::sorts::check_values),
    ("argsort", kernels::sorts::check_positions),
    ("sets", kernels::sets::check),
    ("histograms", kernels::histograms::check),
    ("signals", kernels::signals::check),
    ("indexing", kernels::indexing::check),
    ("matmul", kernels::matmul::check),
    ("fft", kernels::fft::check),
    ("linalg", kernels::linalg::check),
    ("fusion", kernels::fusion::check),
    ("random", kernels::random::check),
    ("laws", kernels::laws::check),
    ("dropping", lifetime::dropping::check),
    ("pools", lifetime::pools::check),
    ("ordering", lifetime::ordering::check),
    ("failure", lifetime::failure::check),
    ("mappings", lifetime::mappings::check),
    ("callbacks", lifetime::callbacks::check),
    ("audit", lifetime::audit::check),
    ("svm", lifetime::svm::check),
];

pub fn parts() -> Vec<Part> {
    PARTS.iter().map(|&(name, check)| Part::new(name, check)).collect()
}
