//! Pairing `lock:contention_begin` with `lock:contention_end`.

use hashbrown::HashMap;
use tachy_format::Attr;

use super::callers::Names;
use super::rows::{Claim, Hit, Key, Row, Rows};
use super::{Grouping, Kind, Query};

struct Wait {
    kind: Kind,
    start: u64,
    /// `None` if the query leaves it out.
    row: Option<usize>,
}

pub(super) struct Waits<'a> {
    pub query: &'a Query,
    pub names: Names,
    /// The path of each cgroup, by its id.
    pub cgroups: HashMap<u64, String>,
    /// Innermost last: a semaphore starts with a spinlock of its own, so the two have one address.
    open: HashMap<Claim, Vec<Wait>>,
}

impl<'a> Waits<'a> {
    pub fn new(query: &'a Query, names: Names) -> Self {
        Self { query, names, cgroups: HashMap::new(), open: HashMap::new() }
    }

    pub fn begin(&mut self, hit: &Hit<'_>, attr: &Attr, kind: Kind, rows: &mut Rows) {
        let mut open = self.open.remove(&hit.claim).unwrap_or_default();
        // A mutex is announced again each time that its waiter turns from spinning to sleeping, or back.
        if !(kind.is_mutex() && open.last().is_some_and(|wait| wait.kind.is_mutex())) {
            let is_inner = |outer: &Wait| kind.name() == "spinlock" && outer.kind != kind;
            while open.pop_if(|outer| !is_inner(outer)).is_some() {
                rows.unpaired += 1;
            }
            let row = self.row(hit, attr, kind, rows);
            row.into_iter().for_each(|row| rows.all[row].figures.contended += 1);
            open.push(Wait { kind, start: hit.time, row });
        }
        self.open.insert(hit.claim, open);
    }

    /// An end without a beginning is of a wait that was under way when recording began, or when events were lost.
    pub fn end(&mut self, hit: &Hit<'_>, is_acquired: bool, rows: &mut Rows) {
        let Some(mut open) = self.open.remove(&hit.claim) else { return };
        if let Some(Wait { start, row: Some(row), .. }) = open.pop() {
            let figures = &mut rows.all[row].figures;
            figures.acquired += u64::from(is_acquired);
            figures.add_wait(hit.time.saturating_sub(start));
        }
        if !open.is_empty() {
            self.open.insert(hit.claim, open);
        }
    }

    /// Gives up the waits that are under way, and returns how many.
    pub fn forget(&mut self) -> u64 {
        std::mem::take(&mut self.open).into_values().flatten().filter(|wait| wait.row.is_some()).count() as u64
    }

    fn is_wanted(&mut self, hit: &Hit<'_>, kind: Kind) -> bool {
        let (Query { kinds, locks, cgroups, .. }, address) = (self.query, hit.claim.address);
        let is_lock = |lock: &String| {
            u64::from_str_radix(lock.trim_start_matches("0x"), 16) == Ok(address)
                || self.names.lock(hit.item.thread, address) == lock
        };
        let path = self.cgroups.get(&hit.sample.cgroup).map(|path| path.trim_matches('/'));
        (kinds.is_empty() || kinds.contains(&kind))
            && (cgroups.is_empty() || cgroups.iter().any(|wanted| Some(wanted.trim_matches('/')) == path))
            && (locks.is_empty() || locks.iter().any(is_lock))
    }

    fn row(&mut self, hit: &Hit<'_>, attr: &Attr, kind: Kind, rows: &mut Rows) -> Option<usize> {
        if !self.is_wanted(hit, kind) {
            return None;
        }
        let query = self.query;
        let stack = if query.needs_stacks() { self.names.stack(hit, attr, query.depth) } else { Vec::new() };
        let is_in_stack = |part: &String| stack.iter().any(|(_, site)| site.function.contains(part));
        if !query.functions.is_empty() && !query.functions.iter().any(is_in_stack) {
            return None;
        }
        let tid = rows.note_thread(hit);
        let mut numbered = |number, name: &mut dyn FnMut() -> String| {
            rows.find(Key::Number(number), || Row { number, name: name(), kind, ..Row::default() })
        };
        Some(match query.grouping {
            Grouping::Lock => {
                numbered(hit.claim.address, &mut || self.names.lock(hit.item.thread, hit.claim.address).into())
            }
            Grouping::Thread => numbered(tid as u64, &mut String::new),
            Grouping::Cgroup => {
                let id = hit.sample.cgroup;
                numbered(id, &mut || self.cgroups.get(&id).cloned().unwrap_or_else(|| format!("cgroup:{id}")))
            }
            Grouping::Caller => {
                let callers = || stack.iter().skip(query.skipped).filter(|(_, site)| !site.is_locking);
                let key = Key::Stack(kind.label(), callers().map(|(address, _)| *address).collect());
                rows.find(key, || {
                    let caller = callers().find(|(_, site)| !site.function.is_empty());
                    let stack = stack.iter().map(|(address, site)| (*address, site.text())).collect();
                    Row {
                        name: caller.map_or("Unknown".into(), |(_, site)| site.text()),
                        kind,
                        stack,
                        ..Row::default()
                    }
                })
            }
        })
    }
}
