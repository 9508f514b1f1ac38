//! Keeping the names of the generated functions that are hit.
//!
//! A run time may list a function long after it ran: the JVM writes its map when it exits, and V8 buffers its jitdump.
//! Such a name is late, and also goes where a reader of the file finds it before any sample.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use tachy_format::note::{GeneratedCode, GeneratedFunction, Note};
use tachy_symbols::jit::runtime_advice;
use tachy_tasks::{DsoId, Generated, Place, Thread};
use tachy_trust::{Names, Unnamed};

/// The most addresses of one process that are remembered.
const MAX_HITS: usize = 1 << 20;

#[derive(Clone, Copy, Default)]
struct Hit {
    last: u64,
    /// The frames, and the sampled addresses among them, that had no name.
    unnamed: (u64, u64),
}

struct Process {
    /// What would name its code.
    advice: &'static str,
    hits: BTreeMap<u64, Hit>,
    /// The functions that are in the file, by where they are laid out.
    written: HashSet<(DsoId, u64)>,
}

#[derive(Default)]
pub(super) struct GeneratedNames {
    processes: HashMap<i32, Process>,
    /// When each process that was forked during the recording was.
    births: HashMap<i32, u64>,
    unwritten: BTreeMap<i32, Vec<GeneratedFunction>>,
    late: BTreeMap<i32, Vec<GeneratedFunction>>,
    /// What stayed without a name in processes that are gone, by what would have named it.
    unnamed: BTreeMap<&'static str, (u64, u64)>,
    has_any: bool,
}

fn stored(function: &Generated, time: u64) -> GeneratedFunction {
    GeneratedFunction { time, address: function.address, size: function.size, name: function.name.to_vec() }
}

fn notes(functions: BTreeMap<i32, Vec<GeneratedFunction>>) -> impl Iterator<Item = Note> {
    functions.into_iter().map(|(pid, functions)| Note::Code(GeneratedCode { pid, functions }))
}

impl GeneratedNames {
    /// Takes in an address in generated code, with the frames and sampled addresses that it counts for.
    pub fn hit(&mut self, thread: &Thread, place: &Place<'_>, (frames, leaves): (u64, u64), time: u64) {
        let fresh =
            || Process { advice: runtime_advice(thread.file_names()), hits: BTreeMap::new(), written: HashSet::new() };
        let process = self.processes.entry(thread.pid).or_insert_with(fresh);
        let function = place.dso().and_then(|dso| Some((dso.id, dso.listed.function(place.offset())?)));
        let hit = process.hits.entry(if process.hits.len() < MAX_HITS { place.address } else { 0 }).or_default();
        (hit.last, self.has_any) = (time, true);
        match function {
            Some((dso, (start, function))) if process.written.insert((dso, start)) => {
                // A reader gives a child only what its parent was known to have when it forked.
                let since = function.time.max(self.births.get(&thread.pid).map_or(0, |birth| birth + 1));
                self.unwritten.entry(thread.pid).or_default().push(stored(&function, since));
            }
            Some(_) => {}
            None => hit.unnamed = (hit.unnamed.0 + frames, hit.unnamed.1 + leaves),
        }
    }

    /// Takes in a function that has just been listed.
    pub fn listed(&mut self, pid: i32, function: &Generated) {
        let Some(process) = self.processes.get_mut(&pid) else { return };
        let hits = process.hits.range_mut(function.address..function.address.saturating_add(function.size));
        if hits.filter(|(_, hit)| hit.last >= function.time).map(|(_, hit)| hit.unnamed = (0, 0)).count() > 0 {
            [&mut self.unwritten, &mut self.late]
                .into_iter()
                .for_each(|all| all.entry(pid).or_default().push(stored(function, function.time)));
        }
    }

    /// A process id now stands for a new process, or for another program.
    pub fn restart(&mut self, pid: i32, time: u64) {
        self.births.insert(pid, time);
        self.processes.remove(&pid).into_iter().for_each(|process| self.retire(&process));
    }

    /// Frees what is known of processes that are gone.
    pub fn sweep(&mut self, exists: impl Fn(i32) -> bool) {
        self.births.retain(|pid, _| exists(*pid));
        let gone: Vec<_> = self.processes.extract_if(|pid, _| !exists(*pid)).collect();
        gone.iter().for_each(|(_, process)| self.retire(process));
    }

    fn retire(&mut self, process: &Process) {
        let counts = self.unnamed.entry(process.advice).or_default();
        process.hits.values().for_each(|hit| *counts = (counts.0 + hit.unnamed.0, counts.1 + hit.unnamed.1));
    }

    pub fn take_notes(&mut self) -> impl Iterator<Item = Note> + use<> {
        notes(std::mem::take(&mut self.unwritten))
    }

    /// The names that came after their samples. They are kept if the next file may have those samples too.
    pub fn late_notes(&mut self, keep: bool) -> impl Iterator<Item = Note> + use<> {
        notes(if keep { self.late.clone() } else { std::mem::take(&mut self.late) })
    }

    pub fn start_afresh(&mut self) {
        self.processes.values_mut().for_each(|process| process.written.clear());
    }

    pub fn add_to(mut self, names: &mut Names) {
        self.sweep(|_| false);
        names.has_bare_python &= !self.has_any;
        self.unnamed
            .into_iter()
            .for_each(|(advice, (frames, leaves))| names.add_unnamed(Unnamed::Generated(advice), frames, leaves));
    }
}
