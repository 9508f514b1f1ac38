//! Which builds a profile's code is from, and where the kernel was.

use std::sync::Arc;

use tachy_format::Header;
use tachy_tasks::DsoKind;

use super::Profile;
use crate::Batch;
use crate::symbols::BuildIds;

/// A program, a library, or something else that a profile has code in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CodeFile<'a> {
    /// Its name in cells.
    pub name: &'a str,
    /// Its path.
    pub path: &'a str,
    /// Its build id, if that was recorded.
    pub build_id: Option<&'a [u8]>,
    /// A program made it at run time.
    pub is_generated: bool,
}

/// What is settled only once a recording has been read.
#[derive(Default)]
pub(super) struct Layout {
    /// The last header, since a pipe sends build ids as it goes.
    pub header: Option<Arc<Header>>,
    /// An address that moves with the kernel from boot to boot.
    pub kernel_anchor: Option<u64>,
}

impl Layout {
    pub fn follow(&mut self, batch: &Batch) {
        let thread = batch.threads().last();
        let reference = thread.and_then(|thread| thread.kernel_reference()).map(|(_, address)| *address);
        let kernel_anchor = reference.or_else(|| Some(thread?.kernel_image()?.start));
        self.add(Self { header: Some(batch.header().clone()), kernel_anchor });
    }

    pub fn add(&mut self, other: Self) {
        let size = |header: &Arc<Header>| (header.events().len(), header.features.build_ids.len());
        self.header = self.header.take().into_iter().chain(other.header).max_by_key(size);
        self.kernel_anchor = self.kernel_anchor.max(other.kernel_anchor);
    }
}

impl Profile {
    /// The files that its code is in, in order. Several can have one name.
    pub fn files(&self) -> Vec<CodeFile<'_>> {
        let mut build_ids = BuildIds::default();
        let files = self.sites.dsos.values().map(|dso| CodeFile {
            name: if self.query.full_dso_paths { &dso.name } else { &dso.short_name },
            path: &dso.name,
            build_id: build_ids.of(dso, self.gathered.layout.header.as_deref()),
            is_generated: matches!(dso.kind, DsoKind::Jit | DsoKind::Generated),
        });
        let mut files: Vec<_> = files.collect();
        files.sort_unstable();
        files.dedup();
        files
    }
}
