//! Recordings that are cut, unfinished or damaged.

use std::fs::File;

use tachy_format::ByteOrder::Little;
use tachy_format::{Damage, Form, OpenError, RawRecord, RecordKind, Writer};
use tempfile::{NamedTempFile, TempDir};

use crate::common::*;

const SAMPLES: u64 = 12;

/// The end of each record from `start` on, with the samples up to there. A compressed record holds `per_batch`.
fn record_ends(bytes: &[u8], start: usize, order: tachy_format::ByteOrder, per_batch: usize) -> Vec<(usize, usize)> {
    let ends = RawRecord::all(&bytes[start..], order).scan((start, 0), |(end, samples), record| {
        *end += record.bytes().len();
        *samples += match record.kind() {
            RecordKind::SAMPLE => 1,
            RecordKind::COMPRESSED => per_batch,
            _ => 0,
        };
        Some((*end, *samples))
    });
    ends.collect()
}

#[test]
fn a_file_cut_at_any_offset_gives_every_whole_sample_and_says_so() {
    for (order, level) in ORDERS.into_iter().flat_map(|order| [(order, None), (order, Some(1))]) {
        let samples = plain_samples(order, SAMPLES);
        let bytes = write(&plain_header(order), Form::File, level, &Vec::from_iter(samples.chunks(48)));
        let data = tachy_format::Recording::open(save(&bytes).path()).unwrap().data_section().unwrap();
        let (start, end) = (data.offset as usize, (data.offset + data.size) as usize);
        let ends = record_ends(&bytes[..end], start, order, 3);
        for cut in 0..bytes.len() {
            let found = match read(&bytes[..cut]) {
                Err(OpenError::Empty) if cut == 0 => continue,
                Err(OpenError::BadHeader(_)) if cut < start => continue,
                other => other.unwrap_or_else(|error| panic!("cut at {cut}: {error}")),
            };
            let (whole, count) = ends.iter().rfind(|(end, _)| *end <= cut).copied().unwrap_or((start, 0));
            assert!(found.samples().eq(RawRecord::all(&samples, order).take(count)), "cut at {cut}");
            match found.damage[..] {
                [Damage::Cut { missing, expected }] => {
                    assert_eq!((missing, expected), ((end - whole) as u64, data.size))
                }
                [Damage::FeaturesCut { missing, expected }] => assert!(cut >= end && (1..=expected).contains(&missing)),
                _ => panic!("cut at {cut}: {:?}", found.damage),
            }
        }
    }
}

#[test]
fn a_pipe_cut_within_a_record_gives_every_whole_sample_and_says_so() {
    for (order, level) in ORDERS.into_iter().flat_map(|order| [(order, None), (order, Some(1))]) {
        let samples = plain_samples(order, SAMPLES);
        let bytes = write(&plain_header(order), Form::Pipe, level, &Vec::from_iter(samples.chunks(48)));
        let ends = record_ends(&bytes, 16, order, 3);
        for cut in 0..bytes.len() {
            let Some(&(whole, count)) = ends.iter().rfind(|(end, _)| *end <= cut) else {
                assert!(matches!(read(&bytes[..cut]), Err(OpenError::Empty | OpenError::BadHeader(_))), "cut at {cut}");
                continue;
            };
            let found = read(&bytes[..cut]).unwrap();
            assert!(found.samples().eq(RawRecord::all(&samples, order).take(count)), "cut at {cut}");
            let damage = Damage::EndsInRecord { whole: whole as u64 - 16, partial: (cut - whole) as u64 };
            assert_eq!(found.damage, Vec::from_iter((cut > whole).then_some(damage)), "cut at {cut}");
        }
    }
}

#[test]
fn a_file_that_was_never_finished() {
    let file = NamedTempFile::new().unwrap();
    let mut writer = Writer::file(File::create(&file).unwrap(), &plain_header(Little), None).unwrap();
    assert_eq!(read_path(file.path()).unwrap().damage, [Damage::Unfinished { whole: 0, partial: 0 }]);
    writer.write_records(&plain_samples(Little, SAMPLES)).and_then(|()| writer.finish_round()).unwrap();
    for tail in [&[][..], &plain_samples(Little, 1)[..10], &[0; 4096]] {
        let found = read(&[&std::fs::read(&file).unwrap(), tail].concat()).unwrap();
        assert_eq!(found.samples().count() as u64, SAMPLES);
        assert_eq!(found.damage, [Damage::Unfinished { whole: 16 * SAMPLES + 8, partial: tail.len() as u64 }]);
    }
}

#[test]
fn a_record_of_size_zero_ends_the_reading() {
    let records = [plain_samples(Little, 2), vec![9, 0, 0, 0, 0, 0, 0, 0], plain_samples(Little, 2)].concat();
    for (bytes, start) in [(plain_file(&records, &[]), 248), (plain_pipe(&records), 136)] {
        let found = read(&bytes).unwrap();
        assert_eq!(found.samples().count(), 2);
        assert_eq!(found.damage, [Damage::BadRecordSize { offset: start + 32, skipped: 40 }]);
    }
}

#[test]
fn compressed_data_that_is_wrong_or_ends_in_a_record() {
    let pack = |bytes: &[u8]| compressed_records(Little, 81, &zstd::encode_all(bytes, 1).unwrap(), 1000);
    let samples = plain_samples(Little, 3);
    for bad in [compressed_records(Little, 83, b"this is not zstd", 1000), pack(&samples[..10]), pack(&[0; 16])] {
        let found = read(&plain_file(&[pack(&samples), bad, samples.clone()].concat(), &[])).unwrap();
        assert_eq!(found.samples().count(), 6);
        assert!(matches!(found.damage[..], [Damage::BadCompression { .. }]), "{:?}", found.damage);
    }
}

#[test]
fn a_record_that_should_describe_the_recording_and_is_too_short() {
    let piece = Bytes::little().words(&[u64::MAX]).record(32772, 0);
    for (records, kind) in [
        (Bytes::little().words(&[1]).record(64, 0), RecordKind::ATTR),
        ([piece, Bytes::little().record(32773, 0)].concat(), RecordKind::SIMPLEPERF_SPLIT),
    ] {
        let found = read(&plain_pipe(&[records, plain_samples(Little, 2)].concat())).unwrap();
        assert_eq!((found.samples().count(), found.damage), (2, vec![Damage::BadHeaderRecord(kind)]));
    }
}

#[test]
fn a_cut_within_hardware_trace() {
    let trace = Bytes::little().words(&[1 << 60]).pad(40).record(71, 0);
    let found = read(&plain_pipe(&[plain_samples(Little, 2), trace, vec![0; 100]].concat())).unwrap();
    assert!(found.is_incomplete() && found.samples().count() == 2);
}

#[test]
fn a_directory_that_lacks_some_of_itself() {
    let (folder, samples) = (TempDir::new().unwrap(), plain_samples(Little, 2));
    let path = folder.path().join("out");
    write_path(&path, &plain_header(Little), Form::Directory, None, &[&samples, &samples, &samples]);
    let main = std::fs::read(path.join("data")).unwrap();
    assert_eq!(read_path(&path.join("data")).unwrap().samples().count(), 6);
    assert!(matches!(read(&main), Err(OpenError::BadHeader(why)) if why.contains("data.0")));

    std::fs::write(path.join("data"), &main[..main.len() - 1]).unwrap();
    let found = read_path(&path).unwrap();
    assert!(found.samples().count() == 6 && matches!(found.damage[..], [Damage::FeaturesCut { missing: 1, .. }]));

    std::fs::write(path.join("data"), &main).unwrap();
    std::fs::remove_file(path.join("data.1")).unwrap();
    std::fs::write(path.join("data.2"), &samples[..20]).unwrap();
    let found = read_path(&path).unwrap();
    assert_eq!(found.samples().count(), 3);
    assert_eq!(found.damage, [Damage::MissingPart(1), Damage::EndsInRecord { whole: 16, partial: 4 }]);
}
