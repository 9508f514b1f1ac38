//! The first stage: reading chunks, and noting what ordering needs while their bytes are still in the cache.

use std::io;
use std::sync::mpsc::SyncSender;

use tachy_format::hardware::DerivedRecording;
use tachy_format::record::misc;
use tachy_format::{Chunk, Damage, Header, RawRecord, RecordKind, Tags};

/// What a record is to the later stages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Sample {
        in_user_mode: bool,
        is_exact: bool,
    },
    /// A sample whose id is no event's.
    Stray,
    Malformed,
    FinishedRound,
    Other,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// 0 when the record has no time.
    pub time: u64,
    /// The chunk's number, which ordering fills in.
    pub chunk: u32,
    pub offset: u32,
    pub event: u32,
    pub pid: i32,
    pub tid: i32,
    pub role: Role,
    /// The record's size, rounded down.
    pub kibibytes: u8,
}

pub(super) struct Scanned {
    pub chunk: Chunk,
    pub entries: Vec<Entry>,
}

/// What is known only once everything has been read.
#[derive(Default)]
pub(crate) struct End {
    pub damage: Vec<Damage>,
    pub tags: Tags,
}

pub(super) enum Message {
    Chunk(Scanned),
    End(End),
    Failed(io::Error),
}

pub(super) fn read_all(mut recording: DerivedRecording, sender: SyncSender<Message>) {
    let mut expected = 0;
    let last = loop {
        match recording.next_chunk() {
            Ok(Some(chunk)) => {
                let entries = scan(&chunk, expected);
                expected = entries.len();
                if sender.send(Message::Chunk(Scanned { chunk, entries })).is_err() {
                    return;
                }
            }
            Ok(None) => {
                let tags = recording.recording().header().features.tags.clone();
                break Message::End(End { damage: recording.damage(), tags });
            }
            Err(error) => break Message::Failed(error),
        }
    };
    // If nobody listens any more, nobody needs to know.
    let _ = sender.send(last);
}

fn scan(chunk: &Chunk, expected: usize) -> Vec<Entry> {
    let (header, mut offset) = (&**chunk.header(), 0);
    let mut entries = Vec::with_capacity(expected + expected / 8);
    for record in chunk.records() {
        entries.push(describe(record, header, offset));
        offset += record.bytes().len() as u32;
    }
    entries
}

#[inline]
fn describe(record: RawRecord<'_>, header: &Header, offset: u32) -> Entry {
    let entry = |role, event: usize, (pid, tid), time: Option<u64>| {
        let time = time.filter(|&time| time != u64::MAX).unwrap_or(0);
        Entry {
            time,
            chunk: 0,
            offset,
            event: event as u32,
            pid,
            tid,
            role,
            kibibytes: (record.bytes().len() >> 10) as u8,
        }
    };
    let bare = |role| entry(role, 0, (-1, -1), None);
    match record.kind() {
        RecordKind::SAMPLE => {
            let Some(event) = header.event_of(record) else { return bare(Role::Stray) };
            let in_user_mode = tachy_format::CpuMode::of(record.misc()) == tachy_format::CpuMode::User;
            match header.sample_prefix(event, record) {
                Ok((task, time)) => entry(
                    Role::Sample { in_user_mode, is_exact: record.misc() & misc::EXACT_IP != 0 },
                    event,
                    task,
                    time,
                ),
                Err(_) => bare(Role::Malformed),
            }
        }
        // Trace is written when its buffer fills, which may be many rounds after the records of the same moment.
        RecordKind::FINISHED_ROUND if !header.has_traced_events() => bare(Role::FinishedRound),
        kind if kind.is_from_kernel() && kind.name().is_some() => match header.trailer_of(record) {
            Ok((event, trailer)) => entry(Role::Other, event, trailer.task.unwrap_or((-1, -1)), trailer.time),
            Err(_) => bare(Role::Malformed),
        },
        _ => bare(Role::Other),
    }
}
