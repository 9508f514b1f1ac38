//! Metrics in `stat`, `explain` and `list`. Software events stand in for hardware ones, so no PMU is needed.

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const ZEN_4: &str = "AuthenticAMD-25-11-1";

/// A user with a folder of their own, on a Zen 4 whose counters cannot be reached.
struct User(TempDir);

impl User {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        std::fs::create_dir(folder.path().join("sys")).unwrap();
        Self(folder)
    }

    fn with_table() -> Self {
        let user = Self::new();
        let table = json!([
            {"MetricName": "twice", "MetricExpr": "2 * faults", "MetricGroup": "Mine", "BriefDescription": "Faults, doubled"},
            {"MetricName": "half", "MetricExpr": "faults / twice", "MetricGroup": "Mine", "ScaleUnit": "100%", "MetricThreshold": "half > 0.1"},
            {"MetricName": "void", "MetricExpr": "faults / 0"},
            {"MetricName": "lacking", "MetricExpr": "NO.SUCH", "MetricGroup": "Mine"},
            {"MetricName": "odd;\"\u{1b}[2J\nname", "MetricExpr": "1", "MetricGroup": "Odd"},
        ]);
        std::fs::create_dir(user.0.path().join("table")).unwrap();
        std::fs::write(user.0.path().join("table/mine.json"), table.to_string()).unwrap();
        user.output("events import table");
        user
    }

    fn start(&self, args: &str) -> std::process::Output {
        let (mut command, folder) = (Command::new(env!("CARGO_BIN_EXE_tachy")), self.0.path());
        command.args(args.split(' ')).current_dir(folder).env("XDG_DATA_HOME", folder.join("data"));
        command.env("PERF_CPUID", ZEN_4).env("SYSFS_PATH", folder.join("sys")).output().unwrap()
    }

    /// Whether it succeeded, its output, and its messages.
    fn run(&self, args: &str) -> (bool, String, String) {
        let output = self.start(args);
        (output.status.success(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    #[track_caller]
    fn output(&self, args: &str) -> String {
        let (succeeded, output, messages) = self.run(args);
        assert!(succeeded, "{args}: {messages}");
        output
    }

    fn stat(&self, flags: &str) -> String {
        self.output(&format!("stat --log-fd 1 {flags} true"))
    }
}

fn fields(text: &str) -> Vec<Vec<&str>> {
    text.lines().map(|line| line.split(';').collect()).collect()
}

#[test]
fn a_rate_follows_from_the_counts_beside_it() {
    let text = User::new().stat("-x; -e task-clock,faults");
    let [clock, faults] = &fields(&text)[..] else { panic!("{text}") };
    assert_eq!(clock[6], "CPUs utilized");
    let size = [("/sec", 1.0), ("K/sec", 1e3), ("M/sec", 1e6)].iter().find(|(unit, _)| *unit == faults[6]).unwrap().1;
    let [count, rate, milliseconds] = [faults[0], faults[5], clock[0]].map(|field| field.parse::<f64>().unwrap());
    // The clock is printed to a hundredth of a millisecond.
    assert!((1e3 * count / (rate * size) - milliseconds).abs() < 0.006 + milliseconds / 1e3, "{text}");
}

#[test]
fn a_group_is_measured_without_the_metrics_that_cannot_be() {
    let (succeeded, text, messages) = User::with_table().run("stat --log-fd 1 -x; -M mine true");
    assert!(succeeded && messages.contains("cannot measure lacking: it needs NO.SUCH"), "{messages}");
    let [twice, half] = &fields(&text)[..] else { panic!("{text}") };
    assert_eq!((twice[5], twice[6]), (&format!("{}.00", 2 * twice[0].parse::<u64>().unwrap())[..], "twice"));
    assert_eq!(half[half.len() - 2..], ["50.0", "%  half"]);
}

#[test]
fn a_table_remarks_on_thresholds_and_missing_values() {
    let text = User::with_table().stat("-M half,void");
    assert!(text.contains("#     50.0 %  half"), "{text}");
    assert!(text.contains("# worth a look: half: ") && text.contains("# no value: void: "), "{text}");
}

#[test]
fn metrics_alone_are_columns() {
    let user = User::with_table();
    assert_eq!(user.stat("--metric-only -x; -M half,void"), "%  half;void;\n50.0;;\n");
    assert_eq!(user.stat("--metric-only -j -M half,void"), "{\"%  half\" : \"50.0\"}\n");
    assert!(user.stat("--metric-only -M half,void").contains("\n   %  half      void\n      50.0         -\n"));
    let intervals = user.stat("--metric-only -x; -I 60000 --summary -M half");
    assert!(intervals.starts_with("time;%  half;\n") && intervals.ends_with(";50.0;\nsummary;50.0;\n"), "{intervals}");
}

#[test]
fn an_odd_name_breaks_no_layout() {
    let user = User::with_table();
    assert_eq!(fields(&user.stat("--metric-only -x; -M Odd")).iter().map(Vec::len).collect::<Vec<_>>(), [2, 2]);
    assert_eq!(
        serde_json::from_str::<Value>(&user.stat("--metric-only -j -M Odd")).unwrap().as_object().unwrap().len(),
        1
    );
    for text in [user.stat("-M Odd"), user.output("list metric"), user.output("explain Odd")] {
        assert!(text.contains("odd;") && !text.contains('\u{1b}'), "{text}");
    }
}

#[test]
fn a_recording_needs_no_table_to_be_reported() {
    let user = User::with_table();
    let live = user.output("stat --log-fd 1 -x; record -o counts.data -M twice,half true");
    std::fs::remove_dir_all(user.0.path().join("data")).unwrap();
    assert!(live.contains("50.0;%  half"), "{live}");
    assert_eq!(user.output("stat report --log-fd 1 -x; -i counts.data"), live);
    let configuration = user.output("env -i counts.data");
    assert!(configuration.contains("twice,half") && configuration.contains("those of the metrics"), "{configuration}");
}

#[test]
fn what_cannot_be_measured_is_refused_before_the_command_runs() {
    let user = User::with_table();
    let cases = [
        ("--topdown", "needs hardware counters"),
        ("--td-level 2", "needs hardware counters"),
        ("-M twise", "did you mean twice?"),
        ("-M lacking", "NO.SUCH"),
        ("-M cache_miss_rate", "means nothing"),
        ("-n -M twice", "-n counts no events"),
        ("--metric-no-merge", "needs -M"),
    ];
    for (flags, reason) in cases {
        let (succeeded, _, messages) = user.run(&format!("stat {flags} touch ran"));
        assert!(!succeeded && messages.contains(reason) && !user.0.path().join("ran").exists(), "{flags}: {messages}");
    }
    let status = |name: &str| user.start(&format!("stat -M {name} true")).status.code();
    assert_eq!(["twise", "lacking"].map(status), [Some(129), Some(1)]);
}

#[test]
fn explain_gives_a_metrics_formula_and_events() {
    let user = User::with_table();
    let json: Value = serde_json::from_str(&user.output("explain --json half cycles cache_miss_rate")).unwrap();
    let (half, misses) = (&json["metrics"][0], &json["metrics"][1]);
    assert_eq!(
        (&half["formula"], &half["unit"], &half["source"]),
        (&json!("faults / twice"), &json!("%"), &json!("imported"))
    );
    assert_eq!((&half["uses"][0]["formula"], &half["counted_as"]), (&json!("2 * faults"), &json!([["faults"]])));
    assert!(misses["obstacle"].as_str().unwrap().contains("means nothing"));
    assert_eq!(json["events"][0]["event"], "cycles");
    assert!(user.output("explain insn_per_cycle").contains("instructions / cycles"));
    assert!(user.run("explain insn_per_cycel").2.contains("did you mean insn_per_cycle?"));
}

#[test]
fn list_has_metrics_and_their_groups() {
    let user = User::with_table();
    assert_eq!(user.output("list metric twice"), "Metrics:\n\n  twice\n       Faults, doubled\n");
    assert_eq!(user.output("list --no-desc metricgroup mine"), "Metric Groups:\n\nMine:\n  twice\n  half\n  lacking\n");
    assert!(user.output("list --raw-dump metricgroup").contains(" TopdownL1 "));
    let expected = json!([{"MetricGroup": "Mine", "MetricName": "twice", "MetricExpr": "2 * faults", "BriefDescription": "Faults, doubled"}]);
    assert_eq!(serde_json::from_str::<Value>(&user.output("list --json metric twice")).unwrap(), expected);
}
