//! The columns, the order, and which rows match.

use std::fs;

use serde_json::{Value, json};

use super::{add, pair, rows, sampled, text};
use crate::annotate::fixture::{Program, SUM};
use crate::support::recording::{Builder, Saved};

/// Of 1000 samples and then 2000: `parse` falls, `eval` rises, `alloc` goes and `lock` comes.
fn changed() -> Saved {
    let old = sampled(Builder::new(), &[("parse", 600), ("eval", 200), ("alloc", 100), ("copy", 100)]);
    pair(&old, &sampled(Builder::new(), &[("parse", 800), ("eval", 900), ("copy", 220), ("lock", 80)]))
}

#[test]
fn each_way_of_comparing_has_its_figures_and_order() {
    let saved = changed();
    let [eval, parse, alloc, lock, copy] =
        ["20.00% +25.00% eval", "60.00% -20.00% parse", "10.00% -10.00% alloc", "+4.00% lock", "10.00% +1.00%~ copy"];
    assert_eq!(rows(&saved, ""), [eval, parse, alloc, lock, copy]);
    assert_eq!(rows(&saved, "-c delta"), [eval, lock, copy, alloc, parse]);
    assert_eq!(rows(&saved, "-o 0"), [parse, eval, copy, alloc, lock]);
    assert_eq!(rows(&saved, "-b"), [eval, parse, copy]);
    assert_eq!(rows(&saved, "--hide-noise"), [eval, parse, alloc, lock]);
    assert_eq!(
        rows(&saved, "-c ratio"),
        ["20.00% 4.500000 eval", "10.00% 2.200000 copy", "60.00% 1.333333 parse", "10.00% 0.000000 alloc", "N/A lock"]
    );
    assert_eq!(
        rows(&saved, "-c wdiff:2,1 -b -F"),
        [
            "20.00% 500000 (900000 * 1) - (200000 * 2) eval",
            "10.00% 20000~ (220000 * 1) - (100000 * 2) copy",
            "60.00% -400000 (800000 * 1) - (600000 * 2) parse"
        ]
    );
    assert_eq!(
        rows(&saved, "-p -F")[0],
        "20.00% 200000 +25.00% (900000 * 100 / 2000000) - (200000 * 100 / 1000000) 900000 eval"
    );
    assert_eq!(text(&saved, "--jobs 1 --json"), text(&saved, "--jobs 3 --json"));
}

#[test]
fn the_table_has_perfs_headings_and_the_totals() {
    let saved = changed();
    let expected = "\
# Event 'cpu-clock'
#  [0] perf.data.old: 1000 samples, event count 1000000
#  [1] perf.data: 2000 samples, event count 2000000 (+100.00%)
# Beyond sampling noise: 4 of 5 differences; ~ marks the rest
#
# Baseline  Delta Abs  Shared Object      Symbol
# ........  .........  .................  .........
#
    20.00%    +25.00%  [kernel.kallsyms]  [k] eval
";
    assert!(text(&saved, "").contains(expected), "{}", text(&saved, ""));
    let separated = text(&saved, "-t ,");
    assert!(separated.contains("# Baseline,Delta Abs,Shared Object,Symbol,Noise\n20.00,+25.00%,"), "{separated}");
    assert!(
        separated.ends_with(",+4.00%,[kernel.kallsyms],[k] lock,no\n10.00,+1.00%,[kernel.kallsyms],[k] copy,yes\n")
    );

    let all: Value = serde_json::from_str(&text(&saved, "--json -s sym")).unwrap();
    let (row, files) = (&all["events"][0]["rows"][4], &all["files"]);
    assert_eq!((&row["symbol"], &files[0]["name"]), (&json!("copy"), &json!("perf.data.old")));
    let figures = ["samples", "overhead", "change", "within_noise"].map(|name| row["files"][1][name].clone());
    assert_eq!(figures, [json!(220), json!(11.0), json!(1.0), json!(true)]);
}

#[test]
fn operands_are_perfs_and_more_files_get_more_columns() {
    let saved = changed();
    add(&saved, "third", &sampled(Builder::new(), &[("parse", 600), ("eval", 200), ("copy", 200)]));
    assert_eq!(rows(&saved, "third"), rows(&saved, "perf.data.old third"));
    assert_eq!(rows(&saved, "perf.data.old perf.data third -o 2")[0], "10.00% +1.00%~ +10.00% copy");
    assert!(text(&saved, "perf.data.old perf.data third").contains("# Baseline/0  Delta Abs/1  Delta Abs/2  "));
}

#[test]
fn filters_and_shapes_apply_to_every_file() {
    let saved = changed();
    assert_eq!(rows(&saved, "-S eval,parse"), ["20.00% +25.00% eval", "60.00% -20.00% parse"]);
    assert_eq!(rows(&saved, "-S eval,parse --percentage relative -o 0")[0], "75.00% -27.94% parse");
    assert_eq!(rows(&saved, "-C app --pid 10 --tid 10 --cpu 0 -d [kernel.kallsyms]"), rows(&saved, ""));
    assert!(rows(&saved, "-C other").is_empty());
    assert_eq!(rows(&saved, "--collapse *"), ["100.00% +0.00%~ main"]);
    assert_eq!(rows(&saved, "--time 1.0,1.1:1.0,1.2"), ["100.00% +0.00%~ parse"]);
    assert_eq!(rows(&saved, "--time 1.0,1.1: -b"), ["100.00% -60.00% parse"]);
}

#[test]
fn functions_match_by_name_across_builds() {
    let old = Program::sum();
    let moved = format!("long pad(long n) {{ return n * n; }}\n{}", SUM.replace("long sum(long **items, int count) {", "long sum(long **, int) __asm__(\"sum.isra.0\");\n__attribute__((noinline)) long sum(long **items, int count) {"));
    let new = Program::build("sum.c", moved, "-O0");
    let (before, after) = ([("sum", 0, 3), ("main", 0, 1)], [("sum.isra.0", 5, 1), ("main", 2, 1)]);
    let saved = pair(&old.sampled(Builder::new(), &before), &new.sampled(Builder::new(), &after));
    assert_eq!(text(&saved, "-q -t ,"), "75.00,-25.00%,prog,[.] sum,yes\n25.00,+25.00%,prog,[.] main,yes\n");
    fs::remove_file(&old.path).unwrap();
    let outcome = saved.tachy("diff -t ,");
    assert!(outcome.stdout.contains("\n100.00,-100.00%,prog,[.] [prog],"), "{outcome:?}");
    assert!(outcome.stderr.starts_with("tachy: about perf.data.old:\n") && outcome.stderr.contains("prog: not found"));
}

#[test]
fn hostile_names_stay_text() {
    let name = "=\x1b[2J\n\",</script>";
    let mut new = sampled(Builder::new(), &[("parse", 1)]);
    new.thread(11, 11, name).sample(11, 11, &[0x1000]).header.features.hostname = Some(name.into());
    let saved = pair(&sampled(Builder::new(), &[("parse", 1)]), &new);
    for args in ["", "-t ,", "--json"] {
        let text = text(&saved, &format!("-s comm {args}"));
        assert!(!text.contains(|c: char| c.is_control() && c != '\n') && text.contains("</script>"), "{text:?}");
    }
    assert!(text(&saved, "-s comm -t ,").contains(",+50.00%,'=\\x1b[2J\\x0a\".</script>,yes\n"));
}

#[test]
fn a_page_is_written() {
    let saved = changed();
    text(&saved, "--html out.html");
    assert!(fs::read_to_string(saved.folder.path().join("out.html")).unwrap().contains("</html>"));
}

#[test]
fn mistakes_are_named() {
    let saved = changed();
    for (args, code, message) in [
        ("-c cycles", 129, "not supported"),
        ("--stream", 129, "not supported"),
        ("-c wdiff", 129, "wdiff:1,1"),
        ("-c wdiff:0,1", 129, "above 0"),
        ("-o 2", 129, "from 0 to 1"),
        ("-s time", 129, "those are pid, comm"),
        ("--time 1,2", 129, "a range for each"),
        ("--json -t ,", 129, "leave out"),
        ("--html x -c ratio", 129, "-c is about the table"),
        ("--html x a b c", 129, "two recordings"),
        ("--jobs 0", 129, "give 1 to"),
        ("- -", 129, "only one"),
        ("absent", 1, "absent does not exist; name two recordings"),
        ("kallsyms", 1, "not a perf.data recording"),
    ] {
        let outcome = saved.tachy(&format!("diff {args}"));
        assert!(outcome.code == Some(code) && outcome.stderr.contains(message), "{args}: {outcome:?}");
    }
    let whole = saved.bytes();
    fs::write(saved.folder.path().join("cut"), &whole[..whole.len() / 2]).unwrap();
    assert_eq!(saved.tachy("diff cut perf.data").code, Some(3));
}

#[test]
fn generated_code_is_paired_whatever_its_process() {
    let of_process = |pid| {
        let mut builder = Builder::new();
        builder.mapping(pid, "//anon", 0x1000..0x2000, 0).sample(pid, pid, &[0x1010]);
        builder
    };
    let table = text(&pair(&of_process(2_000_000_001), &of_process(2_000_000_002)), "-q -s dso");
    assert!(table.trim().lines().count() == 1 && table.trim().ends_with("[JIT]"), "{table}");
}

#[test]
fn one_name_on_two_cpus_may_be_two_events() {
    let on = |cpuid: &str| {
        let mut misses = crate::support::recording::event("cache-misses", 3);
        misses.attr.kind = tachy_format::Attr::HARDWARE;
        let mut builder = sampled(Builder::with_events([misses]), &[("eval", 5)]);
        builder.header.features.cpuid = Some(cpuid.into());
        builder
    };
    let differ = |first, second| text(&pair(&on(first), &on(second)), "").contains("their definitions differ");
    assert!(differ("GenuineIntel,6,85,4", "AuthenticAMD,25,1,1"));
    assert!(!differ("GenuineIntel,6,85,4", "GenuineIntel,6,85,7"));
}
