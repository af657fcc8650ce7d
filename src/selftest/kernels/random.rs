//! Random numbers, against the same generators on the host.
//!
//! The constants are those of Salmon and others' paper, which `array::ops::random` cites.

use std::f64::consts::TAU;

use crate::array::DType::{self, *};
use crate::array::{Cipher, Distribution, Generator, Scalar};
use crate::selftest::{Outcome, Trial};

const LENGTHS: [usize; 5] = [1, 3, 4, 257, 20_001];
/// Its lower half is full, so that a second draw carries into the upper.
const COUNTER: u128 = 0x0370_7344_1319_8a2e_ffff_ffff_ffff_ffff;
const PHILOX: Cipher = Cipher::Philox(0xa409_3822);
const THREEFRY: Cipher = Cipher::Threefry([0xa409_3822, 0x299f_31d0, 0x082e_fa98]);

fn philox(mut x: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..10 {
        let [a, b] = [u64::from(x[0]) * 0xd251_1f53, u64::from(x[2]) * 0xcd9e_8d57];
        x = [
            (b >> 32) as u32 ^ x[1] ^ key[0],
            b as u32,
            (a >> 32) as u32 ^ x[3] ^ key[1],
            a as u32,
        ];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    x
}

fn threefry(mut x: [u32; 4], [a, b, c, d]: [u32; 4]) -> [u32; 4] {
    const TURNS: [[u32; 2]; 8] =
        [[10, 26], [11, 21], [13, 27], [23, 5], [6, 20], [17, 11], [25, 10], [18, 20]];
    let schedule = [a, b, c, d, a ^ b ^ c ^ d ^ 0x1bd1_1bda];
    let add_key = |x: &mut [u32; 4], nth: usize| {
        *x = std::array::from_fn(|at| x[at].wrapping_add(schedule[(nth + at) % 5]));
        x[3] = x[3].wrapping_add(nth as u32);
    };
    add_key(&mut x, 0);
    for round in 0..20 {
        let pairs = if round % 2 == 0 { [(0, 1), (2, 3)] } else { [(0, 3), (2, 1)] };
        for ((sum, mixed), turn) in pairs.into_iter().zip(TURNS[round % 8]) {
            x[sum] = x[sum].wrapping_add(x[mixed]);
            x[mixed] = x[mixed].rotate_left(turn) ^ x[sum];
        }
        if round % 4 == 3 {
            add_key(&mut x, round / 4 + 1);
        }
    }
    x
}

/// The `nth` word that is drawn for the element `at`. Each block of four elements has a key of its
/// own, whose first word is the block's number.
fn word(cipher: Cipher, at: usize, nth: u128) -> u32 {
    let (block, counter) =
        ((at / 4) as u32, [0, 32, 64, 96].map(|bit| ((COUNTER + nth) >> bit) as u32));
    let words = match cipher {
        Cipher::Philox(key) => philox(counter, [block, key]),
        Cipher::Threefry([a, b, c]) => threefry(counter, [block, a, b, c]),
    };
    words[at % 4]
}

/// The first `count` words for the element `at`, as one number with the first word highest.
fn words(at: usize, count: u128) -> u128 {
    (0..count).fold(0, |higher, nth| higher << 32 | u128::from(word(PHILOX, at, nth)))
}

/// The fraction that a single-precision element starts from.
fn fraction(at: usize) -> f64 {
    f64::from(words(at, 1) as f32) / 2f64.powi(32)
}

pub fn check(trial: &Trial) -> Outcome {
    let uniform = |low: i128, high: i128, dtype: DType| {
        Distribution::uniform(Scalar::Int(low), Scalar::Int(high), dtype)
    };
    for (name, cipher) in [("Philox's bits", PHILOX), ("Threefry's bits", THREEFRY)] {
        compare(trial, name, cipher, uniform(0, 1 << 32, UInt32)?, 0.0, |at| word(cipher, at, 0))?;
    }
    compare(trial, "uniform", PHILOX, uniform(-7, 1000, Int16)?, 0.0, |at| {
        ((1007 * words(at, 2)) >> 64) as i64 - 7
    })?;
    compare(trial, "uniform", PHILOX, uniform(0, 3 << 62, UInt64)?, 0.0, |at| {
        ((3 * words(at, 3)) >> (96 - 62)) as u64
    })?;
    compare(trial, "uniform", PHILOX, uniform(0, 1, Float32)?, 2e-7, fraction)?;
    compare(trial, "normal", PHILOX, Distribution::normal(0, 1, Float32)?, 1e-5, |at| {
        let (radius, angle) = ((-2.0 * fraction(at & !1).ln()).sqrt(), TAU * fraction(at | 1));
        radius * if at % 2 == 0 { angle.cos() } else { angle.sin() }
    })?;
    if trial.can_compute(Float64) {
        compare(trial, "uniform", PHILOX, uniform(0, 1, Float64)?, 1e-15, |at| {
            words(at, 2) as f64 / 2f64.powi(64)
        })?;
    }
    Ok(())
}

fn compare<T: Into<Scalar>>(
    trial: &Trial,
    name: &str,
    cipher: Cipher,
    distribution: Distribution,
    tolerance: f64,
    element: impl Fn(usize) -> T,
) -> Outcome {
    for len in LENGTHS {
        trial.case(format!("{name}, {}[{len}]", distribution.dtype()));
        let mut generator = Generator { cipher, counter: COUNTER };
        let drawn = trial.on().random(&[len], &mut generator, &distribution)?;
        let expected: Vec<Scalar> = (0..len).map(|at| element(at).into()).collect();
        trial.expect_close(&drawn, &expected, tolerance)?;
    }
    Ok(())
}
