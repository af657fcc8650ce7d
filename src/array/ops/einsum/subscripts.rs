//! Reading subscripts such as `"ij,jk->ik"`.

use crate::array::error::show;
use crate::array::{Error, MAX_RANK, Result};

/// The name of an axis: `A` to `Z`, then `a` to `z`, then the axes that `...` stands for.
pub(super) type Label = usize;
/// A set of labels, with a bit for each.
pub(super) type Labels = u128;

const LETTERS: usize = 52;

pub(super) fn set_of(labels: &[Label]) -> Labels {
    labels.iter().fold(0, |set, label| set | 1 << label)
}

pub(super) fn holds(set: Labels, label: Label) -> bool {
    set >> label & 1 == 1
}

/// Subscripts that fit their operands.
pub(super) struct Equation {
    /// The label of each axis of each operand.
    pub inputs: Vec<Vec<Label>>,
    pub output: Vec<Label>,
    /// For each label. An operand's own extent may be one instead.
    pub extents: [usize; LETTERS + MAX_RANK],
}

/// The subscripts of one array.
struct Term {
    letters: Vec<Label>,
    /// How many letters come before the `...`, if there is one.
    ellipsis: Option<usize>,
}

impl Term {
    fn read(text: &str) -> Result<Term> {
        let (before, after) = text.split_once("...").unzip();
        let label = |letter: char| match letter {
            'A'..='Z' => Ok(letter as usize - 'A' as usize),
            'a'..='z' => Ok(letter as usize - 'a' as usize + 26),
            _ => Err(Error::Value(format!(
                "subscripts are letters and one '...' at most, but {text:?} has {letter:?}"
            ))),
        };
        let letters = before.unwrap_or(text).chars().chain(after.unwrap_or("").chars());
        Ok(Term {
            letters: letters.map(label).collect::<Result<_>>()?,
            ellipsis: before.map(str::len),
        })
    }

    /// With the last `count` of all `unnamed` axes in the place of the `...`.
    fn labels(&self, count: usize, unnamed: usize) -> Vec<Label> {
        let (before, after) = self.letters.split_at(self.ellipsis.unwrap_or(0));
        let between = LETTERS + unnamed - count..LETTERS + unnamed;
        before.iter().copied().chain(between).chain(after.iter().copied()).collect()
    }
}

fn name(label: Label) -> String {
    match label {
        ..26 => format!("'{}'", (b'A' + label as u8) as char),
        26..LETTERS => format!("'{}'", (b'a' + label as u8 - 26) as char),
        _ => "an axis of '...'".into(),
    }
}

impl Equation {
    pub fn read(subscripts: &str, shapes: &[&[usize]]) -> Result<Equation> {
        let text = subscripts.replace(' ', "");
        let (left, right) = text.split_once("->").unzip();
        let texts: Vec<&str> = left.unwrap_or(&text).split(',').collect();
        if texts.len() != shapes.len() {
            let (wanted, given) = (texts.len(), shapes.len());
            return Err(Error::Value(format!(
                "the subscripts {subscripts:?} are for {wanted} operands, not {given}"
            )));
        }
        let mut terms = Vec::new();
        for (text, shape) in texts.into_iter().zip(shapes) {
            let term = Term::read(text)?;
            match shape.len().checked_sub(term.letters.len()) {
                Some(rest) if rest == 0 || (term.ellipsis.is_some() && rest <= MAX_RANK) => {
                    terms.push((term, rest))
                }
                _ => {
                    let shape = show(shape);
                    return Err(Error::Shape(format!(
                        "the subscripts {text:?} do not fit an operand of shape {shape}"
                    )));
                }
            }
        }
        let unnamed = terms.iter().map(|(_, rest)| *rest).max().unwrap_or(0);
        let inputs: Vec<_> = terms.iter().map(|(term, rest)| term.labels(*rest, unnamed)).collect();
        let output = output_labels(right, &inputs.concat(), unnamed)?;
        let mut equation = Equation { inputs, output, extents: [1; LETTERS + MAX_RANK] };
        equation.find_extents(shapes)?;
        Ok(equation)
    }

    fn find_extents(&mut self, shapes: &[&[usize]]) -> Result<()> {
        for (labels, shape) in self.inputs.iter().zip(shapes) {
            for (&label, &extent) in labels.iter().zip(*shape) {
                let first = labels.iter().position(|&other| other == label).unwrap_or(0);
                let known = self.extents[label];
                let clash = match shape[first] {
                    own if own != extent => Some(own),
                    _ => Some(known).filter(|&known| known != extent && known != 1 && extent != 1),
                };
                if let Some(other) = clash {
                    let name = name(label);
                    return Err(Error::Shape(format!(
                        "{name} has both {other} and {extent} entries"
                    )));
                } else if extent != 1 {
                    self.extents[label] = extent;
                }
            }
        }
        Ok(())
    }

    /// Whether nothing is multiplied or summed.
    pub fn only_rearranges(&self) -> bool {
        matches!(&self.inputs[..], [only] if set_of(only) == set_of(&self.output))
    }

    /// The number of elements that these axes span.
    pub fn size(&self, labels: Labels) -> f64 {
        let own = self.extents.iter().enumerate().filter(|(label, _)| holds(labels, *label));
        own.map(|(_, &extent)| extent as f64).product()
    }
}

/// The labels of the result. Unless `text` gives them, they are those that occur once, in order.
fn output_labels(text: Option<&str>, given: &[Label], unnamed: usize) -> Result<Vec<Label>> {
    let count = |all: &[Label], label| all.iter().filter(|&&other| other == label).count();
    let Some(text) = text else {
        let letters = (0..LETTERS).filter(|&label| count(given, label) == 1).collect();
        return Ok(Term { letters, ellipsis: Some(0) }.labels(unnamed, unnamed));
    };
    let term = Term::read(text)?;
    for &label in &term.letters {
        let fault = match (count(given, label), count(&term.letters, label)) {
            (0, _) => "which no operand has",
            (_, 2..) => "more than once",
            _ => continue,
        };
        return Err(Error::Value(format!("the result's subscripts name {} {fault}", name(label))));
    }
    if unnamed > 0 && term.ellipsis.is_none() {
        return Err(Error::Value(
            "the operands have axes for '...', so the result needs it".into(),
        ));
    }
    Ok(term.labels(unnamed, unnamed))
}
