//! `inject -j`, on jitdump files made by hand.

use std::fs;

use tachy_format::AttrFlags;
use tachy_format::note::KEEPS_SYMBOLS;

use super::{attempt, fails};
use crate::support::link::Linked;
use crate::support::recording::{Builder, TICK, event};

const START: u64 = 1_000_000_000;
const CODE: u64 = 0x70_0000;

/// Each record's time is given in ticks of the recording.
struct Dump(Vec<u8>);

impl Dump {
    fn new() -> Self {
        Self([0x4a69_5444u32, 1, 40, 62, 0, 1, 0, 0, 0, 0].map(u32::to_le_bytes).concat())
    }

    fn add(&mut self, kind: u64, tick: u64, words: &[u64], rest: &[u8]) -> &mut Self {
        let size = (16 + 8 * words.len() + rest.len()) as u64;
        let head = [kind | size << 32, START + tick * TICK - 1];
        self.0.extend(head.iter().chain(words).flat_map(|word| word.to_le_bytes()).chain(rest.iter().copied()));
        self
    }

    fn load(&mut self, tick: u64, address: u64, index: u64, name: &str) -> &mut Self {
        self.add(
            0,
            tick,
            &[1 | 1 << 32, address, address, 0x60, index],
            &[name.as_bytes(), &[0], &[0x90; 0x60]].concat(),
        )
    }

    /// Lines 10, 11 and 12 have 0x20 bytes each.
    fn lines(&mut self, address: u64, bias: u64, files: [&[u8]; 3]) -> &mut Self {
        let line = |(index, file): (u64, &[u8])| {
            [&(address + bias + 0x20 * index).to_le_bytes()[..], &(10 + index).to_le_bytes(), file, &[0]].concat()
        };
        self.add(2, 1, &[address, 3], &Vec::from_iter((0..).zip(files).flat_map(line)))
    }
}

/// Process 1 has memory for code, and has announced the dump, by tick 3.
fn announce(home: &Linked, dump: &Dump, is_monotonic: bool) -> Builder {
    let (mut event, path) = (event("cpu-clock", 0), home.path("jit-1.dump"));
    event.attr.flags.set(AttrFlags::USE_CLOCKID, is_monotonic);
    event.attr.clockid = is_monotonic.into();
    fs::write(&path, &dump.0).unwrap();
    let mut builder = Builder::with_events([event]);
    builder.exec(1, "vm").mapping(1, path.to_str().unwrap(), 0x1000..0x2000, 0).mapping(
        1,
        "//anon",
        CODE..CODE + 0x1000,
        0,
    );
    builder
}

fn save(home: &Linked, builder: &Builder) {
    fs::write(home.path("perf.data"), builder.file().bytes()).unwrap();
}

/// What `script` prints after each address, once the dump is gone.
fn injected(home: &Linked, builder: &Builder, fields: &str) -> Vec<String> {
    save(home, builder);
    assert_eq!(attempt(home, "perf inject -i perf.data | perf inject -j -o copy && rm jit-1.dump").stderr, "");
    let outcome = attempt(home, &format!("perf script -i copy -G -F ip,{fields}"));
    assert_eq!(outcome.stderr, "");
    let words = outcome.success().replace(home.path("").to_str().unwrap(), "");
    words.split_whitespace().filter(|word| u64::from_str_radix(word, 16).is_err()).map(String::from).collect()
}

#[test]
fn code_has_its_name_while_it_holds_its_address() {
    let (home, mut dump) = (Linked::tachy(), Dump::new());
    dump.load(3, CODE, 7, "first").load(6, CODE, 7, "second").add(
        1,
        7,
        &[1 | 1 << 32, 0, CODE, CODE + 0x1800, 0x60, 7],
        &[],
    );
    let mut builder = announce(&home, &dump, true);
    // The region is announced again as it grows.
    builder.sample(1, 1, &[CODE + 1]).mapping(1, "//anon", CODE..CODE + 0x2000, 0).sample(1, 1, &[CODE + 1]);
    builder.sample(1, 1, &[CODE + 1]).sample(1, 1, &[CODE + 0x1801]).fork(1, 2, 2);
    builder.mapping(2, "//anon", CODE..CODE + 0x3000, 0).sample(2, 2, &[CODE + 1]);
    home.sh("echo precious >victim; ln -s victim jitted-1-7.so");
    let (first, second) = (["first", "(jitted-1-7.so)"], ["second", "(jitted-1-7-1.so)"]);
    assert_eq!(injected(&home, &builder, "sym,dso"), [first, first, second, second, second].concat());
    assert_eq!(home.sh("cat victim"), "precious\n");
}

#[test]
fn lines_are_right_whatever_the_run_time_does_to_them() {
    let stray: &[u8] = b"\x8f\0\0\x14\0\0\x01\x02\x03";
    for (bias, files) in [
        (0, [&b"/src/a.js"[..], b"\xff", b"/src/a.js"]),
        (0x40, [b"/src/a.js"; 3].map(|it| &it[..])),
        (0x40, [stray; 3]),
    ] {
        let (home, mut dump) = (Linked::tachy(), Dump::new());
        dump.lines(CODE, bias, files).load(3, CODE, 1, "JS:*f /src/a.js:10:1");
        let mut builder = announce(&home, &dump, true);
        [0, 0x20, 0x5f].iter().for_each(|offset| _ = builder.sample(1, 1, &[CODE + offset]));
        assert_eq!(injected(&home, &builder, "srcline"), ["a.js:10", "a.js:11", "a.js:12"], "{bias} {files:?}");
    }
}

#[test]
fn a_recording_that_keeps_its_names_needs_none_of_the_files() {
    let (home, mut dump) = (Linked::tachy(), Dump::new());
    let mut builder = announce(&home, dump.load(3, CODE, 1, "kept"), true);
    builder.sample(1, 1, &[CODE]).header.features.tags.set(KEEPS_SYMBOLS, "kept");
    injected(&home, &builder, "sym");
    assert!(home.sh("rm jitted-1-1.so; perf script -i copy").contains("kept+0x0"));
}

#[test]
fn another_clock_matters_only_where_addresses_are_used_again() {
    let (home, mut dump) = (Linked::tachy(), Dump::new());
    let mut builder = announce(&home, dump.load(900, CODE, 1, "only"), false);
    assert_eq!(injected(&home, builder.sample(1, 1, &[CODE]), "sym"), ["only"]);
    save(&home, &announce(&home, dump.load(901, CODE, 2, "later"), false));
    fails(&home, "perf inject -j -i perf.data -o copy", 0, "record with -k 1");
}

#[test]
fn a_dump_that_is_cut_or_is_none_is_named() {
    let (home, mut dump) = (Linked::tachy(), Dump::new());
    dump.load(3, CODE, 1, "whole")
        .add(0, 3, &[1, CODE, CODE + 0x100, u64::MAX, 2], b"huge\0")
        .load(3, CODE + 0x200, 3, "cut")
        .0
        .pop();
    save(&home, announce(&home, &dump, true).sample(1, 1, &[CODE]));
    let inject = "perf inject -j -i perf.data -o copy";
    fails(&home, inject, 0, "ends within a record");
    assert_eq!(home.sh("ls jitted*; perf script -i copy -G -F ip,sym | grep -o whole"), "jitted-1-1.so\nwhole\n");
    fails(&home, &format!("cp perf.data jit-1.dump; {inject}"), 3, "not a jitdump file");
    fails(&home, &format!("rm jit-1.dump; mkfifo jit-1.dump; {inject}"), 3, "not a regular file");
}
