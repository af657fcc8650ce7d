//! How kernels hold an element, and how they load and store it.
//!
//! An element has a *stored* type, which pointers into an array point to, and a *computed* type,
//! which variables and operations use. Every kernel that computes on elements goes between the two
//! by the code here. Kernels that only move elements use [`DType::bits`], and convert nothing.
//!
//! The two differ for float16, which needs no extension of OpenCL this way: see `half.cl`.

use super::source::Source;
use crate::array::{DType, Kind};

/// The code for the element at `index` from `pointer`, in its computed type.
pub(crate) fn load(dtype: DType, pointer: &str, index: &str) -> String {
    if dtype == DType::Float16 {
        return format!("vload_half(0, (global const half *)(({pointer}) + ({index})))");
    }
    // Without the outer brackets, a cast to a vector type would take `(pointer)` for its elements.
    tidy(dtype, format!("(({pointer})[{index}])"))
}

/// The places of the two parts of that element, if it is complex. A CPU's compiler makes vectors only of
/// a loop that has none, and so of none that loads such an element whole.
pub(crate) fn parts(dtype: DType, pointer: &str, index: &str) -> Option<[String; 2]> {
    let real = if dtype.needs_fp64() { "double" } else { "float" };
    let part = |part| format!("((global {real} *)(({pointer}) + ({index})))[{part}]");
    (dtype.kind() == Kind::Complex).then(|| [0, 1].map(part))
}

/// Like [`load`], but it takes a complex element by its [`parts`].
pub(crate) fn load_by_parts(dtype: DType, pointer: &str, index: &str) -> String {
    let Some([real, imaginary]) = parts(dtype, pointer, index) else {
        return load(dtype, pointer, index);
    };
    format!("({})({real}, {imaginary})", if dtype.needs_fp64() { "double2" } else { "float2" })
}

/// The code that stores `value`, of the computed type, at `index` from `pointer`.
pub(crate) fn store(dtype: DType, pointer: &str, index: &str, value: &str) -> String {
    if dtype == DType::Float16 {
        let place = format!("(global half *)(({pointer}) + ({index}))");
        return format!("vstore_half_rte((float)({value}), 0, {place})");
    }
    format!("(({pointer})[{index}] = ({value}))")
}

/// The code for one element of a vector that [`Source::load_vector`] gave.
pub(crate) fn lane(dtype: DType, vector: &str, lane: usize) -> String {
    tidy(dtype, format!("{vector}.s{lane:x}"))
}

/// Any non-zero byte is a true bool, but operations rely on it being one.
fn tidy(dtype: DType, element: String) -> String {
    if dtype == DType::Bool { format!("(uchar)({element} != 0)") } else { element }
}

/// The type in which a kernel adds up products of `dtype`, before it stores the sum as `dtype`.
pub(crate) fn accumulator(dtype: DType) -> DType {
    match dtype.kind() {
        // Signed integers wrap as unsigned ones do.
        Kind::Signed | Kind::Unsigned if dtype.size() <= 4 => DType::UInt32,
        Kind::Signed => DType::UInt64,
        Kind::Float if dtype.size() <= 4 => DType::Float32,
        _ => dtype,
    }
}

impl Source {
    /// The computed type of `dtype`. A bool is a `uchar`; a complex number is a vector of two parts.
    pub fn ty(&mut self, dtype: DType) -> String {
        self.note_type(dtype);
        let name = match dtype {
            DType::Bool | DType::UInt8 => "uchar",
            DType::Int8 => "char",
            DType::Int16 => "short",
            DType::Int32 => "int",
            DType::Int64 => "long",
            DType::UInt16 => "ushort",
            DType::UInt32 => "uint",
            DType::UInt64 => "ulong",
            DType::Float16 | DType::Float32 => "float",
            DType::Float64 => "double",
            DType::Complex64 => "float2",
            DType::Complex128 => "double2",
            DType::Opaque(size) => {
                let name = format!("bytes{size}_t");
                if self.is_first_use(&name) {
                    let word = DType::Opaque(1 << size.trailing_zeros().min(3)).bits();
                    let (count, word) = (size as usize / word.size(), self.ty(word));
                    self.push(&format!("typedef struct {{ {word} words[{count}]; }} {name};"));
                }
                return name;
            }
        };
        name.into()
    }

    /// The stored type of `dtype`. Only the casts in loads and stores name `half`.
    pub fn stored_ty(&mut self, dtype: DType) -> String {
        self.ty(if dtype == DType::Float16 { dtype.bits() } else { dtype })
    }

    /// The code for the float16 that is nearest to `value`, a `float` or a `double`.
    pub fn round_to_half(&mut self, value: &str, from: DType) -> String {
        if self.is_first_use("half.cl") {
            self.push(include_str!("half.cl"));
        }
        if from != DType::Float64 {
            return format!("round_to_half((float)({value}))");
        }
        if self.is_first_use("round_to_odd") {
            // Of two floats round `x`, the odd one is never halfway between halves.
            self.push(
                "float round_to_odd(double x) {
                    const float near = (float)x;
                    const double rest = fabs(x) - fabs((double)near);
                    const int bits = as_int(near);
                    return bits & 1 ? near : as_float(bits + (rest > 0) - (rest < 0));
                }",
            );
        }
        format!("round_to_half(round_to_odd({value}))")
    }

    /// The code for a vector of `lanes` elements from `pointer`, which is aligned for it.
    pub fn load_vector(&mut self, dtype: DType, lanes: usize, pointer: &str) -> String {
        if dtype == DType::Float16 {
            return format!("vloada_half{lanes}(0, (global const half *){pointer})");
        }
        format!("*(global const {}{lanes} *){pointer}", self.stored_ty(dtype))
    }

    /// The code that stores `values` as one vector at `pointer`, which is aligned for it.
    pub fn store_vector(&mut self, dtype: DType, pointer: &str, values: &[String]) -> String {
        if dtype == DType::Float16 {
            let (lanes, values) = (values.len(), values.join(", "));
            return format!(
                "vstorea_half{lanes}_rte((float{lanes})({values}), 0, (global half *){pointer})"
            );
        }
        let ty = format!("{}{}", self.stored_ty(dtype), values.len());
        format!("*(global {ty} *){pointer} = ({ty})({})", values.join(", "))
    }

    /// Gives a `.cl` file the types `{name}_t` and `stored_{name}_t`, and the macros
    /// `load_{name}(pointer, index)` and `store_{name}(pointer, index, value)`.
    pub fn element(&mut self, name: &str, dtype: DType) {
        let (computed, stored) = (self.ty(dtype), self.stored_ty(dtype));
        self.declare_element(name, dtype, &computed, &stored);
    }

    /// Gives a `.cl` file `vector_t`, which has `LANES` of `lane_t`, their `LANE_NUMBERS`, and
    /// `load_vector` and `store_vector`, which need no alignment.
    pub fn vectors(&mut self, dtype: DType, lanes: usize) {
        let (lane, size) = (self.ty(dtype), dtype.size());
        self.define("LANES", lanes);
        let numbers = Vec::from_iter((0..lanes).map(|at| at.to_string())).join(", ");
        self.push(&format!("#define LANE_NUMBERS ((vector_t)({numbers}))"));
        // PoCL's `vload` and `vstore` move a wide vector in several pieces.
        self.push(&format!(
            "typedef {lane} lane_t;\ntypedef {lane}{lanes} vector_t;\n\
             typedef struct __attribute__((packed, aligned({size}))) {{ vector_t lanes; }} loose_t;\n\
             #define load_vector(index, pointer) ((__global const loose_t *)(pointer))[index].lanes\n\
             #define store_vector(value, index, pointer) \
             (((__global loose_t *)(pointer))[index].lanes = (value))"
        ));
    }

    /// The same as [`element`](Self::element) for a type of the user's, which is stored as it is.
    pub fn users_element(&mut self, name: &str, ty: &str) {
        self.declare_element(name, DType::Opaque(1), ty, ty);
    }

    fn declare_element(&mut self, name: &str, dtype: DType, computed: &str, stored: &str) {
        self.push(&format!(
            "typedef {computed} {name}_t;\ntypedef {stored} stored_{name}_t;\n\
             #define load_{name}(pointer, index) {}\n\
             #define store_{name}(pointer, index, value) {}",
            load(dtype, "pointer", "index"),
            store(dtype, "pointer", "index", "value"),
        ));
    }
}
