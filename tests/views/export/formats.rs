//! What each format holds, and where it is written.

use std::collections::BTreeMap;

use super::{GARBLED, HOSTILE, SHARED_FLAGS, export, folded, hostile, json, list, read, report, samples, sum};
use crate::support::program::{at, save, stack, start};
use crate::support::recording::Builder;

/// The stacks of a speedscope file, as folded ones.
fn speedscope_stacks(text: &str) -> Vec<(String, u64)> {
    let (file, mut stacks) = (json(text), BTreeMap::new());
    let name = |frame: &serde_json::Value| file["shared"]["frames"][frame.as_u64().unwrap() as usize]["name"].as_str();
    for profile in list(&file["profiles"]) {
        for (stack, weight) in list(&profile["samples"]).iter().zip(list(&profile["weights"])) {
            let names: Vec<_> = list(stack).iter().map(|frame| name(frame).unwrap()).collect();
            *stacks.entry(names.join(";")).or_default() += weight.as_u64().unwrap();
        }
    }
    stacks.into_iter().collect()
}

/// The same of Firefox's, whose weights are milliseconds.
fn firefox_stacks(text: &str) -> Vec<(String, u64)> {
    let (file, mut stacks) = (json(text), BTreeMap::new());
    let cell = |table: &str, column: &str, row: u64| file["shared"][table][column][row as usize].as_u64();
    let name = |stack: u64| {
        let function = cell("frameTable", "func", cell("stackTable", "frame", stack)?)?;
        file["shared"]["stringArray"][cell("funcTable", "name", function)? as usize].as_str()
    };
    for samples in list(&file["threads"]).iter().map(|thread| &thread["samples"]) {
        for (stack, weight) in list(&samples["stack"]).iter().zip(list(&samples["weight"])) {
            let chain = std::iter::successors(stack.as_u64(), |stack| cell("stackTable", "prefix", *stack));
            let mut names: Vec<_> = chain.map(|stack| name(stack).unwrap()).collect();
            names.reverse();
            *stacks.entry(names.join(";")).or_default() += (weight.as_f64().unwrap() * 1e6).round() as u64;
        }
    }
    stacks.into_iter().collect()
}

/// Each frame of a flame graph: its row, start and weight, then its name.
fn bars(svg: &str) -> Vec<String> {
    let parts = svg.split("data-at=\"").skip(1).map(|rest| rest.split_once("\"><title>").unwrap());
    parts.map(|(place, rest)| format!("{place} {}", rest.lines().next().unwrap())).collect()
}

#[test]
fn every_format_has_reports_totals_under_each_filter_and_shape() {
    let saved = save(&samples(84));
    for flags in SHARED_FLAGS {
        let (event, write) =
            (report(&saved, &format!("-s sym {flags}")), |it| export(&saved, &format!("{flags} {it}")));
        let mut stacks = folded(&write("--format folded --by none"));
        stacks.sort();
        assert!(sum(&stacks) > 0 && event["matched_period"] == sum(&stacks), "{flags}: {stacks:?} {event}");
        assert_eq!(event["matched_samples"], sum(&folded(&write("--format folded --weight samples"))), "{flags}");
        for row in list(&event["rows"]) {
            let own = stacks.iter().filter(|(stack, _)| stack.rsplit(';').next() == row["symbol"].as_str());
            assert_eq!(row["period"], own.map(|(_, weight)| weight).sum::<u64>(), "{flags}: {row}");
        }
        assert_eq!(speedscope_stacks(&write("--format speedscope")), stacks, "{flags}");
        assert_eq!(firefox_stacks(&write("--format firefox")), stacks, "{flags}");
        assert_eq!(bars(&write("--format svg"))[0], format!("0 0 {} all", sum(&stacks)), "{flags}");
        let table = saved.tachy(&format!("export --kallsyms kallsyms -e cpu-clock -o rows.parquet {flags}"));
        assert!(table.stderr.contains(&format!("wrote {} samples", event["matched_samples"])), "{flags}: {table:?}");
    }
}

#[test]
fn folded_stacks_start_with_their_thread_and_name_unknown_code_for_its_file() {
    let mut builder = start(Builder::new());
    builder.thread(10, 11, "a worker").mapping(10, "/nowhere/libz.so", 0x1000..0x2000, 0);
    builder.sample(10, 10, &stack("main;eval")).sample(10, 10, &stack("main;eval")).sample(10, 10, &stack("main"));
    builder.sample(10, 11, &[at("lock"), 0x1010]).sample(10, 11, &[at("lock"), 0x1020]);
    let saved = save(&builder);
    assert_eq!(export(&saved, "--format folded"), "a_worker;[libz.so];lock 2000\napp;main 1000\napp;main;eval 2000\n");
    assert!(
        export(&saved, "--format folded --by thread").starts_with("a_worker-10/11;[libz.so];lock 2000\napp-10/10;")
    );
    assert!(export(&saved, "--format folded --by process --addresses").starts_with("app-10;libz.so+0x10;lock 1000\n"));
}

#[test]
fn a_flame_graph_joins_stacks_from_either_end_and_says_what_it_leaves_out() {
    let mut builder = start(Builder::new());
    for path in ["main;parse;alloc", "main;eval;alloc", "main;eval;alloc", "main;eval"] {
        builder.sample(10, 10, &stack(path));
    }
    let saved = save(&builder);
    let draw = |flags: &str| export(&saved, &format!("--format svg --by none --weight samples {flags}"));
    assert_eq!(bars(&draw("")), ["0 0 4 all", "1 0 4 main", "2 0 3 eval", "3 0 2 alloc", "2 3 1 parse", "3 3 1 alloc"]);
    assert_eq!(
        bars(&draw("--inverted"))[1..],
        ["1 0 3 alloc", "2 0 2 eval", "3 0 2 main", "2 2 1 parse", "3 2 1 main", "1 3 1 eval", "2 3 1 main"]
    );
    let pruned = draw("--percent-limit 50");
    assert_eq!(bars(&pruned).len(), 4);
    assert!(pruned.contains("Frames under 50.000% are not drawn") && !draw("").contains("not drawn"));
}

#[test]
fn timelines_have_each_threads_samples_at_their_times() {
    let saved = save(&samples(6));
    let file = json(&export(&saved, "--format firefox"));
    let threads =
        list(&file["threads"]).iter().map(|it| format!("{} {} {}", it["name"], it["tid"], it["samples"]["time"]));
    assert_eq!(
        Vec::from_iter(threads),
        ["\"app\" 10 [0.0,3.0]", "\"a worker\" 11 [1.0,4.0]", "\"other\" 20 [2.0,5.0]"]
    );
}

#[test]
fn one_event_is_exported_and_the_others_are_named() {
    let saved = save(&samples(7));
    assert!(saved.tachy("export --format folded").stderr.contains("-e chooses page-faults:u"));
    assert_eq!(export(&saved, "--format folded -e page-faults"), "app;main;lock 1000\n");
    for output in ["a.svg", "a.parquet"] {
        let unknown = saved.tachy(&format!("export -e cycles -o {output}"));
        assert!(unknown.code == Some(1) && unknown.stderr.contains("cpu-clock, page-faults:u"), "{unknown:?}");
        assert!(!saved.folder.path().join(output).exists());
    }
}

#[test]
fn hostile_names_stay_text() {
    let saved = hostile();
    let plain = HOSTILE.replace(';', ":");
    let stacks: Vec<String> = folded(&export(&saved, "--format folded")).into_iter().map(|(stack, _)| stack).collect();
    let (first, second) = (format!("{plain};main;{plain}"), format!("{GARBLED};main;{plain}"));
    assert_eq!(stacks, ["#_\u{ffff};[JIT]_tid_10", "#_\u{ffff};[lib 7]", &first, &second]);
    let expected = (format!("main;{HOSTILE}"), 2000);
    assert!(speedscope_stacks(&export(&saved, "--format speedscope")).contains(&expected));
    assert!(firefox_stacks(&export(&saved, "--format firefox")).contains(&expected));
    let svg = export(&saved, &format!("--format svg --title {HOSTILE}"));
    assert_eq!([svg.matches("</script>").count(), svg.matches("]]>").count()], [1, 1]);
    assert!(!svg.contains(['\x1b', '\u{ffff}']) && !svg.contains("<svg/") && svg.contains(GARBLED));
}

#[test]
fn the_bytes_are_the_same_for_any_number_of_workers() {
    let saved = save(&samples(5000));
    for name in ["a.folded", "a.svg", "a.pb.gz", "a.json.gz", "a.speedscope.json", "a.parquet"] {
        let [one, three] = [1, 3].map(|jobs| {
            export(&saved, &format!("--jobs {jobs} -o {name}"));
            std::fs::read(saved.folder.path().join(name)).unwrap()
        });
        assert!(one == three, "{name}");
        assert_eq!(one.starts_with(&[0x1f, 0x8b]), name.ends_with(".gz"), "{name}");
    }
}

#[test]
fn mistakes_are_refused_and_nothing_is_lost() {
    let saved = save(&samples(7));
    let (before, folder) = (saved.bytes(), saved.folder.path());
    std::fs::write(folder.join("old.svg"), "old").unwrap();
    std::fs::write(folder.join("other.data"), &before).unwrap();
    for (args, message) in [
        ("", "give --format"),
        ("--format svgg", "did you mean `svg`"),
        ("--format svg -o perf.data", "is a recording"),
        ("--format svg -o other.data", "is a recording"),
        ("-o a.folded --inverted", "--inverted is for svg"),
        ("-o a.parquet --weight samples", "leave out --weight"),
        ("-o missing/a.svg", "cannot write missing/a.svg"),
        ("--format svg -o .", "cannot write ."),
        ("--format parquet -o /dev/full", "No space left"),
        ("-o old.svg --mem-mode", "no data addresses"),
        ("-o old.svg -i perf.data -i kallsyms", "kallsyms "),
    ] {
        let outcome = saved.tachy(&format!("export {args}"));
        assert!(matches!(outcome.code, Some(1 | 129)) && outcome.stderr.contains(message), "{args}: {outcome:?}");
    }
    assert!(saved.bytes() == before && read(&saved, "old.svg") == "old");
    assert_eq!(folder.read_dir().unwrap().count(), 4);
}

#[test]
fn an_export_without_samples_says_why() {
    let saved = save(&samples(7));
    for name in ["a.folded", "a.svg", "a.pb.gz", "a.json", "a.speedscope.json", "a.parquet"] {
        let outcome = saved.tachy(&format!("export --comms nobody -o {name}"));
        assert!(outcome.code == Some(0) && outcome.stderr.contains("no sample passes"), "{name}: {outcome:?}");
    }
}
