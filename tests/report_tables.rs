//! `report`'s rows: keys, columns, filters, events and branches.

mod support {
    pub mod program;
    pub mod recording;
}

use support::program::{at, rows, save, stack, start};
use support::recording::{Builder, PERIOD, Saved, event};
use tachy_format::features::Group;
use tachy_format::{BranchStack, ByteOrder, Record, Sample, SampleType, Words};

/// Ten samples: `app` (thread 10, CPU 0) has six, and `worker` (thread 11 of the same process, CPU 1) four.
fn two_threads() -> Builder {
    let mut builder = start(Builder::new());
    builder.fork(10, 10, 11).thread(10, 11, "worker");
    builder.time = 2_000_000_000;
    for (tid, path, count) in
        [(10, "main;parse", 4), (10, "main;eval;eval;alloc", 2), (11, "eval;alloc", 3), (11, "eval", 1)]
    {
        builder.cpu = tid as u32 - 10;
        (0..count).for_each(|_| _ = builder.sample(10, tid, &stack(path)));
    }
    builder.header.features.sample_times = Some((2_000_000_000, 2_009_000_000));
    builder
}

#[test]
fn the_default_table_is_laid_out_as_perfs() {
    let text = save(&two_threads()).tachy("report --kallsyms kallsyms --no-children -g none -n").success();
    let expected = "\
# Total Lost Samples: 0
#
# Samples: 10  of event 'cpu-clock'
# Event count (approx.): 10000
#
# Overhead       Samples  Command  Shared Object      Symbol   
# ........  ............  .......  .................  .........
#
    40.00%             4  app      [kernel.kallsyms]  [k] parse
    30.00%             3  worker   [kernel.kallsyms]  [k] alloc
    20.00%             2  app      [kernel.kallsyms]  [k] alloc
    10.00%             1  worker   [kernel.kallsyms]  [k] eval
";
    assert!(text.contains(expected), "{text}");
}

#[test]
fn children_count_recursion_once() {
    let expected =
        ["60.00% 10.00% [k] eval", "60.00% 0.00% [k] main", "50.00% 50.00% [k] alloc", "40.00% 40.00% [k] parse"];
    assert_eq!(rows(&save(&two_threads()), "-s sym -g none"), expected);
}

#[test]
fn each_key_tells_rows_apart() {
    let saved = save(&two_threads());
    let by = |keys: &str| rows(&saved, &format!("--no-children -g none -s {keys}"));
    assert_eq!(by("comm"), ["60.00% app", "40.00% worker"]);
    assert_eq!(by("pid"), ["60.00% 10:app", "40.00% 11:worker"]);
    assert_eq!(by("TID"), by("pid"));
    assert_eq!(by("tgid"), ["100.00% 10:app"]);
    assert_eq!(by("cpu"), ["60.00% 000", "40.00% 001"]);
    assert_eq!(by("time --time-quantum 7ms"), ["70.00% 2.002000", "20.00% 1.995000", "10.00% 2.009000"]);
    assert_eq!(by("symoff")[0], "50.00% [k] alloc+0x10");
    assert_eq!(by("srcline")[0], "50.00% alloc+16");
    assert_eq!(by("comm,overhead,sym")[..2], ["40.00% app [k] parse", "20.00% app [k] alloc"]);
}

#[test]
fn fields_choose_the_columns_and_their_order() {
    let saved = save(&two_threads());
    assert_eq!(
        rows(&saved, "-g none -F sym,sample,period"),
        ["[k] alloc 5 5000", "[k] eval 1 1000", "[k] parse 4 4000"]
    );
    assert_eq!(
        rows(&saved, "-g none --no-children -s comm -F +period -t ;"),
        ["60.00%;6000;app", "40.00%;4000;worker"]
    );
    assert_eq!(rows(&saved, "-g none --no-children -s comm --show-cpu-utilization")[0], "60.00% 60.00% 0.00% app");
}

#[test]
fn filters_on_threads_and_code_keep_the_whole_as_100_percent() {
    let saved = save(&two_threads());
    let only = |filter: &str| rows(&saved, &format!("--no-children -g none -s sym {filter}"));
    let worker = ["30.00% [k] alloc", "10.00% [k] eval"];
    assert_eq!(only("--comms worker"), worker);
    assert_eq!(only("--tid 11,12"), worker);
    assert_eq!(only("--tid 11 --percentage relative"), ["75.00% [k] alloc", "25.00% [k] eval"]);
    assert_eq!(only("--pid 10").len(), 3);
    assert_eq!(only("-S eval,parse"), ["40.00% [k] parse", "10.00% [k] eval"]);
    assert_eq!(only("ars"), ["40.00% [k] parse"]);
    assert_eq!(only("-d [kernel.kallsyms]").len(), 3);
    assert_eq!(only("--percent-limit 40"), ["50.00% [k] alloc", "40.00% [k] parse"]);
    let none = saved.tachy("report --pid 99");
    assert!(none.code == Some(0) && none.stderr.contains("no sample passes the filters"), "{none:?}");
}

#[test]
fn filters_on_time_and_cpu_change_the_whole() {
    let saved = save(&two_threads());
    let only = |filter: &str| rows(&saved, &format!("--no-children -g none -s sym {filter}"));
    assert_eq!(only("-C 1-3"), ["75.00% [k] alloc", "25.00% [k] eval"]);
    assert_eq!(only("--time 2.003,2.004"), ["50.00% [k] alloc", "50.00% [k] parse"]);
    assert_eq!(only("--time 90%-100%"), ["100.00% [k] eval"]);
}

#[test]
fn a_caller_can_be_asked_for_by_name() {
    assert_eq!(rows(&save(&two_threads()), "-g none -s sym -S main"), ["60.00% 0.00% [k] main"]);
}

#[test]
fn a_list_file_may_have_crlf_blank_lines_and_a_byte_order_mark() {
    let saved = save(&two_threads());
    std::fs::write(saved.folder.path().join("list"), "\u{feff}eval\r\n\r\n  parse \r\n").unwrap();
    assert_eq!(rows(&saved, "--no-children -g none -s sym -S file://list"), ["40.00% [k] parse", "10.00% [k] eval"]);
}

#[test]
fn shares_follow_periods_not_sample_counts() {
    let mut builder = start(Builder::new());
    builder
        .sample(10, 10, &stack("main"))
        .sample_with(&stack("eval"), Sample { pid: 10, tid: 10, period: 3 * PERIOD, ..Sample::default() });
    assert_eq!(rows(&save(&builder), "-g none -F overhead,sample,sym"), ["75.00% 1 [k] eval", "25.00% 1 [k] main"]);
}

#[test]
fn events_have_a_table_each_unless_they_are_a_group() {
    let mut builder = start(Builder::with_events([event("one", 0), event("two", 2), event("idle", 3)]));
    builder.sample(10, 10, &stack("main")).event = 1;
    builder.sample(10, 10, &stack("main")).sample(10, 10, &stack("eval"));
    let (apart, together) = (
        ["100.00% [k] main", "50.00% [k] eval", "50.00% [k] main"],
        ["100.00% 50.00% [k] main", "0.00% 50.00% [k] eval"],
    );
    let args = "--no-children -g none -s sym";
    assert_eq!(rows(&save(&builder), args), apart);
    assert_eq!(rows(&save(&builder), &format!("{args} --group")), together);

    builder.header.features.groups = vec![Group { name: "{anon_group}".into(), leader: 0, members: 2 }];
    let saved = save(&builder);
    assert_eq!(rows(&saved, args), together);
    assert_eq!(rows(&saved, &format!("{args} --no-group")), apart);
    assert!(saved.tachy("report").stdout.contains("# Samples: 3  of events 'anon group { one, two }'"));
}

#[test]
fn branches_are_counted_once_each() {
    let mut cycles = event("cycles", 0);
    cycles.attr.sample_type |= SampleType::BRANCH_STACK;
    let mut builder = start(Builder::with_events([cycles]));
    builder.header.features.branch_stack = true;
    let (mispredicted, predicted_in_7) = (1, 2 | 7 << 4);
    let words =
        [[at("main"), at("eval"), predicted_in_7]; 3].into_iter().chain([[at("eval"), at("copy"), mispredicted]]);
    let bytes: Vec<u8> = words.flatten().flat_map(u64::to_ne_bytes).collect();
    let branches = BranchStack { entries: Words::new(&bytes, ByteOrder::NATIVE), ..BranchStack::default() };
    builder.sample_with(&stack("lock"), Sample { pid: 10, tid: 10, period: PERIOD, branches, ..Sample::default() });
    let saved = save(&builder);
    assert_eq!(
        rows(&saved, ""),
        ["75.00% app [kernel.kallsyms] [k] main [k] eval 7", "25.00% app [kernel.kallsyms] [k] eval [k] copy -"]
    );
    assert_eq!(
        rows(&saved, "-s mispredict,addr_to,in_tx,abort"),
        ["75.00% N [k] eval+0x10 . .", "25.00% Y [k] copy+0x10 . ."]
    );
    assert_eq!(rows(&saved, "--no-branch-stack --no-children -g none -s sym"), ["100.00% [k] lock"]);
}

#[test]
fn unknown_addresses_keep_their_file_and_offset() {
    let mut builder = start(Builder::new());
    builder.mapping(10, "/absent/liba.so", 0x1000..0x2000, 0x5000).mapping(
        10,
        "/absent/libb.so",
        0x3000..0x4000,
        0x5000,
    );
    builder.sample(10, 10, &[0x1010]).sample(10, 10, &[0x1010]).sample(10, 10, &[0x3010]).sample(10, 10, &[0x9000]);
    let saved = save(&builder);
    let args = "--no-children -g none";
    assert_eq!(
        rows(&saved, &format!("{args} -s sym")),
        ["50.00% [.] liba.so+0x5010", "25.00% [.] libb.so+0x5010", "25.00% [.] 0x0000000000009000"]
    );
    assert_eq!(rows(&saved, &format!("{args} -s dso,sym"))[0], "50.00% liba.so [.] 0x0000000000005010");
    assert_eq!(rows(&saved, &format!("{args} -s dso -d [unknown]")), ["25.00% [unknown]"]);
    assert!(saved.tachy("report -s dso -g none").stderr.contains("25% of samples are at addresses"));
    let warnings = saved.tachy("report").stderr;
    assert!(
        warnings.contains("/absent/liba.so: not found") && warnings.contains("25% of samples are at addresses"),
        "{warnings}"
    );
}

#[test]
fn tasks_are_followed_through_fork_exec_and_reuse() {
    let mut builder = start(Builder::new());
    builder.mapping(10, "/absent/parent", 0x1000..0x2000, 0).fork(10, 20, 20).sample(20, 20, &[0x1000]);
    builder.exec(20, "next").mapping(20, "/absent/next", 0x5000..0x6000, 0).sample(20, 20, &[0x5000]).sample(
        20,
        20,
        &[0x1000],
    );
    builder.mapping(10, "/absent/later", 0x1000..0x2000, 0).exit(20, 20).fork(10, 20, 20).sample(20, 20, &[0x1000]);
    let expected = ["25.00% app later", "25.00% app parent", "25.00% next next", "25.00% next [unknown]"];
    assert_eq!(rows(&save(&builder), "--no-children -g none -s comm,dso"), expected);
}

#[test]
fn a_mapping_from_another_cpu_applies_from_its_own_time() {
    let mut builder = start(Builder::new());
    builder.time = 5_000_000_000;
    builder.sample(10, 10, &[0x1000]).record((0, 0), Record::FinishedRound).time = 4_000_000_000;
    builder.mapping(10, "/absent/early", 0x1000..0x2000, 0).time = 6_000_000_000;
    builder.mapping(10, "/absent/late", 0x1000..0x2000, 0).record((0, 0), Record::FinishedRound);
    assert_eq!(rows(&save(&builder), "--no-children -g none -s dso"), ["100.00% early"]);
}

#[test]
fn losses_are_reported_and_are_no_failure() {
    let mut builder = two_threads();
    builder.record((10, 10), Record::Lost { id: 100, count: 10 }).record((10, 10), Record::LostSamples(10));
    let outcome = save(&builder).tachy("report --kallsyms kallsyms");
    assert!(
        outcome.stderr.contains("10 samples or other records were lost while recording (50.00% of all)"),
        "{outcome:?}"
    );
    assert!(outcome.success().contains("# Total Lost Samples: 10\n"));
}

#[test]
fn names_stay_text() {
    let mut builder = start(Builder::new());
    builder.thread(10, 10, "=a,\x1b[2J\n\"").sample(10, 10, &stack("main"));
    let saved = save(&builder);
    assert_eq!(rows(&saved, "-g none -F comm"), [r#"=a,\x1b[2J\x0a""#]);
    assert_eq!(rows(&saved, "-g none -F comm,sample -t ,"), [r#"'=a.\x1b[2J\x0a",1"#]);
    let json: serde_json::Value = serde_json::from_str(&saved.tachy("report --json").success()).unwrap();
    assert_eq!(json["events"][0]["rows"][0]["comm"], "=a,\x1b[2J\n\"");
}

#[test]
fn what_cannot_be_done_is_refused() {
    let saved: Saved = save(&two_threads());
    for (args, code, message) in [
        ("--sort symbl", 129, "did you mean `symbol`?"),
        ("--sort simd", 129, "perf's key `simd` is not supported"),
        ("--sort mem", 1, "no data addresses"),
        ("--stitch-lbr", 129, "--stitch-lbr: not supported"),
        ("--no-childrn", 129, "did you mean `--no-children`?"),
        ("-g tree", 129, "`tree` is not one of"),
        ("--time 2,1", 129, "ends before it starts"),
        ("--stats --pid 10", 129, "whole recording"),
        ("--stats -D", 129, "only one of"),
        ("-G -g callee", 129, "leave out it or `callee`"),
        ("--json -g folded", 129, "JSON has trees"),
        ("-b", 1, "record with -b"),
        ("--sort symbol_from", 1, "needs branch stacks"),
        ("--symfs absent", 1, "--symfs absent"),
    ] {
        let outcome = saved.tachy(&format!("report {args}"));
        assert!(
            outcome.code == Some(code) && outcome.stderr.contains(message) && outcome.stdout.is_empty(),
            "{args}: {outcome:?}"
        );
    }
}

#[test]
fn what_was_not_recorded_is_named() {
    let mut builder = start(Builder::new());
    builder.sample(10, 10, &[at("eval"); 127]).sample(10, 10, &[at("eval"); 126]);
    let outcome = save(&builder).tachy("report --kallsyms kallsyms -s trace,sym");
    assert!(outcome.stdout.contains("50.0% of stacks end in [truncated]: they are as deep as"), "{outcome:?}");
    assert!(outcome.stderr.contains("no tracepoint text"), "{outcome:?}");
}
