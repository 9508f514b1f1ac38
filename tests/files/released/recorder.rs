//! What the recorder really writes, taken apart without tachy's reader.

use super::frozen::bytes::{EVENT_UPDATE, FEATURE_NOTE, SYMBOLS_NOTE, bytes, number_at, records_of};
use super::frozen::samples::{ACCESS_FIELDS, KSYMBOL, LABELS, LOAD, SAMPLE, STACK_FIELDS, STORE, UNWOUND, USER};
use super::{compile, run};
use crate::recording::Saved;

/// It works for 60 ms of its own time, under more stack than is copied, and then waits.
const PROGRAM: &str = "
#include <time.h>
#include <unistd.h>
volatile long cells[1 << 21];
void work(void) {
    while (clock() < CLOCKS_PER_SEC * 6 / 100)
        for (long i = 0; i < 1 << 21; i += 8) cells[i]++;
}
void descend(int depth) { if (depth) descend(depth - 1); else work(); }
int main(void) { descend(500); return usleep(30000); }
";

fn record(command: &str) -> Vec<u8> {
    let saved = Saved::new();
    compile(saved.folder.path(), PROGRAM, &[]);
    run(&saved, &format!("{command} -q -o perf.data ./program")).success();
    saved.bytes()
}

fn has(all: &[u8], part: impl AsRef<[u8]>) -> bool {
    all.windows(part.as_ref().len()).any(|window| window == part.as_ref())
}

/// The first event's kind, `sample_type` and `sample_max_stack`.
fn first_event(file: &[u8]) -> [u64; 3] {
    let attr = number_at(file, 24, 8) as usize;
    [(0, 4), (24, 8), (108, 2)].map(|(offset, size)| number_at(file, attr + offset, size))
}

fn samples(file: &[u8]) -> impl Iterator<Item = Vec<u64>> {
    let bodies = records_of(file).into_iter().filter(|(kind, _)| *kind == SAMPLE);
    bodies.map(|(_, body)| body.chunks(8).map(|word| number_at(word, 0, 8)).collect())
}

#[test]
fn of_stacks_and_waits() {
    let file = record("record --wall --call-graph dwarf,1024");
    let records = records_of(&file);
    let notes =
        |wanted| records.iter().filter(move |(kind, body)| *kind == EVENT_UPDATE && number_at(body, 0, 8) == wanted);
    assert_eq!((&file[..8], first_event(&file)), (&b"PERFILE2"[..], [1, STACK_FIELDS, UNWOUND.into()]));
    assert_eq!((records[0].0, number_at(records[0].1, 0, 8)), (EVENT_UPDATE, FEATURE_NOTE));
    let pair = |key, value| bytes().string(key).string(value);
    for part in [pair("recorder.format", "1"), pair("recorder.symbols", "kept"), bytes().string("wall-clock")] {
        assert!(notes(FEATURE_NOTE).any(|(_, body)| has(body, &part)), "{}", part.0.escape_ascii());
    }
    assert!(notes(SYMBOLS_NOTE).any(|(_, body)| has(body, "/program") && has(body, bytes().bytes_field(4, "work"))));
    for (address, name) in LABELS {
        let label = bytes().u64s(&[address]).u32s(&[16]).u16s(&[2, 0]).name(name);
        assert!(records.iter().any(|(kind, body)| *kind == KSYMBOL && body.starts_with(&label.0)), "{name}");
    }
    assert!(!has(&file, "changed.process."), "the recorder's own priority is no setting of the program's");
    let is_cut_beyond_the_copy = |words: Vec<u64>| matches!(words[6..], [USER, .., frame, USER] if frame != USER);
    assert!(samples(&file).any(is_cut_beyond_the_copy));
    let is_wait = |words: Vec<u64>| LABELS[1..].iter().any(|(address, _)| words[1] == *address && words[7] == *address);
    assert!(samples(&file).any(is_wait));
}

#[test]
fn of_estimated_accesses() {
    let file = record("mem record --software");
    // An only event needs no identifier.
    assert_eq!(first_event(&file), [1, ACCESS_FIELDS - (1 << 16), 0]);
    assert!(has(&file, bytes().string("mem-estimate")));
    // The four raw bytes follow their number, and start with the access's width.
    let is_access = |words: Vec<u64>| words[3] != 0 && words[6] == 8 << 32 | 4 && [LOAD, STORE].contains(&words[7]);
    assert!(samples(&file).any(is_access));
}
