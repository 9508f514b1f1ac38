//! Text that depends on earlier records. Another worker may have those, so it is left as a gap until the batch's turn.

use hashbrown::HashMap;

use super::prefix::put_time;
use super::text::Text;
use super::{Options, Times};

pub(super) enum Gap {
    /// The `time` field, when it is relative.
    Time(u64),
    /// What pads a `data_src` of this length to the longest so far.
    DataSourcePadding(usize),
    /// The path of the cgroup with this id.
    Cgroup(u64),
    /// No text, but the path that an id has from here on.
    NewCgroup(u64, Vec<u8>),
}

/// One worker's gaps, each with its offset in the text.
#[derive(Default)]
pub(super) struct Gaps {
    gaps: Vec<(usize, Gap)>,
    spare: Vec<u8>,
}

/// What the records that have been written leave for later ones.
#[derive(Default)]
pub(super) struct Carry {
    /// What times count from; 0 until a record has had a time.
    origin: u64,
    widest_data_source: usize,
    cgroups: HashMap<u64, Vec<u8>>,
}

impl Gaps {
    pub fn leave(&mut self, text: &[u8], gap: Gap) {
        self.gaps.push((text.len(), gap));
    }

    pub fn fill(&mut self, text: &mut Vec<u8>, carry: &mut Carry, options: &Options) {
        if self.gaps.is_empty() {
            return;
        }
        self.spare.clear();
        let mut copied = 0;
        for (offset, gap) in self.gaps.drain(..) {
            carry.fill(gap, options, self.spare.put(&text[copied..offset]));
            copied = offset;
        }
        std::mem::swap(self.spare.put(&text[copied..]), text);
    }
}

impl Carry {
    fn fill(&mut self, gap: Gap, options: &Options, out: &mut Vec<u8>) {
        match gap {
            // Records that the recorder made up have no time.
            Gap::Time(0) => put_time(out, 0, false, options),
            Gap::Time(time) => {
                let origin = if self.origin == 0 { time } else { self.origin };
                self.origin = if options.times == Times::SincePrevious { time } else { origin };
                put_time(out, time.abs_diff(origin), time < origin, options);
            }
            Gap::DataSourcePadding(length) => {
                self.widest_data_source = self.widest_data_source.max(length);
                out.spaces(self.widest_data_source - length);
            }
            Gap::Cgroup(id) => _ = out.put(self.cgroups.get(&id).map_or(&b"unknown"[..], Vec::as_slice)),
            Gap::NewCgroup(id, path) => _ = self.cgroups.insert(id, path),
        }
    }
}
