//! One CPU's share of what was imported.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use tachy_cpus::CpuId;

use crate::index::Index;
use crate::{Error, TableEvent, TableMetric};

/// The imported events and metrics of one CPU. A line is parsed only when it is asked for.
#[derive(Clone, Debug, Default)]
pub struct Tables {
    name: Option<String>,
    files: Vec<(PathBuf, Vec<u8>)>,
}

impl Tables {
    /// What was imported into `folder` for a CPU; nothing, if the folder does not exist.
    pub fn open(folder: &Path, cpu: Option<&CpuId>) -> Result<Self, Error> {
        let index = Index::read(folder)?;
        let own = cpu.and_then(|cpu| index.table_of(cpu));
        let read = |file: &str| {
            let path = folder.join(file);
            std::fs::read(&path).map_err(|cause| Error::in_store(&path, cause)).map(|bytes| (path, bytes))
        };
        let tables = own.into_iter().chain(index.tables.iter().filter(|table| table.cpus.is_none()));
        let files = tables.map(|table| read(&table.file)).collect::<Result<_, _>>()?;
        Ok(Self { name: own.map(|table| table.name.clone()), files })
    }

    /// The name of the CPU's table, such as `broadwellx`, if it has one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The events with a name, in any case: one for each PMU that has it.
    pub fn events_named(&self, name: &str) -> Result<Vec<TableEvent>, Error> {
        self.lines_starting(&format!("{{\"event\":{},", serde_json::Value::from(name.to_lowercase())))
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
