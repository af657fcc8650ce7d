//! The numbers that suit each kind of device. They decide speed, and the order of some roundings.
//!
//! Those for CPUs were chosen on PoCL and Intel's runtime. Those for GPUs were chosen on NVIDIA's
//! H100 and H200, and shrink with a GPU's [`Size`]. The winners of [`tune`] then replace some, and
//! planners lower them all to what a device allows.

mod choices;
mod measure;
mod size;
mod work;

use std::sync::OnceLock;

use crate::Device;
use crate::device::Warps;
use choices::Choice;
pub use measure::{Tuned, forget_tuning, tunable, tune};
use size::Size;

/// The kernels for this kind of device have no use for the number.
const UNUSED: usize = 0;

macro_rules! table {
    ($($(#[$doc:meta])* $name:ident: $cpu:expr, $gpu:expr $(=> $scale:ident)?;)*) => {
        /// One column of the table.
        #[derive(Clone)]
        pub(crate) struct Tuning {
            /// Whether a work-item loops over a long run by itself, with no group to work in.
            pub is_cpu: bool,
            /// How kernels reach warps, if they may.
            pub warps: Option<Warps>,
            /// Whether they may use what only NVIDIA's [Hopper](Device::is_hopper) has.
            pub is_hopper: bool,
            $($(#[$doc])* pub $name: usize,)*
        }

        const CPU: Tuning = Tuning { is_cpu: true, warps: None, is_hopper: false, $($name: $cpu,)* };

        fn for_gpu(size: Size, warps: Option<Warps>) -> Tuning {
            let mut tuning = Tuning { is_cpu: false, warps, is_hopper: false, $($name: $gpu,)* };
            $($(tuning.$name = size.$scale(tuning.$name);)?)*
            if let Some(Warps::Ptx(_)) = warps {
                tuning.matmul_registers = 176;
            }
            tuning
        }
    };
}

impl Tuning {
    /// The numbers for kernels of one kind on `device`.
    #[inline]
    pub fn of(device: &Device, is_cpu: bool) -> &Tuning {
        let kept: &OnceLock<[Tuning; 2]> = device.tuning().get();
        // No thread waits while another asks the driver.
        let both = kept.get().unwrap_or_else(|| {
            let mut derived = [false, true].map(|is_cpu| Self::derive(device, is_cpu));
            let own = &mut derived[usize::from(device.limits().is_cpu)];
            *own = own.clone().with(&choices::winners(device));
            kept.get_or_init(|| derived)
        });
        &both[usize::from(is_cpu)]
    }

    fn with(mut self, values: &[(&Choice, usize)]) -> Tuning {
        values.iter().for_each(|(choice, value)| *(choice.number)(&mut self) = *value);
        self
    }

    fn derive(device: &Device, is_cpu: bool) -> Tuning {
        let limits = device.limits();
        let size = Size::of(limits.compute_units, limits.max_work_group_size);
        match is_cpu {
            true => CPU,
            false => Tuning { is_hopper: device.is_hopper(), ..for_gpu(size, device.warps()) },
        }
    }
}

// Each row is `name: CPU, GPU;`. After `=>` comes the method of `Size` that fits it to a GPU.
table! {
    /// The size of a work-group whose work-items cooperate, or each loop over a run of their own.
    group_width: 1, 256;
    /// The size of a work-group in which each work-item makes one element.
    pointwise_width: 256, 256;

    /// The longest edge of a tile of a transposed operand. Long edges make better use of bursts.
    elementwise_tile_edge: 64, 64;
    /// An innermost loop that is shorter is taken several turns at a time. Sixteen such turns must fit
    /// the kernel's lists, which have 512 entries.
    elementwise_short_row: 32, UNUSED;
    /// The elements that a work-item takes when it cannot load vectors.
    elementwise_unroll: UNUSED, 4;
    /// The elements that are passed to the maths library at once. The code for sines takes it to
    /// be 16.
    elementwise_library_lanes: 16, UNUSED;
    /// The fewest elements worth giving to another thread.
    elementwise_least_run: 1 << 14, UNUSED;
    /// The fewest elements, and readings of each, that repay copying a strided operand which they share.
    elementwise_least_to_copy: 1 << 17, 1 << 22 => by_device;
    elementwise_least_rereads: 8, 8;
    /// The bytes from which a kernel fills faster than the driver, with a number whose own bytes differ.
    elementwise_least_mixed_fill: 1 << 19, usize::MAX;
    /// The most work-items. PoCL compiles a kernel again for grids of 65536 and more.
    elementwise_most_items: 1 << 12, UNUSED;

    /// The most elements of two arrays that one launch joins.
    join_small_pair: UNUSED, 1 << 21 => by_device;
    /// The fewest elements, on average, for which each block of a rolled array gets a launch.
    roll_least_block: 1 << 14, 1 << 19 => by_device;

    /// The separate totals that a work-item keeps for one output, which become vectors.
    reduce_lanes: 64, UNUSED;
    /// The same for a run of a fold.
    fold_lanes: 16, 1;
    /// The bytes of the columns that a work-item of a fold takes together, if more than one fits.
    fold_row_bytes: 4096, 0;
    /// The elements of a fold's block, as a power of two.
    fold_block_bits: 11, 4;
    /// The words of totals by place that are cleared and read sooner than a few picks are sorted.
    at_small_table: UNUSED, 1 << 24 => by_device;
    /// The length below which a work-item takes many rows in turn, with fewer totals for each.
    reduce_short_row: 512, UNUSED;
    /// Those rows.
    reduce_short_outputs: 128, UNUSED;
    /// Those totals.
    reduce_short_lanes: 8, UNUSED;
    /// The rows of middling length that a work-item reads side by side, and the bytes of each one's totals.
    /// Sums of floats have vectors of that size, down columns too.
    reduce_abreast: 4, UNUSED;
    reduce_abreast_bytes: 64, UNUSED;
    /// The fewest elements that are worth a kernel for either, and a work-item of it.
    reduce_least_abreast: 1 << 15, UNUSED;
    /// The most columns of a tall matrix whose totals it keeps in registers, and the rows that it takes.
    reduce_narrow_columns: 7, UNUSED;
    reduce_narrow_chunk: 8192, UNUSED;
    /// The most columns of one whose rows it merges in vectors.
    reduce_point_columns: 4, UNUSED;
    /// The bytes of the outputs that a work-item takes through the rows together. Their totals
    /// should stay in the first-level cache.
    reduce_row_bytes: 16 << 10, UNUSED;
    /// The fewest such bytes, if there are many rows.
    reduce_least_row_bytes: 32, UNUSED;
    /// The most neighbouring outputs that a work-group takes.
    reduce_columns: UNUSED, 64;
    /// The small elements that a work-item fetches at once. Wide or costly ones get a half or a
    /// quarter.
    reduce_batch: UNUSED, 16;
    /// The same of those that fill no such batch.
    reduce_rest_batch: UNUSED, 4;
    /// The work-groups to aim for, for each compute unit.
    reduce_groups_per_unit: 4, 64 => by_unit;
    /// The fewest elements that a work-item merges into one total, if there are more to share out.
    reduce_least_run: 64, 32;
    /// The most. It limits the roundings that one total takes.
    reduce_longest_run: 8192, 2048;
    /// The same for each of [`reduce_lanes`](Self::reduce_lanes).
    reduce_lane_run: 256, UNUSED;
    /// The most elements for which a launch costs more than reading them in the best order, so
    /// that narrower blocks of columns are better than a second pass.
    reduce_small_array: 1 << 21, 1 << 21 => by_device;
    /// The batches that a work-item then merges, if that saves a pass.
    reduce_small_batches: UNUSED, 16;
    /// The work-items that it then aims for, for each compute unit.
    reduce_small_items: UNUSED, 256;
    /// The fewest neighbouring outputs that a work-group then takes.
    reduce_fewest_columns: UNUSED, 2;
    /// The fewest elements worth a work-item that takes several outputs.
    reduce_least_work: 4096, UNUSED;
    /// The fewest outputs, and elements in all, that repay copying a strided operand which they share.
    reduce_least_rereads: 4, UNUSED;
    reduce_least_to_copy: 1 << 16, UNUSED;
    /// The fewest elements that repay a launch which puts totals in order, so that the outputs can be
    /// visited as they lie in memory.
    reduce_least_to_reorder: 1 << 15, 1 << 21 => by_device;
    /// The bytes of a row that is read as fast whichever output comes next.
    reduce_least_lone_row: 256, 64;
    /// The most such rows that may interleave.
    reduce_interleaved_rows: 3, 1;

    /// The rows whose extreme elements have a kernel of their own to find them, and the smallest array
    /// that is worth compiling it. That kernel cannot take rows of fewer than four.
    extremes_least_row: 5, UNUSED;
    extremes_longest_row: 4096, UNUSED;
    extremes_least_array: 1 << 15, UNUSED;

    /// The shortest row for which one kernel takes totals and what follows from them.
    rows_shortest: 16, 2;
    /// The longest. It should stay in a cache from one sweep to the next.
    rows_longest: 1 << 17, 1 << 16;
    /// The most elements for which that pays even with too few rows to keep the device busy.
    rows_small_array: 1 << 16, 1 << 14;
    /// The separate totals that a work-item keeps for a row, which become vectors.
    rows_lanes: 32, UNUSED;
    /// The elements of a row that a work-item should take, and keeps in registers.
    rows_per_lane: UNUSED, 16;
    /// The same for a vector. It is small, so that compiling matters more than memory.
    rows_per_lane_of_vector: UNUSED, 2;

    /// What storing four bytes and loading them again costs, counted in additions.
    fusion_storing: 16, 40;
    /// What a launch costs, in the same unit.
    fusion_launch: 1 << 17, 1 << 24;
    /// The most totals for which a reduction gains from taking over the steps that follow.
    fusion_most_totals: 1 << 12, 1 << 18;
    /// The longest sum after which a matrix product gains from taking over the steps that follow.
    fusion_deepest_product: 256, 1024;

    /// The size of the one work-group that takes a sequence of small operations.
    sequence_width: 1, 1024;
    /// The elements of up to 8 bytes that each of its work-items fetches at once.
    sequence_batch: 1, 4;
    /// The positions of such an operation that take the device no longer than recording it takes.
    sequence_free_positions: 128, 2048;
    /// The further positions, of a whole chain of them, that take as long as a launch. With the
    /// free ones they are fewer than 2¹⁶.
    sequence_launch: 512, 24 << 10;

    /// The neighbouring columns that a work-item scans together.
    scan_columns: 512, 1;
    /// The most columns whose totals it keeps in registers, and the fewest elements that are worth a
    /// kernel for that.
    scan_narrow_columns: 7, 0;
    scan_least_narrow: 1 << 15, UNUSED;
    /// The shortest run down a column that a work-item takes, if there are more to share out.
    scan_least_run: 4096, 64;
    /// The longest.
    scan_longest_run: 4096, 4096;
    /// One core scans integers alone while their number times the number of cores is at most this.
    scan_most_in_one_pass: 1 << 19, UNUSED;
    /// The work-items to aim for, for each compute unit.
    scan_items_per_unit: 1, 2048 => by_unit;
    /// The totals of earlier chunks that a work-item adds up to save a launch. In a tile, which it
    /// is done with sooner, an eighth of them.
    scan_totals_per_item: 0, 32;
    /// A work-item's share of a tile, in elements of up to 8 bytes. It is odd, to spread over the
    /// banks.
    scan_tile_items: UNUSED, 17;
    /// The most bytes from one element to the next at which a scan reads a view without copying it.
    scan_widest_gap: UNUSED, 16;
    /// The most elements for which it does so with any strides.
    scan_strided_array: UNUSED, 1 << 19 => by_device;

    /// The largest value of the user's, in bytes, of which a reduction keeps many at once.
    custom_largest_in_rows: 64, 64;
    /// The largest that a work-group scans in local memory.
    custom_largest_in_tiles: UNUSED, 32;
    /// Its tiles are sized as if no value were smaller, since each item is a copy of the user's
    /// code.
    custom_smallest_in_tiles: UNUSED, 16;

    /// The largest array that a CPU sorts in local memory, and the length from which a row outweighs
    /// a radix pass's table of counts.
    sort_short_row: 2048, UNUSED;
    /// The bytes of a work-item's share of a tile that is sorted in local memory.
    sort_tile_item_bytes: UNUSED, 72;
    /// The most elements in that share, if a row still fits a tile then.
    sort_tile_few_items: UNUSED, 9;
    /// The most elements for which saving a copy is worth reading and writing them far apart.
    sort_strided_array: UNUSED, 1 << 20 => by_device;
    /// Merging tiles beats radix passes up to this many elements for each pass but the first.
    sort_merged_per_pass: UNUSED, 55_000;
    /// In a larger array it does if there are this many passes for each tile of a row.
    sort_passes_per_tile: UNUSED, 3;
    /// The elements times the passes that might be skipped, from which looking for those pays.
    sort_least_to_inspect: usize::MAX, 1 << 21;
    /// The most bytes of a key for which radix passes beat merging.
    sort_counted_bytes: 2, UNUSED;
    /// The vectors that a merge sorts in registers.
    sort_tile_vectors: 8, UNUSED;
    /// The bytes that a work-item sorts by itself. Twice that should stay in its own cache.
    sort_piece_bytes: 256 << 10, UNUSED;
    /// The shortest row that it first looks at for a short cut, and the most chunks that it does so in.
    sort_least_surveyed_row: 2048, UNUSED;
    sort_surveyed_chunks: 8, UNUSED;
    /// The most entries of a row that it counts in place of merging, since putting them in order takes
    /// quadratic time, and the fewest elements for each.
    sort_most_counted: 768, UNUSED;
    sort_least_repeats: 256, UNUSED;
    /// The elements that a work-item takes at once in a radix pass, if one has four bytes with its
    /// position, if it has eight, and if it has more.
    sort_radix_items: 8, 25;
    sort_radix_wide_items: 8, 23;
    sort_radix_widest_items: 8, 13;
    /// The bytes of its elements where it has no warps to rank them with.
    sort_radix_portable_bytes: UNUSED, 88;
    /// The chunks to aim for, for each compute unit.
    sort_chunks_per_unit: 4, 6 => by_unit;
    /// The fewest elements worth a work-item that sorts alone.
    sort_least_run: 1 << 14, 1 << 14;
    /// The shortest row, and the smallest array, whose median is found without sorting.
    select_least_row: 4096, 4096;
    select_least_array: 1 << 14, 1 << 17;
    /// The chunks to aim for then, for each compute unit, and the shortest.
    select_chunks_per_unit: 2, 4 => by_unit;
    select_least_chunk: 1 << 15, 4096;
    /// The shortest row that one work-item partitions. Vectors sort shorter ones as fast.
    partition_least_row: 512, UNUSED;
    /// The compute units for each row beyond which a sort, which uses them all, is faster.
    partition_units_per_row: 8, UNUSED;
    /// The neighbours among which a work-item looks for distinct values at once, up to 32.
    unique_items: 32, 8;
    /// The chunks to aim for then, for each compute unit.
    unique_chunks_per_unit: 4, 16 => by_unit;
    /// The shortest.
    unique_least_chunk: 1 << 14, 2048;
    /// The most elements for which the results get room for all, which saves a wait.
    unique_small_array: 4096, 4096;
    /// The fewest elements that a work-item hashes, in the hope that few are distinct.
    unique_least_to_hash: 1 << 15, usize::MAX;
    /// The most distinct values that it then keeps, below 65535. They should stay in its cache.
    unique_most_hashed: 1 << 15, UNUSED;
    /// The most, of four bytes and of eight, among which it sooner searches for each element than sorts
    /// them all with their positions.
    unique_most_searched: 8, UNUSED;
    unique_most_searched_wide: 1024, UNUSED;

    /// The picks that a work-item locates or moves.
    index_run: 1 << 14, UNUSED;
    /// The bytes of a row from which several work-items share the rows of an assignment.
    index_least_own_row: 256, UNUSED;
    /// The picks that a work-item moves at once.
    index_batch: UNUSED, 4;
    /// The most work-groups that locate or move picks, for each compute unit.
    index_groups_per_unit: UNUSED, 32 => by_unit;
    /// The same of those that claim places for an assignment.
    index_claim_groups_per_unit: UNUSED, 8 => by_unit;
    /// The most picks, and the most elements, for which each work-group makes all claims itself.
    index_most_own_claims: UNUSED, 3 << 14;
    index_most_for_own_claims: UNUSED, 1 << 22 => by_device;
    /// The size of such a group, and of one that sorts picks into buckets or writes one of those.
    index_wide_group: UNUSED, 1024;
    /// The fewest picks that go through buckets, and the most bytes of each.
    index_least_for_buckets: UNUSED, 1 << 12;
    index_longest_bucket_row: UNUSED, 256;
    /// The most elements that buckets may span if few of them are picked.
    index_most_idle_places: UNUSED, 1 << 22 => by_device;
    /// The buckets that are written side by side, for each compute unit.
    index_buckets_per_unit: UNUSED, 2;
    /// The fewest values that are transposed before they are assigned, and the fewest picks in a row of them.
    index_least_turned: UNUSED, 1 << 22 => by_device;
    index_least_turned_picks: UNUSED, 1024;
    /// The fewest picks for which a bit for each place is tried before a table of claims.
    index_least_for_bits: UNUSED, 1 << 20;
    /// The fewest elements that are worth compiling a kernel that moves neighbours together.
    index_least_for_pieces: 1 << 15, 1 << 15;
    /// The fewest elements of a mask that a work-group looks through, a multiple of 16.
    mask_run: 1 << 14, 4096;
    /// The most chunks of a mask, for each compute unit.
    mask_chunks_per_unit: 16, 16 => by_unit;
    /// A strided array is copied first if a mask picks one in this many of its elements, or more.
    mask_copied_share: 8, 8;
    /// The values that a work-item searches for together.
    search_batch: 64, 1;
    /// The fewest values for which work-groups keep samples of the sorted vector.
    search_least_for_samples: usize::MAX, 1 << 19;
    /// Then the values of a work-item, the size of a group, and the most for each compute unit.
    search_sampled_batch: UNUSED, 4;
    search_sampled_width: UNUSED, 1024;
    search_groups_per_unit: UNUSED, 2;
    /// The most members of a set that a value is compared with in turn, in place of a search.
    search_few_members: 48, UNUSED;
    /// The same for finding a place among integers, and among floats, where a guess is often right.
    search_few_integers: 24, UNUSED;
    search_few_floats: 8, UNUSED;
    /// The fewest integers for which a table is made of the set that they are looked for in.
    search_least_for_marks: 1 << 12, usize::MAX;
    /// The bytes of such a table that stay in a cache, and those for each member that beat a search
    /// even if they do not.
    search_cached_marks: 1 << 18, UNUSED;
    search_marks_per_member: 256, UNUSED;
    /// The numbers that a work-item draws from a law.
    random_variates: 128, 1;
    /// The blocks of four random numbers that a work-item makes.
    random_blocks: 128, 1;
    /// The fewest numbers that are worth compiling a kernel for their law alone.
    random_least_for_own_kernel: usize::MAX, 1 << 20;
    /// The fewest elements that a work-group counts for a histogram.
    tally_run: 1 << 15, 4096;
    /// The size of that group.
    tally_width: UNUSED, 1024;
    /// The most elements for each of its work-items with which it counts alone, and saves a fill.
    tally_lone_run: UNUSED, 16;
    /// The elements that a work-item fetches at once then.
    tally_batch: UNUSED, 4;
    /// The most such work-items, for each compute unit.
    tally_items_per_unit: UNUSED, 2048 => by_unit;
    /// The fewest edges that a device has sooner by computing them than from the host.
    tally_least_computed_edges: 1000, 0;

    /// The most taps of a convolution whose work-items take whole windows.
    slide_widest: 4096, 256;
    /// The fewest elements for each tap. With fewer, too many windows reach into the margins.
    slide_least_per_tap: 128, UNUSED;
    /// The windows that keep a GPU busy enough with any number of taps.
    slide_least_windows: UNUSED, 1 << 15 => by_device;
    /// The bytes of such a work-item's sums.
    slide_bytes: 256, 64;

    /// The four-byte registers that a work-item's sums and factors may take. NVIDIA's GPUs get
    /// more.
    matmul_registers: UNUSED, 96;
    /// The extent along the summed axis of the panel that a lone work-item keeps in its cache.
    matmul_serial_depth: 192, 192;
    /// The rows of a lone work-item's strip. With two vectors each, they take 12 of 16 registers.
    matmul_strip_rows: 6, 6;
    /// The vectors of each row for large matrices, where there are 32 registers, as there are with
    /// vectors of 64 bytes.
    matmul_wide_strip: 4, 4;
    /// The fewest outputs that are worth compiling a narrower strip for.
    matmul_least_for_narrow_strip: 1 << 16, 1 << 16;
    /// The bytes that a lone work-item computes of a complex product with one row.
    matmul_row_bytes: 4096, 4096;
    /// The most rows and columns that it computes as dot products.
    matmul_dots_side: 32, 32;
    /// How long their factors must be, for each line of the thinner operand.
    matmul_dot_bytes_per_line: 32, 32;
    /// The strips that a lone work-item computes.
    matmul_strips: 32, 32;
    /// The fewest rows and columns for which tiles beat a reduction.
    matmul_least_side: 8, 8;
    /// The pairs of tiny matrices, with no longer side than that, that a work-item multiplies.
    matmul_tiny_run: 256, UNUSED;
    /// A thinner matrix gains from them too, given enough work and another side this long.
    matmul_least_thin_side: 3, UNUSED;
    /// The multiplications that are enough, for one matrix and for the whole stack.
    matmul_least_thin_matrix: 256, UNUSED;
    matmul_least_thin_work: 1 << 15, UNUSED;
    /// A sum longer than this is split among work-groups, if few outputs would leave units idle.
    matmul_long_depth: 4096, 4096;
    /// The fewest uses of each element, and terms in all, that repay copying an operand with gaps.
    matmul_least_uses_to_copy: UNUSED, 512;
    matmul_least_work_to_copy: UNUSED, 1 << 30 => by_device;
    /// The shortest part of such a sum.
    matmul_least_part: 1024, 1024;
    /// The work-groups that splitting aims for, for each compute unit.
    matmul_groups_per_unit: 4, 4;
    /// The fewest outputs of one matrix for which the parts are tiles. They half fill a GPU's least.
    matmul_least_split_outputs: 3, 128;
    /// The outputs that keep one compute unit busy.
    matmul_outputs_per_unit: 64, 64;

    /// The longest transform that a lone work-item does in one pass. It should stay in a cache.
    fft_longest_line: 2048, UNUSED;
    /// The neighbouring bytes that a work-group should take where a line's elements are far apart.
    fft_burst: UNUSED, 64;
    /// Those that will do to save a pass, and for an array of up to the next number of bytes.
    fft_least_burst: UNUSED, 32;
    fft_cached_bytes: UNUSED, 16 << 20 => by_device;
    /// The work-groups to aim for, for each compute unit.
    fft_groups_per_unit: UNUSED, 2 => by_unit;
    /// In a kernel for one length, the usual elements of a work-group and of a work-item.
    fft_group_elements: UNUSED, 2048;
    fft_item_elements: UNUSED, 8;
    /// The length from which such a kernel gains from butterflies of 16.
    fft_long_line: UNUSED, 1024;
    /// The most work-items of a group.
    fft_widest_group: UNUSED, 512;
    /// The fewest elements that are worth compiling a kernel for their length.
    fft_least_for_own_kernel: UNUSED, 1 << 16;
    /// The same for a power of two, of which there are few.
    fft_least_for_common_kernel: UNUSED, 1 << 10;
    /// The longest real transform whose elements are not packed in pairs, and the fewest elements that
    /// are worth the pass that unpacks them.
    fft_longest_unpacked: 2048, 8192;
    fft_least_for_packing: UNUSED, 1 << 20 => by_device;
    /// The fewest elements of a convolution that is not padded to a power of two.
    fft_least_for_close_padding: UNUSED, 1 << 18;
    /// The length from which it is padded further, to one with few odd factors.
    fft_least_for_simple_padding: UNUSED, 1 << 21;

    /// The size of a work-group whose work-items each have a matrix, or a part of one, to themselves.
    linalg_solo_width: 1, 64;
    /// The most rows of a matrix that one work-item factorises.
    linalg_solo_rows: UNUSED, 8;
    /// The size of a work-group for a matrix with few rows.
    linalg_small_team: UNUSED, 64;
    /// The bytes of a panel that a work-item keeps in registers.
    linalg_panel_bytes: UNUSED, 512;
    /// The most elements that are updated after a panel, for each of its columns.
    linalg_step_elements: UNUSED, 1 << 17;
    /// The right-hand sides for each row of a small triangle, from which a work-item takes a column.
    linalg_least_flat_sides: UNUSED, 32;
    /// The fewest tiny matrices that are worth compiling a kernel for their size.
    linalg_least_for_own_kernel: 1 << 12, 1 << 12;
    /// The tile that a work-item copies.
    linalg_copy_rows: 64, 4;
    linalg_copy_columns: 64, 1;
    /// The columns in which a work-item swaps rows.
    linalg_swap_run: 256, UNUSED;
    /// How many times a work-group takes new right-hand sides for one triangle.
    linalg_substitution_rounds: 16, 1;
    /// A product with fewer outputs wastes most of a tile, which matters for more matrices than the
    /// next.
    linalg_least_tile_outputs: 32, 256;
    linalg_most_wasted_tiles: 256, 256;
    /// The columns of one update in Cholesky's factorisation.
    linalg_cholesky_strip: 256, 2048;
    /// The reflectors that are applied by one product.
    linalg_reflectors: 96, 128;
    /// The most elements to which one launch applies many reflectors in turn, without products.
    linalg_reflected_in_turn: UNUSED, 1 << 21 => by_device;
    /// The fewest rows of a chunk of a tall matrix.
    linalg_qr_chunk: 1024, 1024;
    /// The most rows that one launch diagonalises.
    linalg_diagonalised_rows: 16, 32;
    /// The work-items that share a row while a matrix is condensed.
    linalg_sweep_crew: 1, 32;
    /// The elements that a lone work-item takes then.
    linalg_sweep_elements: 1 << 16, UNUSED;
    /// The bytes of the longest row for which one launch takes a whole step then.
    linalg_condensed_row_bytes: UNUSED, 16 << 10;
    /// The most rows for which one work-group takes all further steps.
    linalg_condensed_by_one: UNUSED, 128;
    /// The same for each matrix of the stack, if that is more.
    linalg_condensed_by_one_of_many: UNUSED, 8;
    /// The most rows of a part of a core whose vectors the host multiplies out.
    linalg_host_merge: 65, 65;
    /// The fewest for which a device that solves the core itself leaves that to a matrix product.
    linalg_least_merge_product: UNUSED, 200;
    /// The fewest roots, in all the cores of a stack, for which it gives each to one work-item.
    linalg_least_solo_roots: UNUSED, 4096;
}
