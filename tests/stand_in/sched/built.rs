//! Recordings of the scheduler's and the locks' tracepoints, made by hand. Times are in microseconds after 1 s.

use tachy_format::features::CpuCounts;
use tachy_format::{Attr, Record, Sample, SampleType};
use tachy_tracepoint::TracefsTexts;

use crate::support::recording::{Builder, KERNEL_START, Saved, event};

/// Each tracepoint's fields: a name that ends in `comm`, or is `name`, is a string.
const TRACEPOINTS: [(&str, &str); 12] = [
    ("sched:sched_switch", "prev_comm prev_pid prev_prio prev_state next_comm next_pid next_prio"),
    ("sched:sched_waking", "comm pid"),
    ("sched:sched_wakeup", "comm pid"),
    ("sched:sched_wakeup_new", "comm pid"),
    ("sched:sched_stat_runtime", "comm pid runtime"),
    ("sched:sched_migrate_task", "comm pid orig_cpu dest_cpu"),
    ("lock:contention_begin", "lock_addr flags"),
    ("lock:contention_end", "lock_addr ret"),
    ("lock:lock_acquire", "name lockdep_addr flags"),
    ("lock:lock_contended", "name lockdep_addr"),
    ("lock:lock_acquired", "name lockdep_addr"),
    ("lock:lock_release", "name lockdep_addr"),
];
const STATES: &str =
    r#""%s", REC->prev_state & 255 ? __print_flags(REC->prev_state, "|", { 1, "S" }, { 2, "D" }) : "R""#;
const SYMBOLS: &str = "_text __schedule schedule pipe_read do_nanosleep vfs_read _raw_spin_lock __mutex_lock.isra.0 \
                       rwsem_down_read_slowpath __down_common do_fault do_syscall tasklist_lock _end";

pub const ASLEEP: i64 = 1;
pub const BLOCKED: i64 = 2;
pub const PREEMPTED: i64 = 256;

/// A thread: its process, its own id, and its name.
pub type Task = (i32, i32, &'static str);
pub const IDLE: Task = (0, 0, "swapper");

/// An address 0x10 into a function or variable of the kernel.
pub fn at(symbol: &str) -> u64 {
    KERNEL_START + 0x10 + 0x100 * SYMBOLS.split_whitespace().position(|known| known == symbol).unwrap() as u64
}

pub struct Trace {
    pub builder: Builder,
    /// The functions of the next samples' stacks, innermost first.
    pub stack: &'static str,
    /// Those of the tasks that leave and come in the next switches.
    pub priorities: [i64; 2],
    pub cgroup: u64,
}

fn format(id: usize, tracepoint: &str, fields: &str) -> (String, String) {
    let (system, name) = tracepoint.split_once(':').unwrap();
    let mut text = format!("name: {name}\nID: {id}\nformat:\n");
    text += "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n";
    text += "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n";
    let mut offset = 8;
    for field in fields.split(' ') {
        let is_text = field.ends_with("comm") || field == "name";
        let (declaration, size) =
            if is_text { (format!("char {field}[16]"), 16) } else { (format!("long {field}"), 8) };
        text += &format!("\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:1;\n");
        offset += size;
    }
    (system.into(), format!("{text}\nprint fmt: {}\n", if name == "sched_switch" { STATES } else { "\"hit\"" }))
}

fn text(name: &str) -> Vec<u8> {
    name.bytes().chain([0; 16]).take(16).collect()
}

fn numbers<const N: usize>(numbers: [i64; N]) -> Vec<u8> {
    numbers.into_iter().flat_map(i64::to_ne_bytes).collect()
}

impl Trace {
    /// With the tracepoints whose names start so, two CPUs, and records that name these tasks.
    pub fn new(prefix: &str, tasks: &[Task]) -> Self {
        let chosen = || (1..).zip(TRACEPOINTS).filter(|(_, (name, _))| name.starts_with(prefix));
        let mut builder = Builder::with_events(chosen().map(|(id, (name, _))| {
            let mut event = event(name, id as u64);
            (event.attr.kind, event.attr.sample_period) = (Attr::TRACEPOINT, 1);
            event.attr.sample_type |= SampleType::RAW | SampleType::CGROUP;
            event
        }));
        let texts = TracefsTexts {
            header_page: "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n".into(),
            events: chosen().map(|(id, (name, fields))| format(id, name, fields)).collect(),
            page_size: 4096,
            ..TracefsTexts::default()
        };
        builder.header.features.tracing_data = Some(texts.encode());
        builder.header.features.cpu_counts = Some(CpuCounts { available: 2, online: 2 });
        builder.time = 1;
        builder.mapping(-1, "[kernel.kallsyms]_text", KERNEL_START..at("do_syscall") + 0xf0, KERNEL_START);
        tasks.iter().for_each(|&(pid, tid, name)| _ = builder.thread(pid, tid, name));
        Self { builder, stack: "__schedule schedule", priorities: [120; 2], cgroup: 0 }
    }

    /// Sets when and where the next event is.
    pub fn on(&mut self, cpu: u32, microseconds: u64) -> &mut Self {
        (self.builder.cpu, self.builder.time) = (cpu, 1_000_000_000 + 1000 * microseconds);
        self
    }

    /// A sample whose ids are `running`'s, and whose payload has this id and these fields.
    pub fn hit_as(&mut self, tracepoint: &str, (pid, tid, _): Task, own_tid: i32, fields: &[Vec<u8>]) -> &mut Self {
        let is_it = |event: &tachy_format::Event| event.name.as_ref().unwrap().ends_with(tracepoint);
        self.builder.event = self.builder.header.events().iter().position(is_it).unwrap();
        let id = self.builder.header.events()[self.builder.event].attr.config as u32;
        let raw = [&id.to_ne_bytes()[..], &own_tid.to_ne_bytes(), &fields.concat(), &[0; 4]].concat();
        let stack = Vec::from_iter(self.stack.split(' ').map(at));
        self.builder
            .sample_with(&stack, Sample { pid, tid, period: 1, raw: &raw, cgroup: self.cgroup, ..Sample::default() });
        self
    }

    pub fn hit(&mut self, tracepoint: &str, running: Task, fields: &[Vec<u8>]) -> &mut Self {
        self.hit_as(tracepoint, running, running.1, fields)
    }

    pub fn switch(&mut self, from: Task, state: i64, to: Task) -> &mut Self {
        self.switch_as(from, from, state, to)
    }

    /// A switch whose sample has the ids of `sampled`, as for a task that was reaped, or in a PID namespace.
    pub fn switch_as(&mut self, sampled: Task, from: Task, state: i64, to: Task) -> &mut Self {
        let [leaving, coming] = self.priorities;
        let fields =
            [text(from.2), numbers([from.1.into(), leaving, state]), text(to.2), numbers([to.1.into(), coming])];
        self.hit_as("sched_switch", sampled, from.1, &fields)
    }

    /// `tracepoint` is one whose fields are a task and these numbers.
    pub fn about<const N: usize>(&mut self, tracepoint: &str, running: Task, task: Task, more: [i64; N]) -> &mut Self {
        self.hit(tracepoint, running, &[text(task.2), numbers([task.1.into()]), numbers(more)])
    }

    pub fn wake(&mut self, running: Task, task: Task) -> &mut Self {
        self.about("sched_waking", running, task, [])
    }

    pub fn begin(&mut self, task: Task, lock: u64, flags: i64, stack: &'static str) -> &mut Self {
        self.stack = stack;
        self.hit("contention_begin", task, &[numbers([lock as i64, flags])])
    }

    pub fn end(&mut self, task: Task, lock: u64, result: i64) -> &mut Self {
        self.hit("contention_end", task, &[numbers([lock as i64, result])])
    }

    /// One of lockdep's events.
    pub fn step(&mut self, step: &str, task: Task, (lock, class): (u64, &str), flags: i64) -> &mut Self {
        self.hit(step, task, &[text(class), numbers([lock as i64, flags])])
    }

    pub fn lose(&mut self, count: u64) -> &mut Self {
        self.builder.record((0, 0), Record::Lost { id: 100, count });
        self
    }

    /// With a file `kallsyms` beside it.
    pub fn save(&self) -> Saved {
        let saved = self.builder.file();
        let line = |name| format!("{:x} {} {name}\n", at(name) - 0x10, if name == "tasklist_lock" { 'D' } else { 'T' });
        std::fs::write(saved.folder.path().join("kallsyms"), String::from_iter(SYMBOLS.split_whitespace().map(line)))
            .unwrap();
        saved
    }
}

/// The lines that have something on them, with runs of spaces made single.
pub fn lines(text: &str) -> Vec<String> {
    let squeezed = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    squeezed.filter(|line| !line.is_empty() && !line.starts_with("---")).collect()
}

pub const APP: Task = (10, 10, "app");
pub const FIRST: Task = (10, 11, "worker");
pub const SECOND: Task = (10, 12, "worker");
pub const DISK: Task = (20, 20, "disk");

/// Ten milliseconds of four threads on two CPUs.
pub fn schedule() -> Trace {
    let mut trace = Trace::new("sched:", &[APP, FIRST, SECOND, DISK]);
    trace.on(0, 0).switch(IDLE, 0, APP);
    trace.on(0, 1000).wake(APP, FIRST).on(0, 1100).about("sched_wakeup", APP, FIRST, []);
    trace.on(1, 1500).switch(IDLE, 0, FIRST);
    trace.on(0, 2000).about("sched_wakeup_new", APP, SECOND, []);
    trace.on(0, 2999).about("sched_stat_runtime", APP, APP, [3_000_000]);
    trace.on(0, 3000).switch(APP, PREEMPTED, SECOND);
    // This is brought up to date from the other CPU.
    trace.on(0, 3400).about("sched_stat_runtime", SECOND, FIRST, [2_000_000]);
    trace.stack = "__schedule schedule pipe_read vfs_read do_syscall";
    trace.on(1, 3500).switch(FIRST, BLOCKED, IDLE);
    // One that is ready already gains nothing from this.
    trace.on(0, 4000).wake(SECOND, APP);
    trace.on(0, 4500).about("sched_migrate_task", SECOND, APP, [0, 1]);
    trace.stack = "__schedule schedule";
    trace.on(1, 5000).switch(IDLE, 0, APP);
    trace.on(0, 6000).wake(SECOND, FIRST);
    trace.on(0, 6999).about("sched_stat_runtime", SECOND, SECOND, [4_000_000]);
    trace.on(0, 7000).switch(SECOND, ASLEEP, FIRST);
    trace.on(1, 7500).wake(APP, DISK);
    trace.priorities = [120, 100];
    trace.on(1, 7750).switch(APP, ASLEEP, DISK);
    trace.priorities = [110, 120];
    trace.on(1, 8000).switch(DISK, ASLEEP, IDLE);
    trace.priorities = [120, 120];
    trace.on(0, 10_000).switch(FIRST, ASLEEP, IDLE);
    trace
}
