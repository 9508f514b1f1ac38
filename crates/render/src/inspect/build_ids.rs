//! The files of a recording, with their build ids.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::Arc;

use hashbrown::HashMap;
use tachy_analysis::{Batch, Worker};
use tachy_format::Header;
use tachy_tasks::{Dso, DsoId};

use crate::printable;

/// Paths with their build ids, which are empty where there is none.
pub type BuildIdList = BTreeSet<(Vec<u8>, Vec<u8>)>;

/// Finds the files that samples fell in.
#[derive(Default)]
pub struct HitFiles {
    files: HashMap<DsoId, Arc<Dso>>,
    header: Option<Arc<Header>>,
}

impl Worker for HitFiles {
    fn process(&mut self, batch: &Batch) {
        self.header = Some(batch.header().clone());
        for item in batch.items() {
            if let Some(dso) = item.sample().and_then(|sample| item.thread.locate(sample.mode(), sample.ip).dso()) {
                self.files.entry(dso.id).or_insert_with(|| dso.clone());
            }
        }
    }
}

impl HitFiles {
    /// The files that any worker found, each with the id from its mapping or else from the header.
    pub fn list(workers: &[Self]) -> BuildIdList {
        // A pipe's list only grows, so the longest is the last.
        let lists = workers.iter().filter_map(|worker| Some(&worker.header.as_ref()?.features.build_ids[..]));
        let recorded = lists.max_by_key(|list| list.len()).unwrap_or_default();
        let by_path: HashMap<&[u8], &[u8]> = recorded.iter().map(|entry| (&entry.path[..], &entry.id[..])).collect();
        let entry = |dso: &Arc<Dso>| {
            let id = dso.build_id.as_deref().or_else(|| by_path.get(&*dso.path).copied());
            (dso.path.to_vec(), id.unwrap_or_default().to_vec())
        };
        workers.iter().flat_map(|worker| worker.files.values()).map(entry).collect()
    }
}

/// A build id in hexadecimal.
pub fn build_id_text(id: &[u8]) -> String {
    id.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Writes a line for each file, as `perf buildid-list` does.
pub fn write_build_ids(out: &mut dyn Write, files: &BuildIdList) -> io::Result<()> {
    files.iter().try_for_each(|(path, id)| {
        writeln!(out, "{:40} {}", build_id_text(id), printable(&String::from_utf8_lossy(path)))
    })
}
