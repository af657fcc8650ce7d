//! One recorded operation.

use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::task::{Action, Numbers, Task};
use crate::Memory;
use crate::array::{Array, DType, Layout};
use crate::census::Site;
use crate::memory::Watch;
use crate::sync::SpinMutex;

/// Where an operand comes from.
pub(super) enum Source {
    Stored(Watch),
    Node(Arc<Node>),
}

pub(super) type Sources = SmallVec<[Source; 3]>;

/// A task with its operands. It drops them once its result is stored.
pub(super) struct Node {
    pub task: Arc<Task>,
    pub numbers: Numbers,
    /// Where in its memory each operand begins.
    pub offsets: SmallVec<[usize; 3]>,
    /// It rises in program order.
    pub serial: u64,
    /// Its type, if it and the nodes behind it are [small](super::backlog) and have the same.
    pub small_type: Option<DType>,
    /// The positions that it and those nodes visit, beyond the free ones of each.
    pub extra_positions: usize,
    pub site: Option<&'static Site>,
    pub sources: SpinMutex<Sources>,
    /// The result, for nodes that were recorded on this one and have yet to run.
    pub stored: OnceLock<Watch>,
    /// Whether a kernel has computed it on the way to something else.
    pub was_computed: AtomicBool,
    /// Its place in the latest batch that had it.
    pub position: AtomicU32,
}

impl Node {
    /// Records the result, and lets go of the operands.
    pub fn store(&self, memory: &Memory) {
        let _ = self.stored.set(Watch::of_result(memory.clone()));
        let sources = std::mem::take(&mut *self.sources.lock());
        release(sources);
    }

    /// Its view of operand `k`, whose elements are in `memory`.
    pub fn view_in(&self, k: usize, memory: &Memory) -> Array {
        let (dtype, view) = &self.task.views[k];
        Array::within(memory.clone(), *dtype, Layout { offset: self.offsets[k], ..view.clone() })
    }

    /// Whether it only copies the elements of `array`, which therefore have not changed.
    pub fn copies(&self, array: &Array) -> bool {
        let is_its =
            |source: &Source| matches!(source, Source::Stored(it) if it.memory() == array.memory());
        self.task.action == Action::Map
            && self.task.formula.nodes().len() == 1
            && self.sources.lock().first().is_some_and(is_its)
            && self.view_in(0, array.memory()).is_same_view(array)
    }

    /// Moves its sources and its result to `list`.
    fn give_up_sources(&mut self, list: &mut SmallVec<[Source; 8]>) {
        let sources = self.sources.get_mut();
        while let Some(source) = sources.pop() {
            list.push(source);
        }
        if let Some(result) = self.stored.take() {
            list.push(Source::Stored(result));
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if !self.sources.get_mut().is_empty() {
            let mut left = SmallVec::new();
            self.give_up_sources(&mut left);
            release_all(&mut left);
        }
    }
}

/// Drops `sources` without recursion. Every watch ends before any memory goes, since that can run
/// the user's code, whose writes would wait for this very thread.
pub(super) fn release(sources: impl IntoIterator<Item = Source>) {
    release_all(&mut sources.into_iter().collect());
}

fn release_all(left: &mut SmallVec<[Source; 8]>) {
    let mut memories = SmallVec::<[Memory; 8]>::new();
    while let Some(source) = left.pop() {
        match source {
            // One handle is enough to keep the memory.
            Source::Stored(watch) if memories.last() == Some(watch.memory()) => {}
            Source::Stored(mut watch) => watch.end().into_iter().for_each(|it| memories.push(it)),
            Source::Node(node) => {
                if let Some(mut node) = Arc::into_inner(node) {
                    node.give_up_sources(left);
                }
            }
        }
    }
}
