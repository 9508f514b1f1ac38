//! What `record`, `profile`, `mem record` and `c2c record` store, for a process 7 named `app`.

use super::bytes::{Bytes, CODE_NOTE, SYMBOLS_NOTE, bytes};
use super::forms::{Event, Recording, Tags};

pub const SAMPLE: u32 = 9;
pub const KSYMBOL: u32 = 17;
/// The markers of a call chain.
const KERNEL: u64 = -128_i64 as u64;
pub const USER: u64 = -512_i64 as u64;
pub const LABELS: [(u64, &str); 5] = [
    (0xffff_ffff_ffff_e000, "[truncated]"),
    (0xffff_ffff_ffff_e010, "[blocked]"),
    (0xffff_ffff_ffff_e020, "[runnable]"),
    (0xffff_ffff_ffff_e030, "[blocked,sampled]"),
    (0xffff_ffff_ffff_e040, "[runnable,sampled]"),
];
/// The `sample_max_stack` of an event whose stacks were unwound.
pub const UNWOUND: u16 = 7000;

/// IDENTIFIER, IP, TID, TIME and PERIOD; with CALLCHAIN; with ADDR, CPU, RAW and DATA_SRC.
const PLAIN_FIELDS: u64 = 0x1_0107;
pub const STACK_FIELDS: u64 = PLAIN_FIELDS | 0x20;
pub const ACCESS_FIELDS: u64 = PLAIN_FIELDS | 0x8488;
/// `freq` and `sample_id_all`.
const BY_RATE: u64 = 1 << 10;
const HAS_TRAILERS: u64 = 1 << 18;
/// The `data_src` of an estimate, which says only this.
pub const LOAD: u64 = 0x1e_0408_0022;
pub const STORE: u64 = 0x1e_0408_0024;

pub const APP_ID: [u8; 20] = [0xa1; 20];
pub const KERNEL_ID: [u8; 20] = [0xb2; 20];
pub const APP: u64 = 0x40_0000;
const LIBRARY: u64 = 0x50_0000;
const GENERATED: u64 = 0x60_0000;
const HEAP: u64 = 0x70_0000;
pub const KERNEL_TEXT: u64 = 0xffff_ffff_8100_0000;
const START: u64 = APP + 0x1010;
const MAIN: u64 = APP + 0x1110;
const PARSE: u64 = APP + 0x1210;
const MILLISECOND: u64 = 1_000_000;

/// Records in the making, a millisecond apart.
struct Records {
    all: Vec<Vec<u8>>,
    has_cpus: bool,
}

impl Records {
    fn time(&self) -> u64 {
        1000 * MILLISECOND + self.all.len() as u64 * MILLISECOND
    }

    fn add(&mut self, kind: u32, misc: u16, body: Bytes) {
        let cpu: &[u64] = if self.has_cpus { &[0] } else { &[] };
        self.all.push(body.u32s(&[7, 7]).u64s(&[self.time()]).u64s(cpu).u64s(&[1]).record(kind, misc));
    }

    /// An MMAP2 record of 64 KiB of code. `file` is its 24 bytes of build id or inode.
    fn map(&mut self, start: u64, misc: u16, file: Bytes, path: &str) {
        self.add(10, misc, bytes().u32s(&[7, 7]).u64s(&[start, 0x10000, 0]).raw(file).u32s(&[5, 2]).name(path));
    }

    fn of_app(has_cpus: bool) -> Self {
        let mut records = Self { all: Vec::new(), has_cpus };
        records.add(3, 0, bytes().u32s(&[7, 7]).name("app"));
        records.map(APP, 0x4002, bytes().u32s(&[20]).raw(APP_ID), "/gone/app");
        records
    }

    fn map_kernel(&mut self) {
        let place = bytes().u32s(&[u32::MAX, 0]).u64s(&[KERNEL_TEXT, 0x10000, KERNEL_TEXT]);
        self.add(1, 1, place.name("[kernel.kallsyms]_text"));
    }

    fn stack(&mut self, id: u64, milliseconds: u64, chain: &[u64]) {
        let ip = chain.iter().copied().find(|word| ![KERNEL, USER].contains(word)).unwrap_or(LABELS[0].0);
        let start = bytes().u64s(&[id, ip]).u32s(&[7, 7]).u64s(&[self.time(), milliseconds * MILLISECOND]);
        let mode = if ip >= KERNEL_TEXT { 1 } else { 2 };
        self.all.push(start.u64s(&[chain.len() as u64]).u64s(chain).record(SAMPLE, mode));
    }

    fn access(&mut self, (id, period): (u64, u64), tid: u32, address: u64, width: u8, source: u64) {
        // The threads' samples are close together, as those of threads that run at once are.
        let time = 2000 * MILLISECOND + self.all.len() as u64 * MILLISECOND / 4;
        let start = bytes().u64s(&[id, PARSE]).u32s(&[7, tid]).u64s(&[time, address]).u32s(&[tid - 7, 0]);
        self.all.push(start.u64s(&[period]).u32s(&[4]).raw([width, 0, 0, 0]).u64s(&[source]).record(SAMPLE, 2));
    }
}

fn pieces(message: Bytes, pieces: &[(u64, u64, &str)]) -> Vec<u8> {
    let piece = |&(start, inside, name): &(u64, u64, &str)| {
        bytes().number_field(1, start).number_field(2, 0x100).number_field(3, inside).bytes_field(4, name)
    };
    pieces.iter().fold(message, |message, it| message.bytes_field(8, piece(it))).note(SYMBOLS_NOTE)
}

pub fn names_of_app() -> Vec<u8> {
    let names = [(0x1000, 0, "_start"), (0x1100, 0, "main"), (0x1200, 0x20, "_ZN3app5parseEv")];
    pieces(bytes().bytes_field(1, "/gone/app").bytes_field(3, APP_ID), &names)
}

pub fn names_of_library() -> Vec<u8> {
    let file = bytes().bytes_field(1, "/gone/libold.so").number_field(4, 99).number_field(5, 3);
    pieces(file.fixed32_field(6, 0xc0ffee).number_field(7, 1), &[(0x200, 0, "inflate")])
}

pub fn names_of_kernel() -> Vec<u8> {
    let file = bytes().bytes_field(1, "[kernel.kallsyms]").number_field(2, 1);
    pieces(file, &[(KERNEL_TEXT + 0x100, 0, "schedule")])
}

pub fn generated(time: u64, address: u64, name: &str) -> Vec<u8> {
    let function = bytes().number_field(1, time).number_field(2, address).number_field(3, 0x40).bytes_field(4, name);
    bytes().number_field(1, 7).bytes_field(2, function).note(CODE_NOTE)
}

fn build_ids() -> Vec<u8> {
    let entry = |mode: u16, id: [u8; 20], path: &str| {
        bytes().u32s(&[u32::MAX]).raw(id).u32s(&[20]).raw(path).raw([0]).record(67, 0x8000 | mode)
    };
    [entry(1, KERNEL_ID, "[kernel.kallsyms]"), entry(2, APP_ID, "/gone/app")].concat()
}

pub fn tags(recorder: &[(&'static str, &'static str)]) -> Tags {
    vec![
        ("tachy/v1/recorder", [&[("recorder.format", "1"), ("recorder.settings", "yes")], recorder].concat()),
        ("tachy/v1/cpu", vec![("cpu.governor", "performance")]),
        ("tachy/v1/tag", vec![("tag.commit", "1a2b3c"), (r"tag.a\x3db", r"ø\\\n\x1b")]),
        ("tachy/v1/", vec![(r"\x62ranches", "32")]),
        ("tachy/v1/notice", vec![("notice.caveat.1", "a timer stood in")]),
    ]
}

pub fn last_tags() -> Tags {
    vec![
        ("tachy/v1/changed", vec![("changed.cpu.governor", "powersave")]),
        ("tachy/v1/run", vec![("run.stolen_share", "0.2500"), ("run.seconds", "1.500")]),
    ]
}

fn recording(events: Vec<Event>, records: Records, recorder: &[(&'static str, &'static str)]) -> Recording {
    let (tags, records) = (tags(recorder), records.all);
    Recording { events, build_ids: build_ids(), tags, last_tags: last_tags(), records, ..Recording::default() }
}

fn timer(name: &'static str, sample_type: u64, max_stack: u16) -> Event {
    Event { name, kind: 1, config: 0, period: 999, sample_type, flags: BY_RATE | HAS_TRAILERS, max_stack }
}

/// `profile --wall`, with every kind of note and of mark. No two samples have the same period.
pub fn wall() -> Recording {
    let mut records = Records::of_app(false);
    records.map_kernel();
    records.map(LIBRARY, 2, bytes().u32s(&[8, 1]).u64s(&[99, 3]), "/gone/libold.so");
    records.map(GENERATED, 2, bytes().filled([], 24), "//anon");
    for (address, name) in LABELS {
        records.add(KSYMBOL, 0, bytes().u64s(&[address]).u32s(&[16]).u16s(&[2, 0]).name(name));
    }
    records.all.extend([names_of_app(), names_of_library(), names_of_kernel(), generated(0, GENERATED, "JS:first")]);
    records.stack(1, 1, &[USER, PARSE, MAIN, START]);
    records.stack(1, 2, &[USER, LIBRARY + 0x210, PARSE, USER, MAIN, START]);
    for markers in 1..=5 {
        records.stack(1, 2 + markers as u64, &[&[USER, PARSE][..], &[USER; 5][..markers]].concat());
    }
    for (milliseconds, (label, _)) in (8..).zip(&LABELS[1..]) {
        records.stack(1, milliseconds, &[KERNEL, *label, KERNEL_TEXT + 0x110, USER, MAIN, START]);
    }
    records.stack(1, 12, &[USER, GENERATED + 4, MAIN, START]);
    records.all.push(generated(records.time(), GENERATED, "JS:second"));
    records.stack(1, 13, &[USER, GENERATED + 4, MAIN, START]);
    records.stack(1, 14, &[USER, GENERATED + 0x104, MAIN, START]);
    let late_notes = generated(0, GENERATED + 0x100, "JS:late");
    let keys = [("recorder.symbols", "kept"), ("recorder.waits", "sampled")];
    Recording { late_notes, ..recording(vec![timer("wall-clock", STACK_FIELDS, UNWOUND)], records, &keys) }
}

/// `record --off-cpu -g`, with a wait that has no frames.
pub fn off_cpu() -> Recording {
    let mut records = Records::of_app(false);
    records.all.push(names_of_app());
    records.stack(1, 1, &[USER, PARSE, MAIN, START]);
    records.stack(2, 30, &[USER, MAIN, START]);
    records.stack(2, 10, &[USER; 6]);
    records.stack(3, 5, &[USER, PARSE, MAIN, START]);
    let waits = |name| Event { period: 1, flags: HAS_TRAILERS, ..timer(name, STACK_FIELDS, UNWOUND) };
    let events = vec![timer("cpu-clock:ppp", STACK_FIELDS, 0), waits("offcpu-time"), waits("runnable-time")];
    recording(events, records, &[("recorder.symbols", "kept"), ("recorder.waits", "exact")])
}

/// `c2c record --allocations` without hardware. Threads 7 and 8 store to neighbouring fields of one object.
pub fn estimate() -> Recording {
    let mut records = Records::of_app(true);
    let object = bytes().u32s(&[7, 7]).u64s(&[HEAP, 64, 0]).filled([], 24).u32s(&[3, 2]);
    records.add(10, 0x2002, object.name("[heap] make_pair (app.c:48) < main"));
    records.add(7, 0, bytes().u32s(&[7, 7, 8, 7]).u64s(&[records.time()]));
    records.all.push(names_of_app());
    for _ in 0..8 {
        records.access((1, MILLISECOND), 7, HEAP, 8, STORE);
        records.access((1, MILLISECOND), 8, HEAP + 8, 4, STORE);
        records.access((2, 1), 8, HEAP + 8, 4, LOAD);
    }
    let watch = Event { kind: 5, period: 1, flags: HAS_TRAILERS, ..timer("mem-watch", ACCESS_FIELDS, 0) };
    recording(vec![timer("mem-estimate", ACCESS_FIELDS, 0), watch], records, &[("recorder.symbols", "kept")])
}

/// `record -g --no-symbols`: a sample in the kernel, called from this offset of the program.
pub fn without_names(offset: u64) -> Recording {
    let mut records = Records::of_app(false);
    records.map_kernel();
    records.stack(1, 1, &[KERNEL, KERNEL_TEXT + 0x110, USER, APP + offset]);
    recording(vec![timer("cpu-clock", STACK_FIELDS, 0)], records, &[("recorder.symbols", "no")])
}
