//! Says what a generated kernel computes, as in `array_fused(multiply ×2, add, sqrt)`.

use std::fmt;

use super::source::Source;
use crate::array::formula::{Formula, Step};

/// The most kinds of step that are named. The last is among them, since it gives the result.
const MOST_NAMED: usize = 8;

/// Each kind of step, in the order of first use, and how many there are of it.
#[derive(Default)]
pub(super) struct Title(Vec<(&'static str, usize)>);

impl Source {
    /// Adds the steps of `formula` to the name under which profiles and errors show the kernel.
    pub fn name_steps(&mut self, formula: &Formula) {
        for node in formula.nodes() {
            match node.step {
                Step::Apply(op, _) => self.name_step(op.name()),
                Step::Total(reduction, _) => self.name_step(reduction.name()),
                Step::Array(_) | Step::Scalar(_) | Step::Cast(_) => {}
            }
        }
    }

    /// The same for one step.
    pub fn name_step(&mut self, name: &'static str) {
        match self.title.0.iter_mut().find(|(known, _)| *known == name) {
            Some((_, count)) => *count += 1,
            None => self.title.0.push((name, 1)),
        }
    }
}

impl fmt::Display for Title {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = |&(name, count): &(&str, usize)| match count {
            1 => name.into(),
            _ => format!("{name} ×{count}"),
        };
        let mut words: Vec<String> = self.0.iter().map(word).collect();
        if words.len() > MOST_NAMED {
            words.splice(MOST_NAMED - 1..words.len() - 1, ["…".into()]);
        }
        f.write_str(&words.join(", "))
    }
}
