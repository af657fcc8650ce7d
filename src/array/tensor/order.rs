//! Sorting, searching and sets. NaN comes last.

use std::borrow::Borrow;

use super::Tensor;
use super::results::operations;
use crate::array::{Direction, Element, Result, Side, Unique};

operations! {
    impl<T: Element> {
        /// A copy that is stably sorted along `axis`.
        fn sorted(axis: isize, direction: Direction) -> Self = at_once(|on, x| on.sort(x, axis, direction));
        /// The positions along `axis` that would sort it.
        fn argsort(axis: isize, direction: Direction) -> Tensor<i64>
            = at_once(|on, x| on.argsort(x, axis, direction));
        /// A copy in the order that stably sorts `keys`, which have this shape.
        fn sorted_by<U: Element>(keys: impl Borrow<Tensor<U>>, axis: isize, direction: Direction) -> Self
            = at_once(|on, x| Ok(on.sort_by_keys(&[x], &keys.borrow().computed()?, axis, direction)?.remove(0)));
        /// A copy in which each of `places` along `axis` has the element that a sort would put there.
        fn partitioned(places: &[isize], axis: isize) -> Self = at_once(|on, x| on.partition(x, places, axis));
        /// The positions at which `values` could be inserted to keep this vector in ascending order.
        fn searchsorted(values: impl Borrow<Self>, side: Side) -> Tensor<i64>
            = at_once(|on, x| on.searchsorted(x, &values.borrow().computed()?, side));
        /// Whether each element equals one of `set`.
        fn is_in(set: impl Borrow<Self>) -> Tensor<bool> = at_once(|on, x| on.isin(x, &set.borrow().computed()?));
        /// The distinct values, in ascending order.
        fn unique() -> Self = at_once(|on, x| on.unique_values(x));
        /// The fields of [`Unique`]: those values, where each first occurs, which of them each element
        /// is, and how often each occurs.
        fn unique_all() -> (Self, Tensor<i64>, Tensor<i64>, Tensor<i64>) = at_once(|on, x| {
            let Unique { values, indices, inverse, counts } = on.unique_all(x)?;
            Ok([values, indices, inverse, counts])
        });
        /// The distinct values that are in either.
        fn union(other: impl Borrow<Self>) -> Self = at_once(|on, x| on.union(x, &other.borrow().computed()?));
        /// Those that are in both.
        fn intersection(other: impl Borrow<Self>) -> Self = at_once(|on, x| Ok(on.intersection(x, &other.borrow().computed()?)?.values));
        /// Those that are not in `other`.
        fn difference(other: impl Borrow<Self>) -> Self = at_once(|on, x| on.without(x, &other.borrow().computed()?));
        /// Those that are in just one.
        fn symmetric_difference(other: impl Borrow<Self>) -> Self
            = at_once(|on, x| on.symmetric_difference(x, &other.borrow().computed()?));
    }
}
