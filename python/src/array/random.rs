//! Random numbers. The key and the counter stay in Python, where they are attributes and get pickled.

use clkeep::array::{Cipher, DType, Distribution, Generator, Scalar};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::ArrayRef;
use super::call::Call;
use super::class::ArrayBase;
use super::convert::{dtype_of, scalar_of};
use crate::error::Raise;
use crate::event::PyEvent;
use crate::queue::PyQueue;
use crate::wrapper::ours;

/// A counter from words of 32 bits, signed or not, with the lowest first.
fn counter_of(words: [i64; 4]) -> u128 {
    words.iter().rfold(0, |higher, &word| higher << 32 | u128::from(word as u32))
}

/// What random numbers of one type are drawn from.
#[pyclass(name = "Distribution", module = "clkeep._native", frozen)]
pub(super) struct PyDistribution(Distribution);

#[pymethods]
impl PyDistribution {
    /// Numbers from `low` up to but not including `high`.
    #[staticmethod]
    fn uniform(
        #[pyo3(from_py_with = scalar_of)] low: Scalar,
        #[pyo3(from_py_with = scalar_of)] high: Scalar,
        #[pyo3(from_py_with = dtype_of)] dtype: DType,
    ) -> PyResult<Self> {
        Distribution::uniform(low, high, dtype).map(Self).raise()
    }

    /// Normally distributed numbers.
    #[staticmethod]
    fn normal(
        #[pyo3(from_py_with = scalar_of)] mean: Scalar,
        #[pyo3(from_py_with = scalar_of)] deviation: Scalar,
        #[pyo3(from_py_with = dtype_of)] dtype: DType,
    ) -> PyResult<Self> {
        Distribution::normal(mean, deviation, dtype).map(Self).raise()
    }

    /// What `counter` becomes by filling `array`.
    fn counter_after(&self, array: &ArrayRef<'_>, counter: [i64; 4]) -> PyResult<[u32; 4]> {
        // The cipher has no say in how far a counter moves.
        let mut generator = Generator { counter: counter_of(counter), ..Generator::seeded(0) };
        let state = array.get().state()?;
        generator.skip(state.layout.len(), state.item.dtype, &self.0);
        Ok([0, 32, 64, 96].map(|bit| (generator.counter >> bit) as u32))
    }

    /// Fills `array` from Philox if `key` has one word, and from Threefry if it has three.
    fn fill<'py>(
        &self,
        array: &Bound<'py, ArrayBase>,
        key: Vec<i64>,
        counter: [i64; 4],
        #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    ) -> PyResult<PyEvent> {
        let cipher = match key[..] {
            [word] => Cipher::Philox(word as u32),
            [a, b, c] => Cipher::Threefry([a, b, c].map(|word| word as u32)),
            _ => return Err(PyValueError::new_err("a generator's key has one word or three")),
        };
        let mut generator = Generator { cipher, counter: counter_of(counter) };
        Call::new(array, queue, None)?
            .write_with_event(array, |on, target| on.fill_random(target, &mut generator, &self.0))
            .map(PyEvent::wrap)
    }
}
