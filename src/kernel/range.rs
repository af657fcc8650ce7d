//! The grid of work-items that a kernel runs on.

use opencl_sys as cl;
use smallvec::SmallVec;

use crate::error::{Error, Result};

/// The global size of a launch in one to three dimensions, with an optional local size and offset.
///
/// A launch takes a number or an array in its place.
///
/// ```
/// use clkeep::NDRange;
///
/// assert_eq!(NDRange::in_groups(100, 64), NDRange::from(128).with_local(&[64]));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NDRange {
    pub(super) global: SmallVec<[usize; 3]>,
    /// Empty if the driver chooses.
    pub(super) local: SmallVec<[usize; 3]>,
    pub(super) offset: SmallVec<[usize; 3]>,
}

impl NDRange {
    /// This many work-items along each axis. If there are none, a launch does nothing.
    #[inline]
    pub fn new(global: &[usize]) -> Self {
        Self { global: sizes(global), local: SmallVec::new(), offset: SmallVec::new() }
    }

    /// Sets the size of a work-group along each axis.
    #[inline]
    pub fn with_local(self, local: &[usize]) -> Self {
        Self { local: sizes(local), ..self }
    }

    /// At least `items` work-items along one axis, in whole work-groups of `group`. The kernel has
    /// to leave out those beyond `items`.
    pub fn in_groups(items: usize, group: usize) -> Self {
        // The launch refuses groups of none, and a size that overflows.
        let global = items.checked_next_multiple_of(group.max(1)).unwrap_or(usize::MAX);
        Self::new(&[global]).with_local(&[group])
    }

    /// Sets the first global id along each axis.
    #[inline]
    pub fn with_offset(self, offset: &[usize]) -> Self {
        Self { offset: sizes(offset), ..self }
    }

    /// Refuses lists that the driver would read past, and sizes that overflow.
    #[inline]
    pub(super) fn check(&self, call: &'static str) -> Result<()> {
        match (&self.global[..], &self.local[..], &self.offset[..]) {
            (&[size], [] | [1..=usize::MAX], []) if isize::try_from(size).is_ok() => Ok(()),
            _ => self.check_axes(call),
        }
    }

    fn check_axes(&self, call: &'static str) -> Result<()> {
        let Self { global, local, offset } = self;
        let rank = global.len();
        let fits = |list: &[usize]| list.is_empty() || list.len() == rank;
        let (status, cause) = if !(1..=3).contains(&rank) || !fits(local) || !fits(offset) {
            (cl::CL_INVALID_WORK_DIMENSION, "need the same one to three dimensions")
        } else if global
            .iter()
            .try_fold(1isize, |n, &size| n.checked_mul(size.try_into().ok()?))
            .is_none()
            || global.iter().zip(offset).any(|(size, offset)| size.checked_add(*offset).is_none())
        {
            (cl::CL_INVALID_GLOBAL_WORK_SIZE, "overflow")
        } else if local.contains(&0) && !global.contains(&0) {
            (cl::CL_INVALID_WORK_GROUP_SIZE, "make empty work-groups")
        } else {
            return Ok(());
        };
        Err(Error::refused(call, status, format!("{self} {cause}")))
    }
}

/// Copies up to three sizes one by one, which is faster than a call of `memcpy`.
#[inline(always)]
fn sizes(list: &[usize]) -> SmallVec<[usize; 3]> {
    match list.len() {
        len @ ..=3 => SmallVec::from_buf_and_len(
            std::array::from_fn(|axis| *list.get(axis).unwrap_or(&0)),
            len,
        ),
        _ => SmallVec::from_slice(list),
    }
}

impl std::fmt::Display for NDRange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "global size {:?}", self.global)?;
        let optional = [("local size", &self.local), ("offset", &self.offset)];
        let mut given = optional.into_iter().filter(|(_, list)| !list.is_empty());
        given.try_for_each(|(name, list)| write!(f, " and {name} {list:?}"))
    }
}

impl From<usize> for NDRange {
    #[inline]
    fn from(size: usize) -> Self {
        Self::new(&[size])
    }
}

impl<const RANK: usize> From<[usize; RANK]> for NDRange {
    fn from(sizes: [usize; RANK]) -> Self {
        Self::new(&sizes)
    }
}
