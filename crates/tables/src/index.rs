//! The file that says which stored table is for which CPUs.

use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tachy_cpus::CpuId;

use crate::Error;
use crate::entry::matches_whole;
use crate::lists::MAX_FILE_SIZE;

pub(crate) const FILE: &str = "index.json";
pub(crate) const VERSION: u32 = 1;
/// The variant and revision in an Arm MIDR.
const REVISION: u64 = 0xf0_000f;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Index {
    pub version: u32,
    /// The latest import comes first. Of each import, the first that matches a CPU is its table.
    #[serde(default)]
    pub tables: Vec<Listed>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Listed {
    /// A regular expression for x86, or a MIDR. Without it, the table is for PMUs outside the cores.
    pub cpus: Option<String>,
    pub name: String,
    pub file: String,
    /// Tells the tables of one import from those of another.
    #[serde(default)]
    pub import: u64,
    /// No map file listed it, as is usual for the user's own.
    #[serde(default)]
    pub is_loose: bool,
}

impl Index {
    /// The index of a folder, which is empty if nothing was imported there.
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(FILE);
        let index: serde_json::Value = match tachy_files::read_regular(&path, MAX_FILE_SIZE) {
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|cause| Error::in_store(&path, cause))?,
            // A user who has borrowed another's HOME has imported nothing.
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) || !path.exists() => {
                return Ok(Self { version: VERSION, tables: Vec::new() });
            }
            Err(cause) => return Err(Error::in_store(&path, cause)),
        };
        // The version comes first, since a later index may have any shape.
        if index["version"].as_u64().is_some_and(|version| version > VERSION.into()) {
            return Err(Error::new(&path, "a later tachy wrote it", "upgrade, or delete its folder and import again"));
        }
        Self::deserialize(index).map_err(|cause| Error::in_store(&path, cause))
    }

    /// A CPU's tables, the one whose names win first. The user's own stay on top when a vendor's is imported again.
    pub fn tables_of(&self, cpu: &CpuId) -> Vec<&Listed> {
        let mut found: Vec<&Listed> = Vec::new();
        for import in self.tables.chunk_by(|a, b| a.import == b.import) {
            let table = import.iter().find(|table| table.cpus.as_ref().is_some_and(|pattern| covers(pattern, cpu)));
            found.extend(table.filter(|table| found.iter().all(|later| later.name != table.name)));
        }
        found.sort_by_key(|table| !table.is_loose);
        found
    }
}

fn covers(pattern: &str, cpu: &CpuId) -> bool {
    match (cpu, CpuId::parse(pattern)) {
        // A table holds from its own revision of a core on.
        (CpuId::Arm { midr }, Ok(CpuId::Arm { midr: first })) => {
            midr & !REVISION == first & !REVISION && midr & REVISION >= first & REVISION
        }
        (CpuId::X86 { vendor, family, model, stepping }, _) => {
            // Most patterns begin with plain text that rules them out, which is much quicker than compiling them.
            let plain = pattern.split(['(', '[', '|', '?', '*', '{', '.', '+', '\\']).next().unwrap_or_default();
            let model = format!("{vendor}-{family}-{model:X}");
            let whole = format!("{model}-{:X}", stepping.unwrap_or(0));
            let shared = plain.bytes().zip(whole.bytes()).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
            (shared + 1 >= plain.len() || pattern[plain.len()..].starts_with('|'))
                && matches_whole(&format!("(?:{pattern})(?:-[0-9A-F]+)?"), &whole)
        }
        _ => false,
    }
}
