//! Android's dialect.

use tachy_format::ByteOrder::Little;
use tachy_format::RecordKind;
use tachy_format::features::{EmbeddedFile, EmbeddedSpace, EmbeddedSymbol};

use crate::common::*;

/// A record of one of simpleperf's own kinds, which has the upper half of its size in `misc`.
fn own_record(kind: u64, body: Bytes) -> Vec<u8> {
    let high = (body.0.len() as u64 + 8) >> 16;
    body.record(kind, high)
}

fn split(record: &[u8]) -> Vec<u8> {
    let pieces = record.chunks(65_527).flat_map(|piece| own_record(32772, Bytes::little().raw(piece)));
    pieces.chain(own_record(32773, Bytes::little())).collect()
}

fn sized(bytes: &[u8]) -> Bytes {
    Bytes::little().halves(&[bytes.len() as u64]).raw(bytes)
}

fn symbol(address: u64, size: u32, name: &str) -> EmbeddedSymbol {
    EmbeddedSymbol { address, size, name: name.into() }
}

fn compressed(records: &[u8]) -> Vec<u8> {
    compressed_records(Little, 81, &zstd::encode_all(records, 1).unwrap(), 1000)
}

#[test]
fn kernel_symbols_whole_split_or_compressed() {
    let padding = "0000000000000000 A hidden\n".repeat(20_000);
    let kallsyms = format!("c0000040 t second\n{padding}c0000000 T first\nc0000050 d data\nbf000000 t probe\t[wlan]\n");
    let record = own_record(32769, sized(kallsyms.as_bytes()));
    for records in [split(&record), compressed(&split(&record)), record] {
        let found = read_whole(&plain_file(&[records, plain_samples(Little, 2)].concat(), &[]));
        assert_eq!(found.samples().count(), 2);
        let files = found.first_header.features.embedded_files().unwrap();
        let symbols = vec![symbol(0xc000_0000, 0x40, "first"), symbol(0xc000_0040, 0x10, "second")];
        assert_eq!(
            files[0],
            EmbeddedFile { path: "[kernel.kallsyms]".into(), space: EmbeddedSpace::Absolute, symbols }
        );
        assert_eq!((&files[1].path[..], &files[1].symbols[0].name[..]), ("[wlan]", &b"probe"[..]));
    }
}

#[test]
fn tracepoint_formats_inside_their_record() {
    let formats = |size| sized(&vec![b'f'; size]);
    for (records, size) in [(formats(60).record(66, 0), 60), (split(&own_record(32777, formats(70_004))), 70_004)] {
        let found = read_whole(&plain_file(&[records, plain_samples(Little, 9)].concat(), &[]));
        assert_eq!(found.samples().count(), 9);
        assert_eq!(found.first_header.features.tracing_data, Some(vec![b'f'; size]));
    }
}

#[test]
fn symbols_in_records_are_known_from_the_start() {
    let file = own_record(32770, Bytes::little().words(&[2, 5, 0x1000]).raw(b"/elf").pad(32));
    let late = own_record(32771, Bytes::little().words(&[0x1100, 0x20, 5]).raw(b"main").pad(32));
    let found = read_whole(&plain_file(&[file, plain_samples(Little, 40_000), late].concat(), &[]));
    let (space, symbols) = (EmbeddedSpace::FromMappingStart(0x1000), vec![symbol(0x1100, 0x20, "main")]);
    assert_eq!(
        found.first_header.features.embedded_files(),
        Ok(vec![EmbeddedFile { path: "/elf".into(), space, symbols }])
    );
}

#[test]
fn symbols_in_both_versions_of_the_feature() {
    let first = Bytes::little().raw(b"/a\0").halves(&[2]).words(&[0x50]).halves(&[1]);
    let first = first.words(&[0x60]).halves(&[4]).raw(b"f\0").words(&[0x10]);
    // The same as protobuf: path, kind, lowest address, one symbol, and the offset of the lowest address.
    let second = b"\x0a\x02/a\x10\x02\x18\x50\x22\x07\x08\x60\x10\x04\x1a\x01f\x32\x02\x08\x10";
    let expected = EmbeddedFile {
        path: "/a".into(),
        space: EmbeddedSpace::FromFileOffset(0x40),
        symbols: vec![symbol(0x60, 4, "f")],
    };
    for (id, entry) in [(128, sized(&first.0)), (132, sized(second))] {
        let found = read_whole(&plain_file(&plain_samples(Little, 1), &[(id, &entry.0)]));
        assert_eq!(found.header.features.embedded_files(), Ok(vec![expected.clone()]));
    }
}

#[test]
fn the_mappings_in_a_feature_come_first() {
    let name = Bytes::little().halves(&[1, 1]).raw(b"init").pad(16).record(3, 0);
    for feature in [compressed(&name), name] {
        let found = read_whole(&plain_file(&compressed(&plain_samples(Little, 1)), &[(134, &feature)]));
        let kinds = found.records().map(|record| record.kind()).filter(|kind| kind.is_from_kernel());
        assert!(kinds.eq([RecordKind::COMM, RecordKind::SAMPLE]));
    }
}

#[test]
fn ids_of_events_that_were_opened_late() {
    let found = read_whole(&plain_file(&own_record(32774, Bytes::little().words(&[2, 0, 13, 9, 14])), &[]));
    assert_eq!(found.header.events()[0].ids, [11, 12, 13]);
}

#[test]
fn notes_name_the_events() {
    let entry = Bytes::little().halves(&[2, 112]).words(&[45]).pad(112).words(&IDS);
    let notes = b"clockid\0monotonic\0event_type_info\0cpu-clock,1,0\nsched:sched_switch,2,45\0";
    let found = read_whole(&file_by_hand(entry, &plain_samples(Little, 1), &[(129, notes)]));
    assert_eq!(found.header.events()[0].name.as_deref(), Some("sched:sched_switch"));
    assert_eq!(found.header.features.simpleperf_notes()[0], ("clockid".into(), "monotonic".into()));
}
