//! Recordings from other machines, cut and corrupted. `TACHY_DAMAGE_ROUNDS` multiplies the number of places.

use std::fs::{self, File};

use fastrand::Rng;
use tachy_format::{Damage, RecordKind, Recording};
use zstd::stream::raw::{Decoder, Operation};

use crate::capped::capped;
use crate::mutate::overwrite;
use crate::recording::{Saved, corpus};

const COMMANDS: [&str; 16] = [
    "report --stdio --header -I",
    "script",
    "mem report",
    "c2c report --stdio",
    "export -o out.json --format firefox",
    "export -o out.parquet",
    "export -o out.svg",
    "export -o out.pb --format pprof",
    "evlist -v --trace-fields",
    "inject -b -o out.data",
    "repair -o out.data",
    "sched latency",
    "sched timehist",
    "trace -i perf.data",
    "report -D",
    "data convert --to-json out.json",
];

fn rounds() -> usize {
    std::env::var("TACHY_DAMAGE_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

fn number(bytes: &[u8], at: usize, size: usize) -> usize {
    bytes[at..at + size].iter().rfold(0, |sum, byte| sum << 8 | usize::from(*byte))
}

/// For each sample, how much of a little-endian recording it needs. Nothing of tachy's reader is used.
fn sample_ends(bytes: &[u8]) -> Vec<usize> {
    let is_pipe = number(bytes, 8, 8) == 16;
    let mut at = if is_pipe { 16 } else { number(bytes, 40, 8) };
    let end = if is_pipe { bytes.len() } else { at + number(bytes, 48, 8) };
    let (mut ends, mut zstd, mut expanded) = (Vec::new(), Decoder::new().unwrap(), Vec::new());
    while let Some((kind, size)) = whole_record(&bytes[at.min(end)..end]) {
        let body = &bytes[at + 8..at + size];
        at += size;
        match kind {
            9 => ends.push(at),
            66 if is_pipe => at += number(body, 0, 4),
            71 => at += number(body, 0, 8),
            81 => expand(&mut zstd, body, &mut expanded),
            83 => expand(&mut zstd, &body[8..8 + number(body, 0, 8)], &mut expanded),
            _ => {}
        }
        let mut used = 0;
        while let Some((kind, size)) = whole_record(&expanded[used..]) {
            ends.extend((kind == 9).then_some(at));
            used += size;
        }
        expanded.drain(..used);
    }
    ends
}

/// The kind and size of the first record. simpleperf's own kinds keep more of their size in `misc`.
fn whole_record(bytes: &[u8]) -> Option<(usize, usize)> {
    let kind = number(bytes.get(..8)?, 0, 4);
    let size = number(bytes, 6, 2) + if kind >> 15 == 1 { number(bytes, 4, 2) << 16 } else { 0 };
    (8..=bytes.len()).contains(&size).then_some((kind, size))
}

fn expand(zstd: &mut Decoder<'_>, mut input: &[u8], out: &mut Vec<u8>) {
    let mut buffer = vec![0; 1 << 16];
    loop {
        let step = zstd.run_on_buffers(input, &mut buffer).unwrap();
        out.extend(&buffer[..step.bytes_written]);
        input = &input[step.bytes_read..];
        if input.is_empty() && step.bytes_written < buffer.len() {
            return;
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_whole_sample_before_a_cut_is_recovered() {
    let rng = &mut Rng::with_seed(1);
    for (path, listed) in corpus() {
        let bytes = fs::read(&path).unwrap();
        let (ends, saved) = (sample_ends(&bytes), Saved::from_bytes(&bytes));
        assert_eq!(ends.len() as u64, listed, "{}", path.display());
        let mut cuts = Vec::new();
        for _ in 0..6 * rounds() {
            let end = rng.choice(&ends).copied().unwrap_or(1);
            cuts.extend([end - 1, end, rng.usize(..bytes.len()), rng.usize(..bytes.len().min(2048))]);
        }
        let through_the_command = cuts[1];
        cuts.sort_unstable();
        for cut in cuts.into_iter().rev().filter(|cut| *cut < bytes.len()) {
            let (place, whole) = (format!("{} cut at {cut}", path.display()), ends.partition_point(|end| *end <= cut));
            File::options().write(true).open(&saved.path).unwrap().set_len(cut as u64).unwrap();
            let Ok(mut recording) =
                Recording::open(&saved.path).inspect_err(|why| assert_eq!(whole, 0, "{place}: {why}"))
            else {
                continue;
            };
            let mut found = 0;
            while let Some(chunk) = recording.next_chunk().unwrap() {
                found += chunk.records().filter(|record| record.kind() == RecordKind::SAMPLE).count();
            }
            assert_eq!(found, whole, "{place}");
            // A pipe cannot show that it was cut between two records.
            let is_noticed = recording.damage().iter().any(Damage::is_loss);
            assert!(is_noticed || whole == ends.len() || recording.data_section().is_none(), "{place}");
            if cut == through_the_command {
                let outcome = capped(&saved, 512, "report --stats");
                let status = if is_noticed { 3 } else { 0 };
                assert_eq!((outcome.samples(), outcome.code), (whole as u64, Some(status)), "{place}: {outcome:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn no_command_fails_badly_on_a_cut_or_corrupted_recording() {
    let (rng, mut commands, mut faults) = (&mut Rng::with_seed(2), COMMANDS.iter().cycle(), Vec::new());
    for (path, _) in corpus() {
        let whole = fs::read(&path).unwrap();
        for (round, command) in commands.by_ref().take(3 * rounds()).enumerate() {
            let mut bytes = whole.clone();
            (0..1 << rng.u8(..6)).for_each(|_| overwrite(rng, &mut bytes[16..]));
            bytes.truncate(if round % 3 == 0 { rng.usize(..bytes.len()) } else { usize::MAX });
            let saved = Saved::from_bytes(&bytes);
            let outcome = capped(&saved, 1024, &format!("{command} >/dev/null"));
            if !matches!(outcome.code, Some(0 | 1 | 3)) {
                faults.push(format!("{command} in {}: {outcome:?}", saved.folder.keep().display()));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
