//! The pointers that the user's code is given. A launch's arguments do not tell all of that: an
//! array may be a view of its memory, and a builder's code sees other names than its kernel has.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use super::{Given, ViewList};
use crate::command::Access;
use crate::findings::counted;
use crate::kernel::{BareKernel, NumberType};
use crate::memory::{Allocation, Extent, Memory};

thread_local! {
    static VIEWS: Cell<ViewList> = const { Cell::new(Vec::new()) };
    static SNIPPET: RefCell<Option<Snippet>> = const { RefCell::new(None) };
}

/// A pointer that the user's code is given.
#[derive(Clone)]
pub(crate) struct Pointer {
    /// Such as ``argument `x` ``.
    pub(super) name: String,
    /// Its place among the parameters of the user's own kernel.
    pub(super) index: Option<usize>,
    pub(super) memory: Memory,
    /// The bytes that it stands for.
    pub(super) extent: Extent,
    /// The size of what it points to, or one if that is not known.
    pub(super) element: usize,
    /// Why the code must not write through it.
    pub(super) ban: Option<&'static str>,
    /// Whether to find out if the code writes through it, though it may.
    pub(super) is_watched: bool,
    /// What the program gave, even if `memory` now stands in for that.
    pub(super) allocation: Allocation,
}

impl Pointer {
    /// A pointer to `bytes` of `memory`, whose elements have `element` bytes each.
    pub(crate) fn new(
        name: &str,
        (memory, bytes): (&Memory, Range<usize>),
        element: usize,
        is_const: bool,
    ) -> Self {
        let ban = match is_const {
            true => Some("is const"),
            false if memory.has_read_only_flag() => Some("has the flag READ_ONLY"),
            false => memory.is_read_only().then_some("is read-only memory"),
        };
        let start = memory.extent().start;
        Self {
            name: format!("argument `{name}`"),
            index: None,
            memory: memory.clone(),
            extent: start + bytes.start as isize..start + bytes.end as isize,
            element: element.max(1),
            ban,
            is_watched: false,
            allocation: memory.allocation(),
        }
    }

    /// What it points to, and where that was allocated.
    pub(super) fn target(&self) -> String {
        match self.extent.len() != self.allocation.size {
            true => {
                format!("a view of {} in {}", counted(self.extent.len(), "byte"), self.allocation)
            }
            false => self.allocation.to_string(),
        }
    }
}

/// The user's code inside kernels of clkeep's.
#[derive(Clone)]
pub(crate) struct Snippet {
    pub(crate) name: String,
    pub(crate) pointers: Vec<Pointer>,
}

impl Snippet {
    /// Runs `work`, whose launches have this code in them.
    pub(crate) fn run<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Snippet>);
        impl Drop for Restore {
            fn drop(&mut self) {
                drop(SNIPPET.replace(self.0.take()));
            }
        }
        let _restore = Restore(SNIPPET.replace(Some(self)));
        work()
    }

    pub(super) fn running() -> Option<Self> {
        SNIPPET.try_with(|snippet| snippet.borrow().clone()).ok()?
    }
}

/// See [`viewing`].
#[derive(Debug)]
#[must_use = "the views count only while this lives"]
pub struct Views(());

/// Tells the checks that some arguments of this thread's next launch, or of its next
/// [`set_arg`](crate::Kernel::set_arg), stand for only some bytes of their memory. Each entry is an
/// argument's index and those bytes.
pub fn viewing(views: Vec<(usize, Range<usize>)>) -> Views {
    let _ = VIEWS.try_with(|own| own.set(views));
    Views(())
}

impl Drop for Views {
    fn drop(&mut self) {
        take_views();
    }
}

pub(super) fn take_views() -> ViewList {
    VIEWS.try_with(Cell::take).unwrap_or_default()
}

impl Given {
    /// The bytes of its memory that it stands for.
    pub(super) fn bytes(&self, views: &ViewList) -> Range<usize> {
        let (view, size) =
            (views.iter().find(|(at, _)| Some(*at) == self.index), self.memory.size());
        view.map_or(0..size, |(_, bytes)| bytes.start.min(size)..bytes.end.min(size))
    }
}

impl BareKernel {
    /// Keeps the view, if any, that the argument which is being set stands for.
    #[cold]
    pub(in crate::kernel) fn note_view(&self, index: usize) {
        let views = &mut self.state.lock().views;
        views.retain(|(at, _)| *at != index);
        views.extend(take_views().into_iter().filter(|(at, _)| *at == index));
    }

    pub(super) fn pointers(&self, given: &[Given], views: &ViewList) -> Vec<Pointer> {
        let pointer = |given: &Given| {
            let parameter = given.index.and_then(|index| self.parameters.get(index));
            let element = parameter
                .and_then(|it| NumberType::parse(it.type_name.trim_end_matches(['*', ' '])))
                .map_or(1, NumberType::size);
            let is_const = parameter.map_or(given.access == Access::Read, |it| it.is_read_only);
            let name = match (parameter, given.index) {
                (Some(parameter), _) => format!("argument `{}`", parameter.name),
                (None, Some(index)) => format!("argument #{}", index + 1),
                (None, None) => "its indirect SVM".into(),
            };
            let place = (&given.memory, given.bytes(views));
            Pointer { name, index: given.index, ..Pointer::new("", place, element, is_const) }
        };
        given.iter().map(pointer).collect()
    }
}
