//! The lists of JIT compilers.

use std::fs::File;
use std::os::unix::fs::FileExt;

use tachy_symbols::jit::{Dump, Listing};

use super::super::{Scratch, Target, words};
use super::unwind::{ARM_CODE, frame_table};

/// A perf map file.
pub const MAP_FILE: Target = Target {
    name: "map_file",
    run: |bytes| read_whole_and_growing(bytes, Listing::map),
    seeds: || vec!["\u{feff}1000 40 a b\r\n0x1020 0X10 é\n\n# c\n1000 40 a b\nffffffffffffff00 200 last".into()],
};

/// A jitdump file.
pub const JITDUMP: Target = Target {
    name: "jitdump",
    run: |bytes| {
        let entries = Dump::new(&Scratch::with(bytes).0).map(|dump| dump.entries().all(|entry| entry.is_ok()));
        read_whole_and_growing(bytes, Listing::dump) && entries.is_ok_and(|are_whole| are_whole)
    },
    seeds: || {
        let record = |kind: u64, fields: &[u64], rest: &[u8]| {
            let size = 16 + 8 * fields.len() + rest.len();
            [&words(&[kind | (size as u64) << 32, 5]), &words(fields), rest].concat()
        };
        let (table, code) = (frame_table(true), [b"f\0", ARM_CODE].concat());
        let records = [
            words(&[0x1_4a69_5444, 183 << 32 | 40, 0, 1, 0]),
            record(2, &[0x1000, 2, 0x1000, 7], &[&b"a.js\0"[..], &words(&[0x1004, 8]), b"\xff\0"].concat()),
            record(4, &[table.len() as u64, 0, 0], &table),
            record(0, &[1, 0x1000, 0x1000, ARM_CODE.len() as u64, 1], &code),
            record(0, &[1, 0x1008, 0x1008, ARM_CODE.len() as u64, 2], &code),
            record(1, &[1, 0x2000, 0x1000, 0x2000, 16, 1], &[]),
            record(3, &[], &[]),
        ];
        vec![records.concat()]
    },
};

/// A list has the same functions whether it is read at once or as it is written.
fn read_whole_and_growing(bytes: &[u8], open: fn(File) -> Listing) -> bool {
    let (mut whole, file) = (open(Scratch::with(bytes).0), Scratch::with(&[]));
    let (mut growing, mut loads) = (open(file.reopen()), Vec::new());
    let size = 1 + bytes.len() / 7;
    for (index, piece) in bytes.chunks(size).enumerate() {
        file.0.write_all_at(piece, (index * size) as u64).unwrap();
        loads.extend(growing.read_new(false));
    }
    loads.extend(growing.read_new(true));
    assert_eq!((loads, growing.problem), (whole.read_new(true), whole.problem));
    whole.problem.is_none()
}
