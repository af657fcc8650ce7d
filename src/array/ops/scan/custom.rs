//! Scans whose input, operation and output are pieces of the user's C.
//!
//! The operation need not commute, so no reduction can give the chunks' totals. Instead `scan.cl` scans
//! each chunk into scratch memory, and then the chunks' last values. `scan_output.cl` joins the two.

use super::Chunks;
use super::division::Style;
use crate::array::codegen::params::{In, Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::ops::custom::call::Call;
use crate::array::ops::custom::code::{Code, Variant, piece};
use crate::array::ops::custom::{Argument, CType, Indices, KernelText, Signature};
use crate::array::{Array, DType, Error, Executor, Result};

parameters! {
    struct ScanCustom<'a> {
        chunks: Chunks<'a>,
        /// For the totals: the scanned chunks, each of which has `partial_length` items.
        partials: Option<In<'a>> = "value_t",
        partial_length: usize,
        call: &'a Call<'a>,
    }
}

parameters! {
    struct Output<'a> {
        partials: In<'a> = "value_t",
        totals: In<'a> = "value_t",
        chunk_length: usize,
        chunks: usize,
        call: &'a Call<'a>,
    }
}

/// The pieces of a [`Scan`]. Each sees the parameters, the types `scan_type` and `index_type`, and
/// `N`, the number of indices.
#[derive(Clone, Copy, Debug, Default)]
pub struct ScanCode<'a> {
    /// Declarations at the index `i`, for `input` and `starts_segment` to use.
    pub before_input: &'a str,
    /// An expression for the value at `i`. It is evaluated once for each.
    pub input: &'a str,
    /// An expression that tells whether a segment starts at `i`, whose value is `a`.
    pub starts_segment: Option<&'a str>,
    /// An expression that joins `a` to the later `b`. It is associative, and need not commute. If
    /// `across_seg_boundary` is true, it should give `b` alone.
    pub combine: &'a str,
    /// An initialiser for `prev_item` at the start of a segment. It is never joined to anything.
    pub neutral: Option<&'a str>,
    /// Statements for each `i`, which run once all input has been read. They see its result `item`, the
    /// one before as `prev_item`, and the last of all as `last_item`.
    pub output: &'a str,
    /// The integer type of `i`. By default it is `int`, or `long` where that is too small.
    pub index_type: Option<DType>,
    /// Whether one work-item does everything, which tells faults in the pieces from those of parallelism.
    pub is_serial: bool,
}

/// Running totals over the indices `i` from zero, in segments or not.
///
/// ```
/// use clkeep::array::custom::{Indexing, Parameter, Scan, ScanCode, Signature};
/// use clkeep::array::{DType::Int32, Executor};
/// # use clkeep::{Context, Device, MemoryPool, Queue};
/// # let queue = Queue::new(&Context::new(&[Device::preferred()?])?)?;
/// # let pool = MemoryPool::for_queue(&queue)?;
/// # let on = Executor::new(&queue, &pool);
///
/// let kept = Parameter::in_out("kept", Int32).indexed(Indexing::Free);
/// let keep_odd = Scan::new(
///     Signature::new("keep_odd", [Parameter::input("x", Int32), kept]),
///     Int32,
///     ScanCode {
///         input: "x[i] & 1",
///         combine: "a + b",
///         neutral: Some("0"),
///         output: "if (item != prev_item) kept[prev_item] = x[i]",
///         ..Default::default()
///     },
/// )?;
/// let (x, kept) = (on.from_slice(&[4, 7, 2, 9])?, on.zeros(&[4], Int32)?);
/// // SAFETY: `prev_item` counts elements before `i`, so it is an index of `kept`, and no two share it.
/// unsafe { keep_odd.run(&on, &[(&x).into(), (&kept).into()], None) }?;
/// assert_eq!(on.to_vec::<i32>(&kept)?, [7, 9, 0, 0]);
/// # Ok::<(), clkeep::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Scan {
    code: Code,
    /// A value, with its flags if there are segments. The size may be more than C gives it.
    item: CType,
    index_type: Option<DType>,
    is_serial: bool,
}

// The numbers of the kernels.
const CHUNKS: usize = 0;
const TOTALS: usize = 1;
const OUTPUT: usize = 2;

impl Scan {
    /// Puts the kernels together for values of the type `ty`. Nothing is compiled yet.
    pub fn new(signature: Signature, ty: impl Into<CType>, code: ScanCode) -> Result<Self> {
        let (ty, ScanCode { index_type, is_serial, .. }): (CType, _) = (ty.into(), code);
        if let Some(other) = index_type.filter(|dtype| !dtype.is_integer()) {
            return Err(Error::Type(format!("the indices of a scan are integers, not {other}")));
        }
        let functions = functions(&signature, &ty.spelling()?, code);
        let names = ["chunks", "totals", "output"].map(|step| format!("{}_{step}", signature.name));
        let whole = Code::new(signature, names.into(), Some(&ty), &functions)?;
        // The flags are padded to the value's alignment, which divides its size.
        let with_flags = ty.size() + (1 << ty.size().trailing_zeros()).max(2);
        let item = match (code.starts_segment, u32::try_from(with_flags)) {
            (None, _) => ty,
            (Some(_), Ok(size)) => CType::named("clk_item", size),
            (Some(_), Err(_)) => return Err(Error::Type(format!("{ty} is too large to scan"))),
        };
        Ok(Scan { code: whole, item, index_type, is_serial })
    }

    /// Enqueues the scan of `count` indices, by default those of the first array.
    ///
    /// # Safety
    /// As for [`Elementwise::run`](crate::array::custom::Elementwise::run).
    #[track_caller]
    pub unsafe fn run(
        &self,
        on: &Executor,
        arguments: &[Argument],
        count: Option<usize>,
    ) -> Result<()> {
        crate::profile::note_line();
        let mut call = Call::new(&self.code.signature, arguments, count.map(Indices::up_to))?;
        let count = call.indices.count;
        let index_type = self.index_type_for(count)?;
        if count == 0 {
            return Ok(());
        }
        call.size = count;
        let style = self.style(on);
        let variant = self.variant(on, index_type);
        let compile = |kernel| self.code.compile(on, &variant, kernel);
        let (first, last) = (compile(CHUNKS)?, compile(OUTPUT)?);
        let chunk_length = match (style, style.chunk_length(on, first.width, count, count)) {
            _ if self.is_serial => count,
            // One work-item scans the totals, so they should be no more than a chunk has.
            (Style::Columns(_), length) => length.max(count.isqrt()),
            (_, length) => length,
        };
        let chunks = count.div_ceil(chunk_length);
        let second = (chunks > 1).then(|| compile(TOTALS)).transpose()?;
        let partials = on.output(&[count], self.item.dtype())?;
        let totals =
            (chunks > 1).then(|| on.output(&[chunks - 1], self.item.dtype())).transpose()?;

        call.run(on, |call| {
            let scan = |output, own_length, partials| ScanCustom {
                chunks: Chunks::of_row(output, own_length),
                partials,
                partial_length: chunk_length,
                call,
            };
            let output = Output {
                partials: In(&partials),
                totals: In(totals.as_ref().unwrap_or(&partials)),
                chunk_length,
                chunks,
                call,
            };
            // SAFETY: each kernel fills its scratch array and reads those before it, as far as they
            // go. The caller vouches for the pieces.
            unsafe {
                let groups = style.groups(on, first.width, chunks, [chunk_length, 1]);
                on.launch_groups(&first, groups, &scan(&partials, chunk_length, None))?;
                if let (Some(second), Some(totals)) = (&second, &totals) {
                    on.launch_groups(second, 1, &scan(totals, chunks - 1, Some(In(&partials))))?;
                }
                on.launch_groups(&last, chunks, &output)
            }
        })
    }

    /// The kernels that scan the chunks, scan their totals, and run the output statements.
    pub fn kernels(&self, on: &Executor) -> Result<Vec<KernelText>> {
        self.code.kernels(on, &self.variant(on, self.index_type_for(0)?))
    }

    /// Compiles those, so that faults in the code show now.
    #[track_caller]
    pub fn compile(&self, on: &Executor) -> Result<()> {
        crate::profile::note_line();
        self.code.compile(on, &self.variant(on, self.index_type_for(0)?), CHUNKS).map(drop)
    }

    fn index_type_for(&self, count: usize) -> Result<DType> {
        let holds =
            |dtype: DType| dtype.integer_range().is_some_and(|(_, most)| count as i128 <= most);
        match self.index_type {
            None => Ok(if holds(DType::Int32) { DType::Int32 } else { DType::Int64 }),
            Some(dtype) if holds(dtype) => Ok(dtype),
            Some(dtype) => {
                Err(Error::Value(format!("{count} elements are too many for index_dtype={dtype}")))
            }
        }
    }

    fn style(&self, on: &Executor) -> Style {
        let (size, tuning) = (self.item.size(), on.tuning());
        let suits_tiles = size <= tuning.custom_largest_in_tiles && !self.item.is_lost_in_rows(on);
        match suits_tiles && !on.is_cpu() && !self.is_serial {
            true => Style::Tiles(size.max(tuning.custom_smallest_in_tiles)),
            false => Style::Columns(1),
        }
    }

    fn variant(
        &self,
        on: &Executor,
        index_type: DType,
    ) -> Variant<(Style, DType), impl Fn(&mut Source, usize, usize)> {
        let style = self.style(on);
        let write = move |source: &mut Source, kernel, width| {
            if kernel == CHUNKS {
                let index_type = source.ty(index_type);
                source.define_for_user("CLK_INDEX_TYPE", &index_type);
            }
            source.users_element("value", "clk_item");
            source.push("#define combine(a, b) clk_combine(CLK_ARGS a, b, clk_size)");
            if kernel == OUTPUT {
                source.parameters::<Output>();
                source.push("#define scan_output CLK_KERNEL_NAME");
                source.push("#define OUTPUT(i, a, b, c) clk_output(CLK_ARGS i, a, b, c, clk_size)");
                return source.push(include_str!("scan_output.cl"));
            }
            source.parameters::<ScanCustom>();
            source.push(match kernel {
                TOTALS => "#define INPUT(at) partials[((at) + 1) * plan.partial_length - 1]",
                _ => "#define INPUT(at) clk_input(CLK_ARGS at, clk_size)",
            });
            source.push(WITHOUT_IDENTITY);
            style.write(on, source, width);
        };
        let widest = if self.is_serial { 1 } else { on.tuning().group_width };
        Variant { key: (style, index_type), widest, write }
    }
}

impl<'a> Chunks<'a> {
    /// For chunks of one row that each start anew.
    fn of_row(output: &'a Array, chunk_length: usize) -> Self {
        let length = output.len();
        Chunks {
            output: Out(output),
            carries: None,
            are_carries_running: false,
            wrapped: None,
            output_pitch: length,
            outer: 1,
            rows_each: 1,
            length,
            inner: 1,
            chunk_length,
            chunks: length.div_ceil(chunk_length),
        }
    }
}

/// What `scan.cl` needs for an operation that may have no identity, and that must not see made-up values.
const WITHOUT_IDENTITY: &str = "#define scan CLK_KERNEL_NAME
#define CHECKED 0
#define CARRIES 0
#define IDENTITY clk_placeholder()
#define JOIN(has_a, a, has_b, b) (!(has_b) ? (a) : !(has_a) ? (b) : combine(a, b))
#define JOIN_PARAMETERS CLK_PARAMS const long clk_size,
#define JOIN_ARGUMENTS CLK_ARGS clk_size,";

/// The user's pieces as functions. Inner blocks let the parameters have any names.
fn functions(signature: &Signature, ty: &str, code: ScanCode) -> String {
    format!(
        "typedef {ty} scan_type;
typedef CLK_INDEX_TYPE index_type;
#define CLK_SEGMENTED {segmented}

#if CLK_SEGMENTED
typedef struct {{
    scan_type clk_value;
    uchar clk_starts;   // A segment starts at this index.
    uchar clk_crosses;  // One starts among the indices that the value covers.
}} clk_item;
#define CLK_VALUE(of) of.clk_value
#else
typedef scan_type clk_item;
#define CLK_VALUE(of) of
#endif

static inline clk_item clk_placeholder(void)
{{
    const union {{ uchar clk_bytes[sizeof(clk_item)]; clk_item clk_zero; }} clk_both = {{{{0}}}};
    return clk_both.clk_zero;
}}

static inline clk_item clk_input(CLK_PARAMS const index_type i, long clk_count)
{{
    {n}
    clk_item clk_result;
    {{{before_input}
        CLK_VALUE(clk_result) = ({input});
#if CLK_SEGMENTED
        {{
            {a}
            clk_result.clk_starts = clk_result.clk_crosses = ({starts_segment}) ? 1 : 0;
        }}
#endif
    }}
    return clk_result;
}}

static inline clk_item clk_combine(CLK_PARAMS clk_item clk_left, clk_item clk_right, long clk_count)
{{
    {n}
    {{
#if CLK_SEGMENTED
        const bool across_seg_boundary = clk_right.clk_crosses;
        clk_right.clk_crosses |= clk_left.clk_crosses;
#else
        const bool across_seg_boundary = false;
#endif
        scan_type a = CLK_VALUE(clk_left), b = CLK_VALUE(clk_right);
        CLK_VALUE(clk_right) = ({combine});
    }}
    return clk_right;
}}

static inline void clk_output(
    CLK_PARAMS const index_type i, clk_item clk_this, clk_item clk_before, clk_item clk_last,
    long clk_count)
{{
    {n}
    scan_type clk_previous = {neutral};
#if CLK_SEGMENTED
    if (!clk_this.clk_starts)
#endif
    if (i > 0)
        clk_previous = CLK_VALUE(clk_before);
    {{
        scan_type item = CLK_VALUE(clk_this), prev_item = clk_previous, last_item = CLK_VALUE(clk_last);
        {{{output};
        }}
    }}
}}
",
        segmented = u8::from(code.starts_segment.is_some()),
        n = signature.unless_taken("N", "const index_type N = clk_count;"),
        a = signature.unless_taken("a", "const scan_type a = CLK_VALUE(clk_result);"),
        before_input = piece("before_input", code.before_input),
        input = piece("input", code.input),
        starts_segment = piece("starts_segment", code.starts_segment.unwrap_or("false")),
        combine = piece("combine", code.combine),
        neutral = piece("neutral", code.neutral.unwrap_or("CLK_VALUE(clk_this)")),
        output = piece("output", code.output),
    )
}
