//! `Snapshot`, and the records that it gives.

use std::collections::HashSet;
use std::time::Duration;

use clkeep::audit::{Instance, Site, Snapshot};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyIterator, PyList};

use crate::array::ArrayBase;

use crate::error::Raise;
use crate::pool::PyPoolStats;

/// The audit's id of a clkeep object, of an array's memory, of an `Instance`, or the id itself.
#[pyfunction]
pub(super) fn id_of(object: &Bound<'_, PyAny>) -> PyResult<u64> {
    if let Ok(instance) = object.cast::<PyInstance>() {
        return Ok(instance.get().0.id);
    } else if object.is_exact_instance_of::<PyInt>() {
        return object.extract();
    } else if let Ok(array) = object.cast::<ArrayBase>() {
        return Ok(ArrayBase::place(array)?.memory().id());
    }
    match object.getattr_opt("_id")? {
        Some(id) => id.extract(),
        None => Err(PyTypeError::new_err(format!(
            "the audit knows clkeep's objects, arrays and their ids, but not {}",
            object.get_type().name()?
        ))),
    }
}

/// A line of the program.
#[pyclass(name = "Site", module = "clkeep.audit", frozen, eq, hash)]
#[derive(Clone, PartialEq, Hash)]
pub(super) struct PySite(&'static Site);

#[pymethods]
impl PySite {
    #[getter]
    fn file(&self) -> &str {
        &self.0.file
    }

    #[getter]
    fn line(&self) -> u32 {
        self.0.line
    }

    #[getter]
    fn function(&self) -> &str {
        &self.0.function
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}

/// What a snapshot knows of one object. It does not keep the object alive.
#[pyclass(name = "Instance", module = "clkeep.audit", frozen, eq)]
#[derive(Clone, PartialEq)]
pub(super) struct PyInstance(Instance);

fn wrap<'a>(instances: impl IntoIterator<Item = &'a Instance>) -> Vec<PyInstance> {
    instances.into_iter().cloned().map(PyInstance).collect()
}

#[pymethods]
impl PyInstance {
    /// The name of its type, such as "Buffer".
    #[getter]
    fn kind(&self) -> String {
        self.0.kind.to_string()
    }

    /// Its number, which is never used again.
    #[getter]
    fn id(&self) -> u64 {
        self.0.id
    }

    /// The device memory that it owns itself. For a pool that is the memory it holds for reuse.
    #[getter]
    fn bytes(&self) -> usize {
        self.0.bytes
    }

    /// The ids of the objects that it keeps alive directly.
    #[getter]
    fn keeps(&self) -> Vec<u64> {
        self.0.keeps.clone()
    }

    /// The line that made it, if tracing was on then.
    #[getter]
    fn site(&self) -> Option<PySite> {
        self.0.site.map(PySite)
    }

    #[getter]
    fn label(&self) -> Option<&str> {
        self.0.label.as_deref()
    }

    /// Whether it was made for a cache, and so is no leak.
    #[getter]
    fn cached(&self) -> bool {
        self.0.cached
    }

    /// For a context, how many kernels it has compiled and kept for array operations.
    #[getter]
    fn cached_kernels(&self) -> usize {
        self.0.cached_kernels
    }

    fn __hash__(&self) -> u64 {
        self.0.id
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}

/// The objects of one type that one line made.
#[pyclass(name = "SiteGroup", module = "clkeep.audit", frozen)]
pub(super) struct PySiteGroup {
    #[pyo3(get)]
    site: Option<PySite>,
    #[pyo3(get)]
    kind: String,
    /// Their device memory, without what pools hold for reuse.
    #[pyo3(get)]
    bytes: usize,
    #[pyo3(get)]
    instances: Vec<PyInstance>,
    summary: String,
}

#[pymethods]
impl PySiteGroup {
    fn __repr__(&self) -> &str {
        &self.summary
    }
}

/// The objects that were alive at one moment. It keeps none of them alive.
///
/// Its text is the audit's report, and `later - earlier` is what is new.
#[pyclass(name = "Snapshot", module = "clkeep.audit", frozen)]
pub(super) struct PySnapshot(pub(super) Snapshot);

type Chains = Vec<Vec<PyInstance>>;

#[pymethods]
impl PySnapshot {
    /// The device memory of all objects together, with what pools held for reuse.
    #[getter]
    fn bytes(&self) -> usize {
        self.0.bytes()
    }

    /// The record of an object, if it was alive.
    fn get(&self, obj: &Bound<'_, PyAny>) -> PyResult<Option<PyInstance>> {
        Ok(self.0.get(id_of(obj)?).cloned().map(PyInstance))
    }

    /// How many objects of the type with this name were alive.
    fn count(&self, kind: &str) -> PyResult<usize> {
        Ok(self.0.count(kind.parse().map_err(super::value_error)?))
    }

    /// The memory statistics of a context or a pool, or `None` for anything else.
    fn stats(&self, obj: &Bound<'_, PyAny>) -> PyResult<Option<PyPoolStats>> {
        Ok(self.0.stats(id_of(obj)?).map(Into::into))
    }

    /// The objects that no other object keeps alive: those that the program itself still holds.
    fn roots(&self) -> Vec<PyInstance> {
        wrap(self.0.roots())
    }

    /// The objects by the line that made them and by type, with the most bytes first.
    fn by_site(&self) -> Vec<PySiteGroup> {
        let groups = self.0.by_site().into_iter().map(|group| PySiteGroup {
            site: group.site.map(PySite),
            kind: group.kind.to_string(),
            bytes: group.bytes,
            summary: group.to_string(),
            instances: wrap(group.instances),
        });
        groups.collect()
    }

    /// Without what is never a leak: cached objects, dropped ones that wait for a command, and
    /// platforms and whole devices.
    fn leaks(&self) -> Self {
        Self(self.0.leaks())
    }

    /// All chains of owners, the first link of one chain of each sort, and the text.
    fn _why_alive(&self, obj: &Bound<'_, PyAny>) -> PyResult<(Chains, Vec<PyInstance>, String)> {
        let owners = self.0.why_alive(id_of(obj)?);
        let examples = wrap(owners.examples().iter().map(|(chain, _)| &chain[0]));
        Ok((owners.chains.iter().map(wrap).collect(), examples, owners.to_string()))
    }

    fn _outlasting(&self, milliseconds: u64) -> PyResult<Self> {
        self.0.outlasting(Duration::from_millis(milliseconds)).raise().map(Self)
    }

    fn _without(&self, ids: HashSet<u64>) -> Self {
        Self(self.0.filter(|instance| !ids.contains(&instance.id)))
    }

    fn __sub__(&self, other: &Self) -> Self {
        Self(&self.0 - &other.0)
    }

    fn __len__(&self) -> usize {
        self.0.instances().len()
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        PyList::new(py, wrap(self.0.instances()))?.try_iter()
    }

    fn __contains__(&self, obj: &Bound<'_, PyAny>) -> PyResult<bool> {
        Ok(self.0.get(id_of(obj)?).is_some())
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}
