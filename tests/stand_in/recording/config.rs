//! The keys of `~/.perfconfig` that `record`, `stat` and `top` read.

use tachy_format::{Attr, AttrFlags, Recording, SampleType};

use super::with_split;
use crate::support::link::Linked;

fn configured(linked: Linked, text: &str) -> Linked {
    std::fs::write(linked.path(".perfconfig"), text).unwrap();
    linked
}

fn attr(config: &str, flags: &str) -> Attr {
    let linked = configured(Linked::tachy(), config);
    linked.sh(&format!("perf record -e cpu-clock -o perf.data {flags} true"));
    Recording::open(&linked.path("perf.data")).unwrap().header().events()[0].attr.clone()
}

#[test]
fn the_file_says_what_g_means_and_flags_win() {
    let dwarf = "[call-graph]\n\trecord-mode = dwarf\n\tdump-size = 4096\n";
    assert!(!attr(dwarf, "").sample_type.contains(SampleType::CALLCHAIN));
    assert_eq!(attr(dwarf, "-g --raw-stacks").sample_stack_user, 4096);
    assert_eq!(attr(dwarf, "--call-graph dwarf,512 --raw-stacks").sample_stack_user, 512);
    assert_eq!(attr(&format!("[record]\ncall-graph = fp,5\naio = 2\n{dwarf}"), "-g").sample_max_stack, 5);
    assert!(!attr("[record]\nbuild-id = skip\n", "").flags.contains(AttrFlags::BUILD_ID));
}

#[test]
fn mapped_files_go_to_the_cache_only_on_request() {
    let cases = [("mmap", "", false), ("cache", "", true), ("cache", "-N", false), ("skip", "--buildid-all", true)];
    for (key, flags, is_kept) in cases {
        let linked = configured(Linked::tachy(), &format!("[record]\nbuild-id = {key}\n"));
        let list = linked.sh(&format!("perf record -e faults:u -o perf.data {flags} true; perf buildid-cache -l"));
        assert_eq!(list.contains("/true\n"), is_kept, "{key} {flags}: {list}");
    }
}

#[test]
fn a_bad_value_is_named() {
    let linked = configured(Linked::tachy(), "[record]\nbuild-id = maybe\n");
    let text = linked.sh("! perf record -o perf.data true 2>&1");
    assert!(text.contains(".perfconfig") && text.contains("`maybe` is not cache"), "{text}");
}

#[test]
fn stat_takes_its_keys_where_they_apply() {
    let linked = configured(Linked::tachy(), "[stat]\nbig-num = true\nno-csv-summary = true\n");
    let printed = |flags| linked.sh(&format!("LC_ALL=C perf stat -e duration_time {flags} sleep 0.01 2>&1"));
    let has_commas = |text: String| text.lines().any(|line| line.contains("duration_time") && line.contains(','));
    assert!(has_commas(printed("")) && !has_commas(printed("--no-big-num")) && !has_commas(printed("-x@")));
    assert!(!printed("-x@ -I 1000 --summary").contains("summary"));
    assert!(printed("-x@ -I 1000 --summary --csv-summary").contains("summary"));
}

#[test]
fn top_takes_its_keys_and_shapes_its_tables() {
    let config = "[top]\nchildren = false\ncall-graph = dwarf\n[report]\nsort_order = comm\n";
    let linked = configured(with_split(Linked::tachy(), "-fomit-frame-pointer"), config);
    // Tables keep coming until one has a line with `last`.
    let top = |flags, last: &str| {
        let top = format!("timeout 60 perf top -p $! -F 999 -d 0.1 {flags} | sed '/{last}/q'");
        let text = linked.sh(&format!("./split 90000000 >/dev/null & trap 'kill $!' EXIT; {top}"));
        assert!(text.contains(last), "{text}");
        text
    };
    let text = top("-g", "main");
    assert!(!text.contains("Children") && text.contains("Symbol") && !text.contains("Command"), "{text}");
    let text = top("--children --call-graph dwarf,4096,none -f 1000000 --sym-annotate sixty --no-source", "mul");
    assert!(!text.contains("[.]") && !text.contains("churn(steps)"), "{text}");
    assert!(top("-H", "] sixty").contains("Shared Object / Symbol"));
}
