//! The timer's samples, as accesses.

use std::collections::BTreeSet;

use tachy_format::event_name::MEMORY_ESTIMATE;
use tachy_format::{Context, DataSource, SampleType as Field};

use crate::folder::{stderr, succeeded};
use crate::support::{Access, BOTH, READ, Run, WRITE, built, sharing};

/// The share of the samples whose access passes a test.
fn share(run: &Run, test: impl Fn(Access) -> bool) -> f64 {
    let samples = run.samples(MEMORY_ESTIMATE);
    samples.iter().filter(|sample| test(Access::of(sample))).count() as f64 / samples.len() as f64
}

#[test]
fn samples_have_the_address_and_kind_of_their_access() {
    let run = Run::of(&sharing(), "$TACHY mem record --software ./program atomics 0.4");
    let fields = Field::IP | Field::TID | Field::TIME | Field::CPU | Field::PERIOD;
    assert_eq!(run.recorded.attr().sample_type, fields | Field::ADDR | Field::DATA_SRC | Field::RAW);
    assert_eq!(run.recorded.names(), [MEMORY_ESTIMATE]);
    let addresses = ["atomics.first", "atomics.second"].map(|name| run.address(name));
    let is_right = |access: Access| {
        addresses.contains(&access.address) && (access.width, access.operation, access.is_locked) == (8, BOTH, true)
    };
    assert!(share(&run, is_right) > 0.5, "{}", share(&run, is_right));
    for address in addresses {
        let samples = run.samples(MEMORY_ESTIMATE).into_iter().filter(|sample| sample.addr == address);
        assert_eq!(BTreeSet::from_iter(samples.map(|sample| sample.tid)).len(), 1);
    }
    assert!(run.messages.contains("accesses estimated from a timer"), "{}", run.messages);
}

#[test]
fn other_kinds_of_access_keep_their_samples_and_have_no_address() {
    let run = Run::of(&sharing(), "$TACHY mem record --software -t load ./program stores 0.3");
    assert_eq!(share(&run, |access| access.operation == WRITE || access.address == run.address("counters.first")), 0.0);
    assert!(share(&run, |access| (access.address, access.operation) == (0, DataSource::UNKNOWN.operation())) > 0.8);
}

#[test]
fn a_stripped_program_is_decoded_by_its_unwind_table() {
    let run =
        Run::of(&built("workloads/memory/layout.c", "-s"), "$TACHY mem record --software ./program hot-field 0.4");
    let (first, end) = (run.address("particles[0].mass"), run.address("particles[COUNT]"));
    let is_mass =
        |access: Access| (first..end).contains(&access.address) && (access.address - first).is_multiple_of(256);
    assert!(share(&run, |access| is_mass(access) && access.operation == READ) > 0.4);
}

#[test]
fn code_that_cannot_be_decoded_is_told_of() {
    let folder = built("workloads/memory/sharing.c", "-s -fno-asynchronous-unwind-tables -fno-unwind-tables");
    let run = Run::of(&folder, "$TACHY mem record --software ./program counter 0.3");
    assert_eq!(share(&run, |access| access.address == run.address("total")), 0.0);
    assert!(run.messages.contains("of samples are in code that could not be decoded"), "{}", run.messages);
}

#[test]
fn a_load_that_overwrites_its_pointer_has_no_address() {
    let run = Run::of(&built("workloads/memory/layout.c", ""), "$TACHY mem record --software ./program chase 0.4");
    assert!(share(&run, |access| (access.address, access.width, access.operation) == (0, 8, READ)) > 0.5);
    assert!(run.messages.contains("of accesses have no address"), "{}", run.messages);
}

#[test]
fn call_chains_start_at_the_access() {
    let folder = sharing();
    for how in ["fp", "dwarf"] {
        let run =
            Run::of(&folder, &format!("$TACHY c2c record --software --call-graph {how} -z ./program counter 0.3"));
        let samples = Vec::from_iter(run.recorded.samples().filter(|sample| sample.addr == run.address("total")));
        assert!(!samples.is_empty());
        for sample in samples {
            let frames = Vec::from_iter(sample.callchain.iter().filter(|word| Context::of(*word).is_none()));
            assert!(frames[0] == sample.ip && (how == "fp" || frames.len() > 1), "{frames:x?}");
        }
    }
}

#[test]
#[ignore = "needs stock perf; see docs/architecture.md"]
fn stock_perf_reads_an_estimate() {
    let folder = sharing();
    let run = Run::of(&folder, "$TACHY c2c record --software -g ./program atomics 0.3");
    let total = run.recorded.samples().count();
    let at_first = run.recorded.samples().filter(|sample| sample.addr == run.address("atomics.first")).count();
    for version in ["6_1", "6_12", "LATEST"] {
        let script = format!("\"${{TACHY_PERF_{version}:?is not set}}\" script -F event,addr,data_src");
        let output = succeeded(&mut folder.shell(&script));
        let text = String::from_utf8_lossy(&output.stdout);
        assert_eq!((text.matches("mem-").count(), stderr(&output)), (total, String::new()), "{version}");
        assert_eq!(text.matches(&format!("{:x}", run.address("atomics.first"))).count(), at_first, "{version}");
    }
}
