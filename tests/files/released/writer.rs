//! tachy's writer, given the same contents, makes the same bytes as the frozen one.

use std::fs::File;

use tachy_format::features::{BuildId, CpuCounts};
use tachy_format::note::{GeneratedCode, GeneratedFunction, KeptSymbols, NamedPiece, Note};
use tachy_format::{
    Attr, AttrFlags, ByteOrder, CpuMode, Cut, DirectoryWriter, Event, Features, Header, SampleType, Tags,
    UNWOUND_DEPTH, Writer,
};

use super::frozen::bytes::{number_at, records_of};
use super::frozen::forms::{COMPRESSED, FIRST_OWN_KIND, ZSTD_START};
use super::frozen::samples::{self, APP_ID, KERNEL_ID, KERNEL_TEXT};
use crate::recording::Saved;

pub(super) const LAST_TAGS: [(&str, &str); 3] =
    [("changed.cpu.governor", "powersave"), ("run.stolen_share", "0.2500"), ("run.seconds", "1.500")];

pub(super) fn tags(recorder: &[(&str, &str)]) -> Tags {
    let start = [tachy_format::configuration::FORMAT, (tachy_format::configuration::HAS_SETTINGS, "yes")];
    let rest = [
        ("cpu.governor", "performance"),
        ("tag.commit", "1a2b3c"),
        ("tag.a=b", "ø\\\n\x1b"),
        ("branches", "32"),
        ("notice.caveat.1", "a timer stood in"),
    ];
    [&start, recorder, &rest].concat().into_iter().collect()
}

#[track_caller]
pub(super) fn assert_same(written: &[u8], frozen: &[u8]) {
    let offset = written.iter().zip(frozen).take_while(|(a, b)| a == b).count();
    let [here, there] =
        [written, frozen].map(|it| it[offset.saturating_sub(16)..it.len().min(offset + 80)].escape_ascii());
    assert!(written == frozen, "the format has changed at {offset:#x}:\n  now {here}\n  was {there}");
}

/// The header of `samples::wall`, at the start of its run and at the end.
fn headers() -> [Header; 2] {
    use SampleType as Field;
    let attr = Attr {
        kind: Attr::SOFTWARE,
        sample_period: 999,
        sample_type: Field::IDENTIFIER | Field::IP | Field::TID | Field::TIME | Field::PERIOD | Field::CALLCHAIN,
        flags: AttrFlags::FREQ | AttrFlags::SAMPLE_ID_ALL,
        sample_max_stack: UNWOUND_DEPTH,
        ..Attr::default()
    };
    let build_id = |path: &str, id: [u8; 20], mode| BuildId { path: path.into(), id: id.into(), mode, machine_pid: -1 };
    let features = Features {
        build_ids: vec![
            build_id("[kernel.kallsyms]", KERNEL_ID, CpuMode::Kernel),
            build_id("/gone/app", APP_ID, CpuMode::User),
        ],
        hostname: Some("oslo".into()),
        os_release: Some("6.12.0-frozen".into()),
        version: Some("tachy 0.1.0".into()),
        arch: Some("x86_64".into()),
        cpu_counts: Some(CpuCounts { available: 8, online: 4 }),
        command_line: vec!["tachy".into(), "./app".into()],
        tags: tags(&[(tachy_format::note::KEEPS_SYMBOLS, "kept"), ("recorder.waits", "sampled")]),
        ..Features::default()
    };
    let name = Some(tachy_format::event_name::WALL_CLOCK.into());
    let first = Header::new([Event { attr, ids: vec![1], name }], features);
    let mut last = first.clone();
    last.features.tags.extend(LAST_TAGS);
    last.features.late_notes = samples::wall().late_notes;
    [first, last]
}

fn write_records(writer: &mut Writer) {
    for record in samples::wall().records {
        let is_kernels = u32::from(record[0]) < FIRST_OWN_KIND;
        if is_kernels { writer.write_records(&record) } else { writer.write_uncompressed(&record) }.unwrap();
    }
    writer.flush().unwrap();
}

/// The file before and after it is finished.
fn file(zstd_level: Option<i32>) -> [Vec<u8>; 2] {
    let (saved, [first, last]) = (Saved::new(), headers());
    let mut writer = Writer::file(File::create(&saved.path).unwrap(), &first, zstd_level).unwrap();
    writer.make_recoverable(&first).unwrap();
    write_records(&mut writer);
    let unfinished = saved.bytes();
    writer.finish(&last).unwrap();
    [unfinished, saved.bytes()]
}

#[test]
fn a_file_before_and_after_its_end() {
    let [unfinished, finished] = file(None);
    assert_same(&unfinished, &samples::wall().unfinished());
    assert_same(&finished, &samples::wall().file());
}

#[test]
fn a_pipe() {
    let (saved, [first, last]) = (Saved::new(), headers());
    let mut writer = Writer::pipe(File::create(&saved.path).unwrap(), &first, None).unwrap();
    write_records(&mut writer);
    writer.finish(&last).unwrap();
    assert_same(&saved.bytes(), &samples::wall().pipe());
}

#[test]
fn a_directory() {
    let (saved, [first, last]) = (Saved::new(), headers());
    let mut writer = DirectoryWriter::create(&saved.path, &first, 1, None).unwrap();
    write_records(&mut writer.parts[0]);
    writer.finish(&last).unwrap();
    for (name, frozen) in samples::wall().directory() {
        assert_same(&std::fs::read(saved.path.join(name)).unwrap(), &frozen);
    }
}

/// What zstd makes of the records is its own affair, so the records are compared by kind.
#[test]
fn a_compressed_file() {
    let [_, written] = file(Some(1));
    let frozen = super::frozen::forms::Recording { is_compressed: true, ..samples::wall() }.file();
    let [now, was] = [&written, &frozen].map(|file| records_of(file));
    let [kinds_now, kinds_then] = [&now, &was].map(|records| Vec::from_iter(records.iter().map(|(kind, _)| *kind)));
    assert_eq!(kinds_now, kinds_then);
    assert!(now.iter().find(|(kind, _)| *kind == COMPRESSED).unwrap().1.starts_with(&ZSTD_START[..4]));
    assert_eq!(number_at(&written, 72, 8), number_at(&frozen, 72, 8), "the features");
}

#[test]
fn notes() {
    let piece = |start, inside, name: &str| NamedPiece { start, size: 0x100, inside, name: name.into() };
    let file = |path: &str, pieces| KeptSymbols { path: path.into(), pieces, ..KeptSymbols::default() };
    let app = vec![piece(0x1000, 0, "_start"), piece(0x1100, 0, "main"), piece(0x1200, 0x20, "_ZN3app5parseEv")];
    let app = KeptSymbols { build_id: APP_ID.into(), ..file("/gone/app", app) };
    let library = file("/gone/libold.so", vec![piece(0x200, 0, "inflate")]);
    let library = KeptSymbols { inode: 99, generation: 3, fingerprint: 0xc0ffee, is_stripped: true, ..library };
    let kernel = file("[kernel.kallsyms]", vec![piece(KERNEL_TEXT + 0x100, 0, "schedule")]);
    let kernel = KeptSymbols { is_kernel: true, ..kernel };
    let functions = vec![GeneratedFunction { time: 5, address: 0x9000, size: 0x40, name: "JS:f".into() }];
    for (note, frozen) in [
        (Note::Symbols(app), samples::names_of_app()),
        (Note::Symbols(library), samples::names_of_library()),
        (Note::Symbols(kernel), samples::names_of_kernel()),
        (Note::Code(GeneratedCode { pid: 7, functions }), samples::generated(5, 0x9000, "JS:f")),
    ] {
        let mut written = Vec::new();
        note.encode(1, ByteOrder::Little, &mut written).unwrap();
        assert_same(&written, &frozen);
    }
}

#[test]
fn the_marks_of_cut_stacks() {
    let cuts = [Cut::BeyondCopy, Cut::NoRule, Cut::Shortened, Cut::DepthLimit, Cut::Missing];
    assert_eq!(cuts.map(|cut| cut as u8), [1, 2, 3, 4, 5]);
    assert_eq!([1, 2, 3, 4, 5].map(Cut::of_markers), cuts.map(Some));
}
