//! What perf's records have no place for, as JSON in EVENT_UPDATE records of a kind that perf passes over.

use std::io;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tachy_format::record::EventUpdate;
use tachy_format::{ByteOrder, Record};

use crate::{Aggregation, Family, Usage};

/// The kind of update.
pub(super) const KIND: u64 = u64::from_be_bytes(*b"tachySTA");

/// Readers pass over notes and fields that they do not know.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "note", rename_all = "lowercase")]
pub(super) enum Note {
    Settings {
        title: Option<String>,
        aggregation: Aggregation,
    },
    /// CPUs, each with its cluster.
    Clusters {
        cpus: Vec<(u32, i32)>,
    },
    Metric {
        metric: serde_json::Value,
    },
    /// About the event whose id the record has.
    Counter(CounterNote),
    /// About the round that ends next.
    Round {
        duration: Duration,
        ends_run: bool,
        usage: Option<Usage>,
        partial: Option<String>,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct CounterNote {
    pub cgroup: Option<String>,
    pub pmu: Option<String>,
    pub family: Option<Family>,
    pub snapshot: bool,
    pub per_core: bool,
    pub metric_id: Option<String>,
    pub unsupported: Option<String>,
    pub has_room: bool,
}

impl Note {
    pub fn encode(&self, id: u64, out: &mut Vec<u8>) -> io::Result<()> {
        let update = EventUpdate::Other(KIND, &serde_json::to_vec(self)?);
        Record::EventUpdate { id, update }.encode(&[], ByteOrder::NATIVE, out)
    }

    pub fn decode(payload: &[u8]) -> Option<Self> {
        serde_json::from_slice(payload.split(|byte| *byte == 0).next()?).ok()
    }
}
