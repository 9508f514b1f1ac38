//! speedscope's file format, with a sampled profile for each thread.

use std::io::{self, BufWriter, Write};

use serde_json::json;
use tachy_analysis::profile::{Moment, Weight};
use tachy_render::printable;

use crate::json::{Each, members};
use crate::{Export, MAKER};

const SCHEMA: &str = "https://www.speedscope.app/file-format-schema.json";

/// Writes the samples in time order, which takes a query that keeps moments. The heaviest thread comes first.
pub fn write_speedscope(out: &mut dyn Write, export: &Export<'_>) -> io::Result<()> {
    let (out, tree, frames) = (&mut BufWriter::with_capacity(1 << 16, out), &export.tree, export.frames());
    let name = format!("{}: {}", export.title, export.event);
    write!(out, "{{")?;
    members!(out, "$schema": SCHEMA, "name": name, "exporter": MAKER, "activeProfileIndex": 0, "notes": export.notes);
    write!(out, ",\"shared\":{{")?;
    let described = || {
        frames.iter().map(|frame| match (&frame.source, frame.dso) {
            (Some((file, line)), _) => json!({ "name": frame.name, "file": file, "line": line }),
            (None, Some(dso)) => json!({ "name": frame.name, "file": printable(dso) }),
            (None, None) => json!({ "name": frame.name }),
        })
    };
    members!(out, "frames": Each(described));
    write!(out, "}},\"profiles\":[")?;

    let weigh = |moments: &[Moment]| {
        export.weigh(moments.iter().map(|moment| Weight { period: moment.period, samples: 1 }).sum())
    };
    let mut threads: Vec<&[Moment]> = tree.moments.chunk_by(|a, b| a.context == b.context).collect();
    threads.sort_by_cached_key(|moments| std::cmp::Reverse(weigh(moments)));
    // It takes a file without a profile for one of an unknown format.
    threads.extend(threads.is_empty().then_some(&[][..]));
    for (index, moments) in threads.into_iter().enumerate() {
        let owner = moments.first().and_then(|moment| export.owner(moment.context).label());
        let runs = || moments.chunk_by(|a, b| a.node == b.node);
        let stack = |run: &[Moment]| {
            let mut stack: Vec<u32> = tree.stack(run[0].node).collect();
            stack.reverse();
            stack
        };
        write!(out, "{}\n{{", if index == 0 { "" } else { "," })?;
        members!(out,
            "type": "sampled",
            "name": owner.as_ref().unwrap_or(&name),
            "unit": if export.is_time { "nanoseconds" } else { "none" },
            "startValue": 0,
            "endValue": weigh(moments),
            "samples": Each(|| runs().map(stack)),
            "weights": Each(|| runs().map(weigh)),
        );
        write!(out, "}}")?;
    }
    writeln!(out, "]}}")?;
    out.flush()
}
