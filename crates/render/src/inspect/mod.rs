//! What a recording says of itself: its header, its events and the counts of its records.

mod attr;
mod build_ids;
mod evlist;
mod header;
mod stats;
mod tasks;
mod topology;

pub use attr::{AttrNames, attr_fields};
pub use build_ids::{BuildIdList, HitFiles, build_id_text, write_build_ids};
pub use evlist::{EventDetail, EventListing, write_events};
pub use header::{FileFacts, header_json, write_header};
pub use stats::{stats_json, write_stats};
pub use tasks::{write_tasks, write_thread_counts};
