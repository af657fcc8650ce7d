//! Splitting the length of a transform: into *passes* through global memory, each of which a
//! work-group does in *stages* of butterflies.

use smallvec::{SmallVec, smallvec};

/// Factors of a length.
pub type Factors = SmallVec<[usize; 24]>;

/// A butterfly of a larger prime would take too long. Up to here it has half a chirp's error.
pub const LARGEST_RADIX: usize = 127;

/// The prime factors up to [`LARGEST_RADIX`], the largest first, and what is left of `length`.
fn factorise(mut length: usize) -> (Factors, usize) {
    let mut primes: Factors = smallvec![2; length.trailing_zeros() as usize];
    length >>= length.trailing_zeros();
    for divisor in (3..=LARGEST_RADIX).step_by(2) {
        if length == 1 {
            break;
        }
        while length.is_multiple_of(divisor) {
            primes.push(divisor);
            length /= divisor;
        }
    }
    primes.reverse();
    (primes, length)
}

/// Whether butterflies alone can transform this length, which is not zero.
pub fn is_smooth(length: usize) -> bool {
    factorise(length).1 == 1
}

/// The largest factor of a smooth `length`, or one.
pub fn largest_prime(length: usize) -> usize {
    factorise(length).0.first().copied().unwrap_or(1)
}

/// What a prime factor of its length costs a work-group for each element. A stage of eight counts as
/// three.
fn work_of(prime: usize) -> usize {
    match prime {
        2 => 1,
        3 | 5 => 3,
        _ => 3 + 3 * prime / 4,
    }
}

/// The same for all factors of a smooth `length`, with loading and storing.
pub fn work_per_element(length: usize) -> usize {
    factorise(length).0.into_iter().map(work_of).sum::<usize>() + 6
}

/// The divisors of a smooth `length` up to `most`, and one. Each comes with the work of its factors.
pub fn divisors(length: usize, most: usize) -> SmallVec<[(usize, usize); 32]> {
    let mut all: SmallVec<_> = smallvec![(1, 0)];
    for equals in factorise(length).0.chunk_by(PartialEq::eq) {
        for at in 0..all.len() {
            let (mut divisor, mut work) = all[at];
            for &prime in equals {
                (divisor, work) = (divisor * prime, work + work_of(prime));
                all.extend((divisor <= most).then_some((divisor, work)));
            }
        }
    }
    all
}

/// The least length from `least` on whose only prime factors are 2, 3 and 5.
pub fn next_fast(least: usize) -> usize {
    let multiples = |first: usize, factor: usize| {
        std::iter::successors(Some(first), move |&it| (it < least).then(|| it * factor))
    };
    let odd_parts = multiples(1, 5).flat_map(|fives| multiples(fives, 3));
    odd_parts.filter_map(|odd| multiples(odd, 2).last()).min().unwrap_or(least)
}

/// A length from `least` to `most` that a GPU transforms sooner than the [`next_fast`] one, or else that.
/// In long transforms, one odd factor costs 15% more time for each element, and several cost 30%.
pub fn quickest_padding(least: usize, most: usize) -> usize {
    let simple = [(1, 100), (3, 115), (5, 115)]
        .map(|(odd, cost)| (odd * least.div_ceil(odd).next_power_of_two(), cost));
    let fitting = simple.into_iter().filter(|&(length, _)| length <= most);
    let closest = next_fast(least);
    let best = fitting.min_by_key(|&(length, cost)| length * cost);
    best.filter(|&(length, cost)| length * cost < closest * 130).map_or(closest, |it| it.0)
}

/// Few factors of a smooth `length` that are near one another, and at most `longest` unless prime.
pub fn passes(length: usize, longest: usize) -> Factors {
    let (primes, _) = factorise(length);
    let share_out = |count: usize| {
        let mut lengths: Factors = smallvec![1; count];
        for prime in &primes {
            lengths.sort_unstable();
            lengths[0] *= prime;
        }
        lengths
    };
    let fits = |lengths: &Factors| lengths.iter().all(|&it| it <= longest.max(LARGEST_RADIX));
    (1..).map(share_out).find(fits).expect("each prime fits by itself")
}

/// The radices of the stages of a pass. Powers of two, up to `widest`, come first: the last stages
/// touch neighbouring places, which an odd radix spreads over the banks of local memory. Nine saves a
/// stage, if it is not too wide.
pub fn stages(length: usize, widest: usize) -> Factors {
    let bits = length.trailing_zeros();
    let count = bits.div_ceil(widest.ilog2());
    let powers = (0..count).rev().map(|stage| 1 << ((bits + stage) / count));
    let (mut odd, mut nines) = (length >> bits, 0);
    while widest >= 9 && odd.is_multiple_of(9) {
        (odd, nines) = (odd / 9, nines + 1);
    }
    powers.chain(factorise(odd).0).chain(std::iter::repeat_n(9, nines)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_length_multiply_to_it_and_keep_their_bounds() {
        for length in (1..20_000).chain([1 << 24, 3 << 38]).filter(|&it| is_smooth(it)) {
            let lengths = passes(length, 512);
            assert_eq!(lengths.iter().product::<usize>(), length);
            for pass in lengths {
                let radices = stages(pass, 8);
                assert!(pass <= 512 && radices.len() <= 8, "{pass} of {length}");
                assert_eq!(radices.iter().product::<usize>(), pass);
            }
        }
        assert_eq!(passes(1 << 24, 512)[..], [256; 3]);
        assert_eq!([1, 7, 121, 8197].map(next_fast), [1, 8, 125, 8640]);
    }

    #[test]
    fn padding_grows_to_a_simpler_length_only_if_that_is_near_and_fits() {
        let padded = [7000, 9100, 8197].map(|least| quickest_padding(least, usize::MAX));
        assert_eq!(padded, [8192, 10_240, 8640]);
        assert_eq!(quickest_padding(7000, 8191), 7200);
    }
}
