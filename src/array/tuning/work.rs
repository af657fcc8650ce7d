//! The work that candidates are timed on.

use crate::array::{
    Array, DType, Direction, Executor, FftOptions, ReduceOptions, Reduction, Result, ScanOptions,
};

/// An operation on a square float32 matrix.
#[derive(Clone, Copy)]
pub(super) enum Work {
    AddTransposed,
    AddStrided,
    Sum,
    SumColumns,
    CumulativeSum,
    Sort,
    Product,
    Transform,
}

impl Work {
    pub fn description(self) -> &'static str {
        match self {
            Work::AddTransposed => "m + m.T",
            Work::AddStrided => "m[:, ::2] + 1",
            Work::Sum => "sum",
            Work::SumColumns => "sum(axis=0)",
            Work::CumulativeSum => "cumsum",
            Work::Sort => "sort",
            Work::Product => "matmul",
            Work::Transform => "fft2",
        }
    }

    /// A matrix that outgrows most caches, as far as the device has room. Its elements are small
    /// whole numbers in no regular order.
    pub fn matrix(self, on: &Executor) -> Result<Array> {
        let limits = on.limits();
        let wanted = if limits.is_cpu { 2048 } else { 4096 };
        let side = wanted.min(1 << (limits.max_alloc_size / 16).isqrt().ilog2());
        let side = if let Work::Product = self { side / 2 } else { side };
        let element =
            |at: u32| (at.wrapping_mul(at).wrapping_mul(2_654_435_761) >> 29) as f32 - 3.0;
        on.from_slice(&Vec::from_iter((0..(side * side) as u32).map(element)))?.reshape(&[side; 2])
    }

    /// Enqueues the operation. The result is float32.
    pub fn run(self, on: &Executor, matrix: &Array) -> Result<Array> {
        let flat = matrix.reshape(&[matrix.len()])?;
        match self {
            Work::AddTransposed => on.eval(matrix + &matrix.transpose()?),
            Work::AddStrided => {
                let pairs = matrix.reshape(&[matrix.len() / 2, 2])?;
                on.eval(&pairs.narrow(1, 0..1)? + 1)
            }
            Work::Sum => on.sum(matrix),
            Work::SumColumns => on.reduce(Reduction::Sum, matrix, ReduceOptions::along(&[0])),
            Work::CumulativeSum => on.cumulative_sum(&flat, 0, ScanOptions::default()),
            Work::Sort => on.sort(&flat, 0, Direction::Ascending),
            Work::Product => on.matmul(matrix, matrix),
            Work::Transform => on.fft(matrix, FftOptions::default())?.reinterpret(DType::Float32),
        }
    }
}
