//! No file makes the reader panic or take much memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use tachy_format::ByteOrder::Little;
use tachy_format::{Damage, Form, Record, RecordKind, Recording, Sample};

use crate::common::*;
use crate::generate::{self, Dice};
use crate::round_trip::full_recording;

thread_local! {
    /// The bytes that this thread holds, and the most that it has held.
    static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Measuring;

#[global_allocator]
static ALLOCATOR: Measuring = Measuring;

// SAFETY: every request is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Measuring {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let now = HELD.get().0.saturating_add(layout.size() as isize);
        HELD.set((now, now.max(HELD.get().1)));
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.set((HELD.get().0 - layout.size() as isize, HELD.get().1));
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[derive(Default)]
struct Pass {
    record_bytes: usize,
    damage: Vec<Damage>,
    peak_mib: isize,
}

/// Decodes all that can be decoded.
fn decode_all(bytes: &[u8]) -> Pass {
    let (file, mut pass) = (save(bytes), Pass::default());
    HELD.set((0, 0));
    if let Ok(mut recording) = Recording::open(file.path()) {
        while let Some(chunk) = recording.next_chunk().unwrap() {
            pass.record_bytes += chunk.bytes().len();
            let header = chunk.header();
            for record in chunk.records() {
                let _ = (Record::parse(record), header.time_of(record));
                let event = header.event_of(record).filter(|_| record.kind() == RecordKind::SAMPLE);
                if let Some(Ok(sample)) = event.map(|event| Sample::parse(record, &header.events()[event].attr)) {
                    let _ = (sample.counters.values().last(), sample.branches.iter().last());
                }
            }
        }
        let _ = (recording.header().features.embedded_files(), recording.header().bpf_functions());
        pass.damage = recording.damage().to_vec();
        assert!(pass.damage.iter().all(|damage| !damage.to_string().is_empty()));
    }
    Pass { peak_mib: HELD.get().1 >> 20, ..pass }
}

#[test]
fn corrupted_recordings() {
    let ways = [(Form::File, None), (Form::Pipe, None), (Form::File, Some(1))];
    for (seed, (form, level)) in (0..12).zip(ways.into_iter().cycle()) {
        let (dice, order) = (&mut Dice(seed), ORDERS[seed as usize % 2]);
        let (header, mut records) = full_recording(seed, order);
        generate::recorder_records(dice).iter().for_each(|record| record.encode(&[], order, &mut records).unwrap());
        let clean = write(&header, form, level, &[&records]);
        let mut noticed = 0;
        for round in 0..200 {
            let mut bytes = clean.clone();
            for _ in 0..=dice.below(8) {
                // Sizes and counts are aligned, and those that matter most are near the start.
                let reach = [256, bytes.len() - 8, bytes.len() - 8, bytes.len() - 8][round % 4];
                let (place, width) = (dice.below(reach) & !1, 1 << dice.below(4));
                let value = [0, u64::MAX, u64::MAX >> 1, dice.word(), dice.word() >> dice.below(64)][dice.below(5)];
                bytes[place..place + width].copy_from_slice(&Bytes::new(order).integers(width, &[value]).0);
            }
            let pass = decode_all(&bytes);
            assert!(pass.peak_mib < 4, "seed {seed}, round {round}: {} MiB", pass.peak_mib);
            noticed += usize::from(!pass.damage.is_empty());
        }
        assert!(noticed > 0, "seed {seed} never reached the records");
    }
}

/// A pipe whose compressed records expand to `copies` of `records`.
fn bomb(records: &[u8], copies: usize) -> Vec<u8> {
    let frames = zstd::encode_all(records, 1).unwrap().repeat(copies);
    plain_pipe(&[plain_samples(Little, 1), compressed_records(Little, 81, &frames, 60_000)].concat())
}

#[test]
fn a_zstd_bomb_is_expanded_a_little_at_a_time() {
    let bytes = bomb(&Bytes::little().pad(32_760).record(200, 0).repeat(256), 8);
    let pass = decode_all(&bytes);
    assert!(bytes.len() < 1 << 18 && pass.record_bytes > 64 << 20 && pass.damage.is_empty());
    assert!(pass.peak_mib < 4, "{} MiB", pass.peak_mib);
}

#[test]
fn records_cannot_grow_the_header_without_limit() {
    let build_id = Bytes::little().pad(28).raw(&[b'x'; 32_732]).record(67, 0);
    let piece = Bytes::little().pad(32_760).record(32772, 0);
    for record in [build_id, piece] {
        let pass = decode_all(&bomb(&record.repeat(256), 9));
        assert_eq!(pass.damage, [Damage::HeaderOverLimit]);
        assert!(pass.peak_mib < 200, "{} MiB", pass.peak_mib);
    }
}
