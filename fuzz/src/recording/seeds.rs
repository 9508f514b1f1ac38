//! Recordings to start from.

use std::time::Duration;

use tachy_counts::{Counter, Place, Reading, Round, Settings, Setup, StatWriter, Thread};
use tachy_format::features::{CpuCounts, FeatureId, Group, NumaNode};
use tachy_format::note::{GeneratedCode, GeneratedFunction, KeptSymbols, NamedPiece, Note};
use tachy_format::record::{Auxtrace, Comm, Mmap, Task};
use tachy_format::{
    Attr, AttrFlags, BranchStack, ByteOrder, Context, CpuMode, Event, Features, Form, Header, Record, Registers,
    Sample, SampleId, SampleType as Field, UserStack, Words, Writer,
};

use super::super::symbols::KERNEL_START;
use super::super::{Scratch, tracepoint, words};
use super::common::{Bytes, ORDERS, plain_file, plain_samples, write};
use super::generate::{self, Dice};

const ORDER: ByteOrder = ByteOrder::Little;
const SPE_PMU: u32 = 8;

/// A load with every kind of packet, and a branch.
pub const SPE_TRACE: &[u8] = b"\xb0\x10\x10\0\0\0\0\0\x80\0\x49\0\x21\x98\x07\0\x98\x2c\x01\x52\x1e\x03\x53\x0e\0\
    \xb2\x40\x30\0\0\0\0\0\x5a\xb3\0\x10\0\0\0\0\0\0\x64\x07\0\0\0\x71\x05\0\0\0\0\0\0\0\
    \xb0\0\x01\0\x81\xff\xff\xff\xc0\x4a\x01\x42\x82\xb1\0\x02\0\x81\xff\xff\xff\xc0\x01";

/// Every feature, record and field, in every form; and simpleperf's own.
pub fn recordings() -> Vec<Vec<u8>> {
    let ways = [(Form::File, None), (Form::Pipe, None), (Form::File, Some(1)), (Form::Pipe, Some(1))];
    let generated = (0..6).zip(ways.into_iter().cycle()).map(|(seed, (form, level))| {
        let order = ORDERS[seed as usize / 3];
        let (header, mut records) = generate::recording(seed, order);
        let own = generate::recorder_records(&mut Dice(seed));
        // The recorder's own records are never compressed.
        own.iter().filter(|_| level.is_none()).for_each(|record| record.encode(&[], order, &mut records).unwrap());
        write(&header, form, level, &[&records])
    });
    generated.chain(programs()).chain([simpleperf()]).collect()
}

/// Recordings whose samples are in their mappings, so that analysis has something to do.
pub fn programs() -> Vec<Vec<u8>> {
    [Form::File, Form::Pipe].map(program).into()
}

fn header() -> Header {
    let common = Field::IDENTIFIER | Field::IP | Field::TID | Field::TIME | Field::CPU | Field::PERIOD;
    let memory = Field::ADDR | Field::DATA_SRC | Field::WEIGHT_STRUCT | Field::PHYS_ADDR | Field::DATA_PAGE_SIZE;
    let stacks = Field::CALLCHAIN | Field::BRANCH_STACK | Field::REGS_USER | Field::STACK_USER | Field::REGS_INTR;
    let (formats, _, tracepoint) = tracepoint::example();
    let kinds = [(Attr::HARDWARE, 0, Field::empty()), (Attr::TRACEPOINT, tracepoint, Field::RAW)];
    let events = kinds.into_iter().chain([(SPE_PMU, 0, Field::empty())]).zip(1..).map(|((kind, config, own), id)| {
        let (sample_type, flags) = (common | memory | stacks | own, AttrFlags::SAMPLE_ID_ALL);
        let attr = Attr { kind, config, sample_type, flags, sample_regs_user: 0x1c0, ..Attr::default() };
        Event { attr, ids: vec![id], name: Some(format!("event{id}")) }
    });
    let features = Features {
        tracing_data: Some(formats),
        hostname: Some("host".into()),
        arch: Some("x86_64".into()),
        cpu_counts: Some(CpuCounts { available: 2, online: 2 }),
        numa_nodes: vec![NumaNode { cpus: "0-1".into(), ..NumaNode::default() }],
        groups: vec![Group { name: "pair".into(), leader: 0, members: 2 }],
        ..Features::default()
    };
    let mut header = Header::new(events, features);
    header.byte_order = ORDER;
    header
}

fn program(form: Form) -> Vec<u8> {
    let (header, mut out) = (header(), Bytes::little().words(&[4, SPE_PMU.into(), 0]).record(70, 0));
    let piece = NamedPiece { start: 0, size: 0x100, inside: 0, name: b"main".into() };
    let function = GeneratedFunction { time: 1, address: 0x5000, size: 0x100, name: b"jitted".into() };
    let symbols = KeptSymbols { path: b"/app".into(), pieces: vec![piece], ..KeptSymbols::default() };
    for note in [Note::Symbols(symbols), Note::Code(GeneratedCode { pid: 7, functions: vec![function] })] {
        note.encode(1, ORDER, &mut out).unwrap();
    }
    for (record, time) in side_band().into_iter().zip(1..) {
        let trailer = SampleId { task: Some((7, 7)), time: Some(time), id: Some(1), ..SampleId::default() };
        record.encode(&trailer.to_bytes(&header.events()[0].attr, ORDER), ORDER, &mut out).unwrap();
    }
    let chain = words(&[Context::KERNEL, KERNEL_START + 0x110, Context::USER, 0x1010, 0x5010, 0x1020]);
    let (branches, state) = (words(&[0x1018, 0x5000, 0x51, 0x5020, 0x1010, 0x32]), words(&[0x7008, 0x7000, 0x1010]));
    let payload = tracepoint::example().1;
    for index in 0..4 {
        let event = &header.events()[index as usize / 3];
        let sample = Sample {
            misc: CpuMode::User as u16,
            id: event.ids[0],
            ip: 0x1010,
            pid: 7,
            tid: 7 + index as i32 % 2,
            time: Some(100 + index),
            cpu: Some(index as u32 % 2),
            period: 1000,
            addr: 0x3000 + 8 * index,
            weight: 90,
            data_src: [0x2980_0842, 0x2908_0144][index as usize % 2],
            callchain: Words::new(&chain, ORDER),
            raw: &payload,
            branches: BranchStack { entries: Words::new(&branches, ORDER), ..BranchStack::default() },
            user_regs: Registers { abi: 2, values: Words::new(&state, ORDER) },
            user_stack: UserStack { area: &state, filled: 24 },
            ..Sample::default()
        };
        sample.encode(&event.attr, ORDER, &mut out).unwrap();
    }
    let trace = Auxtrace { size: SPE_TRACE.len() as u64, offset: 0, reference: 0, ring: 0, tid: 7, cpu: 0 };
    Record::Auxtrace(trace).encode(&[], ORDER, &mut out).unwrap();
    write(&header, form, None, &[&out, SPE_TRACE])
}

fn side_band() -> Vec<Record<'static>> {
    let mapping = |pid, path: &'static str, start, offset| {
        let (mode, is_data) = (if pid < 0 { CpuMode::Kernel } else { CpuMode::User }, path == "[heap]");
        let (path, is_incomplete, details) = (path.as_bytes(), false, None);
        Record::Mmap(Mmap { pid, tid: pid, start, length: 0x1000, offset, path, mode, is_data, is_incomplete, details })
    };
    let task = |pid, tid| Task { pid, tid, parent_pid: 7, parent_tid: 7, time: 7, is_preexisting: false };
    vec![
        mapping(-1, "[kernel.kallsyms]_text", KERNEL_START, KERNEL_START),
        Record::Comm(Comm { pid: 7, tid: 7, name: b"app", is_exec: true }),
        mapping(7, "/app", 0x1000, 0),
        mapping(7, "[heap]", 0x3000, 0),
        mapping(7, "//anon", 0x5000, 0),
        Record::Fork(task(7, 8)),
        Record::Fork(task(9, 9)),
        Record::Exit(task(9, 9)),
        Record::Lost { id: 1, count: 2 },
        Record::FinishedRound,
    ]
}

fn simpleperf() -> Vec<u8> {
    let sized = |bytes: &[u8]| Bytes::little().halves(&[bytes.len() as u64]).raw(bytes);
    let file =
        Bytes::little().raw(b"/a.so\0").halves(&[2]).words(&[0]).halves(&[1]).words(&[8]).halves(&[4]).raw(b"f\0");
    let kallsyms = sized(b"1000 T a\n2000 t b [m]\n").record(32769, 0);
    let records = [Bytes::little().raw(&kallsyms).record(32772, 0), Bytes::little().record(32773, 0)];
    let features: [(FeatureId, &[u8]); 3] = [
        (FeatureId::SIMPLEPERF_FILE, &sized(&file.0).0),
        (FeatureId::SIMPLEPERF_META_INFO, b"event_type_info\0cpu-clock,1,0\0"),
        (FeatureId::SIMPLEPERF_FILE2, &sized(b"\x0a\x02/b\x10\x02\x22\x07\x08\x01\x10\x02\x1a\x01g").0),
    ];
    plain_file(&[records.concat(), plain_samples(ORDER, 2)].concat(), &features.map(|(id, it)| (id.0.into(), it)))
}

/// Two intervals of two counters on two CPUs, as a file and as a pipe.
pub fn counts() -> Vec<Vec<u8>> {
    let counter = |name: &str| Counter { name: name.into(), cpus: vec![0, 1], ..Counter::default() };
    let threads = vec![Thread { tid: 7, name: "app".into() }];
    let setup = Setup { counters: vec![counter("a"), counter("b")], cpus: vec![0, 1], threads };
    let place = |index: usize| Place { counter: index / 2, thread: 0, cpu: Some(index as u32 % 2) };
    let readings = || (0..4).map(|index| (place(index), Reading { value: 9, enabled: 4, running: 2 })).collect();
    let seed = |start: fn(_, &Header, _) -> std::io::Result<Writer>| {
        let (file, header) = (Scratch::with(&[]), StatWriter::header(&setup, header().features));
        let settings = Settings { interval: Some(Duration::from_secs(1)), ..Settings::default() };
        let mut writer = StatWriter::new(start(file.reopen(), &header, None).unwrap(), &setup, &settings).unwrap();
        for (time, ends_run) in [(Duration::from_secs(1), false), (Duration::from_secs(2), true)] {
            writer.write(&Round { readings: readings(), time, duration: time, ends_run, ..Round::default() }).unwrap();
        }
        writer.into_writer().finish(&header).unwrap();
        file.bytes()
    };
    vec![seed(Writer::file), seed(Writer::pipe)]
}
