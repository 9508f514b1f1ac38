//! One CPU's share of what was imported.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use tachy_cpus::CpuId;

use crate::index::Index;
use crate::{Error, TableEvent, TableMetric};

/// The imported events and metrics of one CPU. A line is parsed only when it is asked for.
#[derive(Clone, Debug, Default)]
pub struct Tables {
    /// The names of the first few files: those for this CPU, not for PMUs that any may have.
    names: Vec<String>,
    files: Vec<(PathBuf, Vec<u8>)>,
}

impl Tables {
    /// What was imported into `folder` for a CPU; nothing, if the folder does not exist.
    pub fn open(folder: &Path, cpu: Option<&CpuId>) -> Result<Self, Error> {
        let index = Index::read(folder)?;
        let own = cpu.map(|cpu| index.tables_of(cpu)).unwrap_or_default();
        let read = |file: &str| {
            let path = folder.join(file);
            tachy_files::read_regular(&path, crate::lists::MAX_FILE_SIZE)
                .map_err(|cause| Error::in_store(&path, cause))
                .map(|bytes| (path, bytes))
        };
        let tables = own.iter().copied().chain(index.tables.iter().filter(|table| table.cpus.is_none()));
        let files = tables.map(|table| read(&table.file)).collect::<Result<_, _>>()?;
        Ok(Self { names: own.iter().map(|table| table.name.clone()).collect(), files })
    }

    /// The names of the CPU's tables, such as `broadwellx`. Where two have an event or metric, the earlier wins.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The name of the CPU's lowest table, which is usually the vendor's, if it has any.
    pub fn name(&self) -> Option<&str> {
        self.names.last().map(String::as_str)
    }

    /// The name of the CPU's table that gives an event.
    pub fn name_with(&self, event: &str) -> Option<&str> {
        let (start, mut tables) = (start_of(event), self.names.iter().zip(&self.files));
        tables
            .find(|(_, (_, bytes))| memchr::memmem::find(bytes, start.as_bytes()).is_some())
            .map(|(name, _)| &name[..])
    }

    /// The events and metrics that several of the CPU's tables have, in lower case.
    pub fn overridden(&self) -> Result<Vec<String>, Error> {
        let (mut seen, mut repeated) = (BTreeSet::new(), BTreeSet::new());
        for file in &self.files[..self.names.len()] {
            let table = Self { names: Vec::new(), files: vec![file.clone()] };
            let metrics = table.metrics()?.into_iter().map(|metric| metric.name.to_lowercase());
            let names: BTreeSet<_> = table.events()?.into_iter().map(|event| event.name).chain(metrics).collect();
            repeated.extend(names.into_iter().filter(|name| !seen.insert(name.clone())));
        }
        Ok(Vec::from_iter(repeated))
    }

    /// The events with a name, in any case: one for each PMU that has it.
    pub fn events_named(&self, name: &str) -> Result<Vec<TableEvent>, Error> {
        self.lines_starting(&start_of(name))
    }

    /// Every event.
    pub fn events(&self) -> Result<Vec<TableEvent>, Error> {
        self.lines_starting("{\"event\":")
    }

    /// Every metric.
    pub fn metrics(&self) -> Result<Vec<TableMetric>, Error> {
        self.lines_starting("{\"metric\":")
    }

    /// A quote within a string has a backslash, so `start` is found only where a line starts.
    fn lines_starting<T: DeserializeOwned>(&self, start: &str) -> Result<Vec<T>, Error> {
        let lines = self.files.iter().flat_map(|(path, bytes)| {
            memchr::memmem::find_iter(bytes, start).map(move |at| {
                let line = bytes[at..].split(|byte| *byte == b'\n').next().unwrap_or_default();
                serde_json::from_slice(line).map_err(|cause| Error::in_store(path, cause))
            })
        });
        lines.collect()
    }
}

/// How the line of an event begins.
fn start_of(name: &str) -> String {
    format!("{{\"event\":{},", serde_json::Value::from(name.to_lowercase()))
}
