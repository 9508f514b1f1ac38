//! The first stage: reading chunks, and noting what ordering needs while their bytes are still in the cache.

use std::io;
use std::sync::mpsc::SyncSender;

use tachy_format::hardware::DerivedRecording;
use tachy_format::record::misc;
use tachy_format::{Chunk, CpuMode, Damage, Header, RawRecord, RecordKind, Tags};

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
        match record.kind() {
            RecordKind::SAMPLE => entries.push(describe_sample(record, header, offset)),
            _ => entries.push(describe_other(record, header, offset)),
        }
        offset += record.bytes().len() as u32;
    }
    entries
}

impl Entry {
    #[inline(always)]
    fn new(record: RawRecord<'_>, offset: u32, role: Role) -> Self {
        let kibibytes = (record.bytes().len() >> 10) as u8;
        Self { time: 0, chunk: 0, offset, event: 0, pid: -1, tid: -1, role, kibibytes }
    }

    #[inline(always)]
    fn of(self, event: usize, (pid, tid): (i32, i32), time: Option<u64>) -> Self {
        Self { time: time.filter(|&time| time != u64::MAX).unwrap_or(0), event: event as u32, pid, tid, ..self }
    }
}

#[inline(always)]
fn describe_sample(record: RawRecord<'_>, header: &Header, offset: u32) -> Entry {
    let entry = |role| Entry::new(record, offset, role);
    let Some(event) = header.event_of(record) else { return entry(Role::Stray) };
    let Ok((task, time)) = header.sample_prefix(event, record) else { return entry(Role::Malformed) };
    let (in_user_mode, is_exact) = (CpuMode::of(record.misc()) == CpuMode::User, record.misc() & misc::EXACT_IP != 0);
    entry(Role::Sample { in_user_mode, is_exact }).of(event, task, time)
}

#[inline(never)]
fn describe_other(record: RawRecord<'_>, header: &Header, offset: u32) -> Entry {
    let entry = |role| Entry::new(record, offset, role);
    match record.kind() {
        // Trace is written when its buffer fills, which may be many rounds after the records of the same moment.
        RecordKind::FINISHED_ROUND if !header.has_traced_events() => entry(Role::FinishedRound),
        kind if kind.is_from_kernel() && kind.name().is_some() => match header.trailer_of(record) {
            Ok((event, trailer)) => entry(Role::Other).of(event, trailer.task.unwrap_or((-1, -1)), trailer.time),
            Err(_) => entry(Role::Malformed),
        },
        _ => entry(Role::Other),
    }
}
