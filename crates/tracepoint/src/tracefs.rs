//! Writing the blob of tracefs texts that a recording carries.

use std::collections::BTreeMap;

use crate::tracing_data::{FTRACE, HEADER_EVENT, HEADER_PAGE, MAGIC};

/// The texts from tracefs that the recorder gathers.
///
/// tracefs answers only the first `read` of `header_page` and `header_event`, so give that read a buffer of a few KiB.
/// [`std::fs::read_to_string`] gets just 32 bytes of them, and perf then takes the wrong size for the kernel's `long`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TracefsTexts {
    /// `events/header_page`.
    pub header_page: String,
    /// `events/header_event`.
    pub header_event: String,
    /// For each recorded tracepoint, its system and the text of `events/SYSTEM/NAME/format`.
    pub events: Vec<(String, String)>,
    /// `printk_formats`, which may be empty.
    pub printk_formats: String,
    /// The machine's page size. perf rejects a blob in which it is zero.
    pub page_size: u32,
}

impl TracefsTexts {
    /// The blob, version 0.6, in this machine's byte order. In a pipe, pad it with zeros to a multiple of 8 bytes.
    pub fn encode(&self) -> Vec<u8> {
        let mut systems: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (system, format) in &self.events {
            systems.entry(system).or_default().push(format);
        }

        let mut out = Vec::from(MAGIC);
        out.extend(b"0.6\0");
        out.extend([u8::from(cfg!(target_endian = "big")), size_of::<std::ffi::c_long>() as u8]);
        out.extend(self.page_size.to_ne_bytes());
        out.extend(HEADER_PAGE.as_bytes());
        put_text(&mut out, &self.header_page);
        out.extend(HEADER_EVENT.as_bytes());
        put_text(&mut out, &self.header_event);
        put_formats(&mut out, &systems.remove(FTRACE).unwrap_or_default());
        put_count(&mut out, systems.len());
        for (system, formats) in systems {
            out.extend(system.bytes().chain([0]));
            put_formats(&mut out, &formats);
        }
        put_count(&mut out, 0); // No kallsyms: perf ignores them here.
        put_count(&mut out, self.printk_formats.len());
        out.extend(self.printk_formats.as_bytes());
        put_text(&mut out, ""); // No saved command names: the recording's COMM records have them.
        out
    }
}

fn put_formats(out: &mut Vec<u8>, formats: &[&str]) {
    put_count(out, formats.len());
    for format in formats {
        put_text(out, format);
    }
}

fn put_count(out: &mut Vec<u8>, count: usize) {
    out.extend((count as u32).to_ne_bytes());
}

fn put_text(out: &mut Vec<u8>, text: &str) {
    out.extend((text.len() as u64).to_ne_bytes());
    out.extend(text.as_bytes());
}
