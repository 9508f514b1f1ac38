//! What a file's header says of its records.

use std::collections::BTreeSet;

use tachy_format::features::BuildId;
use tachy_format::record::{FileIdentity, Mmap, MmapDetails, misc};
use tachy_format::{CpuMode, Features, Header, RawRecord, Record, RecordKind as Kind};
use tachy_kernel::machine::Module;
use tachy_symbols::{loaded_module_build_id, own_vdso_build_id, running_kernel_build_id};

use super::ORDER;
use crate::preamble::{KERNEL_NAME, module_name};

#[derive(Default)]
pub(super) struct Contents {
    pub lists_build_ids: bool,
    build_ids: BTreeSet<(CpuMode, Vec<u8>, Vec<u8>)>,
    pub samples: u64,
    /// What its LOST records add up to.
    pub lost: u64,
    earliest: Option<u64>,
    pub latest: u64,
}

/// The build ids that no mapping carries.
pub(crate) fn machine_build_ids(modules: &[Module]) -> Vec<BuildId> {
    let kernel = (CpuMode::Kernel, KERNEL_NAME.into(), running_kernel_build_id());
    let vdso = (CpuMode::User, "[vdso]".into(), own_vdso_build_id());
    let modules =
        modules.iter().map(|module| (CpuMode::Kernel, module_name(module), loaded_module_build_id(&module.name)));
    let all = [kernel, vdso].into_iter().chain(modules);
    all.filter_map(|(mode, name, id)| Some(BuildId { path: name.into(), id: id?, mode, machine_pid: -1 })).collect()
}

/// What the LOST and LOST_SAMPLES records among these add up to, but for tasks and mappings that were counted apart.
pub(super) fn lost_in(records: &[u8]) -> u64 {
    let losses =
        RawRecord::all(records, ORDER).filter(|record| matches!(record.kind(), Kind::LOST | Kind::LOST_SAMPLES));
    let count = |record| match Record::parse(record) {
        Ok(Record::Lost { count, .. } | Record::LostSamples(count)) => count,
        _ => 0,
    };
    losses.filter(|record| record.misc() & misc::LOST_SIDE_BAND == 0).map(count).sum()
}

impl Contents {
    pub fn new(header: &Header, lists_build_ids: bool) -> Self {
        let build_ids = header.features.build_ids.iter().map(|it| (it.mode, it.path.clone(), it.id.clone())).collect();
        Self { lists_build_ids, build_ids, ..Self::default() }
    }

    pub fn take(&mut self, records: &[u8], header: &Header) {
        for record in RawRecord::all(records, ORDER) {
            match record.kind() {
                Kind::SAMPLE => {
                    self.samples += 1;
                    // Every event's samples start with the same fields.
                    if let Ok((_, Some(time))) = header.sample_prefix(0, record) {
                        (self.earliest, self.latest) =
                            (Some(self.earliest.map_or(time, |first| first.min(time))), self.latest.max(time));
                    }
                }
                Kind::LOST => self.lost += lost_in(record.bytes()),
                Kind::MMAP2 if self.lists_build_ids => {
                    if let Ok(Record::Mmap(Mmap {
                        path,
                        is_data: false,
                        details: Some(MmapDetails { file: FileIdentity::BuildId(id), .. }),
                        ..
                    })) = Record::parse(record)
                    {
                        self.build_ids.insert((CpuMode::User, path.into(), id.into()));
                    }
                }
                _ => {}
            }
        }
    }

    pub fn describe(self, features: &mut Features) {
        features.build_ids =
            self.build_ids.into_iter().map(|(mode, path, id)| BuildId { path, id, mode, machine_pid: -1 }).collect();
        features.sample_times = self.earliest.map(|first| (first, self.latest));
    }
}
