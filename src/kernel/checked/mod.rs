//! A launch under the [checks](crate::check). clkeep's own kernels only take part in the order and
//! in the flow of poison. One with the user's code runs alone, between two looks at its memory.
//!
//! | File | Job |
//! |---|---|
//! | `pointers.rs` | Which bytes each argument stands for, and whether they may be written |
//! | `zones.rs` | The bytes that must therefore stay as they are |
//! | `contents.rs` | Tells whether bytes have changed |
//! | `inspection.rs` | The two looks, and the reports |
//! | `stand_in.rs` | Guarded copies of buffers that can have no guards |

mod contents;
mod inspection;
mod pointers;
mod stand_in;
mod zones;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) use pointers::{Pointer, Snippet};
pub use pointers::{Views, viewing};

use super::bare::BareKernel;
use super::binding::{Bound, memory_of};
use super::{Arg, NDRange};
use crate::command::{Access, Command, Flow, Span};
use crate::error::{Error, Result};
use crate::event::Event;
use crate::findings::line;
use crate::memory::Memory;
use inspection::Inspection;
use stand_in::StandIns;

/// The bytes of its memory that each of some arguments is a view of.
pub(super) type ViewList = Vec<(usize, std::ops::Range<usize>)>;

/// Which parameters a kernel writes through, with a bit for each of the first 64. Many are not
/// declared `const` though it only reads them, and two queues may read the same memory.
#[derive(Default)]
pub(super) struct Habits {
    watched: AtomicU64,
    written: AtomicU64,
}

impl Habits {
    fn bit(index: usize) -> u64 {
        1u64.checked_shl(index as u32).unwrap_or(0)
    }

    fn is_known(&self, index: usize) -> bool {
        self.watched.load(Relaxed) & Self::bit(index) != 0
    }

    fn has_written(&self, index: usize) -> bool {
        self.written.load(Relaxed) & Self::bit(index) != 0
    }

    fn note(&self, index: usize, has_written: bool) {
        self.written.fetch_or(if has_written { Self::bit(index) } else { 0 }, Relaxed);
        self.watched.fetch_or(Self::bit(index), Relaxed);
    }
}

/// Memory that a launch is given: as an argument, or with no index as indirect SVM.
struct Given {
    index: Option<usize>,
    memory: Memory,
    access: Access,
}

impl BareKernel {
    /// [`launch`](Self::launch), with the checks around it.
    ///
    /// # Safety
    /// As for `launch`.
    #[cold]
    #[inline(never)]
    #[track_caller]
    pub(super) unsafe fn launch_checked(
        &self,
        command: Command<'_>,
        range: &NDRange,
        args: &[Arg<'_>],
    ) -> Result<Option<Event>> {
        let views = pointers::take_views();
        command.prepare()?;
        let memories = args.iter().enumerate().filter_map(|(index, &arg)| {
            memory_of(arg).map(|(memory, access)| (index, memory.clone(), access))
        });
        self.state.lock().views.clone_from(&views);
        self.check(command, range, memories.collect(), &views, |command, stand_ins| {
            let args: Vec<_> = args.iter().map(|&arg| stand_ins.in_place_of(arg)).collect();
            // SAFETY: the caller's promise, and a stand-in has the size of what it stands for.
            unsafe { self.launch(command, range, &args) }
        })
    }

    /// [`relaunch`](Self::relaunch), with the checks around it.
    ///
    /// # Safety
    /// As for `relaunch`.
    #[cold]
    #[inline(never)]
    #[track_caller]
    pub(super) unsafe fn relaunch_checked(
        &self,
        command: Command<'_>,
        range: &NDRange,
    ) -> Result<Option<Event>> {
        command.prepare()?;
        let state = self.state.lock();
        let (arguments, views) = (state.arguments.clone(), state.views.clone());
        drop(state);
        let memories = arguments.iter().enumerate().filter_map(|(index, bound)| match bound {
            Bound::Memory(memory, access) => Some((index, memory.upgrade()?, *access)),
            _ => None,
        });
        self.check(command, range, memories.collect(), &views, |command, stand_ins| {
            stand_ins.bind(self, command.queue().context())?;
            // SAFETY: the caller's promise, and a stand-in has the size of what it stands for.
            unsafe { self.relaunch(command, range) }
        })
    }

    #[track_caller]
    fn check(
        &self,
        command: Command<'_>,
        range: &NDRange,
        arguments: Vec<(usize, Memory, Access)>,
        views: &ViewList,
        launch: impl FnOnce(Command<'_>, &StandIns) -> Result<Option<Event>>,
    ) -> Result<Option<Event>> {
        let (queue, given) = (command.queue(), self.given(arguments));
        let touches: Vec<_> = given.iter().map(|it| (&it.memory, it.access)).collect();
        let snippet = Snippet::running().filter(|_| self.is_private && !command.is_late());
        let name = match &snippet {
            Some(snippet) => format!("kernel `{}`", snippet.name),
            None if self.is_private => "an array operation".into(),
            None => format!("kernel `{}`", self.name),
        };
        let step = command.step(name, &touches);
        // The launch refuses memory of another context.
        let is_refused = given.iter().any(|it| it.memory.context() != queue.context());
        if is_refused || (self.is_private && snippet.is_none()) {
            return Ok(step.conclude(launch(command.checked(), &StandIns::default())?, None));
        }

        let mut pointers = snippet.map_or_else(|| self.pointers(&given, views), |it| it.pointers);
        pointers.retain(|Pointer { memory, .. }| {
            // Between two buffers in the same host memory, nothing tells whose a write is.
            let has_alias = given.iter().any(|it| it.memory.shares_host_memory_with(memory));
            memory.is_linear() && memory.size() > 0 && !has_alias
        });
        let is_quiet = inspection::wait_for_earlier_uses(queue, &pointers)?;
        let stand_ins = match is_quiet {
            true => StandIns::new(queue, &given, &mut pointers)?,
            false => StandIns::default(),
        };
        let has_rivals =
            queue.context().queues().all().len() > 1 || !queue.state().timeline.is_in_order();
        for pointer in &mut pointers {
            // It costs two passes over the memory, so with one queue only the first launch tells.
            pointer.is_watched = pointer.index.is_some_and(|index| {
                !self.habits.has_written(index) && (has_rivals || !self.habits.is_known(index))
            });
        }
        let range = (!self.is_private).then_some(range);
        let mut inspection =
            Inspection::begin(queue, (&step.issuer, range), &given, pointers, is_quiet)?;
        let launched = launch(command.checked(), &stand_ins);
        let restored = stand_ins.unbind(self, queue.context());
        let site = step.issuer.site;
        let Some(event) = launched.map_err(|it| it.about(format_args!("at {}", line(site))))?
        else {
            return Ok(None);
        };

        let (stamps, shares_svm) = ([event.stamp()], inspection.shares_svm());
        inspection.follow(&event);
        let has_ended = match stand_ins.is_empty() {
            true => queue.wait_unasked(&stamps, shares_svm),
            false => event.flush().and_then(|()| event.bare().wait_to_the_end()).map(|_| true),
        };
        match &has_ended {
            Ok(true) => {
                let habits = inspection.end();
                habits.into_iter().for_each(|(index, wrote)| self.habits.note(index, wrote));
                stand_ins.copy_back(queue)?;
            }
            Err(error @ Error::Driver { .. }) => inspection.report_failure(&error.to_string()),
            _ => inspection.end_later(stamps),
        }
        let seen = || given.iter().flat_map(|it| self.spans_of(it, views)).collect();
        let event = step.conclude(Some(event), (!self.is_private).then(seen));
        has_ended.and(restored).map(|_| event)
    }

    fn given(&self, arguments: Vec<(usize, Memory, Access)>) -> Vec<Given> {
        let indirect = self.state.lock().indirect.clone();
        let indirect = indirect.iter().filter_map(|memory| memory.upgrade());
        let direct = arguments.into_iter().map(|(index, memory, access)| {
            let access = self.declared_access(index, &memory, access);
            Given { index: Some(index), memory, access }
        });
        direct
            .chain(indirect.map(|memory| Given { index: None, memory, access: Access::Write }))
            .collect()
    }

    /// What the user's kernel is taken to do with some memory, as far as it has been seen.
    fn spans_of(&self, given: &Given, views: &ViewList) -> Vec<Span> {
        let only_reads = |index| self.habits.is_known(index) && !self.habits.has_written(index);
        let writes = given.access == Access::Write && !given.index.is_some_and(only_reads);
        let bytes = given.bytes(views);
        let flows = [Flow::Read].into_iter().chain(writes.then_some(Flow::Write));
        flows.map(|flow| given.memory.span(bytes.start, bytes.len(), flow)).collect()
    }
}
