//! hotspot: how it starts and stops `record`, and what its own parser makes of the file.

use std::collections::HashMap;

use super::{hot_stacks, with_split};
use crate::support::link::{Linked, required};

const RECORD: &str = "perf record -o perf.data --event cycles --aio --sample-cpu --switch-events --mmap-pages 512K";

/// The kinds of message in the parser's output that stacks are made of.
const LOCATION: u8 = 3;
const SYMBOL: u8 = 4;
const STRING: u8 = 5;
const ERROR: u8 = 8;
const SAMPLE: u8 = 13;

/// Each sample's functions, outermost first.
fn parsed_stacks(stream: &[u8]) -> Vec<(String, u64)> {
    let (mut strings, mut symbols, mut parents, mut stacks) =
        (HashMap::new(), HashMap::new(), HashMap::new(), Vec::new());
    let mut rest = &stream.strip_prefix(b"QPERFSTREAM\0").unwrap()[4..];
    while let Some((size, after)) = rest.split_first_chunk() {
        let message;
        (message, rest) = after.split_at(u32::from_le_bytes(*size) as usize);
        let body = &message[1..];
        let word = |index: usize| i32::from_be_bytes(*body[4 * index..].first_chunk().unwrap());
        match message[0] {
            STRING => _ = strings.insert(word(0), String::from_utf8_lossy(&body[8..]).into_owned()),
            SYMBOL => _ = symbols.insert(word(0), word(1)),
            LOCATION => _ = parents.insert(word(0), word(7)),
            ERROR => panic!("the parser says: {}", String::from_utf8_lossy(body).replace('\0', "")),
            SAMPLE => {
                // A line's parent is its function, and an inlined function's is the line that called it.
                let outwards =
                    |frame| std::iter::successors(Some(frame), |at| parents.get(at).copied().filter(|up| *up >= 0));
                let locations = (0..word(5) as usize).flat_map(|index| outwards(word(6 + index)));
                let names =
                    locations.filter_map(|at| Some(strings.get(symbols.get(&at)?).map_or("?", |name| &name[..])));
                stacks.push((Vec::from_iter(names).into_iter().rev().collect::<Vec<_>>().join(";"), 1));
            }
            _ => {}
        }
    }
    stacks
}

#[test]
fn it_finds_the_flags_that_it_looks_for() {
    let help = Linked::tachy().sh("perf record --help");
    assert!(["--switch-events", "--sample-cpu", "-z, --compression-level"].iter().all(|flag| help.contains(flag)));
}

/// With privileges raised, it starts the program stopped, lets it go on once events are on, and ends with `stop`.
#[test]
fn it_starts_and_stops_a_recording_by_command_or_by_signal() {
    let linked = with_split(Linked::tachy(), "");
    for (ending, status) in [("echo stop >ctl", "0"), ("kill $recorder", "143")] {
        let text = linked.sh(&format!(
            "rm -f ctl ack; mkfifo ctl ack; : >perf.data
             sh -c 'kill -STOP $$; ./split 10000; echo >done; exec sleep 100' >/dev/null & program=$!
             trap 'kill -9 $program' EXIT
             until grep -q '^State:.T' /proc/$program/status; do sleep 0.01; done
             {RECORD} --call-graph dwarf,8192 -z --pid $program -D -1 --control fifo:ctl,ack & recorder=$!
             echo enable >ctl; head -c 5 ack >acks; kill -CONT $program
             until rm done 2>/dev/null; do sleep 0.01; done
             {ending}; wait $recorder && echo 0 || echo $?
             perf report -i perf.data --stdio -q -g none --sort sym"
        ));
        assert_eq!((text.lines().next(), linked.sh("cat acks").as_str()), (Some(status), "ack\n\0"));
        assert!(text.contains("[.] sixty") && text.contains("[.] main"), "{text}");
    }
}

#[test]
#[ignore = "needs stock perf and hotspot's parser"]
fn its_parser_finds_the_stacks_that_it_does_in_stock_perfs_files() {
    let parser = format!("{}/bin/hotspot-perfparser", required("TACHY_CONSUMERS"));
    // lld, which rustc uses, puts code at another distance from the start in memory than in the file.
    let cases = [("-fno-omit-frame-pointer", "fp"), ("-fomit-frame-pointer", "dwarf,8192"), ("-fuse-ld=lld", "dwarf")];
    for (compiler, stacks) in cases {
        let [ours, theirs] = [Linked::tachy(), Linked::stock()].map(|linked| {
            let linked = with_split(linked, compiler);
            linked.sh(&format!("{RECORD} -F 1999 --call-graph {stacks} ./split 40000"));
            let messages = linked.sh(&format!("{parser} --input perf.data --max-frames 1024 --output parsed 2>&1"));
            assert!(!messages.contains("not fully parsed") && !messages.contains("violation"), "{messages}");
            let stacks = parsed_stacks(&std::fs::read(linked.path("parsed")).unwrap());
            assert_eq!(stacks.len().to_string(), linked.sh("perf script -i perf.data -G -F tid | wc -l").trim());
            hot_stacks(stacks)
        });
        assert_eq!(ours, theirs, "{stacks}");
    }
}
