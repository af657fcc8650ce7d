//! Sorting, searching and sets. NaN comes last.

use std::borrow::Borrow;

use super::Tensor;
use super::create::first_of;
use super::results::{at_once, operations, with_all};
use crate::array::{Direction, Element, Result, Side, Unique};

impl<T: Element> Tensor<T> {
    /// The positions along `axis` that sort the last of `keys`. Those before it break ties.
    #[track_caller]
    pub fn lexsort(keys: &[&Self], axis: isize) -> Result<Tensor<i64>> {
        at_once(first_of(keys)?, |on| with_all(keys, |keys| on.lexsort(keys, axis)))
    }
}

operations! {
    impl<T: Element> {
        /// A copy that is stably sorted along `axis`.
        fn sorted(axis: isize, direction: Direction) -> Self
            = at_once(|on, x| on.sort(x, axis, direction));
        /// The positions along `axis` that would sort it.
        fn argsort(axis: isize, direction: Direction) -> Tensor<i64>
            = at_once(|on, x| on.argsort(x, axis, direction));
        /// A copy in the order that stably sorts `keys`, which have this shape.
        fn sorted_by<U: Element>(keys: impl Borrow<Tensor<U>>, axis: isize, direction: Direction)
            -> Self = at_once(|on, x| {
                let keys = keys.borrow().computed()?;
                Ok(on.sort_by_keys(&[x], &keys, axis, direction)?.remove(0))
            });
        /// A copy in which each of `places` along `axis` has the element that a sort would put
        /// there.
        fn partitioned(places: &[isize], axis: isize) -> Self
            = at_once(|on, x| on.partition(x, places, axis));
        /// The positions along `axis` that would give such a copy.
        fn argpartition(places: &[isize], axis: isize) -> Tensor<i64>
            = at_once(|on, x| on.argpartition(x, places, axis));
        /// The distinct entries along `axis`, such as rows, in ascending order.
        fn unique_axis(axis: isize) -> Self = at_once(|on, x| Ok(on.unique_along(x, axis)?.values));
        /// The positions at which `values` could be inserted to keep this vector in ascending
        /// order.
        fn searchsorted(values: impl Borrow<Self>, side: Side) -> Tensor<i64>
            = at_once(|on, x| on.searchsorted(x, &values.borrow().computed()?, side));
        /// Whether each element equals one of `set`.
        fn is_in(set: impl Borrow<Self>) -> Tensor<bool>
            = at_once(|on, x| on.isin(x, &set.borrow().computed()?));
        /// The distinct values, in ascending order.
        fn unique() -> Self = at_once(|on, x| on.unique_values(x));
        /// The fields of [`Unique`]: those values, where each first occurs, which of them each
        /// element is, and how often each occurs.
        fn unique_all() -> (Self, Tensor<i64>, Tensor<i64>, Tensor<i64>) = at_once(|on, x| {
            let Unique { values, indices, inverse, counts } = on.unique_all(x)?;
            Ok([values, indices, inverse, counts])
        });
        /// The distinct values that are in either.
        fn union(other: impl Borrow<Self>) -> Self
            = at_once(|on, x| on.union(x, &other.borrow().computed()?));
        /// Those that are in both.
        fn intersection(other: impl Borrow<Self>) -> Self
            = at_once(|on, x| Ok(on.intersection(x, &other.borrow().computed()?)?.values));
        /// Those that are not in `other`.
        fn difference(other: impl Borrow<Self>) -> Self
            = at_once(|on, x| on.without(x, &other.borrow().computed()?));
        /// Those that are in just one.
        fn symmetric_difference(other: impl Borrow<Self>) -> Self
            = at_once(|on, x| on.symmetric_difference(x, &other.borrow().computed()?));
    }
}
