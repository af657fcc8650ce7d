//! Timing the candidates for one number of the table, and keeping the winner.

use std::time::{Duration, Instant};
use std::{fs, io};

use super::Tuning;
use super::choices::{self, CHOICES, Choice};
use crate::array::{Array, Error, Executor, Result};
use crate::file::save_file;
use crate::{Context, Device, MemoryPool, Queue};

/// The times that each candidate gets. They take turns, so that drift hits all alike.
const ROUNDS: usize = 9;
const CALLS: u32 = 3;
/// The share of the default's time that a winner must stay under. Less of a gain could be noise.
const CLEAR_GAIN: f64 = 0.95;
/// How far two right results may differ, as a share of the largest element.
const TOLERANCE: f32 = 1e-4;

/// What [`tune`] has measured for one number.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuned {
    /// The operation that was timed.
    pub work: &'static str,
    /// Each value with its median time. The default comes first.
    pub times: Vec<(usize, Duration)>,
    /// The value that later processes use.
    pub winner: usize,
}

/// The names of the numbers that [`tune`] can choose for `device`.
pub fn tunable(device: &Device) -> Vec<&'static str> {
    let has_candidates = |choice: &&Choice| !choice.candidates(device.limits().is_cpu).is_empty();
    CHOICES.iter().filter(has_candidates).map(|choice| choice.name).collect()
}

/// Times a few values of the number `name`, such as a tile's size, and keeps a clear winner in the
/// disk cache. Processes that start later use it on this device and driver. It can change how sums
/// are rounded.
///
/// ```no_run
/// use clkeep::array::{tunable, tune};
///
/// let device = clkeep::Device::preferred()?;
/// for name in tunable(&device) {
///     println!("{name} = {}", tune(&device, name)?.winner);
/// }
/// # Ok::<(), clkeep::Error>(())
/// ```
#[track_caller]
pub fn tune(device: &Device, name: &str) -> Result<Tuned> {
    let names = tunable(device);
    let Some(choice) = CHOICES.iter().find(|it| it.name == name && names.contains(&name)) else {
        let (device, names) = (device.name(), names.join(", "));
        return Err(Error::Value(format!(
            "{name:?} cannot be tuned on {device}; these can: {names}"
        )));
    };
    // Saving what is there finds a folder that cannot be written before any time is spent.
    let mut winners = choices::winners(device);
    keep(device, &winners)?;
    winners.retain(|(other, _)| other.name != name);

    let mut base = Tuning::derive(device, device.limits().is_cpu).with(&winners);
    let default = *(choice.number)(&mut base);
    let others = choice.candidates(base.is_cpu).iter().copied().filter(|&it| it != default);
    let times = time(device, choice, &base, [default].into_iter().chain(others))?;
    let bar = times[0].1.mul_f64(CLEAR_GAIN);
    let best = times.iter().filter(|(_, time)| *time < bar).min_by_key(|(_, time)| *time);
    winners.extend(best.map(|&(value, _)| (choice, value)));
    keep(device, &winners)?;
    Ok(Tuned { work: choice.work.description(), winner: best.map_or(default, |it| it.0), times })
}

/// Removes all that [`tune`] has kept for `device`, so that later processes use the defaults.
pub fn forget_tuning(device: &Device) -> Result<()> {
    match choices::file(device) {
        Some(file) if file.exists() => fs::remove_file(&file)
            .map_err(|cause| Error::Value(format!("cannot remove {}: {cause}", file.display()))),
        _ => Ok(()),
    }
}

fn keep(device: &Device, winners: &[(&Choice, usize)]) -> Result<()> {
    let file = choices::file(device).ok_or_else(|| {
        Error::Value(
            "tuning needs the disk cache: unset CLKEEP_NO_CACHE, or set CLKEEP_CACHE_DIR".into(),
        )
    })?;
    let lines = winners.iter().map(|(choice, value)| format!("{} {value}\n", choice.name));
    let write = || -> io::Result<()> {
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        save_file(&file, lines.collect::<String>())
    };
    write().map_err(|cause| Error::Value(format!("cannot write {}: {cause}", file.display())))
}

/// One value, with a context of its own, since a context's kernels are those of one tuning.
struct Candidate {
    value: usize,
    tuning: Tuning,
    queue: Queue,
    pool: MemoryPool,
    times: Vec<Duration>,
}

impl Candidate {
    fn executor(&self) -> Executor<'_> {
        Executor::new(&self.queue, &self.pool).with_tuning(&self.tuning)
    }
}

/// The median time of each value. All must give the result of the first.
fn time(
    device: &Device,
    choice: &Choice,
    base: &Tuning,
    values: impl Iterator<Item = usize>,
) -> Result<Vec<(usize, Duration)>> {
    let (mut candidates, mut expected) = (Vec::<(Candidate, Array)>::new(), None);
    for value in values {
        let queue = Queue::new(&Context::new(std::slice::from_ref(device))?)?;
        let (tuning, pool) =
            (base.clone().with(&[(choice, value)]), MemoryPool::for_queue(&queue)?);
        let candidate = Candidate { value, tuning, queue, pool, times: Vec::new() };
        let on = candidate.executor();
        let matrix = choice.work.matrix(&on)?;
        let result = on.to_vec::<f32>(&choice.work.run(&on, &matrix)?)?;
        if !agree(&result, expected.get_or_insert_with(|| result.clone())) {
            return Err(Error::Value(format!(
                "{} gives another result with {} = {value}, so {} has a fault: run the selftest",
                choice.work.description(),
                choice.name,
                device.name()
            )));
        }
        candidates.push((candidate, matrix));
    }
    for _ in 0..ROUNDS {
        for (candidate, matrix) in &mut candidates {
            let on = candidate.executor();
            let run = |calls| {
                let start = Instant::now();
                (0..calls).try_for_each(|_| choice.work.run(&on, matrix).map(drop))?;
                on.queue().finish().map(|()| start.elapsed() / calls)
            };
            // A GPU first has to switch from the last candidate's context.
            let time = run(1).and_then(|_| run(CALLS))?;
            candidate.times.push(time);
        }
    }
    let median =
        |(mut it, _): (Candidate, _)| (it.value, *it.times.select_nth_unstable(ROUNDS / 2).1);
    Ok(candidates.into_iter().map(median).collect())
}

fn agree(found: &[f32], expected: &[f32]) -> bool {
    let allowed = TOLERANCE * expected.iter().fold(0.0, |largest: f32, it| largest.max(it.abs()));
    found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() <= allowed)
}
