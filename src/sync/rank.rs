//! The order in which locks are taken.
//!
//! A thread that holds a lock may wait only for one that comes later in this list. Python's global
//! interpreter lock comes before them all.

/// A place in the order of locks.
pub trait Rank {
    /// The name that a failed check prints.
    const NAME: &'static str;
    /// The place. It grows along the list.
    const PLACE: u8;
    /// Whether a thread may hold several such locks. It takes them by rising address.
    const ALLOWS_SEVERAL: bool;
}

macro_rules! ranks {
    ($($(#[$doc:meta])* $name:ident $($several:ident)?,)*) => {
        enum Place { $($name,)* }
        $(
            $(#[$doc])*
            pub enum $name {}

            impl Rank for $name {
                const NAME: &'static str = stringify!($name);
                const PLACE: u8 = Place::$name as u8;
                const ALLOWS_SEVERAL: bool = !stringify!($($several)?).is_empty();
            }
        )*
    };
}

ranks! {
    /// The listing of platforms and devices, in which drivers start up.
    DriverStart,
    /// A program, for every call on its handle.
    Program several,
    /// A kernel's arguments, from setting the first until the launch is enqueued.
    KernelArguments,
    /// NVIDIA only: keeps a context's user events from being set.
    SettingGate,
    /// Keeps a context's user events from failing.
    FailingGate,
    /// A block's record of use, while a command on it is enqueued.
    BlockUsage several,
    /// NVIDIA only: the sub-buffers of a block.
    SubBuffers,
    /// A queue's timeline, while a command is enqueued or asked about.
    Timeline,
    /// The gates that a queue's commands may be waiting for.
    QueueGates,
    /// A context's gates.
    Gates,
    /// Intel only: a context's list of joins.
    Joins,
    /// A work-around's list of events, which are polled under its lock.
    EventList,
    /// The callbacks that wait for events.
    Callbacks,
    /// Redistributing the cap that a device's pools share.
    SharedCap,
    /// The Python package's cache of source lines.
    SourceLines,
    /// The audit's recording.
    Journal,
    /// The audit's labels.
    Labels,
    /// The default: under such a lock, a thread takes no other of its own accord.
    Leaf,
    /// Taken by the driver's callbacks, which can run inside any driver call.
    DriverCallback,
}
