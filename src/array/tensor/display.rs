//! Prints tensors. Of a large one, only the ends of each long axis are downloaded and shown.

use std::fmt::{self, Debug, Display, Formatter};

use super::{Tensor, View};
use crate::array::error::show;
use crate::array::{Array, Element, Executor, Index, Result};

/// The most elements of a tensor that is shown in full, unless the format has a `#`.
const MOST_ELEMENTS: usize = 1000;
/// The entries that are shown at each end of a long axis.
const EDGE: usize = 3;

type Format<T> = fn(&T, &mut Formatter<'_>) -> fmt::Result;

/// The positions that are shown along an axis, with `None` for the gap.
fn shown(extent: usize, abridges: bool) -> Vec<Option<usize>> {
    if !abridges || extent <= 2 * EDGE {
        return (0..extent).map(Some).collect();
    }
    (0..EDGE).map(Some).chain([None]).chain((extent - EDGE..extent).map(Some)).collect()
}

/// Adds the elements that are shown, in C order.
fn download<T: Element>(
    on: Executor,
    array: &Array,
    abridges: bool,
    all: &mut Vec<T>,
) -> Result<()> {
    match *array.shape() {
        ref shape if !abridges || shape.iter().all(|&extent| extent <= 2 * EDGE) => {
            all.extend(on.to_vec::<T>(array)?);
        }
        [extent] => {
            all.extend(on.to_vec::<T>(&array.narrow(0, 0..EDGE)?)?);
            all.extend(on.to_vec::<T>(&array.narrow(0, extent - EDGE..extent)?)?);
        }
        ref shape => {
            for at in shown(shape[0], true).into_iter().flatten() {
                download(on, &array.index(&[Index::At(at as isize)])?, true, all)?;
            }
        }
    }
    Ok(())
}

struct Printer<T> {
    elements: std::vec::IntoIter<T>,
    format: Format<T>,
    abridges: bool,
}

impl<T> Printer<T> {
    /// Prints the next entry of `shape`, which is inside `depth` brackets.
    fn entry(&mut self, f: &mut Formatter<'_>, shape: &[usize], depth: usize) -> fmt::Result {
        let Some((&extent, inner)) = shape.split_first() else {
            return self.elements.next().map_or(Ok(()), |element| (self.format)(&element, f));
        };
        f.write_str("[")?;
        for (count, position) in shown(extent, self.abridges).into_iter().enumerate() {
            match (count, inner.len()) {
                (0, _) => {}
                (_, 0) => f.write_str(", ")?,
                (_, lines) => write!(f, ",{}{}", "\n".repeat(lines), " ".repeat(depth + 1))?,
            }
            match position {
                Some(_) => self.entry(f, inner, depth + 1)?,
                None => f.write_str("...")?,
            }
        }
        f.write_str("]")
    }
}

impl<T: Element> Tensor<T> {
    fn print(&self, f: &mut Formatter<'_>, format: Format<T>) -> fmt::Result {
        let (abridges, mut elements) = (self.len() > MOST_ELEMENTS && !f.alternate(), Vec::new());
        match self.computed().and_then(|it| download(self.executor(), &it, abridges, &mut elements))
        {
            // Returning an error would make `println!` panic, and lose the message.
            Err(error) => write!(f, "<error: {error}>"),
            Ok(()) if elements.is_empty() => f.write_str("[]"),
            Ok(()) => Printer { elements: elements.into_iter(), format, abridges }.entry(
                f,
                self.shape(),
                0,
            ),
        }
    }
}

/// Waits for the elements, each of which gets the width and the precision. `{:#}` leaves none out.
impl<T: Element + Display> Display for Tensor<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.print(f, Display::fmt)
    }
}

impl<T: Element + Debug> Debug for Tensor<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.print(f, Debug::fmt)?;
        write!(f, ", shape {}, {}", show(self.shape()), T::DTYPE)
    }
}

impl<T: Element + Display> Display for View<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(&**self, f)
    }
}

impl<T: Element + Debug> Debug for View<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Debug::fmt(&**self, f)
    }
}
