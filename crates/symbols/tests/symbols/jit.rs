//! The lists of JIT compilers, as they are typed, while they grow, and when they are damaged.

use std::io::Write;

use tachy_symbols::jit::{Listing, Load};
use tempfile::NamedTempFile;

fn list(open: fn(std::fs::File) -> Listing, bytes: &[u8]) -> (NamedTempFile, Listing) {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let listing = open(file.reopen().unwrap());
    (file, listing)
}

fn lines(loads: &[Load]) -> Vec<String> {
    loads.iter().map(|it| format!("{:x} {:x} {}", it.address, it.size, String::from_utf8_lossy(&it.name))).collect()
}

/// A function that is loaded at time 5, and moves at time 9.
fn dump(is_big: bool) -> Vec<u8> {
    let part = |halves: &[u32], words: &[u64]| -> Vec<u8> {
        let halves = halves.iter().flat_map(|half| if is_big { half.to_be_bytes() } else { half.to_le_bytes() });
        halves
            .chain(words.iter().flat_map(|word| if is_big { word.to_be_bytes() } else { word.to_le_bytes() }))
            .collect()
    };
    let header = part(&[0x4a69_5444, 1, 40, 62, 0, 1], &[0, 0]);
    let load = part(&[0, 62], &[5, 0, 0x1000, 0x1000, 2, 7]);
    let moved = part(&[1, 64], &[9, 0, 0x2000, 0x1000, 0x2000, 2, 7]);
    [&header[..], &load, b"hot\0\x90\xc3", &moved].concat()
}

#[test]
fn a_map_reads_alike_however_it_was_saved() {
    for text in [
        "1a00 10 first one\n2000 f second\n",
        "1a00 10 first one\r\n\r\n2000 f second\r\n",
        "1a00 10 first one\r2000 f second",
        "\u{feff}# by hand\n0x1A00\t0X10  first one \n  2000 F second",
    ] {
        let (_file, mut listing) = list(Listing::map, text.as_bytes());
        assert_eq!(lines(&listing.read_new(true)), ["1a00 10 first one", "2000 f second"], "{text:?}");
        assert_eq!(listing.problem, None, "{text:?}");
    }
}

#[test]
fn a_bad_line_is_told_and_the_rest_are_read() {
    let (_file, mut listing) = list(Listing::map, b"first 1000 10\n2000 f second\n");
    assert_eq!(lines(&listing.read_new(true)), ["2000 f second"]);
    assert!(listing.problem.unwrap().contains("ADDRESS SIZE NAME"));
}

#[test]
fn a_map_is_followed_as_it_grows_and_when_it_is_written_afresh() {
    let (mut file, mut listing) = list(Listing::map, b"1000 10 first\n2000 10 sec");
    assert_eq!(lines(&listing.read_new(false)), ["1000 10 first"]);
    file.write_all(b"ond\n").unwrap();
    assert_eq!(lines(&listing.read_new(false)), ["2000 10 second"]);

    std::fs::write(file.path(), "1000 10 first\n2008 10 a successor\n").unwrap();
    let loads = listing.read_new(false);
    assert_eq!(lines(&loads), ["2008 10 a successor"]);
    assert!(loads[0].replaces);
}

#[test]
fn a_dump_has_times_code_and_moves_in_either_byte_order() {
    for is_big in [false, true] {
        let loads = list(Listing::dump, &dump(is_big)).1.read_new(true);
        assert_eq!(lines(&loads), ["1000 2 hot", "2000 2 hot"]);
        assert_eq!([loads[0].time, loads[1].time], [Some(5), Some(9)]);
        assert_eq!(*loads[1].code, [0x90, 0xc3]);
    }
}

#[test]
fn a_dump_that_is_cut_anywhere_goes_on_when_the_rest_comes() {
    let bytes = dump(false);
    for cut in 0..bytes.len() {
        let (mut file, mut listing) = list(Listing::dump, &bytes[..cut]);
        let mut loads = listing.read_new(false);
        file.write_all(&bytes[cut..]).unwrap();
        loads.extend(listing.read_new(true));
        assert_eq!(lines(&loads), ["1000 2 hot", "2000 2 hot"], "{cut}");
        assert_eq!(listing.problem, None, "{cut}");
    }
}

#[test]
fn a_damaged_dump_is_read_up_to_the_damage() {
    const SIZE_OF_THE_MOVE: usize = 40 + 62 + 4;
    for (at, whole, problem) in [(0, 0, "not a jitdump file"), (SIZE_OF_THE_MOVE, 1, "impossible size")] {
        let mut bytes = dump(false);
        bytes[at..at + 4].fill(0xff);
        let (_file, mut listing) = list(Listing::dump, &bytes);
        assert_eq!(listing.read_new(true).len(), whole);
        assert!(listing.problem.unwrap().contains(problem));
    }
}
