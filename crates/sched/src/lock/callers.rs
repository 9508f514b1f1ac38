//! Naming locks and the code that wants them.

use hashbrown::HashMap;
use tachy_analysis::{Frame, Resolver, Session, StackReader};
use tachy_format::{Attr, CpuMode};
use tachy_render::printable;
use tachy_tasks::{Place, Thread};
use tachy_unwind::Files;

use super::rows::Hit;

/// How the names of the functions that implement locking, sleeping and these tracepoints begin, after any underscores.
/// The kernel gathers most in two sections, but a recording that keeps its own names does not say where those are.
const LOCKING: [&str; 30] = [
    "raw_spin_lock",
    "raw_read_lock",
    "raw_write_lock",
    "do_raw_",
    "queued_spin_lock",
    "queued_read_lock",
    "queued_write_lock",
    "native_queued_spin_lock",
    "pv_queued_spin_lock",
    "mutex_lock",
    "mutex_unlock",
    "ww_mutex_",
    "rt_mutex_",
    "rt_spin_lock",
    "rt_read_lock",
    "rt_write_lock",
    "rtlock_",
    "rwbase_",
    "rwsem_down_",
    "down_",
    "percpu_down_",
    "ldsem_down_",
    "percpu_rwsem_wait",
    "preempt_schedule",
    "schedule_timeout",
    "schedule_hrtimeout",
    "wait_for_completion",
    "traceiter_contention_",
    "trace_contention_",
    "perf_trace_contention_",
];
/// The same for whole names.
const LOCKING_WHOLE: [&str; 9] = [
    "down",
    "up",
    "schedule",
    "schedule_idle",
    "schedule_preempt_disabled",
    "io_schedule",
    "cond_resched",
    "wait_for_common",
    "do_nanosleep",
];

fn is_locking(function: &str) -> bool {
    // Compilers add endings such as `.isra.0`.
    let name = function.trim_start_matches('_').split('.').next().unwrap_or_default();
    LOCKING_WHOLE.contains(&name) || LOCKING.iter().any(|start| name.starts_with(start))
}

/// What is known of an address in a stack.
#[derive(Clone, Default)]
pub(super) struct Site {
    /// Safe to print, and empty if it is not known.
    pub function: String,
    offset: u64,
    pub is_locking: bool,
}

impl Site {
    /// `function+0xoffset`.
    pub fn text(&self) -> String {
        if self.offset == 0 { self.function.clone() } else { format!("{}+{:#x}", self.function, self.offset) }
    }
}

pub(super) struct Names {
    pub resolver: Resolver,
    reader: StackReader,
    frames: Vec<Frame>,
    sites: HashMap<u64, Site>,
    locks: HashMap<u64, String>,
}

impl Names {
    pub fn new(session: &Session) -> Self {
        let (reader, resolver) = (StackReader::new(session.header()), Resolver::new(session.symbols().clone()));
        Self { resolver, reader, frames: Vec::new(), sites: HashMap::new(), locks: HashMap::new() }
    }

    /// The kernel's frames among the first `depth`, innermost first.
    pub fn stack(&mut self, hit: &Hit<'_>, attr: &Attr, depth: usize) -> Vec<(u64, &Site)> {
        let Self { resolver, reader, frames, sites, .. } = self;
        reader.load((hit.item, hit.sample, attr), resolver, usize::MAX, frames);
        frames.truncate(depth);
        frames.retain(|frame| frame.mode == CpuMode::Kernel);
        for frame in &*frames {
            sites.entry(frame.address).or_insert_with(|| {
                match resolver.kernel_function(hit.item.thread, frame.address) {
                    Some((name, offset)) => {
                        Site { is_locking: is_locking(&name), function: printable(&name).into(), offset }
                    }
                    None => Site::default(),
                }
            });
        }
        frames.iter().map(|frame| (frame.address, &sites[&frame.address])).collect()
    }

    /// The variable that a lock is in; empty for one that was allocated.
    pub fn lock(&mut self, thread: &Thread, address: u64) -> &str {
        self.locks.entry(address).or_insert_with(|| {
            // A recording keeps the names of code only, so this needs the kernel's own list.
            let place = Place { mode: CpuMode::Kernel, address, mapping: thread.kernel_image() };
            let name = self
                .resolver
                .binary(thread, &place)
                .and_then(|kernel| Some(kernel.name(kernel.symbol_at(address)?.id)));
            printable(&name.unwrap_or_default()).into_owned()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_implementations_of_locks_are_passed_over() {
        for name in
            ["_raw_spin_lock_irqsave", "__mutex_lock.constprop.0", "__down", "down_write_killable", "__up.isra.0"]
        {
            assert!(is_locking(name), "{name}");
        }
        for name in ["raw_spin_rq_lock_nested", "rwsem_wake.isra.0", "update_curr", "downgrade_write", "schedule_tail"]
        {
            assert!(!is_locking(name), "{name}");
        }
    }
}
