//! Counts and sums of weights by bin.

use crate::array::DType::{Float32, UInt16};
use crate::array::Scalar::Int;
use crate::selftest::samples::{Draw, LONG, random};
use crate::selftest::{Outcome, Trial, host};

pub fn check(trial: &Trial) -> Outcome {
    // On a GPU, a work-group counts few bins in memory of its own, and many in the result.
    for (len, bins) in [(1, 1), (257, 7), (20_001, 4096), (20_001, 4097), (LONG, 3), (LONG, 60_000)]
    {
        let places: Vec<usize> = (0..len).map(|_| random() as usize % bins).collect();
        let values =
            trial.upload(&Vec::from_iter(places.iter().copied().map(host::index)), UInt16)?;
        let weights = trial.sample(Draw::Small, Float32, &[len])?;
        let (mut counts, mut sums) = (vec![Int(0); bins], vec![Int(0); bins]);
        for (&place, weight) in places.iter().zip(trial.read(&weights)?) {
            counts[place] = host::add(counts[place], Int(1));
            sums[place] = host::add(sums[place], weight);
        }
        trial.case(format!("bincount of {len} values in {bins} bins"));
        trial.expect(&trial.on().bincount(&values, None, bins)?, &counts)?;
        trial.case(format!("bincount of {len} weights in {bins} bins"));
        trial.expect(&trial.on().bincount(&values, Some(&weights), bins)?, &sums)?;
    }
    Ok(())
}
