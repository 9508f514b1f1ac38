//! Sums and layouts, of counts that are known.

use crate::support::Folder;
use crate::{machine, printed, rows};

fn made() -> Folder {
    let folder = Folder::new();
    machine::write(&folder, "made", |_, _| ());
    folder
}

#[test]
fn each_mode_sums_its_cpus() {
    let folder = made();
    for (mode, wanted) in [
        ("", "255"),
        ("-A", "CPU0 1|CPU1 2|CPU2 4|CPU3 8|CPU4 16|CPU5 32|CPU6 64|CPU7 128"),
        ("--per-core", "S0-D0-C0 2 3|S0-D0-C1 2 12|S1-D0-C0 2 48|S1-D0-C1 2 192"),
        ("--per-cluster", "S0-D0-CLS0 2 3|S0-D0-CLS1 2 12|S1-D0-CLS2 2 48|S1-D0-CLS3 2 192"),
        ("--per-cache=l2", "S0-D0-L2-ID0 2 3|S0-D0-L2-ID2 2 12|S1-D0-L2-ID4 2 48|S1-D0-L2-ID6 2 192"),
        ("--per-cache", "S0-D0-L3-ID0 4 15|S1-D0-L3-ID4 4 240"),
        ("--per-die", "S0-D0 4 15|S1-D0 4 240"),
        ("--per-socket", "S0 4 15|S1 4 240"),
        ("--per-node", "N0 4 15|N1 4 240"),
    ] {
        let rows = rows(&folder, &format!("report -i made {mode}"));
        let sums =
            rows.iter().filter_map(|row| Some(row[..row.iter().position(|field| field == "whole")? - 1].join(" ")));
        assert_eq!(sums.collect::<Vec<_>>().join("|"), wanted, "{mode}");
    }
}

#[test]
fn a_table_marks_an_estimate_and_says_what_is_missing() {
    let folder = made();
    let table = printed(&folder, "report -B -i made");
    let lines: Vec<_> = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let rows = [
        "",
        "Performance counter stats for 'made':",
        "",
        "255 whole",
        "32,000 shared (25.00%)",
        "<not supported> lacking",
    ];
    assert_eq!(lines[..6], rows);
    assert_eq!(lines[7], "1.500000000 seconds time elapsed");
    assert!(lines[9].starts_with("# estimated: shared: ") && lines[10] == "# not supported: lacking: it was made up");
    let unscaled = printed(&folder, "report --no-scale -i made");
    assert!(unscaled.contains(" 8000      shared") && unscaled.contains("is not scaled up"), "{unscaled}");
}

#[test]
fn csv_and_json_have_perfs_fields() {
    let folder = Folder::new();
    machine::write(&folder, "made", |setup, settings| {
        settings.interval = Some(std::time::Duration::from_secs(1));
        setup.counters[1].cgroup = Some("job".into());
        (setup.counters[1].unit.name, setup.counters[1].unit.scale) = ("Joules".into(), Some(0.5));
    });
    let line = |layout: &str| {
        let text = printed(&folder, &format!("report -i made --per-socket {layout}"));
        text.lines().find(|line| line.contains("shared")).unwrap().to_owned()
    };
    assert_eq!(line("-x,"), "1.500000000,S0,4,8000.00,Joules,shared,job,400,25.00,,");
    assert_eq!(
        line("-j"),
        r#"{"interval" : 1.500000000, "socket" : "S0", "aggregate-number" : 4, "counter-value" : "8000.000000", "unit" : "Joules", "event" : "shared", "cgroup" : "job", "event-runtime" : 400, "pcnt-running" : 25.00, "metric-value" : "0.000000", "metric-unit" : ""}"#
    );
}

#[test]
fn names_from_a_file_cannot_forge_lines_or_drive_a_terminal() {
    let (folder, name) = (Folder::new(), "a\"\n\x1b[2J\u{9b}\u{202e}\\");
    machine::write(&folder, "made", |setup, settings| {
        settings.title = Some(name.into());
        let counter = &mut setup.counters[2];
        (counter.name, counter.unit.name) = (name.into(), format!("{name};"));
        (counter.cgroup, counter.unsupported) = (Some(format!(";{name}")), Some(name.into()));
    });
    for flags in ["", "-v -x,", "-j"] {
        let text = printed(&folder, &format!("report -i made {flags}"));
        assert!(text.chars().all(|c| c == '\n' || matches!(c, ' '..='~')), "{text:?}");
    }
    assert_eq!(rows(&folder, "report -i made").iter().map(Vec::len).collect::<Vec<_>>(), [8; 3]);
    let last = printed(&folder, "report -i made -j").lines().last().unwrap().to_owned();
    assert_eq!(serde_json::from_str::<serde_json::Value>(&last).unwrap()["event"], name);
}

#[test]
fn an_event_that_had_room_blames_another_program_and_not_the_other_events() {
    let folder = Folder::new();
    crate::machine::write(&folder, "held", |setup, _| setup.counters[1].has_room = true);
    let table = printed(&folder, "report -i held");
    assert!(table.contains("another program held the counters") && !table.contains("fewer events"), "{table}");
}

#[test]
fn a_count_by_core_can_be_shown_at_each_of_its_threads() {
    let folder = Folder::new();
    crate::machine::write(&folder, "file", |setup, _| setup.counters[0].per_core = true);
    let shown = |flags| {
        let rows = crate::rows(&folder, &format!("report -i file -A {flags}"));
        Vec::from_iter(rows.iter().take(3).map(|row| row[..2].join(" ")))
    };
    assert_eq!(shown(""), ["S0-D0-C0 3", "S0-D0-C1 12", "S1-D0-C0 48"]);
    assert_eq!(shown("--percore-show-thread"), ["CPU0 3", "CPU1 3", "CPU2 12"]);
}
