//! NumPy's indexing in full: slices, positions, arrays of indices and masks in one subscript.
//!
//! The slices and positions make a view. Masks become arrays of indices, and those pick from it.

use crate::array::error::show;
use crate::array::{
    Array, DType, Error, Executor, Expr, Index, LazyArray, LazyExecutor, LazyExpr, Order, Result,
    Shape, Storage,
};
use crate::census::PinnedCaller;

/// One entry of a subscript for [`Executor::get`] and [`Executor::set`].
#[derive(Clone, Copy, Debug)]
pub enum Key<'a> {
    /// A position, a slice, a new axis or an ellipsis.
    Basic(Index),
    /// Integers, which are positions along one axis, or bools, which mask as many axes as they
    /// have.
    Array(&'a Array),
}

impl<T: Into<Index>> From<T> for Key<'_> {
    fn from(entry: T) -> Self {
        Key::Basic(entry.into())
    }
}

impl<'a> From<&'a Array> for Key<'a> {
    fn from(array: &'a Array) -> Self {
        Key::Array(array)
    }
}

impl<'a> Key<'a> {
    fn as_mask(&self) -> Option<&'a Array> {
        match *self {
            Key::Array(array) if array.dtype() == DType::Bool => Some(array),
            _ => None,
        }
    }

    /// The axes of the indexed array that this entry stands for. An ellipsis has those left over.
    fn axes_taken(&self) -> usize {
        match self {
            Key::Basic(Index::NewAxis | Index::Ellipsis) => 0,
            _ => self.as_mask().map_or(1, Array::rank),
        }
    }
}

/// What a subscript comes to.
enum Selection<'a> {
    View(Array),
    /// The subscript is this mask alone.
    Masked(&'a Array),
    Picked(Picked),
}

/// Arrays of indices for the axes of `view` from `axis` on.
struct Picked {
    view: Array,
    axis: usize,
    indices: Vec<Array>,
    /// For each array of indices, its axis in the array that `view` was made from.
    source_axes: Shape,
}

impl Picked {
    /// Whether one vector of indices picks along the last axis of a view in Fortran order.
    fn are_contiguous_columns(&self) -> bool {
        matches!(&self.indices[..], [only] if only.rank() == 1)
            && self.axis + 1 == self.view.rank()
            && self.view.expr().order() == Order::F
    }

    /// Runs `work` on the view, the axis and the indices. Its errors name the caller's own axes.
    fn apply<T>(&self, work: impl FnOnce(&Array, isize, &[&Array]) -> Result<T>) -> Result<T> {
        let renumber = |text: String| {
            let mut axes = (self.axis..).zip(&self.source_axes);
            let renumbered = axes.find_map(|(in_view, in_source)| {
                let (before, after) = text.split_once(&format!("for axis {in_view} "))?;
                Some(format!("{before}for axis {in_source} {after}"))
            });
            Error::Index(renumbered.unwrap_or(text))
        };
        match work(&self.view, self.axis as isize, &Vec::from_iter(&self.indices)) {
            Err(Error::Index(text)) => Err(renumber(text)),
            result => result,
        }
    }
}

/// Elements of an array in a `shape` of their own, as rows of equal length in C order.
pub(crate) struct PickedRows {
    pub shape: Shape,
    /// For each row, how many items it lies after the start of the array's span.
    pub starts: Array,
    /// The items from one element of a row to the next.
    pub gap: isize,
}

/// `view` with the leading axes of extent one that `values` has beyond it.
fn with_room_for<M: Storage>(mut view: Array<M>, values: &Expr<M>) -> Result<Array<M>> {
    let shape = values.shape()?;
    let extra = shape.len().saturating_sub(view.rank());
    for _ in shape[..extra].iter().take_while(|&&extent| extent == 1) {
        view = view.insert_axis(0)?;
    }
    Ok(view)
}

impl LazyExecutor<'_> {
    /// As [`Executor::set`], for a subscript that holds no array.
    #[track_caller]
    pub fn set<'e>(
        &self,
        array: &LazyArray,
        subscript: &[Index],
        values: impl Into<LazyExpr<'e>>,
    ) -> Result<()> {
        crate::profile::note_line();
        let values: LazyExpr = values.into();
        self.assign(&with_room_for(array.index(subscript)?, &values)?, values)
    }
}

impl Executor<'_> {
    /// NumPy's `array[key]`: a view if `key` holds no array, and otherwise a copy.
    ///
    /// Arrays of indices are broadcast together, and their shape replaces the axes that they stand
    /// for. If a slice, a new axis or an ellipsis lies between two of them, or between one and a
    /// position, that shape comes first instead. Checking the indices waits for the device.
    ///
    /// ```
    /// # use clkeep::array::{DType, Workspace};
    /// # let workspace = Workspace::preferred()?;
    /// # let on = workspace.executor();
    /// let m = on.arange(0, 1, 12, DType::Int32)?.reshape(&[3, 4])?;
    /// let columns = on.from_slice(&[3i64, 0])?;
    /// let picked = on.get(&m, &[(1..).into(), (&columns).into()])?; // m[1:, columns]
    /// assert_eq!(on.to_vec::<i32>(&picked)?, [7, 4, 11, 8]);
    /// # Ok::<(), clkeep::Error>(())
    /// ```
    #[track_caller]
    pub fn get(&self, array: &Array, key: &[Key<'_>]) -> Result<Array> {
        let _caller = PinnedCaller::new();
        match self.resolve_key(array, key)? {
            Selection::View(view) => Ok(view),
            Selection::Masked(mask) => self.mask_select(array, mask),
            Selection::Picked(picked) if picked.are_contiguous_columns() => {
                let rows = Picked { view: picked.view.transpose()?, axis: 0, ..picked };
                rows.apply(|view, axis, at| self.gather(view, axis, at))?.transpose()
            }
            Selection::Picked(picked) => picked.apply(|view, axis, at| self.gather(view, axis, at)),
        }
    }

    /// NumPy's `array[key] = values`, to the elements that [`get`](Self::get) would read.
    ///
    /// The values are converted and broadcast, and may have extra leading axes of extent one. Where
    /// an element is picked more than once, the last value stays.
    #[track_caller]
    pub fn set<'e>(
        &self,
        array: &Array,
        key: &[Key<'_>],
        values: impl Into<Expr<'e>>,
    ) -> Result<()> {
        crate::profile::note_line();
        let values: Expr = values.into();
        match self.resolve_key(array, key)? {
            Selection::View(view) => self.assign(&with_room_for(view, &values)?, values),
            Selection::Masked(mask) => self.mask_assign(array, mask, values),
            Selection::Picked(picked) => {
                picked.apply(|view, axis, at| self.scatter(view, axis, at, values))
            }
        }
    }

    /// Where the elements lie that [`get`](Self::get) would read. The cost does not depend on the
    /// size of `array`.
    #[track_caller]
    pub(crate) fn picked_rows(&self, array: &Array, key: &[Key<'_>]) -> Result<PickedRows> {
        // `offsets` have every axis of `shape`, or none.
        let complete = |view: &Array, offsets: &Array, shape: &[usize], strides: &[isize]| {
            let has_rows = offsets.shape().last().is_none_or(|&extent| extent == 1);
            let (mut outer, mut gap) = (Shape::from_slice(shape), 0);
            if let Some(last) = outer.last_mut().filter(|_| has_rows) {
                (*last, gap) = (1, strides[shape.len() - 1]);
            }
            let mut starts = match view.layout().offset() - array.layout().span().start {
                0 => offsets.clone(),
                first => self.eval(offsets + first as i64)?,
            };
            for axis in (0..outer.len()).filter(|&axis| outer[axis] > 1 && strides[axis] != 0) {
                let steps = self.arange(0, 1, outer[axis], DType::Int64)?;
                let steps = steps.along_axis(axis, outer.len())?;
                starts = self.eval(&steps * strides[axis] as i64 + &starts)?;
            }
            let starts = self.flatten(&starts.broadcast_to(&outer)?)?;
            Ok(PickedRows { shape: shape.into(), starts, gap })
        };
        match self.resolve_key(array, key)? {
            Selection::View(view) => complete(
                &view,
                &self.zeros(&[], DType::Int64)?,
                view.shape(),
                view.layout().strides(),
            ),
            Selection::Masked(mask) => {
                self.picked_rows(array, &[mask.into(), Index::Ellipsis.into()])
            }
            Selection::Picked(picked) => picked.apply(|view, axis, at| {
                let picks = self.pick(view, axis, at)?;
                debug_assert_eq!(picks.scale, 1);
                complete(view, &picks.offsets, &picks.shape, &picks.strides)
            }),
        }
    }

    /// The entries at `indices` along `axis`, or with no axis the elements at those positions in C
    /// order. Negative indices count from the end.
    #[track_caller]
    pub fn take(&self, array: &Array, indices: &Array, axis: Option<isize>) -> Result<Array> {
        let (array, axis) = self.axis_or_flattened(array, axis)?;
        self.gather(&array, axis, &[indices])
    }

    /// NumPy's `put`: assigns `values` to the elements at the positions `indices` in C order.
    /// Spare values are ignored, and too few are repeated.
    #[track_caller]
    pub fn put(&self, array: &Array, indices: &Array, values: &Array) -> Result<()> {
        crate::profile::note_line();
        let (indices, mut values) = (self.flatten(indices)?, self.flatten(values)?);
        if (2..indices.len()).contains(&values.len()) {
            values = self.tile(&values, &[indices.len().div_ceil(values.len())])?;
        }
        let values = values.narrow(0, 0..values.len().min(indices.len()))?;
        let key = [Key::Array(&indices)];
        if let Some(flat) = array.try_reshape(&[array.len()])? {
            return self.set(&flat, &key, &values);
        }
        let copy = self.flatten(array)?;
        self.set(&copy, &key, &values)?;
        self.assign(array, &copy.reshape(array.shape())?)
    }

    #[track_caller]
    fn resolve_key<'k>(&self, array: &Array, key: &[Key<'k>]) -> Result<Selection<'k>> {
        if let [only] = key
            && let Some(mask) = only.as_mask()
        {
            return Ok(Selection::Masked(mask));
        }
        let view = view_for(array, key)?;
        if key.iter().all(|entry| matches!(entry, Key::Basic(_))) {
            return Ok(Selection::View(view));
        }
        // Making the view has checked that the entries fit the array's axes.
        let left_over = array.rank() - key.iter().map(Key::axes_taken).sum::<usize>();
        let (mut indices, mut view_axes, mut source_axes) = (vec![], Shape::new(), Shape::new());
        let (mut view_axis, mut source_axis) = (0, 0);
        for entry in key {
            match entry {
                Key::Basic(Index::At(_)) => {}
                Key::Basic(Index::Slice { .. } | Index::NewAxis) => view_axis += 1,
                Key::Basic(Index::Ellipsis) => {
                    view_axis += left_over;
                    source_axis += left_over;
                }
                Key::Array(entry) => {
                    let arrays = self.as_indices(entry, array, source_axis)?;
                    view_axes.extend(view_axis..view_axis + arrays.len());
                    source_axes.extend(source_axis..source_axis + arrays.len());
                    view_axis += arrays.len();
                    indices.extend(arrays);
                }
            }
            source_axis += entry.axes_taken();
        }
        let (view, axis) = if are_neighbours(key) {
            (view, view_axes[0])
        } else {
            let others = (0..view.rank()).filter(|axis| !view_axes.contains(axis));
            (view.permute(&view_axes.iter().copied().chain(others).collect::<Shape>())?, 0)
        };
        Ok(Selection::Picked(Picked { view, axis, indices, source_axes }))
    }

    /// `entry` itself if it holds indices. For a mask of the axes of `array` from `axis` on, the
    /// indices of its true elements.
    #[track_caller]
    fn as_indices(&self, entry: &Array, array: &Array, axis: usize) -> Result<Vec<Array>> {
        if entry.dtype() != DType::Bool {
            return Ok(vec![entry.clone()]);
        }
        if !array.shape()[axis..].starts_with(entry.shape()) {
            let (mask, shape) = (show(entry.shape()), show(array.shape()));
            return Err(Error::Index(format!(
                "a mask of shape {mask} does not fit shape {shape} at axis {axis}"
            )));
        }
        if entry.rank() == 0 { self.nonzero(&entry.insert_axis(0)?) } else { self.nonzero(entry) }
    }
}

/// The view that the basic entries of `key` make, with whole axes where it has arrays.
fn view_for(array: &Array, key: &[Key<'_>]) -> Result<Array> {
    let mut subscript = smallvec::SmallVec::<[Index; 4]>::new();
    for entry in key {
        match (entry, entry.axes_taken()) {
            (Key::Basic(basic), _) => subscript.push(*basic),
            // A lone bool masks a new axis of extent one.
            (Key::Array(_), 0) => subscript.push(Index::NewAxis),
            (Key::Array(_), axes) => subscript.extend(std::iter::repeat_n(Index::from(..), axes)),
        }
    }
    array.index(&subscript)
}

/// Whether the arrays and positions of `key` follow one another, with no other entry between them.
fn are_neighbours(key: &[Key<'_>]) -> bool {
    let picks = |entry: &&Key| matches!(entry, Key::Array(_) | Key::Basic(Index::At(_)));
    let mut after_first_run = key.iter().skip_while(|entry| !picks(entry)).skip_while(picks);
    !after_first_run.any(|entry| picks(&entry))
}
