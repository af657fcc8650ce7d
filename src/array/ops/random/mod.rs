//! Random numbers from the counter-based generators Philox and Threefry.
//!
//! Both are from Salmon, Moraes, Dror and Shaw, "Parallel Random Numbers: As Easy as 1, 2, 3" (2011).
//! `philox.cl` and `threefry.cl` are also the headers that Python's users put in their kernels.

mod choose;
mod distribution;
mod law;
mod sample;
mod vectors;

pub use distribution::Distribution;
use distribution::Transform;
pub use law::Law;

use crate::array::codegen::args::Args;
use crate::array::codegen::params::{Declarations, Number, Out, Parameter, parameters};
use crate::array::codegen::source::Source;
use crate::array::{Array, DType, Error, Executor, Layout, Order, Result};

/// Which function turns a counter into random bits, and its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cipher {
    /// Philox4x32 with 10 rounds.
    Philox(u32),
    /// Threefry4x32 with 20 rounds.
    Threefry([u32; 3]),
}

/// A stream of random numbers, which is not cryptographic.
///
/// A cipher and a counter give the same integers on every device, and the same floats up to rounding.
/// A clone goes on with the same numbers as the original.
///
/// ```
/// use clkeep::array::{DType, Distribution, Generator, Workspace};
///
/// let workspace = Workspace::preferred()?;
/// let (on, mut generator) = (workspace.executor(), Generator::seeded(7));
/// let dice = on.random(&[100], &mut generator, &Distribution::uniform(1, 7, DType::UInt8)?)?;
/// assert!(on.to_vec::<u8>(&dice)?.iter().all(|pips| (1..=6).contains(pips)));
/// # Ok::<(), clkeep::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Generator {
    /// What makes the bits.
    pub cipher: Cipher,
    /// The position in the stream. Each array that is filled moves it on.
    pub counter: u128,
}

impl Generator {
    /// A Philox generator with a stream of its own for each seed.
    pub fn seeded(seed: u64) -> Self {
        Generator { cipher: Cipher::Philox(seed as u32), counter: u128::from(seed >> 32) << 64 }
    }

    /// Moves on as if `len` elements of `dtype` had been filled from `distribution`.
    ///
    /// Threads can share a generator by cloning it and skipping, under a lock, and then filling
    /// their arrays from the clones.
    pub fn skip(&mut self, len: usize, dtype: DType, distribution: &Distribution) {
        let numbers = len as u128 * (dtype.size() / distribution.dtype.real().size()) as u128;
        let words = numbers.max(1) * distribution.words_per_number() as u128;
        self.counter = self.counter.wrapping_add(words);
    }

    fn is_threefry(&self) -> bool {
        matches!(self.cipher, Cipher::Threefry(_))
    }

    fn stream(&self) -> Stream {
        let [key0, key1, key2] = match self.cipher {
            Cipher::Philox(key) => [key as usize, 0, 0],
            Cipher::Threefry(key) => key.map(|word| word as usize),
        };
        Stream([self.counter as usize, (self.counter >> 64) as usize, key0, key1, key2])
    }
}

/// A generator as the parameters that `draw.cl` reads.
struct Stream([usize; 5]);

impl Parameter<'_> for Stream {
    fn declare(_: &str, _: &str, to: &mut Declarations) {
        for name in ["counter_low", "counter_high", "key0", "key1", "key2"] {
            usize::declare(name, "", to);
        }
    }

    fn pass(&self, args: &mut Args) -> Result<()> {
        self.0.iter().try_for_each(|word| word.pass(args))
    }
}

impl Source {
    /// Declares `draw`, for a block that has a [`Stream`].
    fn random_bits(&mut self, is_threefry: bool) {
        self.define("THREEFRY", is_threefry);
        self.push_header(include_str!("counters.h"));
        self.push_header(match is_threefry {
            true => include_str!("threefry.cl"),
            false => include_str!("philox.cl"),
        });
        self.push(include_str!("draw.cl"));
    }
}

parameters! {
    struct Draws<'a> {
        out: Out<'a> = "value_t",
        count: usize,
        /// Whether `out` is aligned for vectors of four.
        is_aligned: bool,
        stream: Stream,
        origin: Number = "parameter_t",
        scale: Number = "parameter_t",
        highest: Number = "parameter_t",
    }
}

/// All that the kernel's source depends on.
#[derive(Hash)]
struct Form {
    is_threefry: bool,
    transform: Transform,
    dtype: DType,
}

impl Form {
    /// The type of a distribution's own numbers. Integers are drawn in 64 bits, and then wrap.
    fn parameter_type(&self) -> DType {
        if self.dtype.is_integer() { DType::UInt64 } else { self.dtype }
    }

    fn write(&self, source: &mut Source) {
        let (value, parameter) = (source.ty(self.dtype), source.ty(self.parameter_type()));
        source.push(&format!(
            "#pragma OPENCL FP_CONTRACT ON\n\
             typedef {value} value_t;\ntypedef {value}2 value2_t;\ntypedef {value}4 value4_t;\n\
             typedef {parameter} parameter_t;\n#define convert_value4 convert_{value}4"
        ));
        source.define("VALUE_BYTES", self.dtype.size());
        source.define("DISTRIBUTION", self.transform as usize);
        source.parameters::<Draws>();
        source.random_bits(self.is_threefry);
        source.push(include_str!("random.cl"));
    }
}

impl Executor<'_> {
    /// A new array of numbers from `distribution`.
    #[track_caller]
    pub fn random(
        &self,
        shape: &[usize],
        generator: &mut Generator,
        distribution: &Distribution,
    ) -> Result<Array> {
        let array = self.output(shape, distribution.dtype)?;
        self.fill_random(&array, generator, distribution)?;
        Ok(array)
    }

    /// Overwrites `array` with numbers from `distribution`, in the order of its memory if it has no
    /// gaps and otherwise in C order. Opaque items, such as vectors, are filled with as many as fit.
    #[track_caller]
    pub fn fill_random(
        &self,
        array: &Array,
        generator: &mut Generator,
        distribution: &Distribution,
    ) -> Result<()> {
        crate::profile::note_line();
        let (dtype, part) = (array.dtype(), distribution.dtype.real());
        let is_made_of_parts = matches!(dtype, DType::Opaque(_)) && dtype.size() % part.size() == 0;
        if dtype.real() != part && !is_made_of_parts {
            return Err(Error::Type(format!("cannot fill {dtype} with random numbers of {part}")));
        }
        array.check_writable()?;
        if !(array.is_contiguous() || array.layout().is_dense(Order::F)) {
            let dense = self.output(array.shape(), dtype)?;
            self.fill_random(&dense, generator, distribution)?;
            return self.assign(array, &dense);
        }
        if !array.is_empty() {
            let bytes = array.byte_span();
            let layout =
                Layout::new(&[bytes.len() / part.size()], &[1], bytes.start / part.size())?;
            let numbers = Array::from_memory(array.memory().clone(), part, layout)?;
            self.draw(&numbers, generator, distribution)?;
        }
        generator.skip(array.len(), dtype, distribution);
        Ok(())
    }

    /// Fills `numbers`, a vector with no gaps of the type of the distribution's parts.
    fn draw(&self, numbers: &Array, from: &Generator, distribution: &Distribution) -> Result<()> {
        let is_threefry = from.is_threefry();
        let form = Form { is_threefry, transform: distribution.transform, dtype: numbers.dtype() };
        let tuning = self.tuning();
        let launcher = self.launcher("random", &form, tuning.group_width, |source, width| {
            self.write_warps(source, width);
            source.define("BLOCKS", tuning.random_blocks);
            form.write(source);
            Ok(())
        })?;
        let parameters = Draws {
            out: Out(numbers),
            count: numbers.len(),
            is_aligned: numbers.layout().offset() % 4 == 0
                && numbers.memory().is_aligned_to(4 * numbers.dtype().size()),
            stream: from.stream(),
            origin: Number(distribution.origin, form.parameter_type()),
            scale: Number(distribution.scale, form.parameter_type()),
            highest: Number(distribution.highest, form.parameter_type()),
        };
        // SAFETY: the kernel writes the first `count` elements.
        unsafe {
            self.launch_items(
                &launcher,
                numbers.len().div_ceil(4 * tuning.random_blocks),
                &parameters,
            )
        }
    }
}
