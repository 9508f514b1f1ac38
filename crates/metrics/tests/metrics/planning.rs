//! Choosing built-in metrics, and grouping their events.

use tachy_counters::{Conditions, Planner};
use tachy_metrics::{Library, Sharing};

use crate::machine::{ALDER_LAKE, MadeUp, SAPPHIRE_RAPIDS, SKYLAKE, ZEN_4, layout, setup, shown};

#[test]
fn the_events_of_a_ratio_stay_in_one_group() {
    let (made_up, names) = (MadeUp::new(SKYLAKE), "branch_miss_rate,l1d_miss_rate,dtlb_miss_rate,insn_per_cycle");
    let three = Conditions { general_counters: [("cpu".into(), 3)].into(), ..Conditions::default() };
    let plan = made_up.plan_with(names, &three, Sharing::Merged);
    assert_eq!(plan.groups.len(), 3, "{}", layout(&plan));
    for pair in ["branch-misses,branches", "L1-dcache-load-misses,L1-dcache-loads", "instructions,cycles"] {
        assert!(layout(&plan).contains(pair), "{}", layout(&plan));
    }
}

#[test]
fn metrics_share_events_unless_told_not_to() {
    let made_up = MadeUp::new(SKYLAKE);
    let layout = |sharing| {
        layout(&made_up.plan_with("insn_per_cycle,cycles_frequency,INSN_PER_CYCLE", &Conditions::default(), sharing))
    };
    assert_eq!(layout(Sharing::Merged), "{instructions,cycles,task-clock}");
    assert_eq!(layout(Sharing::Unmerged), "{instructions,cycles}{cycles,task-clock}");
    assert_eq!(layout(Sharing::Ungrouped), "{instructions}{cycles}{task-clock}");
}

#[test]
fn slots_lead_their_shares_even_without_groups() {
    let plan = MadeUp::new(SAPPHIRE_RAPIDS).plan_with("TopdownL1", &Conditions::default(), Sharing::Ungrouped);
    let layout = layout(&plan);
    assert!(layout.contains("{slots,topdown-retiring,topdown-bad-spec,topdown-fe-bound,topdown-be-bound}"), "{layout}");
}

#[test]
fn top_down_divides_the_slots() {
    let count = |name: &str| match name {
        "topdown-retiring" => 400,
        "topdown-bad-spec" => 100,
        "topdown-fe-bound" => 200,
        "topdown-be-bound" => 300,
        "dropped_uops" => 50,
        _ => 1000,
    };
    let mut shares = shown(&MadeUp::new(SAPPHIRE_RAPIDS).measure("TopdownL1", count));
    shares.retain(|share| share.contains("tma_"));
    shares.sort();
    let expected = [
        "15.0 %  tma_bad_speculation",
        "15.0 %  tma_frontend_bound",
        "30.0 %  tma_backend_bound",
        "40.0 %  tma_retiring",
    ];
    assert_eq!(shares, expected);
}

#[test]
fn every_built_in_method_can_be_planned() {
    let intel = "2A 3A 3C 4F 55 6A 8F AD 97 AA BD 37 5C 7A 86 BE AF"
        .split(' ')
        .map(|model| format!("GenuineIntel-6-{model}-0"));
    for cpu in intel.chain([ZEN_4.into(), "AuthenticAMD-26-2-0".into()]) {
        let made_up = MadeUp::new(&cpu);
        let (catalogue, plan) = (made_up.catalogue(), made_up.plan("all"));
        let planner = Planner::new(&catalogue, Conditions::default());
        assert!(plan.groups.iter().all(|group| planner.fit(&group.events).is_ok()), "{cpu}: {}", layout(&plan));
        assert!(
            plan.left_out.iter().all(|error| error.to_string().contains("means nothing")),
            "{cpu}: {:?}",
            plan.left_out
        );
        let values = made_up.measure("TopdownL1", |_| 1000);
        let shares: Vec<_> = values.iter().filter(|value| value.is_chosen).collect();
        assert!(shares.len() >= 3 && shares.iter().all(|share| share.number.is_some()), "{cpu}: {values:?}");
    }
}

#[test]
fn each_kind_of_core_gets_its_own_metric() {
    let values = MadeUp::new(ALDER_LAKE)
        .measure("insn_per_cycle", |name| if name == "cpu_core/instructions/" { 300 } else { 100 });
    let found: Vec<_> = values.iter().map(|value| (value.name.as_str(), value.number.unwrap())).collect();
    assert_eq!(found, [("insn_per_cycle [cpu_core]", 3.0), ("insn_per_cycle [cpu_atom]", 1.0)]);
}

#[test]
fn top_down_is_refused_with_the_reason() {
    let refusal =
        |made_up: &MadeUp, level| Library::new(&made_up.catalogue()).unwrap().topdown(level).unwrap_err().to_string();
    let (skylake, zen_2) = (MadeUp::new(SKYLAKE), MadeUp::new("AuthenticAMD-23-31-0"));
    assert!(refusal(&skylake, 1).contains("this machine has none"));
    [&skylake, &zen_2].iter().for_each(|made_up| made_up.add_pmu("cpu", &[("type", "4")]));
    assert!(refusal(&skylake, 2).contains("down to level 1"));
    assert!(refusal(&zen_2, 1).contains("no events that count pipeline slots"));
}

#[test]
fn a_metric_whose_event_the_kernel_refuses_is_dropped() {
    let mut plan = MadeUp::new(SKYLAKE).plan("insn_per_cycle,branch_miss_rate");
    let mut counters = setup(&plan.groups).counters;
    counters.iter_mut().find(|counter| counter.name == "branches").unwrap().unsupported = Some("it is absent".into());
    let errors: Vec<_> = plan.chosen.drop_unsupported(&counters).iter().map(ToString::to_string).collect();
    assert_eq!(errors, ["cannot measure branch_miss_rate: it needs branches, and it is absent"]);
    assert_eq!(plan.chosen.to_stored().len(), 1);
}

#[test]
fn an_unknown_name_gets_advice() {
    let made_up = MadeUp::new(SKYLAKE);
    let catalogue = made_up.catalogue();
    let library = Library::new(&catalogue).unwrap();
    for (name, advice) in
        [("insn_per_cycel", "did you mean insn_per_cycle?"), ("cycles", "give it to -e"), ("xyz", "events import")]
    {
        assert!(library.select(name).unwrap_err().to_string().contains(advice), "{name}");
    }
}
