//! A recording as a file, finished or not, a pipe or a directory, each compressed or not.

use std::collections::BTreeMap;

use super::bytes::{Bytes, FEATURE_NOTE, bytes};

const MAGIC: &[u8; 8] = b"PERFILE2";
const HEADER_SIZE: u64 = 104;
const ATTR_SIZE: u64 = 128;
const ATTR: u32 = 64;
const FEATURE: u32 = 80;
pub const COMPRESSED: u32 = 81;
/// Kinds from here up are not the kernel's, and are never compressed.
pub const FIRST_OWN_KIND: u32 = 64;
const BUILD_IDS: u8 = 2;
const CAPABILITIES: u8 = 31;
/// The magic number, no optional fields, and a window of 1 MiB.
pub const ZSTD_START: [u8; 6] = [0x28, 0xb5, 0x2f, 0xfd, 0, 0x50];

/// An event. Its id is its place in the list, from 1.
#[derive(Clone, Default)]
pub struct Event {
    pub name: &'static str,
    pub kind: u32,
    pub config: u64,
    pub period: u64,
    pub sample_type: u64,
    pub flags: u64,
    pub max_stack: u16,
}

/// Keys and values as they are stored, which is escaped, under the names of PMUs.
pub type Tags = Vec<(&'static str, Vec<(&'static str, &'static str)>)>;

#[derive(Clone, Default)]
pub struct Recording {
    pub events: Vec<Event>,
    /// A record for each.
    pub build_ids: Vec<u8>,
    pub tags: Tags,
    /// Those that are known only at the end.
    pub last_tags: Tags,
    pub records: Vec<Vec<u8>>,
    /// Notes that came after their samples.
    pub late_notes: Vec<u8>,
    pub has_counts: bool,
    pub is_compressed: bool,
}

type Features = BTreeMap<u8, Vec<u8>>;

impl Event {
    fn attr(&self) -> Bytes {
        let start = bytes().u32s(&[self.kind, ATTR_SIZE as u32]);
        let start = start.u64s(&[self.config, self.period, self.sample_type, 0, self.flags]);
        bytes().filled(start, 108).u16s(&[self.max_stack]).filled([], 18)
    }
}

fn capabilities(tags: &Tags) -> Vec<u8> {
    let pmu = |all: Bytes, (name, pairs): &(&str, Vec<(&str, &str)>)| {
        pairs
            .iter()
            .fold(all.u32s(&[pairs.len() as u32]), |all, (key, value)| all.string(key).string(value))
            .string(name)
    };
    tags.iter().fold(bytes().u32s(&[tags.len() as u32]), pmu).0
}

/// Eight CPUs, each a core of the same die.
fn topology() -> Vec<u8> {
    let list = |all: Bytes| all.u32s(&[1]).string("0-7");
    list((0..8).fold(list(list(bytes())), |all, core| all.u32s(&[core, 0]))).u32s(&[0; 8]).0
}

fn feature_record(id: u8, value: &[u8]) -> Vec<u8> {
    bytes().u64s(&[id.into()]).raw(value).record(FEATURE, 0)
}

impl Recording {
    pub fn file(&self) -> Vec<u8> {
        self.file_with(&[self.first_notes(), self.stream()].concat(), &self.features(true))
    }

    /// What a recorder that is killed leaves.
    pub fn unfinished(&self) -> Vec<u8> {
        self.file_with(&[self.first_notes(), self.stream()].concat(), &Features::new())
    }

    pub fn pipe(&self) -> Vec<u8> {
        let mut features = self.features(false);
        let build_ids = features.remove(&BUILD_IDS).unwrap_or_default();
        let mut all = bytes().raw(MAGIC).u64s(&[16]).0;
        all.extend(self.numbered().flat_map(|(id, event)| event.attr().u64s(&[id]).record(ATTR, 0)));
        all.extend(
            features.iter().filter(|(_, value)| !value.is_empty()).flat_map(|(id, value)| feature_record(*id, value)),
        );
        all.extend(self.numbered().flat_map(|(id, event)| bytes().name(event.name).update(2, id)));
        [all, build_ids, self.stream(), feature_record(CAPABILITIES, &capabilities(&self.last_tags))].concat()
    }

    /// The files of the directory form, by name.
    pub fn directory(&self) -> [(&'static str, Vec<u8>); 2] {
        let mut features = self.features(true);
        features.insert(24, bytes().u64s(&[1]).0);
        [("data", self.file_with(&bytes().record(68, 0), &features)), ("data.0", self.stream())]
    }

    fn numbered(&self) -> impl Iterator<Item = (u64, &Event)> {
        (1..).zip(&self.events)
    }

    fn features(&self, is_finished: bool) -> Features {
        let (tags, late_notes) = match is_finished {
            true => ([&self.tags[..], &self.last_tags].concat(), &self.late_notes[..]),
            false => (self.tags.clone(), &[][..]),
        };
        let events =
            self.numbered().fold(bytes().u32s(&[self.events.len() as u32, ATTR_SIZE as u32]), |all, (id, event)| {
                all.raw(event.attr()).u32s(&[1]).string(event.name).u64s(&[id])
            });
        let mut features = Features::from([
            (3, bytes().string("oslo").0),
            (4, bytes().string("6.12.0-frozen").raw(late_notes).0),
            (5, bytes().string("tachy 0.1.0").0),
            (6, bytes().string("x86_64").0),
            (7, bytes().u32s(&[8, 4]).0),
            (11, bytes().u32s(&[2]).string("tachy").string("./app").0),
            (12, events.0),
            (CAPABILITIES, capabilities(&tags)),
        ]);
        features.extend((!self.build_ids.is_empty()).then(|| (BUILD_IDS, self.build_ids.clone())));
        features.extend(self.has_counts.then(|| [(13, topology()), (19, Vec::new())]).into_iter().flatten());
        features.extend(self.is_compressed.then(|| (27, bytes().u32s(&[0, 1, 1, 1, 528_384]).0)));
        features
    }

    fn first_notes(&self) -> Vec<u8> {
        let note = |(id, value): (u8, Vec<u8>)| {
            bytes().number_field(1, id.into()).bytes_field(2, value).number_field(3, 1).note(FEATURE_NOTE)
        };
        self.features(false).into_iter().flat_map(note).collect()
    }

    /// Compressed, each of the kernel's records is a stored block of one zstd frame that never ends.
    fn stream(&self) -> Vec<u8> {
        let (mut all, mut start) = (Vec::new(), ZSTD_START.to_vec());
        for record in &self.records {
            if self.is_compressed && u32::from(record[0]) < FIRST_OWN_KIND {
                let block =
                    bytes().raw(std::mem::take(&mut start)).raw(&(record.len() << 3).to_le_bytes()[..3]).raw(record);
                all.extend(bytes().u32s(&[COMPRESSED]).u16s(&[0, 8 + block.0.len() as u16]).raw(block).0);
            } else {
                all.extend(record);
            }
        }
        all
    }

    fn file_with(&self, records: &[u8], features: &Features) -> Vec<u8> {
        let (count, entry) = (self.events.len() as u64, ATTR_SIZE + 16);
        let attrs = HEADER_SIZE + 8 * count;
        let data = attrs + entry * count;
        let bitmap = features.keys().map(|id| 1 << id).sum();
        let mut all = bytes().raw(MAGIC).u64s(&[HEADER_SIZE, entry, attrs, entry * count]);
        all = all.u64s(&[data, records.len() as u64, 0, 0, bitmap, 0, 0, 0]);
        all = self.numbered().fold(all, |all, (id, _)| all.u64s(&[id]));
        all =
            self.numbered().fold(all, |all, (id, event)| all.raw(event.attr()).u64s(&[HEADER_SIZE + 8 * (id - 1), 8]));
        all = all.raw(records);
        let mut offset = (all.0.len() + 16 * features.len()) as u64;
        for value in features.values() {
            all = all.u64s(&[offset, value.len() as u64]);
            offset += value.len() as u64;
        }
        features.values().fold(all, Bytes::raw).0
    }
}
