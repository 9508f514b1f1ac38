//! The tables in Linux's source, which are read where they are and not copied.

use std::path::{Path, PathBuf};

use tachy_counters::{Conditions, Planner};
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
    tachy_tables::import(&tables(), store.path(), None).unwrap();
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
