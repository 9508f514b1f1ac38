//! Imported events and metrics.

use serde_json::{Value, json};

use super::frozen::stores::{INDEX, TABLE, TABLE_FILE, TABLES};
use super::{json, run};
use crate::recording::Saved;

/// The vendor's list that the frozen table was imported from.
const LIST: &str = r#"[
{"EventName": "L2_RQSTS.OLD", "EventCode": "0x24", "UMask": "0x3f", "SampleAfterValue": "200003", "BriefDescription": "Short",
 "PublicDescription": "Long", "Counter": "0,1,2,3", "PEBScounters": "0,1", "Errata": "BDM1", "Speculative": "1", "Deprecated": "1"},
{"EventName": "UNC_M.READS", "EventCode": "0x4", "Unit": "iMC", "PerPkg": "1", "ScaleUnit": "64Bytes", "Compat": "x1",
 "BriefDescription": "Reads"},
{"MetricName": "faults_per_switch", "MetricExpr": "d_ratio(page\\-faults, cs)", "MetricGroup": "Mine;Yours", "ScaleUnit": "2faults",
 "MetricThreshold": "faults_per_switch > 100", "MetricConstraint": "NO_GROUP_EVENTS", "BriefDescription": "Brief",
 "PublicDescription": "Whole"}
]"#;

/// A home that has the frozen table, under this index.
pub(super) fn stored(index: &str) -> Saved {
    let home = Saved::new();
    let folder = home.folder.path().join(TABLES);
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("index.json"), index).unwrap();
    std::fs::write(folder.join(TABLE_FILE), TABLE).unwrap();
    home
}

#[test]
fn a_table_names_its_events_and_metrics() {
    let explained = json(&run(&stored(INDEX), "explain --json l2_rqsts.old faults_per_switch"));
    for (member, value) in [
        ("/events/0/encoding/config", json!("0x3f24")),
        ("/events/0/encoding/source", json!("the imported table mine")),
        ("/events/0/summary", json!("Short")),
        ("/events/0/detail", json!("Long")),
        ("/events/0/counters", json!("general counters 0-3")),
        ("/metrics/0/formula", json!("d_ratio(page\\-faults, cs)")),
        ("/metrics/0/threshold", json!("faults_per_switch > 100")),
        ("/metrics/0/groups", json!(["Mine", "Yours"])),
        ("/metrics/0/scale", json!(2.0)),
        ("/metrics/0/unit", json!("faults")),
        ("/metrics/0/detail", json!("Whole")),
    ] {
        assert_eq!(explained.pointer(member), Some(&value), "{member}");
    }
    let traps = explained["events"][0]["traps"].to_string();
    assert!(traps.contains("BDM1") && traps.contains("deprecated"), "{traps}");
}

#[test]
fn a_table_is_still_written_so() {
    let home = Saved::new();
    std::fs::create_dir(home.folder.path().join("mine")).unwrap();
    std::fs::write(home.folder.path().join("mine/cache.json"), LIST).unwrap();
    run(&home, "events import mine").success();
    let read = |name: &str| std::fs::read_to_string(home.folder.path().join(TABLES).join(name)).unwrap();
    let mut index: Value = read("index.json").parse().unwrap();
    let file = std::mem::replace(&mut index["tables"][0]["file"], TABLE_FILE.into());
    assert_eq!((index, read(file.as_str().unwrap())), (INDEX.parse().unwrap(), TABLE.into()));
}
