//! Counts and sums of weights by bin.

use crate::array::Bins;
use crate::array::DType::{Float32, UInt16};
use crate::array::Scalar::Int;
use crate::selftest::samples::{Draw, LONG, random};
use crate::selftest::{Outcome, Trial, host};

pub fn check(trial: &Trial) -> Outcome {
    // On a GPU, a work-group counts few bins in memory of its own, and many in the result.
    for (len, bins) in
        [(1, 1), (257, 7), (20_001, 4096), (20_001, 12_000), (LONG, 3), (LONG, 60_000)]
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
    [7, 1001, 60_000].into_iter().try_for_each(|bins| beside_edges(trial, bins))?;
    [(257, 7), (LONG, 60_000)].into_iter().try_for_each(|(len, bins)| by_edges(trial, len, bins))
}

/// Each bin gets its lower edge, its middle, and the last number below its upper edge.
fn beside_edges(trial: &Trial, bins: usize) -> Outcome {
    trial.case(format!("histogram of the numbers beside the edges of {bins} equal bins"));
    let (on, rule, range) = (trial.on(), Bins::Count(bins), Some([-0.7, 1.9]));
    let edges = on.to_vec::<f32>(&on.bin_edges(&on.zeros(&[1], Float32)?, rule, range, None)?)?;
    let inside = |ends: &[f32]| [ends[0], ends[0].midpoint(ends[1]), ends[1].next_down()];
    let values = on.from_slice(&Vec::from_iter(edges.windows(2).flat_map(inside)))?;
    let [found, _] = on.histogram_in_equal_bins(&values, rule, range, None, Default::default())?;
    trial.expect(&found, &vec![Int(3); bins])
}

/// Whole numbers, some of them outside, between even edges and between those that are squares.
fn by_edges(trial: &Trial, len: usize, bins: usize) -> Outcome {
    let on = trial.on();
    let numbers: Vec<f32> =
        (0..len).map(|_| (random() as usize % (bins + 3)) as f32 - 1.0).collect();
    let values = on.from_slice(&numbers)?;
    let even = on.bin_edges(&values, Bins::Count(bins), Some([0.0, bins as f64]), None)?;
    trial.case(format!("the edges of {bins} bins"));
    trial.expect(&even, &Vec::from_iter((0..=bins).map(host::index)))?;
    let squares = Vec::from_iter((0..=bins.isqrt()).map(|root| (root * root) as f32));
    for edges in [even, on.from_slice(&squares)?] {
        let (ends, bins) = (on.to_vec::<f32>(&edges)?, edges.len() - 1);
        trial.case(format!("histogram of {len} values in {bins} bins"));
        let mut counts = vec![0; bins];
        for number in numbers.iter().filter(|&&number| (0.0..=ends[bins]).contains(&number)) {
            counts[ends[..bins].partition_point(|end| end <= number) - 1] += 1;
        }
        let found = on.histogram(&[&values], &[&edges], Default::default())?;
        trial.expect(&found, &Vec::from_iter(counts.into_iter().map(host::index)))?;
    }
    Ok(())
}
