//! The launches of one operation, written down without their memory so that `replay.rs` can repeat them.

use std::sync::Arc;

use smallvec::SmallVec;

use super::args::Args;
use crate::array::{Array, DType, Layout};
use crate::kernel_cache::CachedKernel;
use crate::memory::WIDEST_LOAD;
use crate::{Arg, NDRange};

/// Longer work takes so long that its planning does not count.
const MOST_LAUNCHES: usize = 16;

/// Where an array comes from that is no input. Those are the recording's *own*, and are numbered in the
/// order in which launches need them.
pub(crate) enum Origin {
    /// It is allocated, and the launch that first needs it fills it.
    New(Layout, DType),
    /// The context keeps it under these words.
    Table(Box<[u64]>, DType),
}

#[derive(PartialEq)]
pub(super) enum Argument {
    /// The first of the inputs that has this memory.
    Input(usize),
    /// These two name own arrays.
    Read(usize),
    Filled(usize),
    Value(SmallVec<[u8; 16]>),
}

pub(super) struct Launch {
    pub kernel: Arc<CachedKernel>,
    pub range: NDRange,
    pub arguments: Vec<Argument>,
    /// The own arrays that no earlier launch has used, and those that no later one does.
    pub needs: SmallVec<[Origin; 1]>,
    pub done_with: SmallVec<[usize; 2]>,
}

impl Launch {
    pub fn distinct_arguments(&self) -> impl Iterator<Item = &Argument> {
        let arguments = self.arguments.iter().enumerate();
        arguments.filter(|(at, it)| !self.arguments[..*at].contains(it)).map(|(_, it)| it)
    }

    fn uses(&self, own: usize) -> bool {
        [Argument::Read(own), Argument::Filled(own)].iter().any(|it| self.arguments.contains(it))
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
        self.is_spoiled |= self.launches.len() == MOST_LAUNCHES || !args.only_reads_or_fills();
        if self.is_spoiled {
            return;
        }
        let (first_new, mut needs) = (self.own.len(), SmallVec::new());
        let arguments = args.iter().map(|arg| match arg {
            Arg::Read(memory) => match self.inputs.iter().position(|&id| id == memory.id()) {
                Some(at) => Some(Argument::Input(at)),
                None => self.number_of(memory.id(), &mut needs).map(Argument::Read),
            },
            Arg::Write(memory) => {
                let at = self.number_of(memory.id(), &mut needs);
                at.filter(|&at| at >= first_new).map(Argument::Filled)
            }
            Arg::Value(bytes) | Arg::Number { bytes, .. } => Some(Argument::Value(bytes.into())),
            _ => None,
        });
        let Some(arguments) = arguments.collect() else { return self.note_other_work() };
        let (kernel, range) = (kernel.clone(), range.clone());
        self.launches.push(Launch { kernel, range, arguments, needs, done_with: SmallVec::new() });
    }

    /// That of an own array. If this is its first use, its origin joins `needs`.
    fn number_of(&mut self, id: u64, needs: &mut SmallVec<[Origin; 1]>) -> Option<usize> {
        self.own.iter().position(|&own| own == id).or_else(|| {
            let at = self.unused.iter().position(|(unused, _)| *unused == id)?;
            needs.push(self.unused.remove(at).1);
            self.own.push(id);
            Some(self.own.len() - 1)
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
