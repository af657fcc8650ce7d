//! The list of live objects, and its text.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use crate::census::{Instance, Kind};

/// The most roots of one type that the text lists one by one.
const LISTED: usize = 8;

/// The objects that were alive at one moment. Its `Display` text is the audit's report.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    instances: Vec<Instance>,
}

impl Snapshot {
    /// `instances` is sorted by id.
    pub(super) fn new(instances: Vec<Instance>) -> Self {
        Self { instances }
    }

    /// Every object, by id.
    pub fn instances(&self) -> &[Instance] {
        &self.instances
    }

    /// Whether nothing was alive.
    pub fn is_empty(&self) -> bool {
        self.instances.is_empty()
    }

    /// The object with this id, if it was alive.
    pub fn get(&self, id: u64) -> Option<&Instance> {
        let index = self.instances.binary_search_by_key(&id, |instance| instance.id).ok()?;
        Some(&self.instances[index])
    }

    /// How many objects of one type were alive.
    pub fn count(&self, kind: Kind) -> usize {
        self.instances.iter().filter(|instance| instance.kind == kind).count()
    }

    /// The device memory of all objects together.
    pub fn bytes(&self) -> usize {
        total_bytes(&self.instances)
    }

    /// The objects that no other object keeps alive: those that the program itself still holds.
    pub fn roots(&self) -> impl Iterator<Item = &Instance> {
        let kept: HashSet<_> = self.instances.iter().flat_map(|owner| &owner.keeps).collect();
        self.instances.iter().filter(move |instance| !kept.contains(&instance.id))
    }

    fn write_tree(
        &self,
        f: &mut fmt::Formatter<'_>,
        instance: &Instance,
        depth: usize,
        shown: &mut HashSet<u64>,
    ) -> fmt::Result {
        let Instance { kind, id, bytes, keeps } = instance;
        write!(f, "{:indent$}{kind} #{id}", "", indent = 2 * depth)?;
        if !shown.insert(*id) {
            return writeln!(f, " (above)");
        }
        writeln!(f, ", {bytes} bytes")?;
        let mut kept = keeps.iter().filter_map(|&id| self.get(id));
        kept.try_for_each(|kept| self.write_tree(f, kept, depth + 1, shown))
    }
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.instances.len() {
            0 => return write!(f, "nothing is alive"),
            1 => writeln!(f, "1 object is still alive:")?,
            count => {
                writeln!(f, "{count} objects are still alive, each above what it keeps alive:")?
            }
        }
        let mut shown = HashSet::new();
        for (kind, mut roots) in by_kind(self.roots()) {
            roots.sort_by_key(|root| std::cmp::Reverse(root.bytes));
            let (listed, summed) = roots.split_at(roots.len().min(LISTED));
            listed.iter().try_for_each(|root| self.write_tree(f, root, 1, &mut shown))?;
            if !summed.is_empty() {
                let bytes = total_bytes(summed.iter().copied());
                writeln!(f, "  ... and {} more of type {kind}, {bytes} bytes", summed.len())?;
            }
        }
        let totals = by_kind(&self.instances).into_iter().map(|(kind, all)| {
            match total_bytes(all.iter().copied()) {
                0 => format!("{} {kind}", all.len()),
                bytes => format!("{} {kind} ({bytes} bytes)", all.len()),
            }
        });
        write!(f, "in all: {}", totals.collect::<Vec<_>>().join(", "))
    }
}

fn by_kind<'a>(
    instances: impl IntoIterator<Item = &'a Instance>,
) -> BTreeMap<Kind, Vec<&'a Instance>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for instance in instances {
        groups.entry(instance.kind).or_default().push(instance);
    }
    groups
}

fn total_bytes<'a>(instances: impl IntoIterator<Item = &'a Instance>) -> usize {
    instances.into_iter().map(|instance| instance.bytes).sum()
}
