//! Drawing from laws of chance. Each call takes a `stream`, a key of Philox with a counter, and
//! Python moves that on. Results are like the first array.

use clkeep::array::{Cipher, DType, Generator, Law, Shape};
use pyo3::prelude::*;

use super::call::Call;
use super::class::ArrayBase;
use super::convert::{dtype_of, shape_of};
use super::given::{Given, optional_array};
use super::{ArrayRef, Object};
use crate::error::Raise;

fn generator_of(stream: &Object<'_>) -> PyResult<Generator> {
    let (key, counter) = stream.extract()?;
    Ok(Generator { cipher: Cipher::Philox(key), counter })
}

/// Numbers from the law `name`, computed in `real`.
#[pyfunction]
fn sample<'py>(
    like: &ArrayRef<'py>,
    #[pyo3(from_py_with = generator_of)] mut stream: Generator,
    #[pyo3(from_py_with = shape_of)] shape: Shape,
    name: &str,
    parameters: Vec<Object<'py>>,
    #[pyo3(from_py_with = dtype_of)] real: DType,
) -> PyResult<Object<'py>> {
    let (law, parameters) = (Law::named(name).raise()?, Given::all(&parameters)?);
    let parameters: Vec<_> = parameters.iter().map(Given::input).collect();
    Call::new(like, None, None)?.run(|on| on.sample(&shape, &mut stream, law, &parameters, real))
}

/// Integers between two bounds, all equally likely.
#[pyfunction]
fn sample_integers<'py>(
    like: &ArrayRef<'py>,
    #[pyo3(from_py_with = generator_of)] mut stream: Generator,
    #[pyo3(from_py_with = shape_of)] shape: Shape,
    bounds: [Object<'py>; 2],
    has_endpoint: bool,
    #[pyo3(from_py_with = dtype_of)] dtype: DType,
) -> PyResult<Object<'py>> {
    let bounds = Given::all(&bounds)?;
    let bounds = [bounds[0].input(), bounds[1].input()];
    Call::new(like, None, None)?
        .run(|on| on.sample_integers(&shape, &mut stream, bounds, has_endpoint, dtype))
}

/// `count` positions below `population`, which all differ unless they may repeat.
#[pyfunction]
fn sample_positions<'py>(
    like: &ArrayRef<'py>,
    #[pyo3(from_py_with = generator_of)] mut stream: Generator,
    count: usize,
    population: usize,
    chances: Option<&ArrayRef<'py>>,
    may_repeat: bool,
) -> PyResult<Object<'py>> {
    let chances = optional_array(chances)?;
    Call::new(like, None, None)?
        .run(|on| on.choose(count, population, chances.as_ref(), may_repeat, &mut stream))
}

/// A copy with the entries along `axis`, or those of each line by themselves, in a random order.
#[pyfunction]
fn shuffled<'py>(
    x: &ArrayRef<'py>,
    #[pyo3(from_py_with = generator_of)] mut stream: Generator,
    axis: isize,
    each_line: bool,
) -> PyResult<Object<'py>> {
    let input = ArrayBase::array(x)?;
    Call::new(x, None, None)?.run(|on| on.shuffled(&input, axis, each_line, &mut stream))
}

/// Shares from the Dirichlet distribution.
#[pyfunction]
fn sample_dirichlet<'py>(
    alpha: &ArrayRef<'py>,
    #[pyo3(from_py_with = generator_of)] mut stream: Generator,
    #[pyo3(from_py_with = shape_of)] shape: Shape,
) -> PyResult<Object<'py>> {
    let input = ArrayBase::array(alpha)?;
    Call::new(alpha, None, None)?.run(|on| on.dirichlet(&shape, &mut stream, &input))
}

/// Counts from the multinomial distribution.
#[pyfunction]
fn sample_multinomial<'py>(
    chances: &ArrayRef<'py>,
    #[pyo3(from_py_with = generator_of)] mut stream: Generator,
    #[pyo3(from_py_with = shape_of)] shape: Shape,
    trials: &Object<'py>,
) -> PyResult<Object<'py>> {
    let (input, trials) = (ArrayBase::array(chances)?, Given::of(trials)?);
    Call::new(chances, None, None)?
        .run(|on| on.multinomial(&shape, &mut stream, trials.input(), &input))
}

/// Counts from the multivariate hypergeometric distribution.
#[pyfunction]
fn sample_urn<'py>(
    colours: &ArrayRef<'py>,
    #[pyo3(from_py_with = generator_of)] mut stream: Generator,
    #[pyo3(from_py_with = shape_of)] shape: Shape,
    taken: u64,
) -> PyResult<Object<'py>> {
    let input = ArrayBase::array(colours)?;
    Call::new(colours, None, None)?
        .run(|on| on.multivariate_hypergeometric(&shape, &mut stream, &input, taken))
}

register!(
    sample,
    sample_integers,
    sample_positions,
    shuffled,
    sample_dirichlet,
    sample_multinomial,
    sample_urn
);
