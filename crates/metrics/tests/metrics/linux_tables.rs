//! The tables in Linux's source, which are read where they are and not copied.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tachy_counters::{Conditions, Planner};
use tachy_counts::{Reading, Tally};
use tachy_events::{Catalogue, Sources};
use tachy_metrics::{Error, Formula, Library, Sharing};

use crate::machine::{ALDER_LAKE, MadeUp, SAPPHIRE_RAPIDS, SKYLAKE, ZEN_4};

fn tables() -> PathBuf {
    let source =
        std::env::var_os("TACHY_LINUX_SOURCE").expect("TACHY_LINUX_SOURCE should name Linux's unpacked source");
    Path::new(&source).join("tools/perf/pmu-events")
}

fn lists(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap_or_else(|cause| panic!("{}: {cause}", folder.display()));
    let paths = entries.map(|entry| entry.unwrap().path());
    let all = paths.flat_map(|path| if path.is_dir() { lists(&path) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|extension| extension == "json")).collect()
}

#[test]
#[ignore = "needs Linux's source in TACHY_LINUX_SOURCE"]
fn every_formula_parses() {
    let (mut parsed, mut mistakes) = (0, Vec::new());
    for path in lists(&tables()) {
        let list: serde_json::Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        for object in list.as_array().into_iter().flatten() {
            for text in ["MetricExpr", "MetricThreshold"].iter().filter_map(|key| object[key].as_str()) {
                match Formula::parse(text) {
                    Ok(_) => parsed += 1,
                    Err(_) if text.is_empty() => {}
                    Err(error) => mistakes.push(format!("{}: {}: {error}", path.display(), object["MetricName"])),
                }
            }
        }
    }
    println!("{parsed} formulas and thresholds");
    assert!(mistakes.is_empty() && parsed > 5000, "{parsed} parsed, and {mistakes:#?}");
}

#[test]
#[ignore = "needs Linux's source in TACHY_LINUX_SOURCE"]
fn vendors_metrics_expand_and_their_top_down_levels_fit() {
    let store = tempfile::tempdir().unwrap();
    let imported = tachy_tables::import(&tables(), store.path(), None, &tachy_metrics::Metric::check).unwrap();
    assert_eq!(imported.faults, [""; 0]);
    for cpu in [
        "GenuineIntel-6-4F-1",
        SKYLAKE,
        "GenuineIntel-6-6A-6",
        SAPPHIRE_RAPIDS,
        ALDER_LAKE,
        ZEN_4,
        "AuthenticAMD-26-2-0",
    ] {
        let made_up = MadeUp::new(cpu);
        let catalogue = Catalogue::new(&Sources { tables: Some(store.path().into()), ..made_up.sources() }).unwrap();
        let (library, machine) = (Library::new(&catalogue).unwrap(), made_up.machine());
        let faults = library.metrics().iter().filter_map(|metric| library.expand(metric, &machine).err());
        assert_eq!(faults.map(|fault: Error| fault.to_string()).collect::<Vec<_>>(), [""; 0], "{cpu}");
        for level in 1..=2 {
            let group = format!("{}L{level}", if cpu.contains("AMD") { "Pipeline" } else { "Topdown" });
            let metrics = library.select(&group).unwrap();
            let plan = library.plan(&metrics, &machine, &Conditions::default(), Sharing::Merged);
            assert!(
                metrics.iter().all(|metric| metric.is_imported) && plan.left_out.is_empty(),
                "{cpu}: {:?}",
                plan.left_out
            );
            let planner = Planner::new(&catalogue, Conditions::default());
            assert!(plan.groups.iter().all(|group| planner.fit(&group.events).is_ok()), "{cpu}");
        }
    }
}

/// The top-down shares of a made-up run, in which each raw code counts a number of its own.
fn shares(made_up: &MadeUp, catalogue: &Catalogue, groups: &[&str]) -> BTreeMap<String, f64> {
    let library = Library::new(catalogue).unwrap();
    let metrics: Vec<_> = groups.iter().flat_map(|group| library.select(group).unwrap_or_default()).collect();
    let plan = library.plan(&metrics, &made_up.machine(), &Conditions::default(), Sharing::Merged);
    let of_code = |code: u64| fastrand::Rng::with_seed(code).u64(100_000..200_000);
    let count = |code| match code {
        0x3c | 0x76 => 1_000_000,
        // Without SMT a thread always runs alone.
        0x23c => of_code(0x13c),
        // Crestmont has two codes for retired operations. The kernel names one and Intel the other.
        0x72 => of_code(0xc2),
        0x400 => (0x80..0x84).map(|umask| 20 * of_code(umask << 8)).sum(),
        0x8000..=0x8300 if code & 0xff == 0 => 20 * of_code(code),
        0x8400..=0x8700 if code & 0xff == 0 => 2 * of_code(code),
        _ => of_code(code),
    };
    let events = plan.groups.iter().flat_map(|group| &group.events);
    let codes: BTreeMap<_, _> =
        events.map(|event| (event.name_with_pmu(), catalogue.encoding(event).unwrap().code.config)).collect();
    let values = made_up
        .evaluate(&plan.groups, plan.chosen.clone(), &Tally::default(), |name| Reading::whole(count(codes[name]), 1));
    values.into_iter().filter(|value| value.is_chosen).filter_map(|value| Some((value.name, value.number?))).collect()
}

#[test]
#[ignore = "needs Linux's source in TACHY_LINUX_SOURCE"]
fn built_in_top_down_agrees_with_the_vendors() {
    let store = tempfile::tempdir().unwrap();
    let imported = tachy_tables::import(&tables(), store.path(), None, &tachy_metrics::Metric::check).unwrap();
    assert_eq!(imported.faults, [""; 0]);
    // The built-in names are the same for every vendor.
    let amds = [
        ("branch_mispredicts", "bad_speculation_mispredicts"),
        ("machine_clears", "bad_speculation_pipeline_restarts"),
        ("fetch_latency", "frontend_bound_latency"),
        ("fetch_bandwidth", "frontend_bound_bandwidth"),
        ("memory_bound", "backend_bound_memory"),
        ("core_bound", "backend_bound_cpu"),
    ];
    let intel = "2A 3A 3C 4F 55 6A 8C 8F 97 AA AF BE".split(' ').map(|model| format!("GenuineIntel-6-{model}-4"));
    let (mut compared, mut differences) = (0, Vec::new());
    for cpu in intel.chain([ZEN_4.into(), "AuthenticAMD-26-2-0".into()]) {
        let made_up = MadeUp::new(&cpu);
        made_up.write("sys/devices/system/cpu/smt/active", "0");
        let groups = ["TopdownL1", "TopdownL2", "PipelineL1", "PipelineL2"];
        let imported = Catalogue::new(&Sources { tables: Some(store.path().into()), ..made_up.sources() }).unwrap();
        let theirs = shares(&made_up, &imported, &groups);
        for (name, ours) in shares(&made_up, &made_up.catalogue(), &groups) {
            let other = amds.iter().find(|(own, _)| *own == name).map_or(&name[..], |(_, other)| other);
            let spellings = [
                other.into(),
                other.replace("_bound_", "_bound_by_"),
                other.replace("tion_", "tion_from_"),
                other.replace("ing_", "ing_from_"),
            ];
            let found = spellings.iter().find_map(|name| theirs.get(name));
            compared += 1;
            if found.is_none_or(|theirs| (ours - theirs).abs() > 1e-6) {
                differences.push(format!("{cpu} {name}: {ours} and {found:?}"));
            }
        }
    }
    println!("{compared} shares");
    assert!(differences.is_empty() && compared > 80, "{differences:#?}");
}
