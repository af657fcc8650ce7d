//! How large a GPU is, next to the one on which the table's numbers were chosen.

/// That GPU's compute units, and the work-items that each of them keeps at once.
const UNITS: usize = 132;
const ITEMS_PER_UNIT: usize = 2048;
/// Launches cost much the same everywhere, so thresholds fall no further than this.
const MOST_HALVINGS: u32 = 5;

/// A GPU's size, as the times that the table's numbers are halved for it.
#[derive(Clone, Copy)]
pub(super) struct Size {
    unit: u32,
    whole: u32,
}

impl Size {
    pub fn of(compute_units: usize, max_work_group_size: usize) -> Size {
        // OpenCL does not tell how many work-items a unit keeps, but it grows with the largest group.
        let items = max_work_group_size.saturating_mul(4).clamp(1, ITEMS_PER_UNIT);
        let halvings = |ours: usize, its: usize| (ours / its.max(1)).max(1).ilog2();
        let whole = halvings(UNITS * ITEMS_PER_UNIT, compute_units.saturating_mul(items));
        Size { unit: halvings(ITEMS_PER_UNIT, items), whole: whole.min(MOST_HALVINGS) }
    }

    /// A count that keeps one compute unit busy.
    pub fn by_unit(self, count: usize) -> usize {
        (count >> self.unit).max(1)
    }

    /// An amount that keeps the whole device busy for the time of a launch, or fills its cache.
    pub fn by_device(self, amount: usize) -> usize {
        (amount >> self.whole).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn smaller_gpus_get_smaller_numbers() {
        let numbers = |compute_units, max_work_group_size| {
            let size = Size::of(compute_units, max_work_group_size);
            (size.by_unit(64), size.by_device(1 << 20))
        };
        assert_eq!(numbers(132, 1024), (64, 1 << 20));
        assert_eq!(numbers(304, 1024), (64, 1 << 20));
        assert_eq!(numbers(28, 1024), (64, 1 << 18));
        assert_eq!(numbers(10, 256), (32, 1 << 16));
        assert_eq!(numbers(1, 1), (1, 1 << 15));
    }
}
