//! `events import`, on made-up tables in both layouts.

use crate::support::{NEOVERSE, SKYLAKE, User, assert_says};

const CORE: &str = r#"[
  {"EventName": "MADE.UP", "EventCode": "0xB7, 0xBB", "UMask": "0x1", "CounterMask": "2", "Invert": "1",
   "MSRIndex": "0x1a6,0x1a7", "MSRValue": "0x10001", "Counter": "2", "BriefDescription": "Made \u001b[2Jup", "Errata": "X9"},
  {"EventName": "BOX.READS", "EventCode": "0x4", "UMask": "0x3", "Unit": "iMC", "ScaleUnit": "64Bytes"},
  {"EventName": "OLD.ONE", "EventCode": "0x5", "Deprecated": "1"},
  {"MetricName": "made_rate", "MetricExpr": "MADE.UP / duration_time"}
]"#;

fn with_perfs_layout() -> User {
    let user = User::on(SKYLAKE);
    let map = "Family-model,Version,Filename,EventType\nGenuineIntel-6-55-[56],v1,later,core\nGenuineIntel-6-(4F|55),v1,first,core\n";
    user.write("tables/arch/x86/mapfile.csv", map);
    user.write("tables/arch/x86/first/cache.json", CORE);
    user.write("tables/arch/x86/later/cache.json", r#"[{"EventName": "MADE.UP", "EventCode": "0x11"}]"#);
    user.write("tables/arch/arm64/mapfile.csv", "# Cores\n\n0x00000000410fd0c0,v1,arm/core,core\n");
    user.write(
        "tables/arch/arm64/common.json",
        r#"[{"EventName": "SHARED", "EventCode": "0x4005", "BriefDescription": "Common"}]"#,
    );
    user.write("tables/arch/arm64/arm/core/all.json", r#"[{"ArchStdEvent": "shared", "BriefDescription": "Own"}]"#);
    user
}

const MADE_UP: [u64; 4] = [4, 0x0280_01b7, 0x10001, 0];

#[test]
fn perfs_layout_serves_each_cpu_from_any_of_its_folders() {
    for folder in ["tables", "tables/arch/x86", "tables/arch/x86/first/"] {
        let user = with_perfs_layout();
        user.tachy("stat -e made.up true").fails(&["unknown event", "events import"]);
        assert_says(&user.tachy(&format!("events import {folder}")).ok().out, &["has the table first"]);
        std::fs::remove_dir_all(user.path("tables")).unwrap();
        assert_eq!(user.encoded("Made.Up"), [MADE_UP]);
    }
    let user = with_perfs_layout();
    assert_says(&user.tachy("events import tables").ok().out, &["5 events and 1 metric in 3 tables"]);
    assert_says(
        &user.tachy("explain made.up").ok().out,
        &["Made \\x1b[2Jup", "imported table first", "general counter 2", "X9"],
    );
    assert_eq!(user.encoded("made.up/cmask=1,inv=0/"), [[4, 0x0100_01b7, 0x10001, 0]]);
    user.tachy("stat -e made.upp true").fails(&["did you mean made.up?"]);
    assert_eq!(
        [user.tachy("list old.").out.contains("old.one"), user.tachy("list --deprecated old.").out.contains("old.one")],
        [false, true]
    );
    let user = user.moved_to("GenuineIntel-6-55-6");
    assert_eq!(user.encoded("made.up"), [[4, 0x11, 0, 0]]);
    let user = user.moved_to(&NEOVERSE.replace("0fd0c0", "3fd0c1"));
    assert_eq!((user.encoded("shared"), &user.explain("shared")["summary"]), (vec![[4, 0x4005, 0, 0]], &"Own".into()));
}

#[test]
fn an_event_of_a_device_goes_to_each_copy() {
    let mut user = with_perfs_layout();
    for (name, kind) in [("uncore_imc_0", 20), ("uncore_imc_1", 21), ("uncore_imc_free_running_0", 22)] {
        user.add_pmu(name, &format!("type={kind} cpumask=0 format/event=config:0-7 format/umask=config:8-15"));
    }
    user.tachy("events import tables").ok();
    assert_eq!(user.encoded("box.reads"), [[20, 0x304, 0, 0], [21, 0x304, 0, 0]]);
    assert_eq!(user.explain("box.reads")["unit"], "Bytes");
}

#[test]
fn intels_layout_has_a_list_for_each_kind_of_core() {
    let user = User::on("GenuineIntel-6-97-2");
    let rows = [
        "\u{feff}Family-model,Version,Filename,EventType,Core Type,Native Model ID,Core Role Name",
        "GenuineIntel-6-2E,V3,/ABSENT/events/core.json,core,,,",
        "GenuineIntel-6-97,V1,/ADL/events/small.json,hybridcore,0x20,0x000001,Atom",
        "GenuineIntel-6-97,V1,/ADL/events/big.json,hybridcore,0x40,0x000001,Core",
        "GenuineIntel-6-97,V1,/ADL/events/boxes.json,uncore,,,",
        "GenuineIntel-6-97,V1,/ADL/metrics/all.json,metrics,0x40,0x000001,Core",
        "",
    ];
    user.write("perfmon/mapfile.csv", rows.join("\r\n") + "\r\n");
    let list = |event: &str| format!("\u{feff}{{\"Header\": {{}},\r\n\"Events\": [{event}]}}");
    let event = |code| {
        list(&format!(
            r#"{{"EventName": "X.Y", "EventCode": "{code}", "UMask": "0x01,0x02", "MSRIndex": "0x00", "Errata": "null"}}"#
        ))
    };
    user.write("perfmon/ADL/events/small.json", event("0x10"));
    user.write("perfmon/ADL/events/big.json", event("0x20"));
    user.write(
        "perfmon/ADL/events/boxes.json",
        list(r#"{"EventName": "FREE", "Unit": "iMC", "CounterType": "FREERUN"}"#),
    );
    user.write("perfmon/ADL/metrics/perf/all_perf.json", r#"[{"MetricName": "m", "MetricExpr": "X.Y"}]"#);
    let run = user.tachy("events import perfmon").ok();
    assert_says(&(run.out + &run.err), &["2 events and 1 metric in 1 table ", "table ADL", "left out 1 free-running"]);
    assert_eq!(user.encoded("x.y").iter().map(|[_, config, ..]| *config).collect::<Vec<_>>(), [0x120, 0x110]);
    assert_eq!(user.encoded("cpu_core/x.y/"), [[4, 0x120, 0, 0]]);
}

#[test]
fn lists_without_a_map_are_for_this_cpu_and_it_says_so() {
    let user = User::on(SKYLAKE);
    user.write("loose/cache.JSON", CORE);
    assert_says(&user.tachy("events import loose").ok().err, &["no mapfile.csv", "Skylake"]);
    assert_eq!(user.encoded("made.up"), [MADE_UP]);
}

#[test]
fn a_bad_import_names_the_file_and_loses_nothing() {
    let user = with_perfs_layout();
    user.tachy("events import tables").ok();
    user.write("empty/readme.txt", "");
    user.tachy("events import absent").fails(&["absent", "No such file"]);
    user.tachy("events import empty").fails(&["no lists of events"]);
    user.tachy("events").fails(&["import FOLDER"]);
    let deep = "[".repeat(100_000);
    for (text, cause) in [
        ("[{\n\"EventName\": }]", "line 2"),
        ("", "not JSON"),
        ("[\n  // Mine\n]", "line 2 column 3, where it has \"// Mine\""),
        (r#"[{"EventName": "A", "SampleAfterValue": "100,003"}]"#, "\"100,003\", has a comma"),
        (&deep, "not JSON"),
        ("[1]", "no list of objects"),
        (r#"[{"EventName": "A", "EventCode": "0xZZ"}]"#, "in A, its EventCode"),
        (r#"[{"ArchStdEvent": "B"}]"#, "standard event B"),
    ] {
        user.write("tables/arch/x86/first/cache.json", text);
        user.tachy("events import tables").fails(&["first/cache.json", cause]);
    }
    user.write("tables/arch/x86/mapfile.csv", "GenuineIntel-6-55,v1,first,core\nGenuineIntel-6-(55,v1,first,core\n");
    user.tachy("events import tables").fails(&["mapfile.csv", "line 2"]);
    assert_eq!(user.encoded("made.up"), [MADE_UP]);
}

#[test]
fn the_first_stored_format_opens_and_a_broken_store_harms_only_its_own_events() {
    let (user, index) = (User::on(SKYLAKE), ".local/share/tachy/events/index.json");
    user.write(index, r#"{"version": 1, "tables": [{"cpus": "GenuineIntel-6-55", "name": "t", "file": "t.jsonl"}]}"#);
    user.write(
        ".local/share/tachy/events/t.jsonl",
        "{\"event\":\"a.b\",\"terms\":\"event=0x7\",\"summary\":\"S\",\"topic\":\"t\"}\n",
    );
    assert_eq!(user.encoded("a.b"), [[4, 7, 0, 0]]);
    for (text, cause) in [("{", "delete its folder"), (r#"{"version": 2}"#, "a later tachy")] {
        user.write(index, text);
        user.tachy("stat -e a.b true").fails(&["index.json", cause]);
        user.tachy("stat -e faults,cycles true").ok();
    }
}

#[test]
fn ones_own_lists_lie_over_the_vendors() {
    let user = with_perfs_layout();
    user.write(
        "mine/a.json",
        r#"[{"EventName": "OLD.ONE", "EventCode": 6}, {"EventName": "NEW.ONE", "EventCode": 7}]"#,
    );
    user.write("mapped/mapfile.csv", "GenuineIntel-6-(4F|55),v1,extra,core\n");
    user.write("mapped/extra/a.json", r#"[{"EventName": "EXTRA.ONE", "EventCode": 8}]"#);
    user.tachy("events import tables").ok();
    assert_says(&user.tachy("events import mine").ok().out, &["mine over first", "of the lower for old.one."]);
    user.tachy("events import mapped").ok();
    assert_says(&user.tachy("events import tables").ok().out, &["earlier import of core, first, later", "mine over"]);
    assert_eq!(user.encoded("old.one,new.one,extra.one,made.up"), [[4, 6, 0, 0], [4, 7, 0, 0], [4, 8, 0, 0], MADE_UP]);
    assert_eq!(user.explain("new.one")["encoding"]["source"], "the imported table mine");
    user.write("mine/a.json", r#"[{"EventName": "NEW.ONE", "EventCode": 7}]"#);
    assert_says(&user.tachy("events import mine").ok().out, &["earlier import of mine."]);
    assert_eq!(user.encoded("old.one"), [[4, 5, 0, 0]]);
}

#[test]
fn a_raw_code_is_looked_up_in_the_table() {
    let user = User::on(SKYLAKE);
    user.write(
        "mine/a.json",
        r#"[{"EventName": "A.B", "EventCode": "0xd1", "UMask": "0x20", "BriefDescription": "Mine"}]"#,
    );
    user.tachy("events import mine").ok();
    for name in ["r20d1", "cpu/event=0xd1,umask=0x20/"] {
        let event = user.explain(name);
        assert_eq!([&event["summary"], &event["same_as"][0]], ["Mine", "a.b"]);
    }
}

#[test]
fn a_row_that_leads_nowhere_is_named() {
    let (user, row) = (with_perfs_layout(), "GenuineIntel-6-3F,v1,absent,core\n");
    user.write("tables/arch/x86/mapfile.csv", format!("GenuineIntel-6-55,v1,first,core\n{row}"));
    let run = user.tachy("events import tables");
    assert_eq!(run.code, Some(3));
    assert_says(&run.err, &["mapfile.csv, line 2", "x86/absent, which does not exist"]);
    user.write("alone/mapfile.csv", row);
    user.tachy("events import alone").fails(&["mapfile.csv: line 1", "alone/absent"]);
}

#[test]
fn a_map_file_from_a_spreadsheet_is_read_or_its_fault_is_named() {
    let (user, map) = (with_perfs_layout(), "tables/arch/x86/mapfile.csv");
    let rows = "Family Model,Version,Filename,Event Type\r\nGenuineIntel-6-55,v1,first,core\r\n,,,\r\n";
    user.write(map, format!("\u{feff}sep=,\r\nMy CPUs,,,\r\n,,,\r\n{rows}"));
    user.tachy("events import tables").ok();
    assert_eq!(user.encoded("made.up"), [MADE_UP]);
    for (text, cause) in [
        (rows.replace(',', ";"), "line 1 has semicolons or tabs"),
        (rows.replace(',', "\t"), "line 1 has semicolons or tabs"),
        ("Filename,Version,Family-model,EventType\n".into(), "line 1 has the columns in another order"),
        ("GenuineIntel-6-55,v1,,core\n".into(), "line 1 names no folder"),
        ("# Mine\n\n,v1,first,core\n".into(), "line 3 names no CPUs"),
        ("GenuineIntel-6-55,first,core\n".into(), "line 1 has 3 of the 4 columns"),
        (format!("{rows}GenuineIntel-6-4F,,,\r\n"), "line 4 names no folder"),
    ] {
        user.write(map, text);
        user.tachy("events import tables").fails(&["mapfile.csv", cause]);
    }
}

#[test]
fn keys_may_be_in_any_case_and_values_plain() {
    let user = User::on(SKYLAKE);
    user.write("mine/a.json", r#"[{"eventname": "A", "Eventcode": 60, "Umask": "0x1", "Invert": true, "Note": []}]"#);
    user.tachy("events import mine").ok();
    assert_eq!(user.encoded("a"), [[4, 0x80_013c, 0, 0]]);
}

#[test]
fn each_mistake_is_named_with_its_file_and_entry() {
    let user = User::on(SKYLAKE);
    user.write("mine/a.json", r#"[{"MetricName": "good", "MetricExpr": "1", "ScaleUnit": "6.1e-5MiB"}]"#);
    let metric = |more: &str| format!(r#"[{{"MetricName": "m", "MetricExpr": "1", {more}}}]"#);
    for (text, words) in [
        (
            r#"[{"EventName": "A", "EventCode": 1, "UMsk": 2}]"#.into(),
            "A: its key UMsk is not read; did you mean UMask?",
        ),
        (r#"[{"EventName": "A", "EventCode": 1, "UMask": [2]}]"#.into(), "A: its UMask is not read"),
        (r#"[{"MetricName": "m", "MetricExpression": "1"}]"#.into(), "did you mean MetricExpr?"),
        (r#"[{"EventName": "A", "EventCode": 1, "CMask": 2}]"#.into(), "did you mean CounterMask?"),
        (r#"[{"EventName": "A", "EventCode": 1, "Inv": 1}]"#.into(), "did you mean Invert?"),
        (
            r#"[{"EventName": "A", "EventCode": 1}, {"EventName": "a", "EventCode": 2}]"#.into(),
            "an earlier event has its name",
        ),
        (r#"[{"MetricName": "m"}]"#.into(), "m is left out: it has no formula"),
        (r#"[{"Name": "m"}]"#.into(), "entry 1 is left out"),
        (r#"[{"MetricName": "m", "MetricExpr": "1 +"}]"#.into(), "m is left out: its MetricExpr is wrong in column"),
        (metric(r#""MetricThreshold": "m >""#), "its MetricThreshold is wrong"),
        (metric(r#""MetricConstraint": "NEVER""#), "its MetricConstraint"),
        (metric(r#""ScaleUnit": "0,5x""#), "its ScaleUnit"),
        (r#"[{"MetricName": "GOOD", "MetricExpr": "2"}]"#.into(), "an earlier metric has its name"),
        (r#"{"MetricName": "m", "MetricExpr": "1"}"#.into(), "one object, not a list"),
    ] {
        user.write("mine/b.json", &text);
        let run = user.tachy("events import mine");
        assert_eq!(run.code, Some(3), "{text}");
        assert_says(&run.err, &["mine/b.json", words]);
    }
    std::fs::remove_file(user.path("mine/a.json")).unwrap();
    user.tachy("events import mine").fails(&["nothing in it can be imported", "one object"]);
}

#[test]
fn a_filter_is_never_dropped_for_want_of_its_register() {
    let user = User::on(SKYLAKE);
    user.write("mine/a.json", r#"[{"EventName": "A", "EventCode": 1, "MSRValue": 1}]"#);
    user.tachy("events import mine").fails(&["a.json", "needs an MSRIndex"]);
}

#[test]
fn an_event_that_cannot_be_encoded_is_not_listed_as_available() {
    let user = User::on(SKYLAKE);
    user.write("mine/a.json", r#"[{"EventName": "my.wide", "EventCode": "0x1d1"}]"#);
    user.tachy("events import mine").ok();
    assert_eq!(user.tachy("list --json my.wide").json()[0]["Available"], false);
}
