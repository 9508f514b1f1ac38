//! Each format in the program that it is for.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tachy_format::{Attr, Sample, SampleType};

use super::{GARBLED, HOSTILE, SHARED_FLAGS, add, export, folded, hostile, json, list, read, report, samples, sum};
use crate::support::program::{save, stack, start};
use crate::support::recording::{Builder, Outcome, Saved, event, perf};

fn within(variable: &str, name: &str) -> PathBuf {
    let folder = std::env::var_os(variable).unwrap_or_else(|| panic!("this test needs {variable} to be set"));
    let path = Path::new(&folder).join(name);
    assert!(path.exists(), "this test needs {}", path.display());
    path
}

pub(super) fn installed(name: &str) -> PathBuf {
    within("TACHY_CONSUMERS", name)
}

fn run(saved: &Saved, mut command: Command, args: &str) -> Outcome {
    Outcome::of(command.current_dir(saved.folder.path()).args(args.split_whitespace()))
}

fn python(saved: &Saved, program: &str, args: &[&str]) -> String {
    let mut command = Command::new(within("TACHY_RUNTIMES", "python3.13"));
    command.env("PYTHONPATH", installed("python")).args(["-c", program]).args(args);
    run(saved, command, "").success()
}

/// The rows of each query, in one connection.
fn duckdb(saved: &Saved, queries: &[&str]) -> Value {
    let program = "import duckdb, json, sys\n\
                   print(json.dumps([duckdb.execute(query).fetchall() for query in sys.argv[1:]], default=str))";
    json(&python(saved, program, queries))
}

#[test]
#[ignore = "needs inferno from tools/get-consumers"]
fn inferno_draws_folded_stacks_with_reports_total() {
    for saved in [save(&samples(84)), hostile()] {
        export(&saved, "-o a.folded");
        let drawn = run(&saved, Command::new(installed("bin/inferno-flamegraph")), "a.folded");
        assert_eq!(drawn.stderr, "");
        assert!(drawn.success().contains(&format!("total_samples=\"{}\"", report(&saved, "")["period"])));
    }
}

#[test]
#[ignore = "needs perf, and inferno from tools/get-consumers"]
fn folded_stacks_are_those_of_perf_script_and_inferno() {
    let (saved, mut compiler) = (Saved::new(), Command::new("cc"));
    compiler.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/workloads/split.c"));
    run(&saved, compiler, "-O2 -g -fno-omit-frame-pointer -o app").success();
    run(&saved, perf("6_12"), "record -q -N -g -e cpu-clock:u -F 999 -o perf.data ./app 30000").success();
    let script = run(&saved, perf("6_12"), "script --no-inline").success();
    std::fs::write(saved.folder.path().join("script.txt"), script).unwrap();
    let theirs = folded(&run(&saved, Command::new(installed("bin/inferno-collapse-perf")), "script.txt").success());
    let ours = folded(&saved.tachy("export --format folded").success());
    // They may spell the C library's functions differently.
    let from_main = |stacks: &[(String, u64)]| {
        let inner =
            stacks.iter().filter_map(|(stack, weight)| Some((stack.split_once(";main;")?.1.to_owned(), *weight)));
        let mut inner: Vec<_> = inner.filter(|(stack, _)| stack.ends_with(['y', 'n'])).collect();
        inner.sort();
        inner
    };
    assert!(from_main(&ours).len() >= 2 && ours.iter().all(|(stack, _)| stack.starts_with("app;")), "{ours:?}");
    assert_eq!((sum(&ours), from_main(&ours)), (sum(&theirs), from_main(&theirs)));
}

#[test]
#[ignore = "needs Go"]
fn pprof_has_reports_own_and_total_for_every_function() {
    let pprof = |saved: &Saved, flags: &str| {
        export(saved, "-o a.pb.gz");
        let outcome = run(saved, Command::new(installed("bin/pprof")), &format!("{flags} a.pb.gz"));
        assert_eq!(outcome.stderr, "");
        outcome.success()
    };
    let saved = save(&samples(84));
    let (periods, counts) = (pprof(&saved, "-top -unit=ns"), pprof(&saved, "-top -sample_index=samples"));
    for row in list(&report(&saved, "-s sym")["rows"]) {
        for (table, own, total) in [(&periods, "period", "children_period"), (&counts, "samples", "children_samples")] {
            let line = table.lines().find(|line| line.split(' ').next_back() == row["symbol"].as_str()).unwrap();
            let cells: Vec<_> = line.split_whitespace().map(|cell| cell.trim_end_matches("ns")).collect();
            assert_eq!([cells[0], cells[3]], [row[own].to_string(), row[total].to_string()], "{table}");
        }
    }
    let one_thread = format!("accounting for {}ns,", report(&saved, "--tid 11")["matched_period"]);
    assert!(pprof(&saved, "-top -unit=ns -tagfocus=comm=worker").contains(&one_thread));
    let traces = pprof(&hostile(), "-traces");
    assert!(traces.contains(HOSTILE) && traces.contains(GARBLED), "{traces}");
}

/// Firefox Profiler's own loader and call trees, which it keeps in a process of their own.
struct Profiler<'a>(&'a Saved);

impl Profiler<'_> {
    fn run(&self, args: &str) -> Outcome {
        let mut node = Command::new("node");
        node.arg(installed("node_modules/@firefox-devtools/profiler-cli/dist/profiler-cli.js"));
        node.env("PROFILER_CLI_SESSION_DIR", self.0.folder.path().join("state"))
            .env("PROFILER_CLI_NO_SYMBOLICATE", "1");
        run(self.0, node, args)
    }
}

impl Drop for Profiler<'_> {
    fn drop(&mut self) {
        self.run("stop");
    }
}

#[test]
#[ignore = "needs Node, and Firefox Profiler from tools/get-consumers"]
fn firefox_profiler_has_reports_figures_for_each_thread() {
    for saved in [save(&samples(84)), hostile()] {
        export(&saved, "-o a.json.gz");
        let profiler = Profiler(&saved);
        // It gives its daemon only half a second to start, and the daemon goes on regardless.
        let (loaded, start) = (profiler.run("load a.json.gz"), std::time::Instant::now());
        assert!(loaded.code == Some(0) || format!("{loaded:?}").contains("did not become ready"), "{loaded:?}");
        while profiler.run("thread list --json").code != Some(0) {
            assert!(start.elapsed().as_secs() < 120, "{loaded:?}");
        }
        let threads = json(&profiler.run("thread list --json").success());
        assert_eq!(threads["totalThreadCount"], 3);
        let thread = list(&threads["threads"]).iter().find(|thread| thread["tid"] == 11).unwrap();
        let handle = thread["threadHandle"].as_str().unwrap();
        let found = json(&profiler.run(&format!("thread functions --json --thread {handle}")).success());
        let event = report(&saved, "-s sym --tid 11");
        assert_eq!(list(&found["functions"]).len(), list(&event["rows"]).len());
        for row in list(&event["rows"]) {
            let function = list(&found["functions"]).iter().find(|function| function["name"] == row["symbol"]).unwrap();
            let nanoseconds = |key: &str| (function[key].as_f64().unwrap() * 1e6).round() as u64;
            assert_eq!(
                [&row["period"], &row["children_period"]],
                [nanoseconds("selfSamples"), nanoseconds("totalSamples")].map(Value::from).each_ref()
            );
        }
    }
}

#[test]
#[ignore = "needs speedscope and jsonschema from tools/get-consumers"]
fn speedscopes_schema_allows_the_files() {
    let schema = installed("node_modules/speedscope/dist/release/file-format-schema.json");
    let program = "import json, jsonschema, sys\n\
                   file, schema = (json.load(open(name)) for name in sys.argv[1:])\n\
                   jsonschema.validate(file, schema)\n\
                   print(sum(profile['endValue'] for profile in file['profiles']))";
    for saved in [save(&samples(84)), hostile()] {
        export(&saved, "-o a.speedscope.json");
        let total = python(&saved, program, &["a.speedscope.json", schema.to_str().unwrap()]);
        assert_eq!(json(&total), report(&saved, "")["period"]);
    }
}

#[test]
#[ignore = "needs DuckDB from tools/get-consumers"]
fn parquets_stacks_are_the_folded_ones_under_each_filter_and_shape() {
    let (saved, mut queries, mut expected) = (save(&samples(84)), Vec::new(), Vec::new());
    for (index, flags) in SHARED_FLAGS.iter().enumerate() {
        export(&saved, &format!("-e cpu-clock -o {index}.parquet {flags}"));
        let stack = "array_to_string(list_reverse(stack), ';')";
        queries.push(format!("SELECT {stack}, sum(period) FROM '{index}.parquet' GROUP BY 1 ORDER BY 1"));
        expected.push(folded(&export(&saved, &format!("--format folded --by none {flags}"))));
    }
    expected.iter_mut().for_each(|stacks| stacks.sort());
    assert_eq!(duckdb(&saved, &Vec::from_iter(queries.iter().map(String::as_str))), json!(expected));

    let saved = hostile();
    export(&saved, "-o a.parquet");
    let rows = duckdb(&saved, &["SELECT host, tags['note'], symbol, comm FROM 'a.parquet' WHERE tid = 12"]);
    assert_eq!(rows, json!([[[HOSTILE, HOSTILE, HOSTILE, "a\n\x1b[31m\u{fffd}"]]]));
}

#[test]
#[ignore = "needs DuckDB from tools/get-consumers"]
fn a_long_recording_has_several_row_groups_in_time_order() {
    let saved = save(&samples(70_000));
    export(&saved, "-e cpu-clock -o a.parquet");
    let groups = "SELECT count(DISTINCT row_group_id) FROM parquet_metadata('a.parquet')";
    let rows = "SELECT count(*), count(DISTINCT time_ns - 1000000 * file_row_number) \
                FROM read_parquet('a.parquet', file_row_number = true)";
    assert_eq!(duckdb(&saved, &[groups, rows]), json!([[[2]], [[70_000, 1]]]));
}

/// Loads from the first cache and from memory.
fn loads() -> Builder {
    let mut loads = event("mem-loads", 0x1cd);
    loads.attr.kind = Attr::RAW;
    loads.attr.sample_type |= SampleType::ADDR | SampleType::DATA_SRC | SampleType::WEIGHT_STRUCT;
    let mut builder = start(Builder::with_events([loads]));
    for (level, weight) in [(1, 4), (13, 200), (13, 300 | 9 << 32)] {
        let data_src = 2 | 2 << 5 | level << 33;
        let fields = Sample { pid: 10, tid: 10, period: 50, addr: 0x5000, data_src, weight, ..Sample::default() };
        builder.sample_with(&stack("main;copy"), fields);
    }
    builder
}

#[test]
#[ignore = "needs DuckDB from tools/get-consumers"]
fn the_manuals_queries_run_over_several_hosts_files() {
    let saved = save(&samples(1));
    for (host, commit, mut builder) in [("a", "old", samples(84)), ("b", "new", samples(42)), ("c", "new", loads())] {
        builder.header.features.hostname = Some(host.into());
        builder.header.features.tags.set("tag.commit", commit);
        add(&saved, &format!("{host}.data"), &builder);
    }
    std::fs::create_dir(saved.folder.path().join("fleet")).unwrap();
    export(&saved, "-i a.data -o fleet/a.parquet");
    export(&saved, "-i b.data -i c.data -o fleet/bc.parquet");
    let manual = include_str!("../../../docs/export.md");
    let queries: Vec<&str> = manual.split("```sql\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    let answers = duckdb(&saved, &[&queries[..], &["SELECT column_name FROM (DESCRIBE samples)"]].concat());
    let [_, by_host, own, total, by_commit, levels, _, columns] = list(&answers) else { panic!("{answers}") };

    let events = ["a", "b"].map(|host| report(&saved, &format!("-s sym -i {host}.data")));
    let of_host = |host: &str, event: &Value| json!([host, "cpu-clock", event["samples"], event["period"]]);
    assert!(list(by_host).contains(&of_host("a", &events[0])) && list(by_host).contains(&of_host("b", &events[1])));
    let figure = |event: &Value, symbol: &Value, key: &str| {
        list(&event["rows"]).iter().find(|row| row["symbol"] == *symbol).unwrap()[key].as_f64().unwrap()
    };
    for (rows, key, count) in [(own, "period", 5), (total, "children_period", 6)] {
        assert_eq!(list(rows).len(), count);
        for row in list(rows) {
            assert_eq!(row[1].as_f64(), Some(events.iter().map(|event| figure(event, &row[0], key)).sum()), "{row}");
        }
    }
    for (row, event) in list(by_commit).iter().zip(events.iter().rev()) {
        assert!((row[1].as_f64().unwrap() - figure(event, &json!("alloc"), "overhead_children")).abs() < 1e-6, "{row}");
    }
    assert_eq!(list(by_commit).len(), 2);
    assert_eq!(*levels, json!([["copy", "local-ram", 2, 500], ["copy", "l1", 1, 4]]));
    export(&saved, "--by none -i a.data -i b.data -o both.folded");
    let mut stacks = folded(&read(&saved, "both.folded"));
    stacks.sort();
    assert_eq!(folded(&read(&saved, "fleet.folded")), stacks);
    for column in list(columns) {
        assert!(manual.contains(&format!("`{}`", column[0].as_str().unwrap())), "{column} is not described");
    }
}
