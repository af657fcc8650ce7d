//! The numbers of the table that [`tune`](super::tune) may change, and where their winners are kept.

use std::fs;
use std::path::PathBuf;

use super::Tuning;
use super::work::Work;
use crate::Device;

/// One number, with the other values that are worth trying. Kernels are right with each of them.
pub(super) struct Choice {
    pub name: &'static str,
    pub number: fn(&mut Tuning) -> &mut usize,
    /// What it is judged by.
    pub work: Work,
    /// For CPUs and for GPUs.
    candidates: [&'static [usize]; 2],
}

macro_rules! choices {
    ($($name:ident: $work:ident, $cpu:expr, $gpu:expr;)*) => {
        pub(super) const CHOICES: &[Choice] = &[$(Choice {
            name: stringify!($name),
            number: |tuning| &mut tuning.$name,
            work: Work::$work,
            candidates: [&$cpu, &$gpu],
        },)*];
    };
}

choices! {
    elementwise_tile_edge: AddTransposed, [32, 64], [32, 64];
    elementwise_unroll: AddStrided, [], [2, 4, 8];
    reduce_groups_per_unit: Sum, [2, 4, 8], [4, 16, 64];
    reduce_batch: Sum, [], [8, 16];
    reduce_columns: SumColumns, [], [32, 64, 128];
    scan_tile_items: CumulativeSum, [], [9, 13, 17];
    matmul_registers: Product, [], [32, 56, 96, 192];
    matmul_serial_depth: Product, [96, 192, 384], [];
    matmul_wide_strip: Product, [2, 4], [];
    sort_piece_bytes: Sort, [128 << 10, 256 << 10, 512 << 10], [];
    fft_burst: Transform, [], [32, 64, 128];
    fft_longest_line: Transform, [512, 1024, 2048], [];
}

impl Choice {
    pub fn candidates(&self, is_cpu: bool) -> &'static [usize] {
        self.candidates[usize::from(!is_cpu)]
    }
}

/// The file of this device and driver, unless the cache is off. Each line is a name and a number.
pub(super) fn file(device: &Device) -> Option<PathBuf> {
    crate::disk_cache::lasting_file(device, "tuning")
}

/// The winners in that file. The kernels trust these numbers, so any that is no candidate is ignored.
pub(super) fn winners(device: &Device) -> Vec<(&'static Choice, usize)> {
    let text = file(device).and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default();
    let winner = |line: &str| {
        let (name, value) = line.split_once(' ')?;
        let (choice, value) = (CHOICES.iter().find(|it| it.name == name)?, value.parse().ok()?);
        choice.candidates(device.limits().is_cpu).contains(&value).then_some((choice, value))
    };
    text.lines().filter_map(winner).collect()
}
