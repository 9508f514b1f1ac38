//! The processes of a recording: how wide each is, and its descriptors.

use hashbrown::{HashMap, HashSet};
use tachy_format::record::{Mmap, Task};
use tachy_kernel::machine::time_on;

use super::Survey;
use super::descriptors::{Open, Table, freed_by, regroups};
use super::survey::path_now;
use crate::Descriptors;
use crate::decode::{Bytes, Call, Kind};

#[derive(Default)]
struct Process {
    threads: HashSet<i32>,
    descriptors: Table,
    /// Its threads do not all have the same descriptors, or another process has them too.
    is_regrouped: bool,
    is_narrow: bool,
}

pub(crate) struct Processes {
    by_pid: HashMap<i32, Process>,
    follows_descriptors: bool,
    /// `Some` if `/proc` may be asked.
    survey: Option<Survey>,
    /// How many paths came from there.
    pub looked_up: u64,
}

impl Processes {
    pub fn new(descriptors: Descriptors) -> Self {
        let follows_descriptors = !matches!(descriptors, Descriptors::Unknown);
        let survey = if let Descriptors::Live(survey) = descriptors { Some(survey) } else { None };
        Self { by_pid: HashMap::new(), follows_descriptors, survey, looked_up: 0 }
    }

    pub fn is_narrow(&self, pid: i32) -> bool {
        self.by_pid.get(&pid).is_some_and(|process| process.is_narrow)
    }

    pub fn fork(&mut self, task: &Task) {
        if task.pid == task.tid {
            let mut child = Process::default();
            if let Some(parent) = self.by_pid.get(&task.parent_pid).filter(|_| !task.is_preexisting) {
                (child.descriptors, child.is_narrow) = (parent.descriptors.clone(), parent.is_narrow);
                // What was read of the parent later says nothing of the child.
                child.descriptors.0.retain(|_, open| open.since <= task.time);
                child.is_regrouped = parent.is_regrouped;
            }
            self.by_pid.insert(task.pid, child);
        }
        self.by_pid.entry(task.pid).or_default().threads.insert(task.tid);
    }

    pub fn exit(&mut self, task: &Task) {
        let threads = &mut self.by_pid.entry(task.pid).or_default().threads;
        threads.remove(&task.tid);
        if threads.is_empty() {
            self.by_pid.remove(&task.pid);
        }
    }

    pub fn exec(&mut self, pid: i32) {
        let process = self.by_pid.entry(pid).or_default();
        process.descriptors.exec();
        (process.threads, process.is_regrouped) = (HashSet::from([pid]), false);
        let inherited = self.survey.as_mut().and_then(|survey| survey.inherited.take()).into_iter().flatten();
        let open = |(number, path)| (number, Open { path, since: 0, survives_exec: true });
        process.descriptors.0.extend(inherited.map(open));
    }

    /// Takes in a mapping, and the call that its thread is in.
    pub fn map(&mut self, mmap: &Mmap<'_>, call: Option<&mut Call>) {
        // The kernel puts these near the top of the address space.
        if matches!(mmap.path, b"[vdso]" | b"[sigpage]") {
            self.by_pid.entry(mmap.pid).or_default().is_narrow = mmap.start <= u32::MAX.into();
        }
        let maps_file = |call: &&mut Call| {
            matches!(call.family(), "mmap" | "mmap2")
                && call.int(3) & libc::MAP_ANONYMOUS == 0
                && call.details[4].is_none()
        };
        if let Some(call) = call.filter(maps_file).filter(|_| mmap.path.starts_with(b"/") && mmap.path != b"//toolong")
        {
            let path = Bytes::from(mmap.path);
            call.details[4] = Some(path.clone());
            if let Some(table) = self.table(mmap.pid) {
                table.0.insert(call.int(4), Open { path, since: 0, survives_exec: false });
            }
        }
    }

    /// Whether a process was attached to, and this is the first that is seen of it.
    pub fn is_unconfirmed(&self, pid: i32) -> bool {
        self.survey.as_ref().is_some_and(|survey| survey.attached.contains_key(&pid))
    }

    /// Trusts the descriptors that were the same before tracing began as now, and that none of `calls` closes.
    pub fn confirm(&mut self, pid: i32, calls: impl Iterator<Item = Call>) {
        let Some(mut before) = self.survey.as_mut().and_then(|survey| survey.attached.remove(&pid)) else { return };
        calls.filter_map(|call| freed_by(&call)).for_each(|freed| before.retain(|number, _| !freed.contains(number)));
        before.retain(|number, path| path_now(pid, *number).as_ref() == Some(path));
        self.looked_up += before.len() as u64;
        let open = |(number, path)| (number, Open { path, since: 0, survives_exec: false });
        self.by_pid.entry(pid).or_default().descriptors.0.extend(before.into_iter().map(open));
    }

    /// Gives a call the paths of its descriptors, and then takes in its start.
    pub fn enter(&mut self, pid: i32, call: &mut Call, time: u64) {
        let is_live = self.survey.is_some();
        let Some(table) = self.table(pid) else { return };
        let mut looked_up = 0;
        for (index, _) in call.kinds().filter(|(_, kind)| matches!(kind, Kind::Descriptor | Kind::Folder)) {
            let number = call.int(index);
            match table.0.get(&number) {
                Some(open) => call.details[index] = (open.since <= time).then(|| open.path.clone()),
                // The call is in the past, so what is there now holds only for later ones.
                None if is_live && number >= 0 && call.family() != "close" => {
                    if let Some((path, since)) = path_now(pid, number).zip(time_on(libc::CLOCK_MONOTONIC)) {
                        table.0.insert(number, Open { path, since, survives_exec: false });
                        looked_up += 1;
                    }
                }
                None => {}
            }
        }
        table.enter(call);
        self.looked_up += looked_up;
        if regroups(call) {
            let process = self.by_pid.entry(pid).or_default();
            (process.descriptors, process.is_regrouped) = (Table::default(), true);
        }
    }

    pub fn leave(&mut self, pid: i32, call: &Call, result: i64) {
        self.table(pid).into_iter().for_each(|table| table.leave(call, result));
    }

    /// Call when something may have been missed.
    pub fn forget_descriptors(&mut self) {
        self.by_pid.values_mut().for_each(|process| process.descriptors = Table::default());
        self.survey.iter_mut().for_each(|survey| *survey = Survey::default());
    }

    fn table(&mut self, pid: i32) -> Option<&mut Table> {
        let process = self.by_pid.entry(pid).or_default();
        (self.follows_descriptors && !process.is_regrouped).then_some(&mut process.descriptors)
    }
}
