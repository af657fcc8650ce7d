//! Copying arrays end to end into a new one, in few launches.

use crate::array::codegen::args::IndexWidth;
use crate::array::codegen::params::{In, Out, parameters};
use crate::array::codegen::walk::Walk;
use crate::array::error::show;
use crate::array::formula::{Formula, Step};
use crate::array::{Array, Error, Executor, Expr, Kind, Order, Result, Shape, Strides};

parameters! {
    struct JoinPair<'a> {
        joined: Out<'a> = "item_t",
        first: In<'a> = "item_t",
        second: In<'a> = "item_t",
        /// It steps through those three, and through the positions along the joined axis.
        walk: &'a Walk = "RANK",
        count: usize,
        /// The position at which `second` starts, and how far the walk has then gone in that.
        cut: usize,
        skipped: isize,
    }
}

impl Executor<'_> {
    /// Joins arrays along `axis`, in their common type.
    #[track_caller]
    pub fn concat(&self, arrays: &[&Array], axis: usize) -> Result<Array> {
        self.concat_in(arrays, axis, Order::C)
    }

    /// Like [`concat`](Self::concat), into a new array in `order`.
    #[track_caller]
    pub fn concat_in(&self, arrays: &[&Array], axis: usize, order: Order) -> Result<Array> {
        let first =
            arrays.first().ok_or_else(|| Error::Value("there are no arrays to join".into()))?;
        first.check_axis(axis, 0)?;
        let mut shape = Shape::from_slice(first.shape());
        shape[axis] = 0;
        for array in arrays {
            let agrees = |other: usize| other == axis || array.shape()[other] == shape[other];
            if array.rank() != shape.len() || !(0..shape.len()).all(agrees) {
                let (a, b) = (show(first.shape()), show(array.shape()));
                return Err(Error::Shape(format!(
                    "cannot join shapes {a} and {b} along axis {axis}"
                )));
            }
            shape[axis] = shape[axis].saturating_add(array.shape()[axis]);
        }
        let parts: Vec<Expr> = arrays.iter().map(|array| array.expr()).collect();
        let joined = self.output_in(&shape, Expr::common_type(&parts)?, order)?;
        if self.copies_together(arrays) {
            return self.copy_together(arrays, &joined, axis).map(|()| joined);
        }
        let (mut start, mut left) = (0, arrays);
        while !left.is_empty() {
            let is_pair =
                left.first_chunk().is_some_and(|&pair| self.copies_as_pair(pair, &joined));
            let (taken, rest) = left.split_at(1 + usize::from(is_pair));
            let end = start + taken.iter().map(|array| array.shape()[axis]).sum::<usize>();
            let place = joined.narrow(axis, start..end)?;
            match *taken {
                [first, second] => self.copy_pair([first, second], &place, axis, order)?,
                _ => self.assign(&place, taken[0])?,
            }
            (start, left) = (end, rest);
        }
        Ok(joined)
    }

    /// Whether one kernel should copy all of `arrays`, which saves a GPU some launches.
    fn copies_together(&self, arrays: &[&Array]) -> bool {
        let first = arrays[0];
        let is_alike = |it: &&Array| (it.dtype(), it.shape()) == (first.dtype(), first.shape());
        !self.is_cpu()
            && (2..=4).contains(&arrays.len())
            && first.rank() <= 4
            && first.dtype().kind() != Kind::Opaque
            && !first.is_empty()
            && arrays.iter().all(is_alike)
    }

    /// Copies each of those to its place along `axis` of the new array `joined`.
    fn copy_together(&self, arrays: &[&Array], joined: &Array, axis: usize) -> Result<()> {
        let (extent, mut formula) = (arrays[0].shape()[axis], Formula::default());
        let (mut parts, mut places, mut results) = (Vec::new(), Vec::new(), Vec::new());
        for (k, array) in arrays.iter().enumerate() {
            parts.push(array.bits());
            places.push(joined.narrow(axis, k * extent..(k + 1) * extent)?.bits());
            results.push(formula.push(Step::Array(k as u16), parts[k].dtype()));
        }
        let expr = Expr::of_formula(&formula, &parts, std::iter::empty());
        self.generate_several(&Vec::from_iter(&places), &results, &expr)
    }

    /// Whether copying the two would take a GPU less time than a second launch.
    fn copies_as_pair(&self, pair: [&Array; 2], joined: &Array) -> bool {
        pair.iter().all(|it| it.dtype() == joined.dtype() && !it.is_empty())
            && pair[0].len() + pair[1].len() <= self.tuning().join_small_pair
            && joined.dtype().kind() != Kind::Opaque
    }

    /// Copies two neighbours along `axis` to their `place` in a new array, which is in `order`.
    fn copy_pair(&self, pair: [&Array; 2], place: &Array, axis: usize, order: Order) -> Result<()> {
        let ([first, second], rank) = (pair, place.rank());
        let [to, from_first, from_second] =
            [place, first, second].map(|it| Strides::from_slice(it.layout().strides()));
        let along = (0..rank).map(|other| (other == axis).into()).collect();
        let axes = (0..rank).map(|at| if order == Order::F { rank - 1 - at } else { at });
        let mut walk = Walk::over(place.shape(), &[to, from_first, from_second, along], axes);
        walk.pad_to(walk.rank().next_multiple_of(3));
        let (item, width) = (place.dtype().bits(), self.tuning().pointwise_width);
        // The walk goes on through each of the two as if it had the extent of both.
        let reach = |it: &Array| {
            let further =
                it.layout().strides()[axis].unsigned_abs().saturating_mul(place.shape()[axis]);
            further.saturating_add(it.layout().span().len())
        };
        let index = IndexWidth::covering(place.len().max(reach(first)).max(reach(second)), [place]);
        let launcher =
            self.launcher("join_pair", &(item, walk.rank(), index), width, |source, _| {
                source.element("item", item);
                source.walks(walk.strides.len(), index);
                source.define("RANK", walk.rank());
                source.parameters::<JoinPair>();
                source.push(include_str!("join_pair.cl"));
                Ok(())
            })?;
        let cut = first.shape()[axis];
        let job = JoinPair {
            joined: Out(place),
            first: In(first),
            second: In(second),
            walk: &walk,
            count: place.len(),
            cut,
            skipped: (cut as isize).wrapping_mul(second.layout().strides()[axis]),
        };
        // SAFETY: the walk covers `place`, and each position lies in one of the two.
        unsafe { self.launch_items(&launcher, place.len(), &job) }
    }
}
