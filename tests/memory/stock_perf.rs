//! Second tier: the counts and rows that stock perf gives, on real recordings and a made-up one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::built::{rows, squeezed};
use crate::support::recording::{Outcome, corpus, perf, tachy};

fn real(name: &str) -> PathBuf {
    corpus().into_iter().map(|(path, _)| path).find(|path| path.ends_with(name)).unwrap()
}

fn run(mut tool: Command, args: &str, file: &Path) -> String {
    Outcome::of(tool.args(args.split(' ')).arg("-i").arg(file)).success()
}

/// The summary counts, and the figures of the tables of lines and offsets.
fn figures(report: &str) -> Vec<String> {
    let (counts, tables) = report.split_once("Trace Event Information").unwrap().1.split_once("c2c details").unwrap();
    let counts = counts.lines().filter(|line| line.contains(':')).map(|line| squeezed(line).replace("-nan", "0.0"));
    let tables = tables.lines().filter(|line| line.contains(" 0x")).map(|line| {
        let mut words: Vec<&str> = line.split_whitespace().take_while(|word| !word.starts_with('[')).collect();
        // perf's `PA cnt` counts changes of address, and tachy's distinct ones.
        let address = words.iter().position(|word| word.starts_with("0x")).unwrap();
        words.get_mut(address + 2).into_iter().for_each(|count| *count = "");
        words.join(" ")
    });
    counts.chain(tables).collect()
}

#[test]
#[ignore = "needs TACHY_PERF_6_12 and TACHY_CORPUS"]
fn c2c_gives_perfs_counts_and_lines() {
    let (ring, built) = (real("ibs-zen4-c2c-ring.data"), crate::sharing::measured());
    let published =
        std::fs::read_to_string(ring.parent().unwrap().with_file_name("ibs-zen4-c2c-ring.report.txt")).unwrap();
    assert_eq!(figures(&run(tachy(), "c2c report", &ring)), figures(&published));
    for file in [&ring, &real("quipper-weight-struct.data"), &built.path] {
        for args in ["c2c report --stdio", "c2c report --stdio -d rmt", "c2c report --stdio --double-cl"] {
            let [ours, theirs] = [tachy(), perf("6_12")].map(|tool| figures(&run(tool, args, file)));
            assert_eq!(ours, theirs, "{args} of {file:?}");
        }
    }
}

#[test]
#[ignore = "needs TACHY_PERF_6_12 and TACHY_CORPUS"]
fn mem_report_gives_perfs_rows() {
    let keys = "local_weight,mem,snoop,tlb,locked,blocked,local_ins_lat,local_p_stage_cyc,dso,symbol_daddr";
    for name in ["quipper-weight-struct.data", "ibs-zen4-c2c-ring.data"] {
        let [ours, theirs] = [tachy(), perf("6_12")].map(|tool| {
            let mut samples = BTreeMap::<Vec<String>, u64>::new();
            for row in rows(&run(tool, &format!("mem report --stdio -x ; -s {keys}"), &real(name))) {
                let cells: Vec<String> = row.split(';').map(|cell| cell.trim().replace("[k]", "[.]")).collect();
                // perf counts what touched no memory too.
                if !cells[11].ends_with(" 0000000000000000") {
                    *samples.entry(cells[2..12].to_vec()).or_default() += cells[1].parse::<u64>().unwrap();
                }
            }
            samples
        });
        assert!(ours.len() > 10);
        assert_eq!(ours, theirs, "{name}");
        let [ours, theirs] = [tachy(), perf("6_12")].map(|tool| rows(&run(tool, "mem report -D -x ,", &real(name))));
        let numbers =
            |lines: &[String]| Vec::from_iter(lines.iter().map(|line| line.split(',').take(6).collect::<String>()));
        assert!(numbers(&ours) == numbers(&theirs), "{name}");
    }
}
