//! The launches of one operation, written down without their memory so that `replay.rs` can repeat them.

use std::sync::Arc;

use smallvec::SmallVec;

use super::args::Args;
use crate::array::{Array, DType, Layout};
use crate::command::Place;
use crate::kernel_cache::CachedKernel;
use crate::memory::WIDEST_LOAD;
use crate::{Arg, Memory, NDRange};

/// Longer work takes so long that its planning does not count.
const MOST_LAUNCHES: usize = 16;

/// Where an array comes from that is no input. Those are the recording's *own*, and are numbered in the
/// order in which launches need them.
pub(crate) enum Origin {
    /// It is allocated, for the launches to fill.
    New(Layout, DType),
    /// The context keeps it under these words.
    Table(Box<[u64]>, DType),
}

/// The memory of one of the arrays.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    /// The first of the inputs that has this memory.
    Input(usize),
    Own(usize),
}

pub(super) enum Argument {
    Read(Slot),
    /// Only own arrays are written.
    Written(usize),
    Value(SmallVec<[u8; 16]>),
}

pub(super) struct Launch {
    pub kernel: Arc<CachedKernel>,
    pub range: NDRange,
    pub arguments: Vec<Argument>,
    /// The bytes that it reads and writes.
    pub places: Vec<(Slot, Place)>,
    /// The own arrays that no earlier launch has used, and those that no later one does.
    pub needs: Needs,
    pub done_with: SmallVec<[usize; 2]>,
}

type Needs = SmallVec<[Origin; 1]>;

impl Launch {
    fn uses(&self, own: usize) -> bool {
        self.arguments.iter().any(|argument| {
            matches!(*argument, Argument::Read(Slot::Own(at)) | Argument::Written(at) if at == own)
        })
    }
}

pub(super) struct Recording {
    pub launches: Vec<Launch>,
    /// The own array that the operation gives.
    pub result: usize,
}

/// What an executor does, until it does something that cannot be repeated. It knows memory by its id.
#[derive(Default)]
pub(crate) struct Witness {
    inputs: SmallVec<[u64; 3]>,
    /// The arrays that no launch has used yet, and the own ones.
    unused: SmallVec<[(u64, Origin); 2]>,
    own: SmallVec<[u64; 4]>,
    launches: Vec<Launch>,
    /// Of any kind.
    commands: usize,
    is_spoiled: bool,
}

impl Witness {
    pub(super) fn new(inputs: &[&Array]) -> Self {
        let inputs = inputs.iter().map(|input| input.memory().id()).collect();
        Witness { inputs, ..Default::default() }
    }

    pub fn note_command(&mut self) {
        self.commands += 1;
    }

    /// Notes work that the next run would not do in the same way.
    pub fn note_other_work(&mut self) {
        self.is_spoiled = true;
    }

    pub fn note_array(&mut self, array: &Array, origin: Origin) {
        // A plan may depend on the alignment of what it fills.
        self.is_spoiled |=
            matches!(origin, Origin::New(..)) && array.memory().alignment() < WIDEST_LOAD;
        self.unused.push((array.memory().id(), origin));
    }

    pub fn note_launch(&mut self, kernel: &Arc<CachedKernel>, range: &NDRange, args: &Args) {
        let has_room = !self.is_spoiled && self.launches.len() < MOST_LAUNCHES;
        match has_room.then(|| self.describe(kernel, range, args)).flatten() {
            Some(launch) => self.launches.push(launch),
            None => self.note_other_work(),
        }
    }

    fn describe(
        &mut self,
        kernel: &Arc<CachedKernel>,
        range: &NDRange,
        args: &Args,
    ) -> Option<Launch> {
        let mut needs = Needs::new();
        let mut slot_of = |memory: &Memory| self.slot_of(memory.id(), &mut needs);
        let arguments = args.iter().map(|arg| match arg {
            Arg::Read(memory) => slot_of(memory).map(Argument::Read),
            Arg::Write(memory) => match slot_of(memory)? {
                Slot::Own(at) => Some(Argument::Written(at)),
                Slot::Input(_) => None,
            },
            Arg::Value(bytes) | Arg::Number { bytes, .. } => Some(Argument::Value(bytes.into())),
            _ => None,
        });
        let arguments = arguments.collect::<Option<_>>()?;
        let places = args.spans_by_array().map(|(array, span)| {
            let memory = array?.memory();
            slot_of(memory).zip(span.place_in(memory))
        });
        let places = places.collect::<Option<_>>()?;
        let (kernel, range) = (kernel.clone(), range.clone());
        Some(Launch { kernel, range, arguments, places, needs, done_with: SmallVec::new() })
    }

    /// If this is the first use of an own array, its origin joins `needs`.
    fn slot_of(&mut self, id: u64, needs: &mut Needs) -> Option<Slot> {
        let among = |ids: &[u64]| ids.iter().position(|&known| known == id);
        among(&self.inputs).map(Slot::Input).or(among(&self.own).map(Slot::Own)).or_else(|| {
            let at = self.unused.iter().position(|(unused, _)| *unused == id)?;
            needs.push(self.unused.remove(at).1);
            self.own.push(id);
            Some(Slot::Own(self.own.len() - 1))
        })
    }

    /// There is one if nothing but the launches made `out`, which is the whole of a new array.
    pub(super) fn into_recording(self, out: &Array) -> Option<Recording> {
        let Witness { own, mut launches, commands, is_spoiled, .. } = self;
        let result = own.iter().position(|&id| id == out.memory().id())?;
        let origin = launches.iter().flat_map(|launch| &launch.needs).nth(result)?;
        let is_whole = matches!(origin, Origin::New(layout, dtype) if (layout, *dtype) == (out.layout(), out.dtype()));
        if is_spoiled || commands != launches.len() || !is_whole {
            return None;
        }
        for at in (0..own.len()).filter(|&at| at != result) {
            launches.iter_mut().rfind(|launch| launch.uses(at))?.done_with.push(at);
        }
        Some(Recording { launches, result })
    }
}
