//! Sorting jobs into groups, each of which becomes a kernel.
//!
//! Jobs are taken from the last to the first, so each knows all the views through which groups read
//! it. It is then written into each of those groups, or else stored by one that runs no later than
//! they do. Groups run in the reverse of the order in which they were made.

use super::super::batch::{Fate, Operand};
use super::super::task::Action;
use super::cost::{costs_of, is_worth_recomputing, weight_of};
use super::job::{Job, View, strides_of_totals};
use crate::array::ops::rows::MOST_TOTALS;
use crate::array::{Executor, Kind, Order, Shape};

/// The most arrays of a kernel, and the most bytes of arguments. Every device takes 1024.
const MOST_ARRAYS: usize = 28;
const MOST_ARGUMENT_BYTES: usize = 880;
const MOST_OUTPUTS: usize = 8;
/// The greatest weight of a kernel, and of the steps after a product, which are written out 64
/// times.
const GREATEST_WEIGHT: usize = 256;
const GREATEST_EPILOGUE: usize = 16;
/// The same of the steps after a reduction, which few of its work-items take.
const GREATEST_ENDING: usize = 32;
/// The most views through which one job is recomputed.
const MOST_VIEWS: usize = 9;

pub(super) struct Group {
    /// The job that it was made for, which is its last.
    pub leader: usize,
    pub shape: Shape,
    /// What it reads, as far as is known.
    views: Vec<View>,
    /// The jobs that it stores, with the view that it has of each.
    pub outputs: Vec<(usize, View)>,
    /// Whether it needs the kernel of rows, and whether it could have that.
    pub has_rows: bool,
    may_have_rows: bool,
    totals: usize,
    pub product: Option<usize>,
    /// The group of a reduction, if that one's kernel ends with the steps of this.
    pub ends: Option<usize>,
    /// Whether it is such a reduction, which then runs in the place of its ending.
    pub has_ending: bool,
    weight: usize,
    number_bytes: usize,
    calls_library: bool,
}

/// What becomes of a job.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// The one group that computes it, unless each group that needs it does.
    pub home: Option<usize>,
    pub is_stored: bool,
    pub is_computed: bool,
}

pub(super) struct Grouping<'a> {
    pub jobs: &'a [Job],
    pub groups: Vec<Group>,
    pub places: Vec<Place>,
    on: &'a Executor<'a>,
    may_share_assignment: bool,
}

/// A group, and one of the views through which it reads a job.
type Use = (usize, View);

impl Group {
    fn read(&mut self, view: &View) {
        if !self.views.contains(view) {
            self.views.push(view.clone());
        }
    }

    /// Takes in the steps of `job`, which read `operands`.
    fn absorb(&mut self, job: &Job, operands: &[View]) {
        operands.iter().for_each(|view| self.read(view));
        self.weight += weight_of(&job.formula);
        self.number_bytes += number_bytes(job);
        self.calls_library |= job.formula.calls_library();
    }

    /// About what its arguments would take if it had this many arrays.
    fn argument_bytes(&self, arrays: usize) -> usize {
        let rank = match self.shape.iter().filter(|&&extent| extent > 1).count() {
            rank @ 0..=2 => rank,
            rank => rank.next_multiple_of(4),
        };
        arrays * (24 + 8 * rank) + self.number_bytes
    }

    /// Whether there is room for `copies` of `job`, and for `outputs` more outputs.
    fn has_room_for(&self, job: &Job, copies: usize, outputs: usize) -> bool {
        let outputs = self.outputs.len() + outputs;
        let arrays = self.views.len() + copies * job.views.len().saturating_sub(1) + outputs + 1;
        let bytes = self.argument_bytes(arrays) + copies * number_bytes(job);
        arrays <= MOST_ARRAYS
            && outputs <= MOST_OUTPUTS
            && bytes <= MOST_ARGUMENT_BYTES
            && self.weight + copies * weight_of(&job.formula) <= GREATEST_WEIGHT
    }
}

fn number_bytes(job: &Job) -> usize {
    job.formula.scalar_types().map(|dtype| dtype.size().max(4)).sum()
}

impl<'a> Grouping<'a> {
    pub fn of(
        jobs: &'a [Job],
        on: &'a Executor<'a>,
        fuses: bool,
        may_share_assignment: bool,
    ) -> Self {
        let places = vec![Place::default(); jobs.len()];
        let mut grouping = Grouping { jobs, groups: Vec::new(), places, on, may_share_assignment };
        let (costs, follows_total) = (costs_of(jobs), follows_total(jobs));
        for (at, job) in jobs.iter().enumerate().rev() {
            let uses = grouping.uses_of(at);
            let is_wanted = matches!(job.fate, Fate::Wanted | Fate::Assigned);
            if uses.is_empty() && !is_wanted {
                continue;
            }
            grouping.places[at].is_computed = true;
            let is_placed = fuses
                && match job.action {
                    _ if job.fate == Fate::Assigned => false,
                    Action::Map => {
                        // Each further kernel would load all its operands, which costs as much as
                        // storing.
                        let is_shared =
                            uses.first().zip(uses.last()).is_some_and(|(a, b)| a.0 != b.0);
                        let is_wide =
                            job.views.iter().filter(|it| !it.strides.contains(&0)).count() > 1;
                        (is_shared && is_wide && grouping.add_output(at, &uses))
                            || (!is_wanted
                                && grouping.recompute(at, &uses, costs[at], follows_total[at]))
                            || grouping.add_output(at, &uses)
                            || (follows_total[at] && grouping.add_row_output(at, &uses))
                    }
                    Action::Reduce(..) => grouping.add_total(at, &uses, is_wanted),
                    Action::Product => !is_wanted && grouping.add_product(at, &uses),
                };
            if !is_placed {
                grouping.add_group(at);
            }
        }
        // From the last to run, so that a kernel which reads several totals ends the latest.
        (0..grouping.groups.len()).for_each(|index| grouping.add_ending(index, fuses));
        grouping
    }

    /// Those of the group that runs first come last.
    fn uses_of(&self, at: usize) -> Vec<Use> {
        let mut uses = Vec::new();
        for (index, group) in self.groups.iter().enumerate() {
            let factors = group.product.iter().flat_map(|&product| &self.jobs[product].views);
            let views =
                group.views.iter().chain(factors).filter(|it| it.source == Operand::Entry(at));
            uses.extend(views.map(|view| (index, view.clone())));
        }
        uses
    }

    /// Whether more steps may go before those that `group` has.
    fn takes_steps(&self, group: &Group, job: &Job) -> bool {
        let is_reduction = matches!(self.jobs[group.leader].action, Action::Reduce(..));
        group.product.is_none()
            && (!(is_reduction && self.needs_vectors(job)) || group.may_have_rows)
    }

    /// Whether `job` would be slow, and round otherwise, in a kernel that has no batches.
    fn needs_vectors(&self, job: &Job) -> bool {
        self.on.is_cpu() && job.formula.calls_library()
    }

    fn add_group(&mut self, at: usize) {
        let job = &self.jobs[at];
        let could_be_rows = match job.action {
            Action::Map => job.result.is_dense(Order::C) && job.fate != Fate::Assigned,
            _ => job.as_row_total().is_some(),
        };
        let mut group = Group {
            leader: at,
            shape: job.shape.clone(),
            views: Vec::new(),
            outputs: vec![(at, job.own_view(at))],
            has_rows: false,
            may_have_rows: could_be_rows && self.on.suits_rows(&job.shape),
            totals: job.totals(),
            product: (job.action == Action::Product).then_some(at),
            ends: None,
            has_ending: false,
            weight: 0,
            number_bytes: 0,
            calls_library: false,
        };
        if group.product.is_none() {
            group.absorb(job, &job.views);
        }
        self.places[at] =
            Place { home: Some(self.groups.len()), is_stored: true, is_computed: true };
        self.groups.push(group);
    }

    /// Writes job `at` into each group that reads it, if that is possible and pays.
    fn recompute(&mut self, at: usize, uses: &[Use], cost: usize, follows_total: bool) -> bool {
        let (job, mut visits, mut behind) = (&self.jobs[at], 0usize, Vec::new());
        for (index, view) in uses {
            let group = &self.groups[*index];
            let copies = uses.iter().filter(|(other, _)| other == index).count();
            if !self.takes_steps(group, job) || !group.has_room_for(job, copies, 0) {
                return false;
            }
            let Some(operands) = job.operands_behind(view, &group.shape) else { return false };
            behind.push(operands);
            // A kernel of rows computes such a step once for each row.
            let is_once_a_row =
                follows_total && group.may_have_rows && view.strides.last() == Some(&0);
            let axes = &group.shape[..group.shape.len() - usize::from(is_once_a_row)];
            visits = visits.saturating_add(axes.iter().product());
        }
        if uses.len() > MOST_VIEWS || !is_worth_recomputing(job, cost, visits, self.on.tuning()) {
            return false;
        }
        for ((index, view), operands) in uses.iter().zip(behind) {
            self.write_into(*index, at, view, &operands);
        }
        true
    }

    /// Makes a group compute `view` of job `at` from `operands`, in place of reading it.
    fn write_into(&mut self, index: usize, at: usize, view: &View, operands: &[View]) {
        let (job, needs_vectors) = (&self.jobs[at], self.needs_vectors(&self.jobs[at]));
        let group = &mut self.groups[index];
        group.views.retain(|other| other != view);
        group.absorb(job, operands);
        group.has_rows |= needs_vectors && group.totals > 0;
    }

    /// Whether group `index` visits the positions of job `at`, and reads it only at each own
    /// position.
    fn reads_in_step(&self, index: usize, at: usize, uses: &[Use]) -> bool {
        let (group, job, own) = (&self.groups[index], &self.jobs[at], self.jobs[at].own_view(at));
        group.shape == job.shape
            && group.product.is_none()
            && (self.jobs[group.leader].fate != Fate::Assigned || self.may_share_assignment)
            && uses.iter().all(|(user, view)| *user != index || *view == own)
    }

    /// Makes job `at` one more output of a group: the first that reads it, or else one before that.
    fn add_output(&mut self, at: usize, uses: &[Use]) -> bool {
        let (job, first_user) = (&self.jobs[at], uses.last().map(|(index, _)| *index));
        let own = job.own_view(at);
        let suits = |&index: &usize| {
            let group = &self.groups[index];
            let is_alike = match group.totals {
                0 if !group.has_rows => self.jobs[group.leader].own_view(at).strides == own.strides,
                _ => {
                    Some(index) == first_user
                        && group.may_have_rows
                        && job.result.is_dense(Order::C)
                }
            };
            is_alike && self.reads_in_step(index, at, uses) && group.has_room_for(job, 1, 1)
        };
        // Going further back would keep more operands alive.
        let earliest = self.groups.len().checked_sub(1).filter(|&last| Some(last) > first_user);
        let Some(index) = first_user.into_iter().chain(earliest).find(suits) else { return false };
        self.write_into(index, at, &own, &job.views);
        let group = &mut self.groups[index];
        group.outputs.push((at, own));
        group.has_rows |= group.totals > 0;
        self.places[at] = Place { home: Some(index), is_stored: true, is_computed: true };
        true
    }

    /// Makes job `at` an output of the first group that reads it, if that has one element of it a
    /// row.
    fn add_row_output(&mut self, at: usize, uses: &[Use]) -> bool {
        let (job, Some((index, view))) = (&self.jobs[at], uses.last()) else { return false };
        let group = &self.groups[*index];
        let suits = group.may_have_rows
            && group.product.is_none()
            && group.has_room_for(job, 1, 1)
            && uses.iter().all(|(user, other)| user != index || other == view)
            && job.len() == group.shape.iter().rev().skip(1).product::<usize>()
            && view.offset == 0
            && view.strides == strides_of_totals(&group.shape, 1 << (group.shape.len() - 1));
        let Some(operands) = suits.then(|| job.operands_behind(view, &group.shape)).flatten()
        else {
            return false;
        };
        self.write_into(*index, at, view, &operands);
        let group = &mut self.groups[*index];
        group.outputs.push((at, view.clone()));
        group.has_rows = true;
        self.places[at] = Place { home: Some(*index), is_stored: true, is_computed: true };
        true
    }

    /// Makes the reduction `at` a total of the first group that reads it.
    fn add_total(&mut self, at: usize, uses: &[Use], is_wanted: bool) -> bool {
        let (job, Some(&(index, _))) = (&self.jobs[at], uses.last()) else { return false };
        let is_stored = is_wanted || uses.iter().any(|(other, _)| *other != index);
        let group = &self.groups[index];
        if job.as_row_total().is_none()
            || !(group.may_have_rows && group.totals + job.totals() <= MOST_TOTALS)
            || !(self.reads_in_step(index, at, uses)
                && group.has_room_for(job, 1, is_stored.into()))
        {
            return false;
        }
        self.write_into(index, at, &job.own_view(at), &job.views);
        let group = &mut self.groups[index];
        (group.totals, group.has_rows) = (group.totals + job.totals(), true);
        group.outputs.extend(is_stored.then(|| (at, job.own_view(at))));
        self.places[at] = Place { home: Some(index), is_stored, is_computed: true };
        true
    }

    /// If group `index` is a reduction, lets its kernel take the steps of the first group that reads
    /// it. Unless the plan `fuses`, only a GPU does, and only the steps that make an average.
    fn add_ending(&mut self, index: usize, fuses: bool) {
        let (terms, at) = (&self.groups[index], self.groups[index].leader);
        let job = &self.jobs[at];
        if terms.has_rows || !matches!(job.action, Action::Reduce(it, _) if !it.finds_position()) {
            return;
        }
        let uses = self.uses_of(at);
        let Some(&(first, ref view)) = uses.last() else { return };
        let is_stored = job.fate != Fate::Temporary || uses.iter().any(|(user, _)| *user != first);
        let group = &self.groups[first];
        let is_average =
            || !self.on.is_cpu() && !is_stored && self.jobs[group.leader].is_averaging();
        let arrays = [terms.views.len() + 1, group.views.len() + group.outputs.len() + 1];
        let suits = (fuses || is_average())
            && (group.totals, group.has_rows, group.product, group.ends) == (0, false, None, None)
            && group.shape.iter().product::<usize>() == job.len()
            && job.len() <= self.on.tuning().fusion_most_totals
            && uses.iter().all(|(user, other)| *user != first || other == view)
            && (view.dtype, view.offset) == (job.dtype, 0)
            && view.strides == strides_of_totals(&group.shape, 0)
            && group.weight <= GREATEST_ENDING
            && !(self.on.is_cpu() && group.calls_library)
            && arrays[0] + arrays[1] <= MOST_ARRAYS
            && terms.argument_bytes(arrays[0]) + group.argument_bytes(arrays[1])
                <= MOST_ARGUMENT_BYTES;
        if suits {
            let group = &mut self.groups[first];
            group.outputs.extend(is_stored.then(|| (at, view.clone())));
            group.ends = Some(index);
            self.groups[index].has_ending = true;
            self.places[at].is_stored = is_stored;
        }
    }

    /// Makes the only group that reads the product `at` its epilogue.
    fn add_product(&mut self, at: usize, uses: &[Use]) -> bool {
        let (job, &[(index, ref view)]) = (&self.jobs[at], uses) else { return false };
        let group = &self.groups[index];
        let (leader, depth) = (&self.jobs[group.leader], job.factor_shapes[0].last());
        // What the group still reads must be there before the product begins, and so be stored.
        let suits = self.reads_in_step(index, at, uses)
            && (group.totals, group.outputs.len()) == (0, 1)
            && leader.fate != Fate::Assigned
            && leader.result.is_dense(Order::C)
            && (leader.dtype == job.dtype && job.dtype.kind() == Kind::Float)
            && group.weight <= GREATEST_EPILOGUE
            && group.views.len() <= 4
            && !(self.on.is_cpu() && group.calls_library)
            && depth <= Some(&self.on.tuning().fusion_deepest_product);
        if suits {
            let group = &mut self.groups[index];
            group.views.retain(|other| other != view);
            group.product = Some(at);
            self.places[at].home = Some(index);
        }
        suits
    }
}

/// For each job, whether it is a total over rows or is made from one, element by element.
fn follows_total(jobs: &[Job]) -> Vec<bool> {
    let mut follows = Vec::<bool>::new();
    for job in jobs {
        let passes_on = |view: &View| matches!(view.source, Operand::Entry(from) if follows[from] && jobs[from].len() == job.len());
        let is_made_from_one = job.action == Action::Map && job.views.iter().any(passes_on);
        follows.push(is_made_from_one || job.as_row_total().is_some());
    }
    follows
}
