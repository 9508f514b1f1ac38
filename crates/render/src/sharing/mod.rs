//! Contended cache lines, as text and JSON.

mod json;
mod tables;
mod totals;
mod verdicts;

pub use json::sharing_json;
use tachy_analysis::memory::{Mechanism, MemoryEvent, line_size};
use tachy_analysis::profile::Profile;
use tachy_analysis::sharing::{Apart, Count, Question, Sharing};
use tachy_format::Header;

/// How contended lines are shown.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// What was asked.
    pub question: Question,
    /// What the ranking is called.
    pub rank_name: &'static str,
    /// Lines are ranked by loads from peers, not of changed lines.
    pub by_peers: bool,
    /// Only the summary counts.
    pub only_totals: bool,
    /// Leave out source lines.
    pub omits_source: bool,
    /// Cut no name short.
    pub full_names: bool,
    /// 1 adds each node's share to a use's nodes, and 2 its CPUs.
    pub node_detail: u8,
    /// The most characters in a line of prose.
    pub width: usize,
}

impl Layout {
    /// How a recording's lines are ranked and their uses told apart, unless flags say otherwise.
    pub fn usual(header: &Header, width: usize) -> Self {
        let by_peers = matches!(header.features.arch.as_deref(), Some("aarch64" | "arm64"));
        let (rank_name, rank): (_, &[Count]) = match by_peers {
            true => ("Peer Snoop", &[Count::LocalPeer, Count::RemotePeer]),
            false => ("Total HITMs", &[Count::LocalModified, Count::RemoteModified]),
        };
        let is_estimate = is_estimate(header);
        let apart = Apart { instruction: !is_estimate, line: is_estimate, ..Apart::default() };
        let question = Question { line_size: line_size(header), rank, wants_all: false, apart };
        let (only_totals, omits_source, full_names, node_detail) = Default::default();
        Self { question, rank_name, by_peers, only_totals, omits_source, full_names, node_detail, width }
    }
}

/// Whether a recording's accesses were estimated from a timer.
pub fn is_estimate(header: &Header) -> bool {
    MemoryEvent::all(header).iter().any(|event| event.mechanism == Mechanism::Estimate)
}

/// A verdict on each line and then, unless it is an estimate, the counts in the layout of `perf c2c report`.
pub fn sharing_text(profile: &Profile, sharing: &Sharing<'_>, layout: &Layout) -> String {
    let mut out = String::new();
    if !layout.only_totals || sharing.is_estimate {
        verdicts::write(&mut out, profile, sharing, layout);
    }
    if !sharing.is_estimate {
        totals::write(&mut out, sharing);
        if !layout.only_totals {
            tables::write(&mut out, profile, sharing, layout);
        }
    }
    out
}
