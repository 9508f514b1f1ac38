//! Metrics from tables, good and bad.

use serde_json::{Value as Json, json};
use tachy_counters::Conditions;
use tachy_metrics::{Chosen, Library, Sharing};

use crate::machine::{MadeUp, SAPPHIRE_RAPIDS, SKYLAKE, layout, shown};

fn metric(name: &str, formula: &str) -> Json {
    json!({"MetricName": name, "MetricExpr": formula, "MetricGroup": "Mine"})
}

fn with(list: impl IntoIterator<Item = Json>) -> MadeUp {
    let made_up = MadeUp::new(SKYLAKE);
    made_up.import(list.into_iter().collect());
    made_up
}

#[test]
fn a_metric_may_use_others_facts_and_time() {
    let made_up = with([
        json!({"EventName": "MY.EVENT", "EventCode": "0xd1", "UMask": "0x20"}),
        metric("Clocks", "cycles / 2 if #SMT_on else branches"),
        json!({"MetricName": "share", "MetricExpr": "MY.EVENT / clocks", "ScaleUnit": "100%", "MetricThreshold": "share > 0.1"}),
        metric("pace", r"cpu@MY.EVENT\,cmask\=1@ * #num_cpus / #num_cores / duration_time"),
    ]);
    assert_eq!(layout(&made_up.plan("share")), "{MY.EVENT,cycles}");
    let values = made_up.measure("share,pace", |name| if name == "cycles" { 400 } else { 50 });
    assert_eq!(shown(&values), ["25.0 %  share", "50.00 pace"]);
    assert!(values[0].is_over_threshold && !values[1].is_over_threshold);
}

#[test]
fn a_table_takes_the_place_of_what_is_built_in() {
    let made_up = with([
        metric("insn_per_cycle", "7"),
        json!({"MetricName": "useful", "MetricExpr": "instructions", "MetricGroup": "TopdownL1"}),
    ]);
    assert_eq!(shown(&made_up.measure("insn_per_cycle", |_| 1)), ["7.00 insn_per_cycle"]);
    assert_eq!(layout(&made_up.plan("TopdownL1")), "{instructions}");
}

#[test]
fn a_constraint_parts_the_events() {
    let made_up = with([
        json!({"MetricName": "m", "MetricExpr": "branches / cycles", "MetricConstraint": "NO_GROUP_EVENTS_NMI"}),
    ]);
    let layout = |nmi_watchdog| {
        layout(&made_up.plan_with("m", &Conditions { nmi_watchdog, ..Conditions::default() }, Sharing::Merged))
    };
    assert_eq!((layout(false), layout(true)), ("{branches,cycles}".into(), "{branches}{cycles}".into()));
}

#[test]
fn a_metric_that_is_too_large_keeps_its_shares_of_slots_together() {
    let made_up = MadeUp::new(SAPPHIRE_RAPIDS);
    let many = (1..=12).map(|umask| format!(" + r{umask:x}c0")).collect::<String>();
    made_up.import(json!([metric("large", &format!(r"topdown\-retiring{many} + topdown\-be\-bound"))]));
    let plan = made_up.plan("large");
    let layout = layout(&plan);
    let with_slots: Vec<_> = layout.split('}').filter(|group| group.contains("slots")).collect();
    assert!(
        plan.groups.len() == 2 && with_slots.len() == 1 && with_slots[0].matches("topdown").count() == 2,
        "{layout}"
    );
}

#[test]
fn copies_of_a_device_are_summed_as_plain_counts() {
    let made_up = with([metric("mean", "ticks / source_count(ticks)"), metric("first", r"box_0@event\=1@")]);
    for (name, kind) in [("uncore_box_0", "20"), ("uncore_box_1", "21")] {
        let ticks = [("format/event", "config:0-7"), ("events/ticks", "event=1"), ("events/ticks.scale", "0.25")];
        made_up.add_pmu(name, &[&[("type", kind), ("cpumask", "0")], &ticks[..]].concat());
    }
    for names in ["mean,first", "first,mean"] {
        let mut values = shown(&made_up.measure(names, |name| if name.contains("box_0") { 100 } else { 300 }));
        values.sort();
        assert_eq!(values, ["100.00 first", "200.00 mean"]);
    }
}

#[test]
fn bad_definitions_are_left_out_with_their_reasons() {
    let made_up = with([
        metric("good", "cycles"),
        metric("broken", "cycles +"),
        metric("hen", "1 + egg"),
        metric("egg", "HEN"),
        metric("lacking", "NO.SUCH"),
        metric("curious", "#moons"),
    ]);
    let plan = made_up.plan("Mine");
    assert_eq!(layout(&plan), "{cycles}");
    let reasons = ["column 9", "hen needs egg needs hen", "egg needs hen needs egg", "NO.SUCH", "#moons"];
    assert_eq!(plan.left_out.len(), reasons.len());
    for (error, reason) in plan.left_out.iter().zip(reasons) {
        assert!(error.to_string().contains(reason), "{error}");
    }
}

#[test]
fn endless_chains_are_refused_and_shared_parts_are_worked_out_once() {
    let link = |n: u32| metric(&format!("m{n}"), &if n == 0 { "cycles".into() } else { format!("m{0} + m{0}", n - 1) });
    let made_up = with((0..5000).map(link));
    assert!(made_up.plan("m4999").left_out[0].to_string().contains("too many others"));
    assert_eq!(made_up.measure("m50", |_| 1)[0].number, Some(2f64.powi(50)));
}

#[test]
fn names_cannot_drive_a_terminal() {
    let made_up = with([json!({"MetricName": "a\u{1b}[2J\nb", "MetricExpr": "1", "MetricGroup": "g\u{7}h"})]);
    let catalogue = made_up.catalogue();
    let library = Library::new(&catalogue).unwrap();
    let last = library.metrics().last().unwrap();
    assert_eq!((&last.name[..], &last.groups[0][..]), ("a\u{fffd}[2J\u{fffd}b", "g\u{fffd}h"));
}

#[test]
fn a_damaged_stored_metric_is_an_error() {
    let mut stored = MadeUp::new(SKYLAKE).plan("insn_per_cycle").chosen.to_stored();
    stored[0]["formulas"][0][1] = "(".repeat(9999).into();
    assert!(Chosen::from_stored(&stored).unwrap_err().to_string().contains("nests at most"));
}
