//! What a kernel's call says besides the kernel's own arguments: its queue, range and options.

use clkeep::NDRange;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use smallvec::SmallVec;

type Sizes = SmallVec<[usize; 3]>;

/// How many positional arguments come before the kernel's own.
pub(crate) const LEADING: usize = 3;
const NAMES: [&str; 7] = [
    "queue",
    "global_size",
    "local_size",
    "global_offset",
    "wait_for",
    "g_times_l",
    "allow_empty_ndrange",
];

/// It is parsed here because PyO3 would copy the kernel's own arguments to a tuple of their own.
pub(crate) struct KernelCall<'py> {
    pub queue: Bound<'py, PyAny>,
    pub range: NDRange,
    pub wait_for: Option<Bound<'py, PyAny>>,
}

impl<'py> KernelCall<'py> {
    #[inline]
    pub(crate) fn parse(
        args: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Self> {
        if keywords.is_some() || args.len() < LEADING {
            return Self::parse_in_full(args, keywords);
        }
        let (global, local) = (args.get_borrowed_item(1)?, args.get_borrowed_item(2)?);
        let range = range(&global, unless_none(Some(&local)), None, false)?;
        Ok(Self { queue: args.get_item(0)?, range, wait_for: None })
    }

    fn parse_in_full(
        args: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Self> {
        let refuse = |fault| PyTypeError::new_err(format!("the call of a kernel {fault}"));
        let mut given: [Option<Bound<'py, PyAny>>; NAMES.len()] = Default::default();
        given[..LEADING].iter_mut().zip(args).for_each(|(place, value)| *place = Some(value));
        for (name, value) in keywords.into_iter().flatten() {
            let name = name.cast::<PyString>()?.to_str()?;
            let at = NAMES.iter().position(|&known| known == name);
            let at = at.ok_or_else(|| refuse(format!("has no keyword '{name}'")))?;
            if given[at].replace(value).is_some() {
                return Err(refuse(format!("got '{name}' twice")));
            }
        }
        // An empty range is always allowed.
        let [Some(queue), Some(global), Some(local), offset, wait_for, g_times_l, _] = given else {
            return Err(refuse("needs a queue, a global size, and a local size or None".into()));
        };
        let g_times_l = g_times_l.map_or(Ok(false), |it| it.is_truthy())?;
        let (local, offset) = (unless_none(Some(&local)), unless_none(offset.as_ref()));
        Ok(Self { queue, range: range(&global, local, offset, g_times_l)?, wait_for })
    }
}

#[inline]
fn unless_none<'a, 'py>(value: Option<&'a Bound<'py, PyAny>>) -> Option<&'a Bound<'py, PyAny>> {
    value.filter(|value| !value.is_none())
}

#[inline]
pub(crate) fn sizes(sequence: Option<&Bound<'_, PyAny>>) -> PyResult<Sizes> {
    let size = |item: &Bound<'_, PyAny>| {
        let size: i64 = item.extract()?;
        size.try_into()
            .map_err(|_| PyValueError::new_err(format!("the work size {size} is negative")))
    };
    let Some(sequence) = sequence else { return Ok(Sizes::new()) };
    match sequence.cast::<PyTuple>() {
        Ok(tuple) if tuple.len() <= 3 => {
            let mut sizes = [0; 3];
            for (place, item) in sizes.iter_mut().zip(tuple.iter_borrowed()) {
                *place = size(&item)?;
            }
            Ok(Sizes::from_buf_and_len(sizes, tuple.len()))
        }
        _ => sequence.try_iter()?.map(|item| size(&item?)).collect(),
    }
}

/// With `g_times_l`, the global size counts work-groups, and the shorter size is padded with ones.
#[inline]
pub(crate) fn range(
    global: &Bound<'_, PyAny>,
    local: Option<&Bound<'_, PyAny>>,
    offset: Option<&Bound<'_, PyAny>>,
    g_times_l: bool,
) -> PyResult<NDRange> {
    if local.is_none() && offset.is_none() {
        return Ok(NDRange::new(&sizes(Some(global))?));
    }
    let (mut global, mut local) = (sizes(Some(global))?, sizes(local)?);
    if g_times_l && !local.is_empty() {
        let rank = global.len().max(local.len());
        global.resize(rank, 1);
        local.resize(rank, 1);
        global
            .iter_mut()
            .zip(&local)
            .for_each(|(groups, size)| *groups = groups.saturating_mul(*size));
    }
    Ok(NDRange::new(&global).with_local(&local).with_offset(&sizes(offset)?))
}
