//! Assigning to many picks that cover much of their axis, on a GPU.
//!
//! Claims in global memory would cost as much as the writes themselves. So runs of places are dealt
//! out to buckets, one kernel sorts tiles of picks by bucket, and in a second each work-group rules
//! on one bucket in local memory. It then writes neighbouring places together.

use super::Picks;
use super::last::{OWN_WORDS, write_findings};
use super::piece::Pieces;
use crate::array::codegen::params::{In, InOut, Out, PartlyOut, parameters};
use crate::array::codegen::walk::Walk;
use crate::array::{Array, DType, Executor, Result};

/// The neighbouring places that are in one bucket. Short runs spread a cluster of picks.
const RUN: usize = 32;
/// The picks of a tile that a work-item holds at most.
const TILE_ITEMS: usize = 7;

parameters! {
    struct BucketSort<'a> {
        entries: Out<'a> = "uint",
        /// For each tile, where each bucket starts in it, and where the last ends.
        starts: Out<'a> = "ushort",
        /// The findings in each tile.
        faults: Out<'a> = "uchar",
        /// `picks` elements, `step` apart.
        indices: In<'a> = "index_t",
        step: isize,
        picks: usize,
        tile_length: usize,
        buckets: usize,
        /// The picks of one bucket in a tile beyond which one work-group would hold up the rest.
        crowd: usize,
        /// The number of places, whether the indices have been checked, and then how many places
        /// have negative offsets.
        extent: usize,
        are_offsets: bool,
        below: usize,
    }
}

parameters! {
    struct BucketWrite<'a> {
        indexed: PartlyOut<'a> = "item_t",
        scale: isize,
        below: usize,
        plain: In<'a> = "item_t",
        /// From the values of one pick to those of the next.
        value_step: isize,
        /// It steps through `indexed`, the places of a bucket and `plain`, in that order.
        walk: &'a Walk = "RANK",
        count: usize,
        bucket_places: usize,
        entries: In<'a> = "uint",
        starts: In<'a> = "ushort",
        /// Those of the tiles. Each bucket adds a byte after them.
        faults: InOut<'a> = "uchar",
        tiles: usize,
        tile_length: usize,
        buckets: usize,
        /// The binary logarithm of the work-items that share a bucket's entries in one tile.
        team_bits: usize,
    }
}

impl Executor<'_> {
    /// Assigns `values`, which have the picks' type, if this way suits them. It gives the findings,
    /// unless it has not even tried.
    pub(super) fn write_by_buckets(&self, picks: &Picks, values: &Array) -> Result<Option<u32>> {
        let (Picks { array, offsets, .. }, tuning, limits) = (picks, self.tuning(), self.limits());
        let (count, extent) = (offsets.len(), picks.places());
        let Pieces { piece, mut walk, .. } = self.pieces(picks, values, true)?;
        let mut picking = (0..walk.rank()).filter(|&axis| walk.strides[1][axis] != 0);
        let (Some(axis), None) = (picking.next(), picking.next()) else { return Ok(None) };
        let row = picks.shape.iter().product::<usize>() / count;
        let is_suited = count >= tuning.index_least_for_buckets
            && walk.shape[axis] == count
            && extent >= count / 4
            && (extent <= 4 * count || extent <= tuning.index_most_idle_places / row)
            && row * array.dtype().size() <= tuning.index_longest_bucket_row
            && piece.is_one_load
            && array.check_computed().is_ok();
        if !is_suited {
            return Ok(None);
        }
        let (dtype, widest) =
            (offsets.dtype(), tuning.index_wide_group.min(OWN_WORDS / TILE_ITEMS));
        let sorter = self.wide_launcher("bucket_sort", &dtype, widest, |source, width| {
            source.element("index", dtype);
            source.define("RUN", RUN);
            source.define("TILE_ITEMS", TILE_ITEMS);
            write_findings(source);
            source.parameters::<BucketSort>();
            source.push(include_str!("faults.cl"));
            self.write_sums(source, width);
            source.push(include_str!("bucket_sort.cl"));
            Ok(())
        })?;
        let groups = limits.compute_units * tuning.index_buckets_per_unit;
        let waves = extent.div_ceil(groups * OWN_WORDS);
        let bucket_places = extent.div_ceil(waves * groups).next_multiple_of(RUN);
        let (buckets, longest_tile) = (extent.div_ceil(bucket_places), TILE_ITEMS * sorter.width);
        // Most buckets would have nothing in most tiles.
        if 2 * buckets > longest_tile {
            return Ok(None);
        }
        let tile_length = (count / limits.compute_units).clamp(sorter.width, longest_tile);
        let tiles = count.div_ceil(tile_length);
        let entries = self.output(&[count], DType::UInt32)?;
        let starts = self.output(&[tiles, buckets + 1], DType::UInt16)?;
        let faults = self.output(&[tiles + buckets], DType::UInt8)?;
        let sort = BucketSort {
            entries: Out(&entries),
            starts: Out(&starts),
            faults: Out(&faults),
            indices: In(offsets),
            step: walk.strides[1][axis],
            picks: count,
            tile_length,
            buckets,
            crowd: 2 * RUN + tile_length / 32 + 4 * tile_length / buckets,
            extent,
            are_offsets: picks.unchecked.is_none(),
            below: picks.places_below(),
        };
        // SAFETY: the walk has these indices. The kernel holds places to `extent`, and has room for
        // the tile, and for the buckets beside its sums.
        unsafe { self.launch_groups(&sorter, tiles, &sort) }?;

        let value_step = std::mem::take(&mut walk.strides[2][axis]);
        (walk.shape[axis], walk.strides[1][axis]) = (bucket_places, 1);
        let kernel = ("bucket_write", include_str!("bucket_write.cl"));
        let writer = self.walker(kernel, piece, widest, &walk, &[array, values], |source| {
            piece.write(source);
            source.define("RUN", RUN);
            source.define("BATCH", tuning.index_batch);
            source.define("BUCKET_PLACES", OWN_WORDS);
            source.name_step("scatter");
            write_findings(source);
            source.parameters::<BucketWrite>();
            source.push(include_str!("faults.cl"));
        })?;
        let team = (tile_length / buckets / 2).clamp(1, writer.width);
        let write = BucketWrite {
            indexed: PartlyOut(array, None),
            scale: picks.scale,
            below: picks.places_below(),
            plain: In(values),
            value_step,
            walk: &walk,
            count: walk.len(),
            bucket_places,
            entries: In(&entries),
            starts: In(&starts),
            faults: InOut(&faults),
            tiles,
            tile_length,
            buckets,
            team_bits: team.ilog2() as usize,
        };
        // SAFETY: the entries name picks and places that exist, and only those places are written.
        unsafe { self.launch_groups(&writer, buckets, &write) }?;
        let findings = self.to_vec::<u8>(&faults)?.into_iter().fold(0, |all, own| all | own);
        Ok(Some(findings.into()))
    }
}
