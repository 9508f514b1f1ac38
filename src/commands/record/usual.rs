//! What perf's config files say of recording. Flags win over them.

use anyhow::{Result, bail};
use tachy_kernel::{CallGraph, LARGEST_COPY};

use super::values;
use crate::config::Config;
use crate::flags::number;

#[derive(Clone, Copy)]
pub(super) struct Usual {
    /// What `-g` means.
    pub call_graph: CallGraph,
    /// The bytes of `dwarf` without a size.
    pub copy_size: u32,
    pub omits_build_ids: bool,
    pub fills_cache: bool,
}

impl Default for Usual {
    fn default() -> Self {
        let call_graph = CallGraph::FramePointers(None);
        Self { call_graph, copy_size: LARGEST_COPY, omits_build_ids: false, fills_cache: false }
    }
}

impl Usual {
    /// `section` is `record` or `top`.
    pub fn read(section: &str) -> Result<Self> {
        let (config, mut usual) = (Config::load()?, Self::default());
        usual.copy_size = config.get("call-graph.dump-size", values::copy_size)?.unwrap_or(usual.copy_size);
        for key in ["call-graph.record-mode", &format!("{section}.call-graph")] {
            let how = config.get(key, |text| values::call_graph(text, usual.copy_size))?;
            usual.call_graph = how.flatten().unwrap_or(usual.call_graph);
        }
        if section == "record" {
            // Writing never holds up the buffers, so the number is only checked.
            config.get("record.aio", number::<u32>)?;
            (usual.omits_build_ids, usual.fills_cache) = config.get("record.build-id", build_ids)?.unwrap_or_default();
        }
        Ok(usual)
    }
}

/// Whether ids are left out, and whether files are kept.
fn build_ids(text: &str) -> Result<(bool, bool)> {
    match &text.to_ascii_lowercase()[..] {
        "cache" => Ok((false, true)),
        "no-cache" | "mmap" => Ok((false, false)),
        "skip" => Ok((true, false)),
        _ => bail!("`{text}` is not cache, no-cache, mmap or skip"),
    }
}
