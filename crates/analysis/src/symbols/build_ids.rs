//! Which build of each file was recorded.

use hashbrown::HashMap;
use tachy_format::{CpuMode, Header};
use tachy_tasks::Dso;

/// An index of one recording's list of build ids, which a pipe adds to as it goes.
#[derive(Default)]
pub(crate) struct BuildIds {
    /// The places of the host's entries in the list.
    by_path: HashMap<Vec<u8>, Vec<usize>>,
    indexed: usize,
}

impl BuildIds {
    /// The mapping's own build id, or else the header's for that path.
    pub fn of<'a>(&mut self, dso: &'a Dso, header: Option<&'a Header>) -> Option<&'a [u8]> {
        // A file that is told apart by its inode had none, though another of that path may have.
        let listed = || self.listed(&dso.path, header.filter(|_| dso.inode == (0, 0))?);
        dso.build_id.as_deref().or_else(listed).filter(|id| id.iter().any(|&byte| byte != 0))
    }

    /// The last that this header has for a path. It may be older than one that was given before.
    pub fn listed<'a>(&mut self, path: &[u8], header: &'a Header) -> Option<&'a [u8]> {
        let all = &header.features.build_ids;
        for (place, entry) in all.iter().enumerate().skip(self.indexed) {
            if !matches!(entry.mode, CpuMode::GuestKernel | CpuMode::GuestUser) {
                self.by_path.entry(entry.path.clone()).or_default().push(place);
            }
            self.indexed = place + 1;
        }
        self.by_path.get(path)?.iter().rev().find_map(|&place| Some(&all.get(place)?.id[..]))
    }
}
