//! The list of live objects, and the questions that it answers.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use crate::census::{self, Instance, Kind, PoolStats, Site};
use crate::context::Context;

/// The objects that were alive at one moment. Its `Display` text is the audit's report.
///
/// It holds numbers and text, so it keeps nothing alive. `&later - &earlier` is what is new.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// Sorted by id.
    instances: Vec<Instance>,
    stats: BTreeMap<u64, PoolStats>,
}

/// The objects of one type that one line made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SiteGroup<'a> {
    /// The line, or `None` for objects that were made with tracing off.
    pub site: Option<&'static Site>,
    /// Their type.
    pub kind: Kind,
    /// Their [allocated bytes](Instance::allocated_bytes) together.
    pub bytes: usize,
    /// The objects. There is at least one.
    pub instances: Vec<&'a Instance>,
}

/// Why an object is alive, from [`Snapshot::why_alive`]. Its `Display` text tells it to people.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Owners {
    /// For each object that the program holds and that keeps this one alive, the shortest chain
    /// from the first to the second, with the largest first. If no other object keeps this one
    /// alive, it is the only link of the only chain. If it was not alive, there is no chain.
    pub chains: Vec<Vec<Instance>>,
}

impl Snapshot {
    /// What is alive now. This makes no OpenCL call.
    pub(super) fn take() -> Self {
        let (mut stats, mut kernels) = (BTreeMap::new(), HashMap::new());
        for context in Context::all() {
            stats.insert(context.id(), context.memory_stats());
            stats.extend(context.pools().iter().map(|pool| (pool.id(), pool.stats())));
            kernels.insert(context.id(), context.kernels().len());
        }
        let mut instances = census::instances();
        for instance in instances.iter_mut().filter(|instance| instance.kind == Kind::Context) {
            instance.cached_kernels = kernels.get(&instance.id).copied().unwrap_or(0);
        }
        Self { instances, stats }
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
        census::find(&self.instances, id)
    }

    /// How many objects of one type were alive.
    pub fn count(&self, kind: Kind) -> usize {
        self.instances.iter().filter(|instance| instance.kind == kind).count()
    }

    /// The device memory of all objects together, with what pools held for reuse.
    pub fn bytes(&self) -> usize {
        self.instances.iter().map(|instance| instance.bytes).sum()
    }

    /// The memory statistics of the context or pool with this id.
    pub fn stats(&self, id: u64) -> Option<PoolStats> {
        self.stats.get(&id).copied()
    }

    /// The objects that no other object keeps alive: those that the program itself still holds.
    pub fn roots(&self) -> impl Iterator<Item = &Instance> {
        let kept: HashSet<_> = self.instances.iter().flat_map(|owner| &owner.keeps).collect();
        self.instances.iter().filter(move |instance| !kept.contains(&instance.id))
    }

    /// Only the objects that `keep` accepts.
    pub fn filter(&self, mut keep: impl FnMut(&Instance) -> bool) -> Self {
        let instances = self.instances.iter().filter(|instance| keep(instance)).cloned().collect();
        Self { instances, stats: self.stats.clone() }
    }

    /// The objects by the line that made them and by type, with the most bytes first.
    pub fn by_site(&self) -> Vec<SiteGroup<'_>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for instance in &self.instances {
            groups.entry((instance.kind, instance.site)).or_default().push(instance);
        }
        let group = |((kind, site), instances): (_, Vec<_>)| {
            let bytes = instances.iter().copied().map(Instance::allocated_bytes).sum();
            SiteGroup { site, kind, bytes, instances }
        };
        let mut groups: Vec<_> = groups.into_iter().map(group).collect();
        groups.sort_by_key(|group| Reverse((group.bytes, group.instances.len())));
        groups
    }

    /// The chains of owners that kept the object with this id alive.
    pub fn why_alive(&self, id: u64) -> Owners {
        let next_links = self.owners_of([id]);
        let chain = |root: &Instance| -> Vec<_> {
            let ids = std::iter::successors(Some(root.id), |link| next_links[link]);
            ids.filter_map(|id| self.get(id).cloned()).collect()
        };
        let mut chains: Vec<_> =
            self.roots().filter(|root| next_links.contains_key(&root.id)).map(chain).collect();
        chains.sort_by_key(|chain| Reverse(chain[0].bytes));
        Owners { chains }
    }

    /// `targets` and all that keeps one of them alive, each with its next link on the shortest way.
    pub(super) fn owners_of(
        &self,
        targets: impl IntoIterator<Item = u64>,
    ) -> HashMap<u64, Option<u64>> {
        let mut keepers = HashMap::<_, Vec<_>>::new();
        for owner in &self.instances {
            owner.keeps.iter().for_each(|&kept| keepers.entry(kept).or_default().push(owner.id));
        }
        let mut next_links = HashMap::new();
        let mut frontier: VecDeque<_> = targets.into_iter().map(|id| (id, None)).collect();
        while let Some((id, next_link)) = frontier.pop_front() {
            if let Entry::Vacant(unseen) = next_links.entry(id) {
                unseen.insert(next_link);
                frontier.extend(keepers.get(&id).into_iter().flatten().map(|&k| (k, Some(id))));
            }
        }
        next_links
    }
}

impl std::ops::Sub for &Snapshot {
    type Output = Snapshot;

    /// The objects that are not in `other`.
    fn sub(self, other: Self) -> Snapshot {
        self.filter(|instance| other.get(instance.id).is_none())
    }
}
