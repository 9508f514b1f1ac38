//! Recordings of system calls, made by hand. Each record is a millisecond after the last.

use tachy_format::{Attr, AttrFlags, ByteOrder, Event, Registers, Sample, SampleType, UserStack, Words};
use tachy_tracepoint::TracefsTexts;

use crate::support::recording::{Builder, KERNEL_START, event};

pub const READ: i64 = 0;
pub const WRITE: i64 = 1;
pub const OPEN: i64 = 2;
pub const CLOSE: i64 = 3;
pub const DUP2: i64 = 33;
pub const GETPID: i64 = 39;
pub const FORK: i64 = 57;
pub const EXECVE: i64 = 59;
pub const EXIT_GROUP: i64 = 231;
/// Where copies of stacks start.
pub const STACK: u64 = 0x7000;

const ENTER: usize = 0;
const EXIT: usize = 1;
const MEMORY: usize = 2;
const PATH: usize = 3;
const WAKEUP: usize = 4;
const FAULT: usize = 5;
/// The stack pointer, as x86 numbers it.
const SP: u64 = 1 << 7;

const FORMATS: [(&str, &str, &[&str]); 4] = [
    ("raw_syscalls", "sys_enter", &["long id; offset:8; size:8", "unsigned long args[6]; offset:16; size:48"]),
    ("raw_syscalls", "sys_exit", &["long id; offset:8; size:8", "long ret; offset:16; size:8"]),
    ("probe", "path", &["u64 pointer; offset:8; size:8", "char text[16]; offset:16; size:16"]),
    ("sched", "sched_wakeup", &["pid_t pid; offset:8; size:4; signed:1", "char comm[16]; offset:16; size:16"]),
];

pub struct Calls(pub Builder);

impl Calls {
    /// With process 10, `app`.
    pub fn new() -> Self {
        let tracepoint = |name, id| {
            let Event { attr, ids, name } = event(name, id);
            let sample_type = (attr.sample_type - SampleType::CALLCHAIN) | SampleType::RAW;
            let flags = attr.flags | AttrFlags::INHERIT;
            Event { attr: Attr { kind: Attr::TRACEPOINT, sample_type, flags, sample_period: 1, ..attr }, ids, name }
        };
        let mut memory = tracepoint("call_memory", 0);
        memory.attr.sample_type |= SampleType::REGS_USER | SampleType::STACK_USER;
        (memory.attr.sample_regs_user, memory.attr.sample_stack_user) = (SP, 64);
        let mut faults = event("minor-faults", 5);
        faults.attr.sample_type |= SampleType::ADDR;
        let mut builder = Builder::with_events([
            tracepoint("raw_syscalls:sys_enter", 0),
            tracepoint("raw_syscalls:sys_exit", 1),
            memory,
            tracepoint("call_path", 2),
            tracepoint("sched:sched_wakeup", 3),
            faults,
        ]);
        let events = FORMATS.iter().zip(0..).map(|((system, name, fields), id)| {
            let fields: String = fields.iter().map(|field| format!("\tfield:{field};\n")).collect();
            (
                system.to_string(),
                format!("name: {name}\nID: {id}\nformat:\n{fields}\nprint fmt: \"in its own words\"\n"),
            )
        });
        let texts = TracefsTexts { events: events.collect(), page_size: 4096, ..TracefsTexts::default() };
        builder.header.features.tracing_data = Some(texts.encode());
        builder.thread(10, 10, "app");
        Self(builder)
    }

    /// Threads 10 to 19 are process 10's, and so on.
    fn sample(&mut self, event: usize, tid: i32, words: &[u64], more: Sample<'_>) -> &mut Self {
        let mut raw = Vec::from_iter([0].iter().chain(words).flat_map(|word| word.to_ne_bytes()));
        // With its size before it, a payload ends on a word.
        raw.extend([0; 4]);
        self.0.event = event;
        self.0.sample_with(&[KERNEL_START], Sample { pid: tid / 10 * 10, tid, period: 1, raw: &raw, ..more });
        self
    }

    pub fn enter(&mut self, tid: i32, number: i64, values: &[u64]) -> &mut Self {
        self.sample(ENTER, tid, &entry(number, values), Sample::default())
    }

    /// An entry that is shorter than its format.
    pub fn cut_entry(&mut self, tid: i32) -> &mut Self {
        self.sample(ENTER, tid, &[0], Sample::default())
    }

    pub fn exit(&mut self, tid: i32, number: i64, result: i64) -> &mut Self {
        self.sample(EXIT, tid, &[number as u64, result as u64], Sample::default())
    }

    pub fn call(&mut self, tid: i32, number: i64, values: &[u64], result: i64) -> &mut Self {
        self.enter(tid, number, values).exit(tid, number, result)
    }

    /// The copy of the stack that goes with an entry.
    pub fn stack(&mut self, tid: i32, number: i64, values: &[u64], bytes: &[u8; 16]) -> &mut Self {
        let pointer = STACK.to_ne_bytes();
        let user_regs = Registers { abi: 2, values: Words::new(&pointer, ByteOrder::NATIVE) };
        let copy = Sample { user_regs, user_stack: UserStack { area: bytes, filled: 16 }, ..Sample::default() };
        self.sample(MEMORY, tid, &entry(number, values), copy)
    }

    /// The kernel reads a path.
    pub fn path(&mut self, tid: i32, pointer: u64, text: &str) -> &mut Self {
        self.sample(PATH, tid, &with_text(pointer, text), Sample::default())
    }

    pub fn open(&mut self, tid: i32, path: &str, flags: i32, result: i64) -> &mut Self {
        self.enter(tid, OPEN, &[1, flags as u64]).path(tid, 1, path).exit(tid, OPEN, result)
    }

    pub fn wakeup(&mut self, tid: i32, woken: i32, name: &str) -> &mut Self {
        self.sample(WAKEUP, tid, &with_text(woken as u64, name), Sample::default())
    }

    pub fn fault(&mut self, tid: i32, stack: &[u64], addr: u64) -> &mut Self {
        self.0.event = FAULT;
        self.0.sample_with(stack, Sample { pid: tid, tid, period: 1, addr, ..Sample::default() });
        self
    }

    /// What `trace -i` writes with these flags.
    #[track_caller]
    pub fn trace(&self, flags: &str) -> String {
        let saved = self.0.file();
        saved.tachy(&format!("trace -i perf.data -o lines {flags}")).success();
        std::fs::read_to_string(saved.folder.path().join("lines")).unwrap()
    }
}

fn entry(number: i64, values: &[u64]) -> Vec<u64> {
    [number as u64].into_iter().chain(values.iter().copied()).chain([0; 6]).take(7).collect()
}

fn with_text(number: u64, text: &str) -> [u64; 3] {
    let mut bytes = [0; 16];
    bytes[..text.len()].copy_from_slice(text.as_bytes());
    [number, u64::from_ne_bytes(bytes.as_chunks().0[0]), u64::from_ne_bytes(bytes.as_chunks().0[1])]
}
