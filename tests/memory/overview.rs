//! The default view of `mem report`.

use serde_json::json;
use tachy_format::{DataSource, Sample};

use crate::built::*;
use crate::support::recording::{Builder, Saved};

/// 100 loads from L3 of 101 to 200 cycles, 10 from the other node of 1,000, and 5 stores.
fn on_intel() -> Saved {
    let mut builder = intel();
    for cycles in 101..=200 {
        builder
            .sample_with(&[CODE + 0x10], access(LOAD | L3 | TLB_HIT, HEAP + 8 * cycles, cycles | (cycles + 9) << 32));
    }
    for _ in 0..10 {
        let far = Sample { phys_addr: 1 << 30, ..access(LOAD | REMOTE_RAM | TLB_MISS | LOCKED, STACK + 0x1008, 1000) };
        builder.sample_with(&[CODE + 0x20], far);
    }
    builder.event = 1;
    (0..5).for_each(|_| _ = builder.sample_with(&[CODE + 0x30], access(STORE | L1, HEAP, 0)));
    builder.file()
}

#[test]
fn latency_is_shared_out_by_level_code_data_page_and_node() {
    let report = json(&on_intel(), "mem report --json");
    let loads = &report["events"][0];
    assert_eq!(
        (&loads["mechanism"], &loads["cost"], &loads["threshold"]),
        (&json!("pebs"), &json!(25_050), &json!(30))
    );
    let level = |at: usize| ["level", "samples", "median", "p99"].map(|name| loads["levels"][at][name].clone());
    assert_eq!(json!([level(0), level(1)]), json!([["l3", 100, 150, 199], ["remote-ram", 10, 1000, 1000]]));
    let second = json!({ "name": "instruction latency", "samples": 100, "median": 159, "p99": 208 });
    assert_eq!(loads["levels"][0]["latencies"][1], second);
    assert_eq!((&loads["code"][0]["symbol_offset"], &loads["code"][0]["cost"]), (&json!("0x10"), &json!(15_050)));
    assert_eq!([&loads["data"][0]["kind"], &loads["data"][1]["kind"]], ["heap", "stack"]);
    assert_eq!((&loads["pages"][1]["address"], &loads["page_count"]), (&json!("0x7ff01000"), &json!(2)));
    assert_eq!([&loads["nodes"][1]["node"], &loads["nodes"][1]["from_other_nodes"]["cost"]], [1, 10_000]);
    assert_eq!(loads["nodes"][0]["from_other_nodes"]["cost"], 0);
    assert_eq!([&loads["tlb_misses"]["cost"], &loads["locked"]["samples"]], [10_000, 10]);
    assert_eq!(loads["unattributed"]["percent"], 100.0);
    assert_eq!((&report["events"][1]["cost_unit"], &report["events"][1]["cost"]), (&json!("samples"), &json!(5)));
    assert_eq!(report["estimate"], false);
}

#[test]
fn the_text_leads_with_levels_and_names_the_threshold() {
    let text = squeezed(&on_intel().tachy("mem report").success());
    let parts = [
        "25050 cycles of cache-access latency",
        "threshold of 30 cycles",
        "60.1% 100 150 199 159 load: L3 cache",
        "Costliest code",
        "60.1% 100 heap",
        "Costliest of 2 pages",
        "NUMA node",
        "TLB misses: 39.9%",
        "Locked accesses: 39.9%",
        "None has a latency",
    ];
    let places = parts.map(|part| text.find(part).unwrap_or_else(|| panic!("no `{part}` in {text}")));
    assert!(places.is_sorted(), "{text}");
}

#[test]
fn ibs_hits_cost_nothing_and_other_operations_are_in_no_total() {
    let mut builder = amd();
    (0..50).for_each(|_| _ = builder.sample_with(&[CODE], access(DataSource::UNKNOWN.0, 0, 0)));
    (0..30).for_each(|_| _ = builder.sample_with(&[CODE + 4], access(LOAD | L1, HEAP, 0)));
    builder.sample_with(&[CODE + 8], access(LOAD | RAM, HEAP, 400 | 450 << 32));
    let saved = builder.file();
    let event = &json(&saved, "mem report --json")["events"][0];
    assert_eq!([&event["samples"], &event["cost"], &event["other_samples"]], [31, 400, 50]);
    assert_eq!(event["levels"][1]["median"], json!(null));
    assert_eq!([0, 1].map(|at| &event["levels"][0]["latencies"][at]["name"]), ["cache-miss latency", "tag-to-retire"]);
    assert!(squeezed(&saved.tachy("mem report").success()).contains("0.0% 30 - - - load: L1 cache; no miss measured"));

    let table = saved.tachy("mem report -s mem,local_ins_lat").success();
    assert_eq!(rows(&table), ["100.00% 1 RAM hit 450", "0.00% 30 L1 hit 0"]);
    assert!(table.contains("Local tag-to-retire") && table.contains("# 50 more samples touched no memory"), "{table}");
}

#[test]
fn kinds_and_filters_choose_the_accesses() {
    let saved = on_intel();
    let events = |args: &str| {
        let report = json(&saved, &format!("mem {args} --json"));
        Vec::from_iter(report["events"].as_array().unwrap().iter().map(|event| event["samples"].as_u64().unwrap()))
    };
    assert_eq!(events("report -t store"), [5]);
    assert_eq!(events("-t Load rep"), [110]);
    assert_eq!(events("report -t load,store"), [110, 5]);
    assert_eq!(events("report --tid 11"), [0; 0]);
}

#[test]
fn the_answer_is_the_same_for_any_number_of_workers() {
    let mut builder = intel();
    for step in 0..6000u64 {
        let source = LOAD | [L3, RAM, L3 | MODIFIED][step as usize % 3];
        let sample = Sample { tid: PID + step as i32 % 4, ..access(source, HEAP + step * 72 % 40_000, 50) };
        builder.sample_with(&[CODE + step % 7], sample);
    }
    let saved = builder.file();
    for args in ["mem report --json", "c2c report --show-all", "report --mem-mode"] {
        let run = |jobs| saved.tachy(&format!("{args} --jobs {jobs}")).success();
        assert!(run(1) == run(4), "{args}");
    }
}

#[test]
fn names_stay_text() {
    let mut builder = intel();
    map_data(&mut builder, PID, "[heap] \x1b[2Jf\n", HEAP, false);
    builder.thread(PID, PID, "\x1b[31m").sample_with(&[CODE], access(LOAD | L3 | MODIFIED, HEAP, 99));
    let saved = builder.file();
    for args in ["mem report", "mem report --json", "mem report -s variable", "c2c report -c tid", "c2c report --json"]
    {
        let text = saved.tachy(args).success();
        assert!(text.contains("[2Jf") && !text.contains('\x1b'), "{args}: {text}");
    }
}

#[test]
fn what_cannot_be_shown_is_refused_with_the_fix() {
    let (plain, memory) = (Builder::new().sample(1, 1, &[CODE]).file(), on_intel());
    let cases = [
        (&plain, "mem report", 1, "record with `tachy mem record`"),
        (&plain, "report --mem-mode", 1, "record with `tachy mem record`"),
        (&plain, "c2c report", 1, "record with `tachy c2c record`"),
        (&memory, "mem report --layout node", 1, "a structure named `node`"),
        (&memory, "mem report --layout -s mem", 129, "--layout is no table"),
        (&memory, "mem report -t prefetch", 129, "`load`, `store` or both"),
        (&memory, "c2c report -g", 1, "record with -g"),
        (&memory, "c2c report -d far", 129, "tot, lcl, rmt or peer"),
        (&memory, "mem ./app", 129, "say `record` or `report`"),
    ];
    for (saved, args, code, message) in cases {
        let outcome = saved.tachy(args);
        assert!(outcome.code == Some(code) && outcome.stderr.contains(message), "{args}: {outcome:?}");
    }
}
