//! Tensors as arguments of the user's kernels, which see their elements side by side in C order.

use std::ops::Range;

use super::{Tensor, View};
use crate::array::error::show;
use crate::array::{Element, Error, Result};
use crate::typed::{Part, Passed};
use crate::{Argument, In, Memory, Out};

impl<T: Element> Part for Tensor<T> {
    fn locate(&self, is_written: bool) -> Result<(Memory, Range<usize>)> {
        let array = match is_written {
            true => self.to_array()?,
            false => self.executor().contiguous(&self.computed()?)?,
        };
        if !array.is_contiguous() {
            return Err(Error::Value(format!(
                "a kernel cannot write a tensor of shape {} with strides {}, whose elements are \
                 not side by side in C order: pass its `to_contiguous()`, and assign that back",
                show(array.shape()),
                show(array.layout().strides())
            )));
        } else if is_written {
            array.check_writable()?;
        }
        Ok((array.memory().clone(), array.byte_span()))
    }
}

/// The parameter has the type in which the elements are stored, which for `bool` is `u8`.
macro_rules! arguments {
    ($($param:ident takes $type:ty, $is_written:literal;)*) => {$(
        impl<T: Element> Argument<$param<T::Stored>> for $type {
            fn pass(&self) -> Passed<'_> {
                let tensor: &Tensor<T> = self;
                Passed::Part(tensor, $is_written)
            }
        }
    )*};
}

arguments! {
    In takes &Tensor<T>, false;
    In takes &mut Tensor<T>, false;
    In takes &View<T>, false;
    Out takes &mut Tensor<T>, true;
}
