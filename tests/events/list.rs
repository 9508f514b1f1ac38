//! `list`.

use serde_json::Value;

use crate::support::{SKYLAKE, User, assert_says};

fn names(user: &User, args: &str) -> Vec<String> {
    let events = user.tachy(&format!("list {args} --json")).json();
    events.as_array().unwrap().iter().filter_map(|event| event["EventName"].as_str()).map(Into::into).collect()
}

#[test]
fn filters_are_perfs() {
    let user = User::on(SKYLAKE);
    assert_eq!((names(&user, "hw").len(), names(&user, "cache").len(), names(&user, "sw").len()), (10, 32, 15));
    assert_eq!(names(&user, "hw sw").len(), 25);
    assert_eq!(names(&user, "'LLC-*-misses'"), ["LLC-load-misses", "LLC-store-misses", "LLC-prefetch-misses"]);
    assert_eq!(names(&user, "--unit cpu MEM-"), ["mem-loads", "mem-stores"]);
    user.tachy("list '[a'").fails(&["no glob"]);
}

#[test]
fn every_event_has_a_definition_and_its_mark_is_true() {
    let user = User::here();
    let events = user.tachy("list --json hw sw").json();
    for event in events.as_array().unwrap() {
        let name = event["EventName"].as_str().unwrap();
        assert!(event["BriefDescription"].as_str().unwrap().len() > 10, "{name}");
        let counted = user.tachy(&format!("stat -e {name} true"));
        assert_eq!(event["Available"], Value::Bool(!counted.ok().err.contains("<not supported>")), "{name}");
    }
    assert_says(&user.tachy("list page-faults").ok().out, &["page-faults OR faults [Software event] Page faults"]);
    assert!(!user.tachy("list --no-desc sw").ok().out.contains("Page faults"));
}

#[test]
fn the_copies_of_a_device_are_listed_once_with_their_units() {
    let mut user = User::on(SKYLAKE);
    for (name, kind) in [("uncore_imc_0", 900), ("uncore_imc_1", 901)] {
        let event = "events/reads=event=0x4 events/reads.scale=0.5 events/reads.unit=MiB";
        user.add_pmu(name, &format!("type={kind} cpumask=0 format/event=config:0-7 caps/depth=3 {event}"));
    }
    let events = user.tachy("list --json --unit imc").json();
    assert_eq!((events.as_array().unwrap().len(), &events[0]["Available"]), (1, &Value::Bool(false)));
    assert_eq!([&events[0]["EventName"], &events[0]["ScaleUnit"]], ["uncore_imc/reads/", "0.5MiB"]);
    assert_says(
        &user.tachy("list --pmus imc_1").ok().out,
        &["uncore_imc_1 (type 901)", "depth 3 [sysfs]", "[not learned]"],
    );
}

#[test]
fn capabilities_say_how_they_were_learned() {
    let pmus = User::here().tachy("list --pmus --json software").json();
    let capabilities = pmus["pmus"][0]["capabilities"].as_array().unwrap();
    for (name, value) in
        [("sampling", "yes"), ("branch stacks", "no"), ("highest precision", "3 opens, and has no effect")]
    {
        let found = capabilities.iter().find(|capability| capability["name"] == name).unwrap();
        assert_eq!([&found["value"], &found["source"]], [value, "probe"]);
    }
}

#[test]
fn what_would_show_no_pmu_is_refused() {
    let user = User::here();
    user.tachy("list --pmus --unit nope").fails(&["no PMU matches `nope`", "software"]);
    user.tachy("list --pmus software hw").fails(&["no PMU matches `hw`"]);
    user.tachy("list --pmus --details").fails(&["about events"]);
}
