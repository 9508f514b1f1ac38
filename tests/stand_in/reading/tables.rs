//! The keys and layouts of `report`.

use tachy_format::features::{CpuCounts, CpuPlace, CpuTopology};
use tachy_format::{ByteOrder, Record, Sample, SampleId, SampleType};

use super::{add, assert_refused, squeezed, two_threads};
use crate::support::program::{at, rows, save, stack, start};
use crate::support::recording::{Builder, event};

#[test]
fn a_hierarchy_nests_rows_under_their_sums() {
    let saved = two_threads();
    let text = saved.tachy("report --kallsyms kallsyms -H -s comm,sym -g none --percent-limit 25").success();
    let table = "\
#    Overhead  Command / Symbol
# ...........  ................
#
    80.00%     app    
       40.00%     [k] alloc
       30.00%     [k] copy
";
    assert!(text.contains(table), "{text}");
    assert_eq!(rows(&saved, "-H -s comm,sym -g none --percent-limit 50"), ["80.00% app", "no entry >= 50.00%"]);
    assert_eq!(
        rows(&saved, "-H -n -s {comm,dso},sym -c helper -g folded"),
        ["20.00% 2 helper [kernel.kallsyms]", "20.00% 2 [k] lock", "20.00% lock;copy"]
    );
    assert_refused(&saved, "report -H -F sym", 129, "leave out it or --fields");
}

#[test]
fn samples_are_told_apart_by_the_caller_that_matches() {
    let saved = two_threads();
    let parents = |args| rows(&saved, &format!("-g none -F overhead,parent {args}"));
    assert_eq!(
        parents("-p ^(eval|parse)$ --no-children"),
        ["40.00% eval", "40.00% parse", "20.00% [other]"].map(String::from).to_vec()
    );
    assert_eq!(
        rows(&saved, "-G -g none --no-children -s parent -p ^(eval|parse)$ -x"),
        ["70.00% eval", "10.00% parse"]
    );
    assert_eq!(rows(&saved, "-g none --no-children -s sym -p lock -x"), ["20.00% [k] lock lock"]);
    assert_refused(&saved, "report -p (", 129, "not a regular expression");
}

#[test]
fn ignored_callees_give_their_samples_to_the_outermost_match() {
    let saved = two_threads();
    assert_eq!(
        rows(&saved, "--no-children -s sym -g folded,caller --ignore-callees eval|parse"),
        [
            "70.00% [k] eval",
            "70.00% main;eval",
            "20.00% [k] lock",
            "20.00% copy;lock",
            "10.00% [k] parse",
            "10.00% main;parse"
        ]
    );
}

#[test]
fn columns_take_the_widths_and_colours_that_are_asked_for() {
    let saved = two_threads();
    let first = |args| {
        let text = saved.tachy(&format!("report --kallsyms kallsyms -q -g none --no-children -s comm,sym {args}"));
        text.success().lines().nth(2).unwrap().to_string()
    };
    assert_eq!(first("-w 10,3,6"), "      20.00%  hel  [k] lo");
    assert_eq!(first("-w 0,9"), "    20.00%  helper     [k] lock");
    assert_eq!(first("--stdio-color always"), "   \x1b[31m 20.00%\x1b[m  helper   [k] lock");
    assert_eq!(first("--stdio-color"), first("--stdio-color always"));
    assert_eq!(first("--stdio-color auto"), first(""));
}

#[test]
fn a_group_is_ordered_by_any_member_and_may_keep_empty_ones() {
    let mut builder = start(Builder::with_events([event("first", 0), event("empty", 1), event("third", 2)]));
    add(&mut builder, 10, &[("eval", 3), ("parse", 1)]);
    builder.event = 2;
    add(&mut builder, 10, &[("parse", 1)]);
    let saved = save(&builder);
    let grouped = |args| rows(&saved, &format!("--group --no-children -g none -s sym {args}"));
    assert_eq!(grouped(""), ["75.00% 0.00% [k] eval", "25.00% 100.00% [k] parse"]);
    assert_eq!(grouped("--group-sort-idx 2"), ["25.00% 100.00% [k] parse", "75.00% 0.00% [k] eval"]);
    assert_eq!(grouped("--no-skip-empty")[0], "75.00% 0.00% 0.00% [k] eval");
    assert!(saved.tachy("report --no-skip-empty").success().contains("# Samples: 0  of event 'empty'"));
    let has_empty = |args| saved.tachy(args).success().contains("empty stats");
    assert!(has_empty("report --stats --no-skip-empty") && !has_empty("report --stats"));
    assert_refused(&saved, "report --group-sort-idx 1", 1, "add --group");
    assert_refused(&saved, "report --group --group-sort-idx 3", 1, "give 0 to 2");
}

#[test]
fn an_event_without_stacks_borrows_the_trees_of_one_that_has_them() {
    let mut plain = event("plain", 1);
    plain.attr.sample_type -= SampleType::CALLCHAIN;
    let mut builder = start(Builder::with_events([event("reference", 0), plain]));
    add(&mut builder, 10, &[("main;eval", 1)]);
    builder.event = 1;
    add(&mut builder, 10, &[("eval", 1)]);
    let trees = |args| rows(&save(&builder), &format!("--no-children -s sym -g folded {args}")).join(" ");
    assert_eq!([trees(""), trees("--show-ref-call-graph")].map(|text| text.matches("eval;main").count()), [1, 2]);
}

#[test]
fn what_samples_carry_are_keys_and_weights_are_averaged() {
    let mut measured = event("loads", 0);
    measured.attr.sample_type |= SampleType::WEIGHT_STRUCT | SampleType::CGROUP | SampleType::TRANSACTION;
    let mut builder = start(Builder::with_events([measured]));
    let cpus = [0, 1].map(|socket| CpuPlace { socket, ..CpuPlace::default() }).into();
    builder.header.features.cpu_counts = Some(CpuCounts { available: 2, online: 2 });
    builder.header.features.cpu_topology = Some(CpuTopology { cpus, ..CpuTopology::default() });
    builder.record((10, 10), Record::Cgroup { id: 7, path: b"/web" });
    for (cpu, cgroup, weight, transaction) in [(0, 7, 10 | 4 << 32, 0), (1, 7, 15, 0), (1, 8, 50, 2 | 4 | 9 << 32)] {
        builder.cpu = cpu;
        let fields = Sample { pid: 10, tid: 10, period: 1, cgroup, weight, transaction, ..Sample::default() };
        builder.sample_with(&stack("main;eval"), fields);
        builder.record((10, 10), Record::Namespaces { pid: 10, tid: 10, links: vec![(4, 0xabc); 7] });
    }
    let saved = save(&builder);
    let table = |fields| rows(&saved, &format!("-g none -F {fields}"));
    assert_eq!(table("sample,weight1,weight2,cgroup"), ["2 12.5 2.0 /web", "1 50.0 0.0 N/A"]);
    assert_eq!(table("weight1,socket"), ["32.5 001", "10.0 000"]);
    assert_eq!(table("sample,cgroup_id"), ["2 4/0xabc", "1 0/0x0"]);
    assert_eq!(table("sample,transaction"), ["2", "1 TX SYNC :9"]);
    assert_eq!(table("symbol_size,dso_size,overhead_guest_us"), [format!("{} 65536 0.00%", at("alloc") - at("eval"))]);
    assert_eq!(table("sample,cpu --socket-filter 1"), ["2 001"]);
    assert_refused(&saved, "report --socket-filter 2", 1, "socket 2 has none");
}

#[test]
fn tasks_are_listed_under_their_makers_with_their_last_mappings() {
    let mut builder = start(Builder::new());
    builder.mapping(10, "/bin/app", 0x1000..0x3000, 0).fork(10, 30, 30).fork(10, 20, 20).fork(20, 25, 25);
    builder.exec(25, "new\x1b").mapping(25, "/bin/new", 0x8000..0x9000, 0x40).exit(25, 25);
    // Reused ids make each of these the other's parent.
    builder.fork(50, 51, 51).fork(51, 50, 50);
    let saved = builder.file();
    let tree = "\
#      pid      tid     ppid  comm
         0        0       -1 |swapper
        10       10       -1 | app
        20       20       10 |  app
        25       25       20 |   new\\x1b
        30       30       10 |  app
        51       51       50 | :51
        50       50       51 |  :50
";
    assert_eq!(saved.tachy("report --tasks").success(), tree);
    let mappings = squeezed(&saved.tachy("report --mmaps").success());
    assert_eq!(
        mappings[5..8],
        ["1000-3000 --xp 00000000 0 /bin/app", "25 25 20 | new\\x1b", "8000-9000 --xp 00000040 0 /bin/new"]
    );
    assert_refused(&saved, "report --tasks --stats", 129, "only one of");
}

#[test]
fn threads_counts_follow_the_table() {
    let mut builder = start(Builder::new());
    add(&mut builder, 10, &[("main", 1)]);
    assert!(save(&builder).tachy("report -T").stderr.contains("no counts by thread; record with -s"));
    for (tid, count) in [(12, 5u64), (11, 700), (12, 6)] {
        let trailer = SampleId { id: Some(100), ..SampleId::default() };
        let values = [&count.to_ne_bytes()[..], &trailer.to_bytes(&event("", 0).attr, ByteOrder::NATIVE)].concat();
        builder.record((10, tid), Record::Read { pid: 10, tid, values: &values });
    }
    let saved = save(&builder);
    let counts = "# PID  TID  cpu-clock\n   10   11        700\n   10   12         11\n";
    assert!(saved.tachy("report -T").success().ends_with(counts));
    assert_eq!(rows(&saved, "-T --pretty raw").last().unwrap(), "10 12 cpu-clock 0 11");
}

#[test]
fn the_kernels_names_are_demangled_apart() {
    let saved = two_threads();
    let path = saved.folder.path().join("kallsyms");
    std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replace(" lock", " _ZN4spin4lockE")).unwrap();
    let name = |args| rows(&saved, &format!("-g none -F sym -c helper -m {args}")).join("");
    assert_eq!([name(""), name("--no-demangle --demangle-kernel")], ["[k] spin::lock"; 2]);
    assert_eq!(name("--no-demangle-kernel"), "[k] _ZN4spin4lockE");
    // It is no ELF file, which only matters if it is read.
    assert_eq!(name("-k perf.data --ignore-vmlinux"), "[k] spin::lock");
}
