//! Strided copies of numbers and of structs, which must keep every byte.

use super::every;
use crate::array::{Array, DType, Order};
use crate::selftest::samples::{Draw, LENGTHS};
use crate::selftest::{Outcome, Trial};

pub fn check(trial: &Trial) -> Outcome {
    // Doubles too: a device that cannot compute on them still has to copy them.
    let numbers = [DType::UInt8, DType::Int16, DType::Float64, DType::Complex128];
    let structs = [3, 6, 12, 24, 40].map(DType::Opaque);
    for dtype in numbers.into_iter().chain(structs) {
        let new = |shape: &[usize]| trial.sample(Draw::Wide, dtype, shape);
        for len in LENGTHS.into_iter().filter(|len| (2..3000).contains(len)) {
            copy(trial, "strided", &every(2, &new(&[2 * len])?)?)?;
            copy(trial, "reversed", &new(&[len])?.flip(0)?)?;
        }
        for shape in [[33, 70], [130, 67]] {
            copy(trial, "transposed", &new(&shape)?.transpose()?)?;
        }
        if matches!(dtype.size(), 1 | 12) {
            into_gaps(trial, &new(&[1000])?, &new(&[1000, 2])?)?;
        }
    }
    Ok(())
}

fn items(array: &Array) -> String {
    match array.dtype() {
        DType::Opaque(size) => format!("{:?} structs of {size} bytes, by byte", array.shape()),
        _ => super::describe(array),
    }
}

fn copy(trial: &Trial, layout: &str, view: &Array) -> Outcome {
    trial.case(format!("a copy of {layout} {}", items(view)));
    let expected = trial.read(view)?;
    trial.expect(&trial.on().eval_in(view, Order::C)?, &expected)
}

/// Assigns to the first column of `target`. The second must stay as it is.
fn into_gaps(trial: &Trial, source: &Array, target: &Array) -> Outcome {
    trial.case(format!("a strided assignment of {}", items(source)));
    let expected = [trial.read(source)?, trial.read(&target.narrow(1, 1..2)?)?].concat();
    trial.on().assign(&target.narrow(1, 0..1)?, &source.insert_axis(1)?)?;
    trial.expect(&target.transpose()?, &expected)
}
