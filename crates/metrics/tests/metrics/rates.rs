//! The rates beside plain counts.

use tachy_counts::{Reading, Tally};
use tachy_metrics::{Chosen, Value};

use crate::machine::{ALDER_LAKE, MadeUp, NANOSECONDS, SKYLAKE, ZEN_4, shown};

fn rates_with(cpu: &str, events: &str, tally: &Tally, read: impl Fn(&str) -> Reading) -> Vec<Value> {
    let made_up = MadeUp::new(cpu);
    made_up.evaluate(&made_up.catalogue().resolve(events).unwrap(), Chosen::default(), tally, read)
}

fn rates(cpu: &str, counts: &[(&str, u64)]) -> Vec<Value> {
    let events = counts.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(",");
    let read = |name: &str| Reading::whole(counts.iter().find(|(own, _)| *own == name).unwrap().1, NANOSECONDS);
    rates_with(cpu, &events, &Tally::default(), read)
}

#[test]
fn the_usual_events_have_perfs_rates() {
    let counts = [
        ("task-clock", 1_000_000_000),
        ("faults", 2500),
        ("cycles", 3_000_000_000),
        ("instructions", 4_500_000_000),
        ("stalled-cycles-frontend", 900_000_000),
        ("branches", 20_000_000),
        ("branch-misses", 1_000_000),
        ("minor-faults", 7),
        ("duration_time", NANOSECONDS),
    ];
    let expected = [
        "0.500 CPUs utilized",
        "2.500 K/sec",
        "3.000 GHz",
        "1.50 insn per cycle",
        "0.20 stalled cycles per insn",
        "30.00 frontend cycles idle",
        "20.000 M/sec",
        "5.00 of all branches",
        "7.000 /sec",
    ];
    assert_eq!(shown(&rates(SKYLAKE, &counts)), expected);
}

#[test]
fn only_counts_of_the_same_modes_are_divided() {
    assert_eq!(shown(&rates(SKYLAKE, &[("cycles", 100), ("instructions:u", 50)])), [""; 0]);
    let counts = [("cycles", 100), ("cycles:u", 25), ("instructions:u", 50)];
    assert_eq!(shown(&rates(SKYLAKE, &counts)), ["2.00 insn per cycle"]);
}

#[test]
fn a_ratio_that_means_nothing_is_withheld_with_its_reason() {
    let counts = [("cache-references", 100), ("cache-misses", 10)];
    assert_eq!(shown(&rates(SKYLAKE, &counts)), ["10.00 of all cache refs"]);
    let on_zen = rates(ZEN_4, &counts);
    assert_eq!(on_zen[0].number, None);
    assert!(on_zen[0].caveat.as_ref().unwrap().contains("prefetches"));
    assert!(MadeUp::new(ZEN_4).plan("cache_miss_rate").left_out[0].to_string().contains("means nothing"));
}

#[test]
fn a_rough_ratio_is_shown_with_its_caveat() {
    let values = rates(SKYLAKE, &[("L1-dcache-loads", 100), ("L1-dcache-load-misses", 10)]);
    assert_eq!(values[0].number, Some(10.0));
    assert!(values[0].caveat.as_ref().unwrap().contains("rough guide"));
}

#[test]
fn multiplexing_is_made_up_for_and_marked() {
    let read = |name: &str| Reading { value: 100, enabled: 1000, running: if name == "cycles" { 250 } else { 500 } };
    for scale in [true, false] {
        let apart = &rates_with(SKYLAKE, "cycles,instructions", &Tally { scale, ..Tally::default() }, read)[0];
        assert_eq!((apart.number, apart.is_estimate, apart.was_counted_apart), (Some(0.5), true, true));
    }
    let together = &rates_with(SKYLAKE, "cycles,{cycles,instructions}", &Tally::default(), read)[0];
    assert_eq!((together.is_estimate, together.was_counted_apart), (true, false));
}

#[test]
fn each_kind_of_core_has_rates_over_its_own_time() {
    let read = |name: &str| match name {
        "cpu_core/cycles/" => Reading::whole(4000, 1000),
        "cpu_core/instructions/" => Reading::whole(8000, 1000),
        "cpu_atom/cycles/" | "cpu_atom/instructions/" => Reading::whole(6000, 3000),
        _ => Reading::whole(4000, 4000),
    };
    let values = rates_with(ALDER_LAKE, "cycles,instructions,task-clock", &Tally::default(), read);
    let expected =
        ["4.000 GHz", "2.000 GHz", "2.500 GHz", "2.00 insn per cycle", "1.00 insn per cycle", "1.40 insn per cycle"];
    assert_eq!(shown(&values)[..6], expected);
}
