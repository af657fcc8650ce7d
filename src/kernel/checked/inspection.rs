//! Looks at a launch's memory before and after it, and reports what should not have changed.

use std::sync::Arc;

use super::contents::{Change, Contents};
use super::zones::{self, Meaning, Zone};
use super::{Given, Pointer};
use crate::census::contain_panic;
use crate::command::Access;
use crate::error::{Result, status_name};
use crate::event::Event;
use crate::findings::{Fault, Running, counted, line, report};
use crate::kernel::NDRange;
use crate::lifetime::{After, BareEvent, Stamp, Stamps, pending};
use crate::memory::{Extent, Issuer, Memory, Probe};
use crate::queue::Queue;

/// A zone, and what it held before the launch.
struct Watched {
    zone: Zone,
    before: Contents,
    /// The allocation's count of writes, with the launch's. A guard has none: no command writes it.
    writes: Option<u64>,
}

/// The check of one launch. If it is not ended before, it ends when it is dropped.
pub(super) struct Inspection {
    issuer: Arc<Issuer>,
    /// Such as `launched at a.py:3, with global size [8]`.
    launched: String,
    pointers: Vec<Pointer>,
    watched: Vec<Watched>,
    /// The launch's event, from when it is enqueued until this has ended.
    event: Option<Arc<BareEvent>>,
    queue: Queue,
    _running: Running,
}

fn shares_svm(pointers: &[Pointer]) -> bool {
    pointers.iter().any(|pointer| pointer.memory.is_svm() && pointer.memory.is_lent())
}

/// Waits until no command uses the pointers' memory, and tells whether that could be done.
pub(super) fn wait_for_earlier_uses(queue: &Queue, pointers: &[Pointer]) -> Result<bool> {
    let (context, mut stamps) = (queue.context(), Stamps::new());
    for Pointer { memory, .. } in pointers {
        if memory.is_blank() || memory.root() != memory {
            queue.prepare_for_use(memory)?;
        }
        stamps.extend(memory.unfinished(After::All));
    }
    // Commands reach such memory by its address too.
    if pointers.iter().any(|it| it.memory.is_lent() || it.memory.host_addresses().is_some()) {
        stamps.extend(context.queues().stamps());
    }
    queue.wait_unasked(&stamps, shares_svm(pointers))
}

/// The bytes of a guard. They differ between allocations, so that a copy from one guard to another
/// shows. As floats and doubles they are ordinary numbers of both signs, which arithmetic changes.
fn guard_bytes(pattern: u64, extent: &Extent) -> Vec<u8> {
    const PERIOD: usize = 64;
    let word = |at: usize| {
        let random = xxhash_rust::xxh3::xxh3_64_with_seed(&[at as u8], pattern) as u32;
        let sign = if matches!(at % 4, 1 | 2) { 1 << 31 } else { 0 };
        // No byte is 0, 1 or 255, which programs often write.
        (sign | 0x4082_8282 | (random & 0x003d_3d3d)).to_ne_bytes()
    };
    let mut period: Vec<u8> = (0..PERIOD / 4).flat_map(word).collect();
    period.rotate_left(extent.start.rem_euclid(PERIOD as isize) as usize);
    let mut bytes = period.repeat(extent.len().div_ceil(PERIOD));
    bytes.truncate(extent.len());
    bytes
}

/// The pattern in the guards of `whole`, and whether it is new and has yet to be written. There is
/// none while an earlier owner's commands may be using those bytes.
fn pattern_of(whole: &Memory) -> Option<(u64, bool)> {
    let known = whole.history()?.pattern;
    let is_free = || whole.unfinished(After::Inherited).iter().all(|stamp| stamp.poll());
    known.map(|it| (it, false)).or_else(|| is_free().then(|| (whole.id(), true)))
}

impl Inspection {
    /// Takes the first look. Unless the memory `is_quiet`, only its guards can be watched.
    pub(super) fn begin(
        queue: &Queue,
        (issuer, range): (&Arc<Issuer>, Option<&NDRange>),
        given: &[Given],
        pointers: Vec<Pointer>,
        is_quiet: bool,
    ) -> Result<Self> {
        let (mut watched, mut contents, mut unarmed) = (Vec::new(), Vec::new(), Vec::new());
        for (first, Pointer { memory, .. }) in pointers.iter().enumerate() {
            let (whole, all) = (memory.root(), pointers.iter().enumerate());
            let group: Vec<_> = all.filter(|(_, it)| it.memory.root() == whole).collect();
            if group[0].0 != first {
                continue;
            }
            if let Some((guards, (pattern, is_new))) =
                whole.guards().and_then(|it| Some((it, pattern_of(whole)?)))
            {
                for zone in zones::of_guards(&group, whole.size(), guards) {
                    let before = Contents::known(&zone.extent, guard_bytes(pattern, &zone.extent));
                    unarmed.extend(is_new.then(|| (whole, pattern, zone.extent.clone())));
                    watched.push(Watched { zone, before, writes: None });
                }
            }
            // The count comes first: a write that is enqueued after it shows in the next count.
            let accesses = given.iter().filter(|it| it.memory.root() == whole).map(|it| it.access);
            let only_reads = accesses.map(|access| access == Access::Read).min() == Some(true);
            let writes = whole.write_count() + u64::from(!only_reads);
            if is_quiet && whole.unfinished_writes().iter().all(|stamp| stamp.poll()) {
                for zone in zones::of_contents(&group, whole.size()) {
                    match Contents::recall(whole, &zone.extent) {
                        Some(before) => {
                            watched.push(Watched { zone, before, writes: Some(writes) })
                        }
                        None => contents.push((zone, writes)),
                    }
                }
            }
        }
        if !unarmed.is_empty() {
            Probe::of(queue.context(), queue.device())?.run(|batch| {
                unarmed.iter().try_for_each(|(whole, pattern, extent)| {
                    batch.write(whole, extent.start, guard_bytes(*pattern, extent))
                })
            })?;
            for (whole, pattern, _) in unarmed {
                whole.history().iter_mut().for_each(|history| history.pattern = Some(pattern));
            }
        }
        // An imported buffer may not let the host read it. That is no reason to refuse the launch.
        let before =
            look(queue, &pointers, contents.iter().map(|(zone, _)| zone)).unwrap_or_default();
        let with_contents = contents.into_iter().zip(before);
        watched.extend(with_contents.map(|((zone, writes), before)| Watched {
            zone,
            before,
            writes: Some(writes),
        }));

        let range = range.map(|range| format!(", with {range}")).unwrap_or_default();
        let launched = format!("launched at {}{range}", line(issuer.site));
        let _running = Running::new(&format!("{}, {launched}", issuer.name));
        let (issuer, queue) = (issuer.clone(), queue.clone());
        Ok(Self { issuer, launched, pointers, watched, event: None, queue, _running })
    }

    /// Whether the host may be talking to the kernel through SVM.
    pub(super) fn shares_svm(&self) -> bool {
        shares_svm(&self.pointers)
    }

    pub(super) fn follow(&mut self, launch: &Event) {
        self.event = Some(launch.bare().clone());
    }

    /// Takes the second look, once the launch has ended. For the watched parameters, it gives each
    /// one's index and whether the kernel wrote through it.
    pub(super) fn end(&mut self) -> Vec<(usize, bool)> {
        let Some(event) = self.event.take() else { return Vec::new() };
        let zones = self.watched.iter().map(|watched| &watched.zone);
        let may_be_due_to_gate = self.queue.context().gates().may_abandon_commands();
        let after = match event.poll() {
            Ok(None) => return Vec::new(),
            Ok(Some(..0)) if may_be_due_to_gate || event.certain_failure().is_some() => {
                return Vec::new();
            }
            Ok(Some(status @ ..0)) => Err(status_name(status)),
            // Some drivers tell of a fault only at the next call.
            Ok(Some(_)) => {
                look(&self.queue, &self.pointers, zones).map_err(|error| error.to_string())
            }
            Err(error) => Err(error.to_string()),
        };
        after
            .inspect_err(|cause| self.report_failure(cause))
            .map_or(Vec::new(), |it| self.compare(it))
    }

    /// Leaves the second look to whichever call finds that the launch has ended. Meanwhile the host
    /// may write the memory unseen, so only the guards still tell.
    pub(super) fn end_later(mut self, launch: [Stamp; 1]) {
        self.watched.retain(|watched| watched.writes.is_none());
        pending::keep(launch.into_iter().collect(), self);
    }

    pub(super) fn report_failure(&mut self, cause: &str) {
        self.event = None;
        let (name, launched) = (&self.issuer.name, &self.launched);
        let text = format!("{name} failed on the device: {cause}\n  {launched}");
        report(Fault::Failed, [self.issuer.site, None], name.clone(), text);
    }

    fn compare(&self, after: Vec<Contents>) -> Vec<(usize, bool)> {
        let (mut habits, mut faults) = (Vec::new(), Vec::<(&Zone, Change)>::new());
        for (Watched { zone, before, writes }, after) in self.watched.iter().zip(after) {
            let (pointer, change) = (&self.pointers[zone.pointer], before.change(&after));
            // Beyond the launch's own, a write is another thread's.
            if writes.is_some_and(|writes| pointer.memory.write_count() > writes) {
                continue;
            }
            let is_argument = matches!(zone.meaning, Meaning::Banned | Meaning::Written);
            if let Some(writes) = writes.filter(|_| is_argument) {
                after.remember(&pointer.memory, &zone.extent, writes);
            }
            if zone.meaning == Meaning::Written {
                habits.extend(pointer.index.map(|index| (index, change.is_some())));
            } else if let Some(change) = change {
                if writes.is_none() {
                    pointer.memory.history().iter_mut().for_each(|history| history.pattern = None);
                }
                faults.push((zone, change));
            }
        }
        // A write that runs through the rest of the allocation and into its guard is one fault.
        faults.sort_by_key(|(zone, change)| {
            let reach = if zone.meaning == Meaning::PastEnd {
                -change.extent.end
            } else {
                change.extent.start
            };
            (zone.pointer, zone.meaning as u8, reach)
        });
        faults.dedup_by_key(|(zone, _)| (zone.pointer, zone.meaning));
        faults.iter().for_each(|(zone, change)| self.report_change(zone, change));
        habits
    }

    fn report_change(&self, zone: &Zone, Change { extent, is_exact }: &Change) {
        let pointer = &self.pointers[zone.pointer];
        let (name, own, element) = (&pointer.name, &pointer.extent, pointer.element);
        // The last bytes of an element may happen to be what was there.
        let distance = |bytes: isize, room: isize| {
            let elements = bytes.unsigned_abs().div_ceil(element);
            let bound = if room < element.max(4) as isize { "at least" } else { "up to" };
            match element {
                1 => format!("{bound} {}", counted(elements, "byte")),
                _ => format!(
                    "{bound} {} ({})",
                    counted(elements * element, "byte"),
                    counted(elements, "element")
                ),
            }
        };
        let (fault, what) = match zone.meaning {
            Meaning::PastEnd => {
                let distance = distance(extent.end - own.end, zone.extent.end - extent.end);
                (Fault::PastEnd, format!("{distance} past the end of {name}"))
            }
            Meaning::BeforeStart => {
                let distance = distance(own.start - extent.start, extent.start - zone.extent.start);
                (Fault::BeforeStart, format!("{distance} before the start of {name}"))
            }
            Meaning::Banned | Meaning::Written => {
                let [first, last] =
                    [extent.start, extent.end - 1].map(|at| at.abs_diff(own.start) / element);
                let unit = if element == 1 { "byte" } else { "element" };
                let place = match is_exact {
                    true if first == last => format!("{unit} {first}"),
                    true => format!("{unit}s {first} to {last}"),
                    false => format!("somewhere in {unit}s {first} to {last}"),
                };
                (
                    Fault::ReadOnly,
                    format!("{place} of {name}, which {}", pointer.ban.unwrap_or_default()),
                )
            }
        };
        let (kernel, launched, target) = (&self.issuer.name, &self.launched, pointer.target());
        let text = format!("{kernel} wrote {what}\n  {launched}\n  {name} is {target}");
        report(
            fault,
            [self.issuer.site, pointer.allocation.site],
            format!("{kernel} {name}"),
            text,
        );
    }
}

fn look<'z>(
    queue: &Queue,
    pointers: &[Pointer],
    zones: impl Iterator<Item = &'z Zone>,
) -> Result<Vec<Contents>> {
    let ranges: Vec<_> = zones.map(|zone| (&pointers[zone.pointer].memory, &zone.extent)).collect();
    Contents::of(queue.device(), &ranges)
}

impl Drop for Inspection {
    fn drop(&mut self) {
        if !crate::driver::is_forked() {
            contain_panic(|| self.end());
        }
    }
}
