//! Tags in the PMU_CAPS feature, as `docs/configuration.md` lays them out.

use super::Tags;
use super::escape::{escape, escape_key, unescape};
use crate::bytes::{ByteOrder, Encoder};
use crate::features::{Features, PmuCaps};

/// No PMU has a slash in its name. The number is the version of this layout.
const NAME_PREFIX: &str = "tachy/v1/";
/// perf 7 rejects a file with more under one name.
const MAX_PAIRS: usize = 512;
/// Starts the key of a pair that adds to that key's value. No escaped key starts so.
const CONTINUATION: &str = "\\+";
/// The most of a value in one pair of a pipe. Escaping makes it at most four times as long.
const PIECE_SIZE: usize = 8 << 10;
/// What is put in one of a pipe's records, which end at 64 KiB.
const RECORD_ROOM: usize = 60 << 10;

impl Tags {
    /// A PMU for each run of keys in one section, so that perf prints a line for each.
    fn as_pmus(&self) -> Vec<PmuCaps> {
        let mut pmus = Vec::new();
        for (key, value) in self.iter() {
            append(&mut pmus, &pmu_name(key), (escape_key(key), escape(value)));
        }
        pmus
    }

    /// The same, in lots that each fit a record.
    fn as_lots_of_pmus(&self) -> Vec<Vec<PmuCaps>> {
        let (mut lots, mut lot, mut used) = (Vec::new(), Vec::new(), 0);
        for (key, value) in self.iter() {
            let name = pmu_name(key);
            for (index, piece) in pieces(value).enumerate() {
                let mark = if index == 0 { "" } else { CONTINUATION };
                let pair = (format!("{mark}{}", escape_key(key)), escape(piece));
                let size = [&name, &pair.0, &pair.1].into_iter().map(|text| stored_size(text)).sum::<usize>();
                if used + size > RECORD_ROOM && used > 0 {
                    lots.push(std::mem::take(&mut lot));
                    used = 0;
                }
                used += size;
                append(&mut lot, &name, pair);
            }
        }
        lots.push(lot);
        lots
    }

    fn take_pair(&mut self, key: &str, value: &str) {
        match key.strip_prefix(CONTINUATION) {
            Some(key) => self.0.entry(unescape(key)).or_default().push_str(&unescape(value)),
            None => self.set(unescape(key), unescape(value)),
        }
    }
}

fn pmu_name(key: &str) -> String {
    format!("{NAME_PREFIX}{}", escape(key.split_once('.').map_or("", |(section, _)| section)))
}

fn append(pmus: &mut Vec<PmuCaps>, name: &str, pair: (String, String)) {
    match pmus.last_mut() {
        Some(last) if last.pmu == name && last.caps.len() < MAX_PAIRS => last.caps.push(pair),
        _ => pmus.push(PmuCaps { pmu: name.into(), caps: vec![pair] }),
    }
}

/// At least one, even of the empty text.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let (piece, more) = rest.map(|rest| rest.split_at(rest.floor_char_boundary(PIECE_SIZE)))?;
        rest = Some(more).filter(|more| !more.is_empty());
        Some(piece)
    })
}

/// At least the bytes of a string with its padding, its length and a count.
fn stored_size(text: &str) -> usize {
    text.len() + 64 + 8
}

fn encode(pmus: &[PmuCaps], order: ByteOrder) -> Vec<u8> {
    let mut bytes = Vec::new();
    Encoder::new(&mut bytes, order)
        .list(pmus, |out, pmu| out.list(&pmu.caps, |out, (key, value)| out.string(key).string(value)).string(&pmu.pmu));
    bytes
}

impl Features {
    /// The PMU_CAPS feature of a file, if there is anything to put in it.
    pub(crate) fn encode_capabilities(&self, order: ByteOrder) -> Option<Vec<u8>> {
        let pmus = [self.pmu_caps.clone(), self.tags.as_pmus()].concat();
        (!pmus.is_empty()).then(|| encode(&pmus, order))
    }

    /// The PMU_CAPS features that take `tags` through a pipe. perf keeps only the last, so that has the real PMUs.
    pub(crate) fn encode_capabilities_for_pipe(&self, tags: &Tags, order: ByteOrder) -> Vec<Vec<u8>> {
        let mut lots = tags.as_lots_of_pmus();
        let last = lots.pop().unwrap_or_default();
        let joined = [&self.pmu_caps[..], &last].concat();
        match encode(&joined, order).len() <= RECORD_ROOM {
            true => lots.push(joined),
            false => lots.extend([last, self.pmu_caps.clone()]),
        }
        lots.iter().filter(|lot| !lot.is_empty()).map(|lot| encode(lot, order)).collect()
    }

    /// Takes in one PMU_CAPS feature. Its tags add to those of earlier ones.
    pub(crate) fn take_capabilities(&mut self, pmus: Vec<PmuCaps>) {
        let (invented, real): (Vec<_>, Vec<_>) = pmus.into_iter().partition(|pmu| pmu.pmu.starts_with(NAME_PREFIX));
        invented.iter().flat_map(|pmu| &pmu.caps).for_each(|(key, value)| self.tags.take_pair(key, value));
        if !real.is_empty() {
            self.pmu_caps = real;
        }
    }

    /// Whether there are tags in a layout that this version cannot read. They stay in [`pmu_caps`](Self::pmu_caps).
    pub fn has_newer_tags(&self) -> bool {
        self.pmu_caps.iter().any(|pmu| pmu.pmu.starts_with("tachy/"))
    }
}
