//! Turns a device's ticks into the host's time.
//!
//! OpenCL says that ticks are nanoseconds, but on Apple silicon each is 125/3 of them, and any clock
//! drifts. A command's event tells the tick at which it was enqueued, and the host knows when that
//! call began and ended. Two such readings give the rate, the better the further apart they are.

/// The device's clock showed `tick` at some moment between two times of the host's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    pub(crate) tick: u64,
    pub(crate) between: [u64; 2],
}

impl Reading {
    fn time(self) -> i64 {
        self.between[0].midpoint(self.between[1]) as i64
    }

    /// The most by which [`time`](Self::time) can be wrong. Some drivers count whole microseconds.
    fn error(self) -> f64 {
        self.between[1].abs_diff(self.between[0]) as f64 / 2.0 + 1000.0
    }
}

/// The two readings so far that tell the rate best. With none, ticks count as the host's time.
#[derive(Clone, Copy, Default)]
pub(super) struct Clock(Option<[Reading; 2]>);

impl Clock {
    pub(super) fn add(&mut self, new: Reading) {
        let [first, second] = self.0.unwrap_or([new, new]);
        let doubt = |[a, b]: &[Reading; 2]| match a.tick == b.tick {
            true => f64::INFINITY,
            false => (a.error() + b.error()) / a.time().abs_diff(b.time()) as f64,
        };
        let pairs = [[first, second], [first, new], [second, new]];
        self.0 = pairs.into_iter().min_by(|a, b| doubt(a).total_cmp(&doubt(b)));
    }

    /// Exactly one, unless the readings show otherwise.
    pub(super) fn nanoseconds_per_tick(&self) -> f64 {
        let Some([a, b]) = self.0 else { return 1.0 };
        let (time, ticks) = (a.time().abs_diff(b.time()) as f64, a.tick.abs_diff(b.tick) as f64);
        // The system may speed the host's clock up or slow it down, to keep it on time.
        let adjustment = time.min(1e9) / 1000.0;
        let agrees = (time - ticks).abs() <= a.error() + b.error() + adjustment;
        if agrees || ticks == 0.0 { 1.0 } else { time / ticks }
    }

    pub(super) fn nanoseconds(&self, ticks: u64) -> u64 {
        (ticks as f64 * self.nanoseconds_per_tick()).round() as u64
    }

    /// The host's time at `tick`.
    pub(super) fn time(&self, tick: u64) -> i64 {
        let Some([a, b]) = self.0 else { return tick as i64 };
        let anchor = if a.error() < b.error() { a } else { b };
        let since = tick.wrapping_sub(anchor.tick) as i64 as f64 * self.nanoseconds_per_tick();
        anchor.time().saturating_add(since.round() as i64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A clock that has been read at these times, each within a call of this length.
    fn read(nanoseconds_per_tick: f64, calls: &[(u64, u64)]) -> Clock {
        let mut clock = Clock::default();
        for &(time, length) in calls {
            let tick = (1 << 60) + (time as f64 / nanoseconds_per_tick) as u64;
            clock.add(Reading { tick, between: [time - length / 4, time + length * 3 / 4] });
        }
        clock
    }

    #[test]
    fn slow_calls_do_not_spoil_the_rate() {
        let (slow, quick) = (8_000_000, 4000);
        let calls = [(9e6, slow), (20e6, quick), (23e6, quick), (40e6, quick), (50e6, slow)];
        let calls = calls.map(|(time, length)| (time as u64, length));
        let apple = read(125.0 / 3.0, &calls);
        assert!(apple.nanoseconds(24_000).abs_diff(1_000_000) < 100);
        assert!(apple.time((1 << 60) + 720_000).abs_diff(30_000_000) < 4000);
        assert_eq!(read(1.0, &calls).nanoseconds_per_tick(), 1.0);
    }

    #[test]
    fn a_long_run_shows_the_drift() {
        let hour = 3_600_000_000_000;
        let clock = read(1.00002, &[(10_000, 4000), (hour, 4000)]);
        let half_way = (1 << 60) + (hour as f64 / 2.0 / 1.00002) as u64;
        assert!(clock.time(half_way).abs_diff(hour as i64 / 2) < 4000);
    }
}
