//! Code that processes generate, placed at its addresses when its time comes.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::dso::{Dso, Dsos};
use crate::listed::Generated;
use crate::space::{AddressSpace, Mapping};

/// No function is longer, and offsets cannot then run out.
const MAX_SIZE: u64 = 1 << 32;

/// One program's generated functions.
#[derive(Clone, Default)]
pub(crate) struct GeneratedSpace {
    pub functions: AddressSpace,
    /// Where its own functions are laid out. Those that it inherited are in its parent's.
    file: Option<Arc<Dso>>,
}

impl GeneratedSpace {
    pub fn forked(&self) -> Self {
        Self { functions: self.functions.clone(), file: None }
    }

    /// Places a function under any that are newer, since functions may become known in any order.
    pub fn insert(&mut self, pid: i32, mut function: Generated, dsos: &mut Dsos) {
        function.size = function.size.min(MAX_SIZE);
        let (start, end, time) = (function.address, function.address.saturating_add(function.size), function.time);
        // A name that came late is in a recording twice.
        let is_same =
            |it: &Generated| (it.time, it.address, it.size, &it.name) == (time, start, function.size, &function.name);
        let listed = |other: &Mapping| other.dso.listed.function(other.offset).map(|(_, it)| it);
        if self.functions.overlapping(start..end).filter_map(listed).any(|it| is_same(&it)) {
            return;
        }
        let is_newer = |other: &&Mapping| listed(other).is_some_and(|it| it.time > time);
        let newer: Vec<Mapping> = self.functions.overlapping(start..end).filter(is_newer).cloned().collect();
        let dso = self.file.get_or_insert_with(|| dsos.of_generated(pid)).clone();
        self.functions.insert(Mapping {
            start,
            end,
            offset: dso.listed.append(Arc::new(function)),
            is_data: false,
            is_shared: false,
            dso,
        });
        newer.into_iter().for_each(|mapping| self.functions.insert(mapping));
    }
}

/// Functions whose time has not come, with their processes.
#[derive(Default)]
pub(crate) struct Upcoming {
    by_time: BTreeMap<(u64, u64), (i32, Generated)>,
    count: u64,
}

impl Upcoming {
    pub fn add(&mut self, pid: i32, function: Generated) {
        self.count += 1;
        self.by_time.insert((function.time, self.count), (pid, function));
    }

    #[inline]
    pub fn take_due(&mut self, time: u64) -> Option<(i32, Generated)> {
        self.by_time.first_entry().filter(|first| first.key().0 <= time).map(|first| first.remove())
    }
}
