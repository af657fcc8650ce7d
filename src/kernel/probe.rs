//! Asks the compiler what a program's own type names stand for, with a kernel that reports on them.

use std::ptr::{null, null_mut};

use opencl_sys as cl;

use super::discovery::unless_unsupported;
use super::layout::{TypeInfo, TypeLayout};
use super::{NumberKind, NumberType, ObjectType};
use crate::blocking::block;
use crate::context::Context;
use crate::device::Device;
use crate::disk_cache;
use crate::driver::{Owned, checked, create, kind};
use crate::error::Result;
use crate::program::{BareProgram, Recipe};
use crate::queue::{QueueProperties, bare_queue};

/// How much of a struct is looked at.
const SAMPLE_BYTES: usize = 1024;
const HEADER_BYTES: usize = size_of::<[u32; 4]>();
const REPORT_BYTES: usize = HEADER_BYTES + 2 * SAMPLE_BYTES;
/// The value of every scalar in each sample, and its bits as a `half`. Padding may hold anything, but
/// hardly the right bytes in both.
const FILLINGS: [(i8, u16); 2] = [(-3, 0xc200), (5, 0x4500)];

/// A type's name, and whether a parameter points to it or takes it by value.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Question {
    pub(super) name: String,
    pub(super) is_target: bool,
}

/// What the probe says of one type.
struct Report {
    info: TypeInfo,
    /// Whether it is a struct or a union.
    is_record: bool,
}

/// What the names mean at the end of one unit of a program. It is an
/// [`Error::Build`](crate::Error::Build) if the compiler cannot say that of each.
pub(super) fn ask(
    context: &Context,
    recipe: &Recipe,
    unit: usize,
    questions: &[Question],
) -> Result<Vec<TypeInfo>> {
    let (device, addition, own) = (recipe.device(context), source(questions), &recipe.units[unit]);
    let reports_after = |prefix: &str| {
        let find_out = || {
            let edit =
                |at, text: &str| [prefix, text, if at == unit { &addition } else { "" }].concat();
            run(context, device, &recipe.make_twin(context, false, edit)?, questions.len())
        };
        let bytes = match own.may_read_files() {
            true => find_out(),
            false => disk_cache::remembered(device, &(own, prefix, &addition), find_out),
        };
        bytes.map(|bytes| bytes.as_chunks().0.iter().map(read).collect::<Vec<_>>())
    };
    let mut reports = reports_after("")?;
    let may_have_unions = own.may_read_files() || own.texts().any(|text| text.contains("union"));
    if may_have_unions && reports.iter().any(|report| report.is_record) {
        // A sample shows only the first member of a union, however deep that lies. So a type has one
        // if it changes when unions become structs. If that does not compile, any may have one.
        let spread =
            unless_unsupported(reports_after("#define union struct\n"))?.unwrap_or_default();
        for (at, report) in reports.iter_mut().enumerate().filter(|(_, it)| it.is_record) {
            if let TypeInfo::Data(layout) = &mut report.info
                && !matches!(spread.get(at), Some(Report { info: TypeInfo::Data(it), .. }) if it == layout)
            {
                layout.scalars.clear();
            }
        }
    }
    Ok(reports.into_iter().map(|report| report.info).collect())
}

fn source(questions: &[Question]) -> String {
    let (mut samples, mut reports) = (String::new(), String::new());
    for (index, Question { name, is_target }) in questions.iter().enumerate() {
        // The name is the compiler's, which a later macro must not replace.
        let own_name = name.rsplit(' ').next().unwrap_or(name);
        let role = if *is_target { "TARGET" } else { "VALUE" };
        samples += &format!("#undef {own_name}\nCLK_DESCRIBE_{role}({index}, {name})\n");
        reports += &format!("CLK_REPORT({index}, {name})\n");
    }
    let [first, second] = FILLINGS.map(|(value, _)| format!("{value},").repeat(SAMPLE_BYTES));
    format!(
        "\n\n#define CLK_SAMPLE_BYTES {SAMPLE_BYTES}\n#define CLK_FIRST_FILLING {first}\n\
         #define CLK_SECOND_FILLING {second}\n{}{samples}\
         __kernel void clk_probe(__global uint *clk_out) {{\n{reports}}}\n",
        include_str!("probe.cl"),
    )
}

/// Runs the probe on bare handles, so that it leaves no trace in the audit or in the user's queues.
fn run(context: &Context, device: &Device, twin: &BareProgram, count: usize) -> Result<Vec<u8>> {
    let queue = bare_queue(context, device, QueueProperties::empty())?;
    let mut reports = vec![0u8; count * REPORT_BYTES];
    let (size, host) = (reports.len(), reports.as_mut_ptr().cast());
    // SAFETY: no other thread has the twin, and the new objects are ours. The kernel writes `count`
    // reports, for which the buffer and the vector have room, and the read blocks.
    block(|| unsafe {
        let flags = cl::CL_MEM_READ_WRITE | cl::CL_MEM_COPY_HOST_PTR;
        let buffer: Owned<kind::Memory> =
            Owned::adopt(create!(clCreateBuffer(context.raw(), flags, size, host))?)?;
        let kernel: Owned<kind::Kernel> =
            Owned::adopt(create!(clCreateKernel(twin.raw(), c"clk_probe".as_ptr()))?)?;
        let (queue, out, one) = (queue.raw(), buffer.raw(), &1usize);
        checked!(clSetKernelArg(kernel.raw(), 0, size_of_val(&out), (&raw const out).cast()))?;
        let (no_waits, no_event) = (null(), null_mut());
        checked!(clEnqueueNDRangeKernel(
            queue,
            kernel.raw(),
            1,
            null(),
            one,
            one,
            0,
            no_waits,
            no_event
        ))?;
        checked!(clEnqueueReadBuffer(queue, out, cl::CL_TRUE, 0, size, host, 0, no_waits, no_event))
    })?;
    Ok(reports)
}

fn read(report: &[u8; REPORT_BYTES]) -> Report {
    let (header, samples) = report.split_at(HEADER_BYTES);
    let [class, size, is_unsigned, is_record] = bytemuck::pod_read_unaligned::<[u32; 4]>(header);
    let size = size as usize;
    let scalar = |kind, width| TypeInfo::Data(TypeLayout::of(NumberType { kind, width, lanes: 1 }));
    let info = match class {
        2 => scalar(NumberKind::Float, 2),
        3 => TypeInfo::Object(ObjectType::Sampler),
        4 => TypeInfo::Object(ObjectType::Queue),
        _ if class == 1 || size == 0 => TypeInfo::Anything,
        _ if is_unsigned != 0 => scalar(NumberKind::Unsigned, size),
        _ => {
            let (first, second) = samples.split_at(SAMPLE_BYTES);
            let scalars =
                scalars_in([first, second].map(|sample| &sample[..size.min(SAMPLE_BYTES)]));
            let knows_signs = is_record == 0 && scalars.len() == 1;
            TypeInfo::Data(TypeLayout { size, scalars, is_complex: false, knows_signs })
        }
    };
    Report { info, is_record: is_record != 0 }
}

/// Finds the scalars in the two samples of a type.
fn scalars_in(samples: [&[u8]; 2]) -> Vec<(usize, NumberType)> {
    use NumberKind::{Float, Signed};
    // The longest come first, since a short integer may be the start of a long one.
    let candidates = FILLINGS.map(|(value, half)| {
        [
            (Signed, i64::from(value).to_ne_bytes().to_vec()),
            (Float, f64::from(value).to_ne_bytes().to_vec()),
            (Signed, i32::from(value).to_ne_bytes().to_vec()),
            (Float, f32::from(value).to_ne_bytes().to_vec()),
            (Signed, i16::from(value).to_ne_bytes().to_vec()),
            (Float, half.to_ne_bytes().to_vec()),
            (Signed, value.to_ne_bytes().to_vec()),
        ]
    });
    let (mut scalars, mut at) = (Vec::new(), 0);
    while at < samples[0].len() {
        let found = candidates[0].iter().zip(&candidates[1]).find(|((_, first), (_, second))| {
            samples[0][at..].starts_with(first) && samples[1][at..].starts_with(second)
        });
        let scalar = found.map(|((kind, bytes), _)| NumberType {
            kind: *kind,
            width: bytes.len(),
            lanes: 1,
        });
        scalars.extend(scalar.map(|scalar| (at, scalar)));
        at += scalar.map_or(1, |scalar| scalar.width);
    }
    scalars
}
