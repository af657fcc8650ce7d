//! Reading and assigning through arrays of indices and through masks.

use super::describe;
use crate::array::DType::{Bool, Float32, Int32, Opaque, UInt8};
use crate::array::{Array, Error, Scalar};
use crate::selftest::samples::{Draw, LENGTHS, LONG, random};
use crate::selftest::{Outcome, Trial, host};

pub fn check(trial: &Trial) -> Outcome {
    for dtype in [Float32, UInt8, Opaque(12)] {
        for len in LENGTHS {
            by_indices(trial, &trial.sample(Draw::Wide, dtype, &[len])?)?;
            by_mask(trial, &trial.sample(Draw::Wide, dtype, &[len])?)?;
        }
    }
    by_indices(trial, &trial.sample(Draw::Wide, Float32, &[130, 67])?)?;
    // Enough long rows for a CPU's work-items to share.
    by_indices(trial, &trial.sample(Draw::Wide, Float32, &[601, 67])?)?;
    by_mask(trial, &trial.sample(Draw::Wide, Float32, &[130, 67])?)?;
    nonzero(trial)?;
    // A GPU has a way for each of these: of places, picks, and elements to a pick.
    let sizes =
        [[300, 200, 1], [20_001, 20_001, 1], [LONG, 3001, 1], [LONG, 20_001, 1], [LONG, LONG, 1]];
    let more =
        [[70_001, 70_001, 4], [70_001, 70_001, 65], [LONG, 5001, 8], [4_400_000, 1 << 20, 1]];
    sizes.into_iter().chain(more).try_for_each(|sizes| assignments(trial, sizes))?;

    trial.case("an index that is out of range");
    let (array, indices) = (trial.on().zeros(&[5], Float32)?, trial.on().from_slice(&[0, 5, 1])?);
    match trial.on().gather(&array, 0, &[&indices]) {
        Err(Error::Index(_)) => {}
        other => trial.require(other.map(|_| false)?, "it was accepted"),
    }
    Ok(())
}

/// The entries of the first axis, which is not empty.
fn entries(trial: &Trial, array: &Array) -> Outcome<Vec<Vec<Scalar>>> {
    let values = trial.read(array)?;
    Ok(values.chunks(values.len() / array.shape()[0]).map(<[Scalar]>::to_vec).collect())
}

/// Indices repeat, and half of them count from the end.
fn by_indices(trial: &Trial, array: &Array) -> Outcome {
    let len = array.shape()[0];
    let picked: Vec<_> = (0..len + 2).map(|_| random() as usize % len).collect();
    let signed = picked.iter().map(|&at| at as i64 - (random() % 2 * len as u64) as i64);
    let indices = trial.upload(&signed.map(Scalar::from).collect::<Vec<_>>(), Int32)?;
    let on = trial.on();
    read_and_assign(
        trial,
        "indices",
        array,
        &picked,
        &|| on.gather(array, 0, &[&indices]),
        &|values| on.scatter(array, 0, &[&indices], values),
    )
}

/// Assigns through indices that all differ, that repeat, and that end out of bounds.
fn assignments(trial: &Trial, [places, picks, row]: [usize; 3]) -> Outcome {
    let on = trial.on();
    let (array, mut expected) = (on.zeros(&[places, row], Int32)?, vec![0; places * row]);
    // The factor is a prime that no size has.
    let distinct = |pick: usize| (pick as u64 * 7919 % places as u64) as usize;
    let kinds: [(&str, &dyn Fn(usize) -> usize); 4] = [
        ("distinct", &distinct),
        ("repeating", &|_| random() as usize % places),
        ("crowded", &|pick| pick % 3),
        ("bad", &|pick| if pick + 1 < picks { distinct(pick) } else { places }),
    ];
    for (number, (kind, place_of)) in kinds.into_iter().enumerate() {
        trial.case(format!("a[i] = b of int32[{places}, {row}], with {picks} {kind} indices"));
        let picked: Vec<_> = (0..picks).map(place_of).collect();
        let indices = on.from_slice(&Vec::from_iter(picked.iter().map(|&at| at as i32)))?;
        // The second time, it goes by what it remembers of the indices.
        for salt in [2 * number, 2 * number + 1] {
            let values = Vec::from_iter((0..picks * row).map(|at| (at * 8 + salt) as i32));
            let rows = on.from_slice(&values)?.reshape(&[picks, row])?;
            let result = on.scatter(&array, 0, &[&indices], &rows);
            if picked.contains(&places) {
                trial.require(matches!(result, Err(Error::Index(_))), "they were not refused");
            } else {
                result?;
                for (at, values) in picked.iter().zip(values.chunks(row)) {
                    expected[at * row..][..row].copy_from_slice(values);
                }
            }
            trial.require(on.to_vec::<i32>(&array)? == expected, "the array has other values");
        }
    }
    Ok(())
}

fn by_mask(trial: &Trial, array: &Array) -> Outcome {
    let len = array.shape()[0];
    // The end of a long mask is sparse.
    let one_in = |at| if at < 10_000 { 3 } else { 100 };
    let mask: Vec<_> = (0..len).map(|at| at == len - 1 || random() % one_in(at) == 1).collect();
    let picked: Vec<_> = (0..len).filter(|&at| mask[at]).collect();
    let on = trial.on();
    let mask = on.from_slice(&mask)?;
    read_and_assign(trial, "mask", array, &picked, &|| on.mask_select(array, &mask), &|values| {
        on.mask_assign(array, &mask, values)
    })
}

/// Checks two operations that pick the entries `picked` of `array`.
fn read_and_assign(
    trial: &Trial,
    subscript: &str,
    array: &Array,
    picked: &[usize],
    read: &dyn Fn() -> Result<Array, Error>,
    assign: &dyn Fn(&Array) -> Result<(), Error>,
) -> Outcome {
    trial.case(format!("a[{subscript}] of {}", describe(array)));
    let mut expected = entries(trial, array)?;
    let chosen: Vec<_> = picked.iter().flat_map(|&at| &expected[at]).copied().collect();
    trial.expect(&read()?, &chosen)?;

    trial.case(format!("a[{subscript}] = b of {}", describe(array)));
    let shape = [&[picked.len()], &array.shape()[1..]].concat();
    let values = trial.sample(Draw::Wide, array.dtype(), &shape)?;
    picked.iter().zip(entries(trial, &values)?).for_each(|(&at, entry)| expected[at] = entry);
    assign(&values)?;
    trial.expect(array, &expected.concat())
}

fn nonzero(trial: &Trial) -> Outcome {
    for [rows, columns] in [[3, 5], [301, 503]] {
        trial.case(format!("nonzero of bool[{rows}, {columns}]"));
        let mask = trial.sample(Draw::Wide, Bool, &[rows, columns])?;
        let values = trial.read(&mask)?;
        let found = (0..values.len()).filter(|&at| host::is_true(values[at]));
        let (down, across): (Vec<_>, Vec<_>) =
            found.map(|at| (host::index(at / columns), host::index(at % columns))).unzip();
        let indices = trial.on().nonzero(&mask)?;
        trial.expect(&indices[0], &down)?;
        trial.expect(&indices[1], &across)?;
    }
    Ok(())
}
