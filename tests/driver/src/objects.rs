//! The books of objects: who holds how many references to what, and how many bytes that takes.

use std::collections::{BTreeMap, HashMap};

/// Names an object or a command for good, where a driver soon hands out an address again.
pub type Serial = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(clippy::upper_case_acronyms)]
pub enum Kind {
    Device,
    Context,
    Queue,
    Mem,
    SVM,
    Sampler,
    Program,
    Kernel,
    Event,
}

impl Kind {
    /// The status with which a driver refuses a bad object of this kind.
    pub fn invalid(self) -> i32 {
        match self {
            Self::Device => opencl_sys::CL_INVALID_DEVICE,
            Self::Context => opencl_sys::CL_INVALID_CONTEXT,
            Self::Queue => opencl_sys::CL_INVALID_COMMAND_QUEUE,
            Self::Mem => opencl_sys::CL_INVALID_MEM_OBJECT,
            Self::SVM => opencl_sys::CL_INVALID_VALUE,
            Self::Sampler => opencl_sys::CL_INVALID_SAMPLER,
            Self::Program => opencl_sys::CL_INVALID_PROGRAM,
            Self::Kernel => opencl_sys::CL_INVALID_KERNEL,
            Self::Event => opencl_sys::CL_INVALID_EVENT,
        }
    }
}

pub struct Object {
    pub kind: Kind,
    pub handle: usize,
    /// The references that the program owns.
    pub references: usize,
    /// The objects made from this one. They keep it alive, so that it can still be borrowed.
    pub children: usize,
    pub parents: Vec<Serial>,
    /// The context's serial; for a context its own, and for a device none.
    pub context: Option<Serial>,
    pub bytes: usize,
    /// For a kernel, the objects that each argument was last set to.
    pub arguments: BTreeMap<u64, Vec<Serial>>,
}

/// A quantity with its highest value, and the sum of its increases.
#[derive(Clone, Copy, Default)]
pub struct Gauge {
    pub live: usize,
    pub peak: usize,
    pub created: usize,
}

impl Gauge {
    fn add(&mut self, amount: usize) {
        self.live += amount;
        self.created += amount;
        self.peak = self.peak.max(self.live);
    }
}

#[derive(Default)]
pub struct Objects {
    last_serial: Serial,
    table: HashMap<Serial, Object>,
    handles: HashMap<usize, Serial>,
    svm: BTreeMap<usize, Serial>,
    /// Objects to which the program owns a reference.
    pub counts: BTreeMap<Kind, Gauge>,
    pub bytes: Gauge,
}

impl Objects {
    pub fn next_serial(&mut self) -> Serial {
        self.last_serial += 1;
        self.last_serial
    }

    /// Enters a new object with one reference. The first parent gives it its context.
    pub fn create(
        &mut self,
        kind: Kind,
        handle: usize,
        parents: &[Serial],
        bytes: usize,
    ) -> Serial {
        let serial = self.next_serial();
        let context = match kind {
            Kind::Context => Some(serial),
            _ => parents.first().and_then(|parent| self.table.get(parent)?.context),
        };
        // SVM does not keep its context alive.
        let parents = if kind == Kind::SVM { Vec::new() } else { parents.to_vec() };
        for parent in &parents {
            self.table.entry(*parent).and_modify(|parent| parent.children += 1);
        }
        let arguments = BTreeMap::new();
        let object =
            Object { kind, handle, references: 1, children: 0, parents, context, bytes, arguments };
        self.table.insert(serial, object);
        match kind {
            Kind::SVM => self.svm.insert(handle, serial),
            _ => self.handles.insert(handle, serial),
        };
        self.counts.entry(kind).or_default().add(1);
        self.bytes.add(bytes);
        serial
    }

    pub fn get(&self, serial: Serial) -> Option<&Object> {
        self.table.get(&serial)
    }

    pub fn get_mut(&mut self, serial: Serial) -> Option<&mut Object> {
        self.table.get_mut(&serial)
    }

    /// The object with this handle, or the SVM allocation that holds this address.
    pub fn find(&self, kind: Kind, handle: usize) -> Option<(Serial, &Object)> {
        let serial = match kind {
            Kind::SVM => *self.svm.range(..=handle).next_back()?.1,
            _ => *self.handles.get(&handle)?,
        };
        let object = self.table.get(&serial)?;
        let matches =
            object.kind == kind && (kind != Kind::SVM || handle - object.handle < object.bytes);
        matches.then_some((serial, object))
    }

    /// Adds the parents of the memory objects in `serials`: using one uses what it was made over.
    pub fn add_backing(&self, serials: &mut Vec<Serial>) {
        let mut next = 0;
        while let Some(serial) = serials.get(next) {
            if let Some(object) = self.get(*serial).filter(|object| object.kind == Kind::Mem) {
                let is_memory = |parent: &&Serial| {
                    self.get(**parent).is_some_and(|parent| parent.kind != Kind::Context)
                };
                serials.extend(object.parents.iter().filter(is_memory));
            }
            next += 1;
        }
    }

    pub fn retain(&mut self, serial: Serial) {
        let Some(object) = self.table.get_mut(&serial) else {
            return;
        };
        object.references += 1;
        if object.references == 1 {
            self.counts.entry(object.kind).or_default().live += 1;
        }
    }

    pub fn release(&mut self, serial: Serial) {
        let Some(object) = self.table.get_mut(&serial) else {
            return;
        };
        object.references -= 1;
        if object.references == 0 {
            self.counts.entry(object.kind).or_default().live -= 1;
            self.forget_if_unused(serial);
        }
    }

    fn forget_if_unused(&mut self, serial: Serial) {
        // A dead sub-device stays, since a device that the books lack is taken for a root device.
        let is_unused = |object: &Object| {
            object.references + object.children == 0 && object.kind != Kind::Device
        };
        if !self.get(serial).is_some_and(is_unused) {
            return;
        }
        let Some(object) = self.table.remove(&serial) else {
            return;
        };
        self.bytes.live -= object.bytes;
        if object.kind == Kind::SVM {
            self.svm.remove(&object.handle);
        } else if self.handles.get(&object.handle) == Some(&serial) {
            self.handles.remove(&object.handle);
        }
        for parent in object.parents {
            self.table.entry(parent).and_modify(|parent| parent.children -= 1);
            self.forget_if_unused(parent);
        }
    }
}
