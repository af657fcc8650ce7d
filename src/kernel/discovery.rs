//! What the driver does not tell about a program's kernels, found out once and when first needed.

use std::collections::{BTreeMap, BTreeSet};

use super::layout::{TypeInfo, element_name};
use super::probe::{self, Question};
use super::{AddressSpace, BareKernel, Parameter};
use crate::error::{Error, Result};
use crate::program::{BareProgram, Program, Recipe};
use crate::quirks::pad_empty_signature;
use crate::sync::Mutex;

type Signatures = BTreeMap<String, Vec<Parameter>>;

/// What has been found out about one build. No lock is held while compiling, so two threads may
/// both ask.
#[derive(Default)]
struct Discoveries {
    signatures: Mutex<Option<Signatures>>,
    /// By the unit that has the name. `None` for one that must be asked about on its own.
    types: Mutex<BTreeMap<(usize, Question), Option<TypeInfo>>>,
}

fn known_of(recipe: &Recipe) -> &Discoveries {
    recipe.discoveries.get()
}

/// The parameters of a kernel for which the driver keeps none. Empty if there is no source either.
pub(super) fn signature_from_twin(program: &Program, kernel: &str) -> Result<Vec<Parameter>> {
    let Some(recipe) = program.recipe()? else { return Ok(Vec::new()) };
    let known = &known_of(&recipe).signatures;
    if known.lock().is_none() {
        let found = unless_unsupported(signatures_of_twin(program, &recipe))?;
        *known.lock() = Some(found.unwrap_or_default());
    }
    Ok(known.lock().as_ref().and_then(|all| all.get(kernel).cloned()).unwrap_or_default())
}

fn signatures_of_twin(program: &Program, recipe: &Recipe) -> Result<Signatures> {
    let mut padding = String::new();
    for kernel in kernels_of(program.bare())?.iter().filter(|kernel| kernel.arity == 0) {
        padding += &pad_empty_signature(&kernel.name);
    }
    let twin = recipe.make_twin(program.context(), true, |_, text| [&padding, text].concat())?;
    let signature = |kernel: &BareKernel| Ok((kernel.name.clone(), kernel.read_parameters()?));
    kernels_of(&twin)?.iter().map(signature).collect()
}

fn kernels_of(program: &BareProgram) -> Result<Vec<BareKernel>> {
    program.kernel_names()?.iter().map(|name| BareKernel::new(program, name)).collect()
}

/// What a parameter of `kernel` takes or points to.
pub(super) fn type_info(
    program: &Program,
    kernel: &str,
    parameter: &Parameter,
) -> Result<TypeInfo> {
    let question = match common_type_info(parameter) {
        Ok(info) => return Ok(info),
        Err(question) => question,
    };
    let Some(recipe) = program.recipe()? else { return Ok(TypeInfo::Anything) };
    let Some(unit) = unit_of(&recipe, kernel) else { return Ok(TypeInfo::Anything) };
    let (types, key) = (&known_of(&recipe).types, (unit, question));
    if !types.lock().contains_key(&key) {
        ask_about_unit(program, &recipe, unit)?;
    }
    if let Some(Some(info)) = types.lock().get(&key) {
        return Ok(info.clone());
    }
    let alone = probe::ask(program.context(), &recipe, unit, std::slice::from_ref(&key.1));
    let info =
        unless_unsupported(alone)?.and_then(|mut one| one.pop()).unwrap_or(TypeInfo::Anything);
    types.lock().insert(key, Some(info.clone()));
    Ok(info)
}

/// What a parameter's type is, if that is the same in every program, or else what to ask.
fn common_type_info(parameter: &Parameter) -> Result<TypeInfo, Question> {
    if let Some(object) = parameter.object_type {
        return Ok(TypeInfo::Object(object));
    }
    match element_name(&parameter.type_name) {
        Some(name) if parameter.space != AddressSpace::Local => TypeInfo::of_common(&name)
            .ok_or(Question { name, is_target: parameter.space != AddressSpace::Private }),
        _ => Ok(TypeInfo::Anything),
    }
}

/// Asks in one go about the types of all kernels of a unit.
fn ask_about_unit(program: &Program, recipe: &Recipe, unit: usize) -> Result<()> {
    let mut questions = BTreeSet::new();
    for kernel in kernels_of(program.bare())? {
        if unit_of(recipe, &kernel.name) == Some(unit) {
            let parameters = parameters_of(program, &kernel)?;
            questions.extend(parameters.iter().filter_map(|each| common_type_info(each).err()));
        }
    }
    let questions = Vec::from_iter(questions);
    if questions.is_empty() {
        return Ok(());
    }
    let answers = unless_unsupported(probe::ask(program.context(), recipe, unit, &questions))?;
    let mut answers = answers.unwrap_or_default().into_iter();
    let if_refused = (questions.len() == 1).then_some(TypeInfo::Anything);
    let entry = |question| ((unit, question), answers.next().or_else(|| if_refused.clone()));
    known_of(recipe).types.lock().extend(questions.into_iter().map(entry));
    Ok(())
}

/// A kernel's parameters, from the driver or else from a twin of its program.
pub(super) fn parameters_of(program: &Program, kernel: &BareKernel) -> Result<Vec<Parameter>> {
    let mut parameters = kernel.read_parameters()?;
    if parameters.len() != kernel.arity {
        parameters = signature_from_twin(program, &kernel.name)?;
    }
    Ok(if parameters.len() == kernel.arity { parameters } else { Vec::new() })
}

/// The unit that declares a kernel, and so defines the types of its parameters.
fn unit_of(recipe: &Recipe, kernel: &str) -> Option<usize> {
    let declares = |text: &str| {
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        words.windows(2).any(|pair| pair == ["void", kernel])
    };
    match &recipe.units[..] {
        [_] => Some(0),
        units => units.iter().position(|unit| declares(&unit.source)),
    }
}

/// `None` if the driver cannot do what a discovery needs, such as building a twin. The user's call
/// then goes on without the answer.
pub(super) fn unless_unsupported<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error @ (Error::Forked | Error::External(_))) => Err(error),
        Err(error) if !error.is_out_of_memory() => Ok(None),
        result => result.map(Some),
    }
}

impl Program {
    /// Asks the compiler now what [`Kernel::layout`](super::Kernel::layout) would ask it later. That
    /// is for a program whose headers may be edited or removed before then.
    pub fn learn_types(&self) -> Result<()> {
        // A library has no kernels to list.
        for kernel in unless_unsupported(kernels_of(self.bare()))?.unwrap_or_default() {
            for parameter in parameters_of(self, &kernel)? {
                type_info(self, &kernel.name, &parameter)?;
            }
        }
        Ok(())
    }
}
