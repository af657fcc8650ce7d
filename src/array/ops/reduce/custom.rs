//! Reductions whose elements, and whose way of merging them, are pieces of the user's C.

use smallvec::smallvec;

use super::division::{CpuForm, Loops, Share};
use super::pass::{Merge, write_cpu_kernel, write_gpu_kernel};
use crate::array::codegen::args::IndexWidth;
use crate::array::codegen::params::{In, RestIsIdle, parameters};
use crate::array::codegen::source::Source;
use crate::array::codegen::walk::Walk;
use crate::array::ops::custom::call::Call;
use crate::array::ops::custom::code::{Code, Variant, piece};
use crate::array::ops::custom::{Argument, CType, Indices, KernelText, Signature};
use crate::array::{Array, Error, Executor, Result};

parameters! {
    struct MergeCustom<'a> {
        merge: Merge<'a>,
        /// The results of the pass before. The first pass maps indices instead.
        partials: Option<In<'a>> = "value_t",
        first_index: isize,
        is_later_pass: RestIsIdle,
        call: &'a Call<'a>,
    }
}

/// The pieces of a [`Reduce`]. Each sees the parameters.
#[derive(Clone, Copy, Debug)]
pub struct ReduceCode<'a> {
    /// An expression for the value at the `long i`. It also sees `n`, the length of the first array.
    pub map: &'a str,
    /// An expression that merges the values `a` and `b`. It is associative and commutative.
    pub combine: &'a str,
    /// An initialiser for the value that merging ignores.
    pub neutral: &'a str,
}

/// Maps each index `i` to a value, and merges those into one. The same input on the same device
/// gives the same result.
#[derive(Clone, Debug)]
pub struct Reduce {
    code: Code,
    ty: CType,
}

impl Reduce {
    /// Puts the kernels together for values of the type `ty`. Nothing is compiled yet.
    pub fn new(signature: Signature, ty: impl Into<CType>, code: ReduceCode) -> Result<Self> {
        let ty: CType = ty.into();
        // The parameters may have the names `a` and `b`.
        let functions = format!(
            "typedef {name} clk_value;

static inline clk_value clk_neutral(CLK_PARAMS long clk_size)
{{
    clk_value clk_result = {neutral};
    return clk_result;
}}

static inline clk_value clk_map(CLK_PARAMS long i, long clk_size)
{{
    {n}
    return ({map});
}}

static inline clk_value clk_combine(CLK_PARAMS clk_value clk_left, clk_value clk_right)
{{
    {{
        clk_value a = clk_left, b = clk_right;
        return ({combine});
    }}
}}
",
            name = ty.spelling()?,
            n = signature.unless_taken("n", "const long n = clk_size;"),
            neutral = piece("neutral", code.neutral),
            map = piece("map", code.map),
            combine = piece("combine", code.combine),
        );
        let names = [1, 2].map(|stage| format!("{}_stage{stage}", signature.name));
        Ok(Reduce { code: Code::new(signature, names.into(), Some(&ty), &functions)?, ty })
    }

    /// Merges the values at `indices`, by default those of the first array, into an array of rank
    /// zero. With no indices it holds the neutral value.
    ///
    /// # Safety
    /// As for [`Elementwise::run`](crate::array::custom::Elementwise::run).
    #[track_caller]
    pub unsafe fn run(
        &self,
        on: &Executor,
        arguments: &[Argument],
        indices: Option<Indices>,
    ) -> Result<Array> {
        let out = on.output(&[], self.ty.dtype())?;
        // SAFETY: the caller's promise.
        unsafe { self.run_into(on, &out, arguments, indices) }.map(|()| out)
    }

    /// Like [`run`](Self::run), into an array that has one such value.
    ///
    /// # Safety
    /// As for `run`.
    #[track_caller]
    pub unsafe fn run_into(
        &self,
        on: &Executor,
        out: &Array,
        arguments: &[Argument],
        indices: Option<Indices>,
    ) -> Result<()> {
        crate::profile::note_line();
        let ty = &self.ty;
        if out.len() != 1 || out.dtype().size() != ty.size() || !ty.can_view(out.dtype()) {
            let (length, dtype) = (out.len(), out.dtype());
            return Err(Error::Value(format!(
                "out must be one element of {ty}, not {length} of {dtype}"
            )));
        }
        out.check_writable()?;
        let call = Call::new(&self.code.signature, arguments, indices)?;
        // SAFETY: the caller's promise.
        let aside = call.run(on, |call| unsafe { self.merge(on, out, call) })?;
        // This comes last, as `out` may be part of an argument that was copied back.
        aside.map_or(Ok(()), |value| on.assign(out, &value.reshape(out.shape())?))
    }

    /// Runs all passes. The last fills `out`, or if the code could reach that, the array returned.
    ///
    /// # Safety
    /// As for `run`.
    #[track_caller]
    unsafe fn merge(&self, on: &Executor, out: &Array, call: &Call) -> Result<Option<Array>> {
        let on = &self.tune(on);
        let tuning = on.tuning();
        let Indices { start, mut step, count: mut length } = call.indices;
        let variant = self.variant(on, step != 1);
        let mut partials: Option<Array> = None;
        loop {
            let launcher = self.code.compile(on, &variant, partials.is_some().into())?;
            // The one operand's offsets are the distances of the indices from the first.
            let reduced =
                Walk { shape: smallvec![length], strides: smallvec![smallvec![step as isize]] };
            let loops = Loops { kept: Walk::flat(1, 1), reduced };
            let units = on.limits().compute_units;
            let mut division = match on.is_cpu() {
                true => loops.divide_for_cpu(tuning, Share::Along, units),
                false => loops.divide_for_gpu(tuning, launcher.width, self.at_once(on), units),
            };
            if on.is_cpu() {
                // There are a quarter as many lanes, and each should take no more roundings.
                division.chunk_length /= 4;
            }
            let chunks = length.div_ceil(division.chunk_length).max(1);
            let is_direct = chunks == 1 && !call.uses_memory_of(out);
            let values = if is_direct { out.clone() } else { on.output(&[chunks], out.dtype())? };
            let parameters = MergeCustom {
                merge: Merge::new(&values, &loops, division),
                partials: partials.as_ref().map(In),
                first_index: start as isize,
                is_later_pass: RestIsIdle(partials.is_some()),
                call,
            };
            // SAFETY: each chunk's result is written once, a later pass reads just those, and the
            // caller vouches for the pieces.
            unsafe { on.launch_groups(&launcher, chunks, &parameters) }?;
            match chunks {
                1 => return Ok((!is_direct).then_some(values)),
                _ => (partials, step, length) = (Some(values), 1, chunks),
            }
        }
    }

    /// The kernels of the first pass, for indices with a step of one, and of the later passes.
    pub fn kernels(&self, on: &Executor) -> Result<Vec<KernelText>> {
        let on = &self.tune(on);
        self.code.kernels(on, &self.variant(on, false))
    }

    /// Compiles those, so that faults in the code show now.
    #[track_caller]
    pub fn compile(&self, on: &Executor) -> Result<()> {
        crate::profile::note_line();
        let on = &self.tune(on);
        self.code.compile(on, &self.variant(on, false), 0).map(drop)
    }

    /// The kernel for CPUs cannot do without a row of values.
    fn tune<'a>(&self, on: &Executor<'a>) -> Executor<'a> {
        if self.ty.is_lost_in_rows(on) { on.with_cpu_kernels(false) } else { *on }
    }

    /// How many values a work-item holds side by side. Each may be a copy of the user's code.
    fn at_once(&self, on: &Executor) -> usize {
        let tuning = on.tuning();
        match (on.is_cpu(), self.ty.size() <= tuning.custom_largest_in_rows) {
            (true, true) => tuning.reduce_lanes / 4,
            (true, false) => tuning.reduce_lanes / 16,
            (false, true) if !self.ty.is_lost_in_rows(on) => tuning.reduce_batch / 4,
            (false, _) => 1,
        }
    }

    /// The first kernel maps indices, and the second merges partial results.
    fn variant(
        &self,
        on: &Executor,
        has_step: bool,
    ) -> Variant<bool, impl Fn(&mut Source, usize, usize)> {
        let (is_cpu, at_once, tuning) = (on.is_cpu(), self.at_once(on), on.tuning());
        let write = move |source: &mut Source, kernel, _| {
            source.walks(1, IndexWidth::Wide);
            source.define("KEPT_RANK", 1usize);
            source.define("REDUCED_RANK", 1usize);
            source.users_element("value", "clk_value");
            source.parameters::<MergeCustom>();
            source.push(
                "#define reduce CLK_KERNEL_NAME
#define IDENTITY clk_neutral(CLK_ARGS clk_size)
#define combine(a, b) clk_combine(CLK_ARGS a, b)",
            );
            source.push(match kernel {
                0 => "#define ELEMENT(at) clk_map(CLK_ARGS plan.first_index + at(0), clk_size)",
                _ => "#define ELEMENT(at) partials[at(0)]",
            });
            let unit_steps = u8::from(kernel > 0 || !has_step);
            let along = CpuForm {
                share: Share::Along,
                unit_steps,
                zero_steps: 0,
                double_steps: 0,
                shared_rows: 0,
            };
            // The user's code may write, so it runs once for each element.
            match is_cpu {
                true => write_cpu_kernel(source, along, at_once, tuning),
                false => write_gpu_kernel(source, at_once, 1),
            }
        };
        // Drivers take some local memory for themselves.
        let fitting = (on.limits().local_mem_size * 3 / 4 / self.ty.size()).max(1);
        Variant { key: has_step, widest: on.tuning().group_width.min(fitting), write }
    }
}
