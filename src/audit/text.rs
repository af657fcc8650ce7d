//! The audit's reports, as people read them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;

use super::{Owners, SiteGroup, Snapshot};
use crate::census::{Instance, Kind, Site, size_text};

/// The most sites that a report lists.
const SITES: usize = 20;
/// The most roots of one type, or chains of owners, that are listed one by one.
const LISTED: usize = 8;
/// The most labels that are named for one site.
const LABELS: usize = 3;

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_traced = self.instances().iter().any(|instance| instance.site.is_some());
        match (self.instances().len(), is_traced) {
            (0, _) => return write!(f, "nothing is alive"),
            (1, _) => writeln!(f, "1 object is still alive:")?,
            (count, true) => {
                writeln!(f, "{count} objects are still alive. By where they were made:")?;
                write_sites(f, &self.by_site())?;
                writeln!(f, "each above what it keeps alive:")?;
            }
            (count, false) => {
                writeln!(f, "{count} objects are still alive, each above what it keeps alive:")?
            }
        }
        let mut shown = HashSet::new();
        for (kind, mut roots) in by_kind(self.roots()) {
            roots.sort_by_key(|root| Reverse(root.bytes));
            // One root stands for all of its site, which the lines above have counted.
            let mut sites = HashSet::new();
            let (mut listed, mut summed): (Vec<&Instance>, Vec<_>) =
                roots.into_iter().partition(|root| root.site.is_none_or(|site| sites.insert(site)));
            summed.extend(listed.drain(listed.len().min(LISTED)..));
            listed.iter().try_for_each(|root| self.write_tree(f, root, 1, &mut shown))?;
            if !summed.is_empty() {
                let bytes = total_bytes(&summed);
                writeln!(f, "  ... and {} more of type {kind}, {bytes} bytes", summed.len())?;
            }
        }
        let totals =
            by_kind(self.instances()).into_iter().map(|(kind, all)| match total_bytes(&all) {
                0 => format!("{} {kind}", all.len()),
                bytes if kind.is_pool() => format!("{} {kind} ({bytes} bytes held)", all.len()),
                bytes => format!("{} {kind} ({bytes} bytes)", all.len()),
            });
        write!(f, "in all: {}", totals.collect::<Vec<_>>().join(", "))
    }
}

impl Snapshot {
    fn write_tree(
        &self,
        f: &mut fmt::Formatter<'_>,
        instance: &Instance,
        depth: usize,
        shown: &mut HashSet<u64>,
    ) -> fmt::Result {
        write!(f, "{:indent$}", "", indent = 2 * depth)?;
        if !shown.insert(instance.id) {
            return writeln!(f, "{} #{} (above)", instance.kind, instance.id);
        }
        writeln!(f, "{instance}")?;
        let mut kept = instance.keeps.iter().filter_map(|&id| self.get(id));
        kept.try_for_each(|kept| self.write_tree(f, kept, depth + 1, shown))
    }
}

fn write_sites(f: &mut fmt::Formatter<'_>, groups: &[SiteGroup<'_>]) -> fmt::Result {
    let (listed, rest) = groups.split_at(groups.len().min(SITES));
    for group in listed {
        writeln!(f, "{:>12} in {group}", size_text(group.bytes))?;
    }
    if !rest.is_empty() {
        let bytes = size_text(rest.iter().map(|group| group.bytes).sum());
        writeln!(f, "{bytes:>12} at {} more sites", rest.len())?;
    }
    Ok(())
}

/// Such as `200 Buffer at main.py:12 in step, labelled "loss"`.
impl fmt::Display for SiteGroup<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.instances.len(), self.kind)?;
        match self.site {
            Some(site) => write!(f, " at {site}")?,
            None if self.kind == Kind::PendingCommand => f.write_str(", dropped but in use")?,
            None => f.write_str(" made with tracing off")?,
        }
        let labels: BTreeSet<_> = self.instances.iter().filter_map(|i| i.label.as_ref()).collect();
        for (index, label) in labels.iter().take(LABELS).enumerate() {
            write!(f, ", {}{label:?}", if index == 0 { "labelled " } else { "" })?;
        }
        if labels.len() > LABELS {
            write!(f, " and {} more", labels.len() - LABELS)?;
        }
        let other_bytes = total_bytes(&self.instances) - self.bytes;
        if other_bytes > 0 {
            let purpose = if self.kind.is_pool() { " held for reuse" } else { "" };
            write!(f, " ({}{purpose})", size_text(other_bytes))?;
        }
        if self.instances.iter().all(|instance| instance.cached) {
            f.write_str(" (cached)")?;
        }
        Ok(())
    }
}

impl Owners {
    /// One chain for each type and site of first link, and how many chains it stands for.
    pub fn examples(&self) -> Vec<(&[Instance], usize)> {
        let mut places = BTreeMap::<(Kind, Option<&Site>), usize>::new();
        let mut examples = Vec::new();
        for chain in &self.chains {
            let place = *places.entry((chain[0].kind, chain[0].site)).or_insert_with(|| {
                examples.push((chain.as_slice(), 0));
                examples.len() - 1
            });
            examples[place].1 += 1;
        }
        examples
    }
}

impl fmt::Display for Owners {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let target = match self.chains.first().map(Vec::as_slice) {
            None | Some([]) => return f.write_str("it is not alive"),
            Some([only]) => return write!(f, "{only}\n  is kept alive only by its own handles"),
            Some([.., target]) => target,
        };
        write!(f, "{target}")?;
        let examples = self.examples();
        for (chain, count) in examples.iter().take(LISTED) {
            for (depth, owner) in chain.iter().rev().enumerate().skip(1) {
                write!(f, "\n{:indent$}kept alive by {owner}", "", indent = 2 * depth)?;
            }
            if *count > 1 {
                write!(f, " (and {} more like it)", count - 1)?;
            }
        }
        match examples.iter().skip(LISTED).map(|(_, count)| count).sum() {
            0usize => Ok(()),
            rest => write!(f, "\n  and by {rest} more"),
        }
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

fn total_bytes(instances: &[&Instance]) -> usize {
    instances.iter().map(|instance| instance.bytes).sum()
}
