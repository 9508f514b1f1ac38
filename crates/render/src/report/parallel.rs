//! Formatting rows on several threads.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::sync::mpsc::sync_channel;

use tachy_analysis::profile::{Profile, Row};

/// The most rows that a thread formats at a time.
const MAX_BLOCK: usize = 512;
/// Formatted blocks that each thread may have waiting.
const QUEUED_BLOCKS: usize = 16;

/// Writes the rows' text in order. `formatter` gives what appends each row of one block to that block's text.
pub(super) fn write_rows<F: FnMut(&mut String, usize, Row) -> std::fmt::Result>(
    out: &mut dyn Write,
    profile: &Profile,
    rows: &[Row],
    threads: NonZeroUsize,
    formatter: impl Fn() -> F + Sync,
) -> io::Result<()> {
    // The first rows have the large trees, so blocks start small and grow.
    let next_start = |start: &usize| Some(start + (start / 64).clamp(1, MAX_BLOCK));
    let starts = || std::iter::successors(Some(0), next_start).take_while(|&start| start < rows.len());
    let threads = threads.get().min(starts().count());
    std::thread::scope(|scope| {
        let spawn = |thread| {
            let (sender, blocks) = sync_channel(QUEUED_BLOCKS);
            let formatter = &formatter;
            scope.spawn(move || {
                for start in starts().skip(thread).step_by(threads) {
                    let (mut text, mut format) = (String::with_capacity(1 << 17), formatter());
                    let mut block = start..next_start(&start).unwrap_or(start).min(rows.len());
                    profile.warm(&rows[block.clone()]);
                    let formatted = block.try_for_each(|index| format(&mut text, index, rows[index]));
                    if sender.send(formatted.map(|()| text)).is_err() {
                        break;
                    }
                }
            });
            blocks
        };
        let queues: Vec<_> = (0..threads).map(spawn).collect();
        for (_, queue) in starts().zip(queues.iter().cycle()) {
            out.write_all(queue.recv().map_err(io::Error::other)?.map_err(io::Error::other)?.as_bytes())?;
        }
        Ok(())
    })
}
