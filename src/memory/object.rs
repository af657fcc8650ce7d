//! What buffers, images and pipes have in common: a `cl_mem`.

use std::sync::Arc;

use opencl_sys as cl;

use super::block::{Block, Resource};
use super::image::read_layout;
use super::{BUFFERS, Body, ImageLayout, ImageType, Inner, Memory, Owner, alignment_of};
use crate::census::{Kind, PinnedCaller, Token};
use crate::context::Context;
use crate::driver::{Borrowed, Info, Owned, RawHandle, info, is_forked, kind};
use crate::error::{Error, Result};
use crate::handle::importable;

/// Memory that has no byte offsets.
pub(super) enum Opaque {
    Image(ImageLayout),
    Pipe,
}

importable!(Memory);

impl Memory {
    /// Memory whose contents are left as they are.
    #[track_caller]
    pub(super) fn of_block(context: &Context, block: Box<Block>, opaque: Option<Opaque>) -> Self {
        let (raw, size) = (block.raw(), block.capacity);
        let body = Body::Whole { block: Some(block), owner: Owner::Context(context.clone()) };
        Self::of_object(raw, size, body, opaque)
    }

    /// A memory object in the bytes of another, with which it shares its record of use.
    #[track_caller]
    pub(super) fn view_of(
        parent: &Self,
        handle: Owned<kind::Memory>,
        size: usize,
        opaque: Opaque,
    ) -> Self {
        let (raw, whole, offset) = (handle.raw(), parent.clone(), parent.offset_in_block());
        let body = Body::Part { sub_buffer: Some(handle), whole, offset };
        Self::of_object(raw, size, body, Some(opaque))
    }

    #[track_caller]
    fn of_object(raw: RawHandle, size: usize, body: Body, opaque: Option<Opaque>) -> Self {
        let kind = match opaque {
            None => Kind::Buffer,
            Some(Opaque::Image(_)) => Kind::Image,
            Some(Opaque::Pipe) => Kind::Pipe,
        };
        let token = match &body {
            Body::Whole { owner, .. } => {
                owner.context().ledger().add_unpooled(size);
                Token::new(kind, size, &[owner.context().id()])
            }
            Body::Part { whole, .. } => Token::new(kind, 0, &[whole.id()]),
        };
        let alignment = match &body {
            Body::Whole { block, .. } => alignment_of(block.as_ref().map_or(0, |it| it.address)),
            Body::Part { whole, .. } => whole.0.alignment,
        };
        let (raw, opaque) = (Borrowed(raw), opaque.map(Box::new));
        let [blank, exported, has_had_weak] = Default::default();
        let inner = Inner {
            raw,
            size,
            is_svm: false,
            alignment,
            opaque,
            blank,
            exported,
            has_had_weak,
            watch: Default::default(),
            body,
            token,
        };
        Self(Arc::new(inner).into())
    }

    pub(super) fn import(handle: Owned<kind::Memory>) -> Result<Self> {
        let raw = handle.raw();
        // SAFETY: the object is alive, and keeps its context alive.
        let make = || unsafe {
            let context = Context::retain_raw(info!(clGetMemObjectInfo(raw, cl::CL_MEM_CONTEXT))?)?;
            let size = info!(clGetMemObjectInfo(raw, cl::CL_MEM_SIZE))?;
            let code = info!(clGetMemObjectInfo(raw, cl::CL_MEM_TYPE))?;
            let opaque = match ImageType::from_code(code) {
                Some(image_type) => Some(Opaque::Image(read_layout(&handle, image_type)?)),
                None => (code == cl::CL_MEM_OBJECT_PIPE).then_some(Opaque::Pipe),
            };
            let host: usize = info!(clGetMemObjectInfo(raw, cl::CL_MEM_HOST_PTR))?;
            let mut block = Block::new(Resource::Buffer(handle), size);
            block.address = host;
            Ok(Arc::clone(&Self::of_block(&context, block, opaque).0))
        };
        let memory = Self(BUFFERS.find_or(raw, make)?.into());
        memory.mark_exported();
        Ok(memory)
    }

    /// Like [`import`](Self::import), for one of the tables of `context`, which has this `size`.
    #[track_caller]
    pub(super) fn import_table(
        handle: Owned<kind::Memory>,
        context: &Context,
        size: usize,
    ) -> Result<Self> {
        let (raw, _caller) = (handle.raw(), PinnedCaller::new());
        let mut block = Block::new(Resource::Buffer(handle), size);
        block.is_table = true;
        let make = || Ok(Arc::clone(&Self::of_block(context, block, None).0));
        let memory = Self(BUFFERS.find_or(raw, make)?.into());
        memory.mark_exported();
        Ok(memory)
    }

    /// `clGetMemObjectInfo`, without the flags that clkeep has added.
    pub(crate) fn ask_info<T: Info>(&self, parameter: u32) -> Result<T> {
        let handle = self.object("clGetMemObjectInfo")?;
        // SAFETY: the object is alive, and the answer goes to a buffer of its own size.
        let ask = || unsafe { info!(clGetMemObjectInfo(handle, parameter)) };
        if let Some(answer) = self.info_without_guards(parameter) {
            return T::decode(&answer.to_ne_bytes()).map_or_else(ask, Ok);
        } else if parameter != cl::CL_MEM_FLAGS {
            return ask();
        }
        // SAFETY: as above.
        let flags: u64 = unsafe { info!(clGetMemObjectInfo(handle, parameter)) }?;
        T::decode(&(flags & !self.block().added_flags).to_ne_bytes()).map_or_else(ask, Ok)
    }

    /// Where it starts on the host, if it is a read-only buffer that lives there.
    pub(crate) fn read_only_host_address(&self) -> Option<RawHandle> {
        let whole = self.block().address;
        (whole != 0 && !self.is_svm() && self.is_read_only())
            .then(|| std::ptr::with_exposed_provenance_mut(whole + self.offset_in_block()))
    }

    /// Refuses from now on every transfer, fill, mapping and array operation that would write the
    /// allocation. This is for constants, and for a buffer that lives in read-only host memory.
    pub fn set_read_only(&self) {
        self.block().usage.lock().is_read_only = true;
    }

    /// Whether [`set_read_only`](Self::set_read_only) has been called.
    pub fn is_read_only(&self) -> bool {
        !is_forked() && self.block().usage.lock().is_read_only
    }

    /// The `cl_mem`, which SVM does not have.
    pub(super) fn object(&self, call: &'static str) -> Result<RawHandle> {
        if self.is_svm() {
            return Err(Error::refused(call, cl::CL_INVALID_MEM_OBJECT, "SVM is no memory object"));
        }
        Ok(self.raw())
    }

    /// Whether it is a buffer, SVM, an image or a pipe.
    #[inline]
    pub fn kind(&self) -> Kind {
        self.0.token.kind()
    }

    /// Whether it is a buffer or SVM, and so has byte offsets.
    #[inline]
    pub fn is_linear(&self) -> bool {
        self.0.opaque.is_none()
    }

    pub(crate) fn image_layout(&self) -> Option<&ImageLayout> {
        match self.0.opaque.as_deref()? {
            Opaque::Image(layout) => Some(layout),
            Opaque::Pipe => None,
        }
    }
}

/// Lets a newtype over [`Memory`] be made from a `cl_mem` of its kind.
macro_rules! driver_object {
    ($type:ident) => {
        $crate::handle::importable!($type);

        impl $type {
            fn import(handle: $crate::driver::Owned<$crate::driver::kind::Memory>) -> Result<Self> {
                Memory::import(handle)?.try_into()
            }
        }
    };
}

pub(super) use driver_object;
