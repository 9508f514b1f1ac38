//! PEBS, contention, leaders and hybrid cores.

use std::time::Duration;

use tachy_format::{Attr, AttrFlags as Flag, SampleType as Field};
use tachy_kernel::{Counters, PerfEventOpen, Sampling, Scope, Subject, Verdict, examine};

use crate::machine::{Machine, SYSTEM, assert_says};
use crate::rules::{ATOM, Model};

const TASK: Scope<'_> = Scope::Thread(0);

#[test]
fn of_two_users_on_skylake_the_second_takes_pp_and_both_always_run() {
    for (subject, scope, all_the_time) in [(SYSTEM, Scope::Everything, 160), (Subject::Command, TASK, 40)] {
        let machine = Machine::new(Model::Skylake);
        let first = machine.sample("", SYSTEM);
        assert_eq!((first.events(), &first.notices[..]), (vec![("cycles:P", 3)], ""));
        let first = machine.start(first.attr(), Scope::Everything);
        let second = machine.sample("", subject);
        assert_eq!(second.events(), [("cycles:P", 2)]);
        assert_says(&second.notices, &["holds the counter for :ppp", "takes :pp"]);
        assert_eq!(machine.run([&first, &machine.start(second.attr(), scope)]), [160, all_the_time]);
    }
}

#[test]
fn the_newcomer_sees_the_other_user_whenever_it_arrives() {
    for quarters in 0..8 {
        let machine = Machine::new(Model::Skylake);
        let _first = machine.start(machine.sample("", SYSTEM).attr(), Scope::Everything);
        machine.kernel.keep_busy(None, Duration::from_micros(250 * quarters));
        assert_eq!(machine.sample("", SYSTEM).attr().precise_ip(), 2);
    }
}

#[test]
fn an_explicit_ppp_stays_with_a_warning_and_then_does_starve() {
    let machine = Machine::new(Model::Skylake);
    let first = machine.start(machine.sample("", SYSTEM).attr(), Scope::Everything);
    let second = machine.sample("cycles:ppp", Subject::Command);
    assert_eq!(second.events(), [("cycles:ppp", 3)]);
    assert_says(&second.notices, &["warning", "use :P"]);
    assert_eq!(machine.run([&first, &machine.start(second.attr(), TASK)]), [160, 0]);
    let finding = examine(&machine.host()).into_iter().find(|finding| finding.id == "precision").unwrap();
    assert_eq!(finding.verdict, Verdict::Limited);
    assert_says(&finding.detail, &["another program holds", "cycles:ppp"]);
}

#[test]
fn our_own_multiplexing_and_migration_never_lower_precision() {
    let user = Machine::new(Model::SapphireRapids).sample("cycles:P,branches:P,branch-misses:P", Subject::Command);
    assert_eq!(
        (user.events(), &user.notices[..]),
        (vec![("cycles:P", 3), ("branches:P", 3), ("branch-misses:P", 3)], "")
    );
    let user = Machine::new(Model::AlderLake).sample("", Subject::Command);
    assert_eq!((user.events(), &user.notices[..]), (vec![("cpu_core/cycles/P", 3), ("cpu_atom/cycles/P", 3)], ""));
}

#[test]
fn an_event_that_pebs_does_not_cover_is_not_made_precise() {
    let user = Machine::new(Model::Skylake).sample("cache-misses:P,branches:P", Subject::Command);
    assert_eq!(user.events(), [("cache-misses:P", 0), ("branches:P", 3)]);
}

#[test]
fn loads_on_sapphire_rapids_get_their_auxiliary_leader() {
    let (machine, data) =
        (Machine::new(Model::SapphireRapids), Sampling { fields: Field::DATA_SRC, ..Sampling::default() });
    for events in ["cpu/mem-loads,ldlat=30/P", "{cpu/mem-loads,ldlat=30/,mem-loads-aux}:P"] {
        let user = machine.try_sample(events, Subject::Command, &data).unwrap();
        let [aux, loads] = user.plan.events() else { panic!("{events}") };
        assert_eq!((aux.attr.config, aux.attr.sample_period, user.plan.groups()[0].members), (0x8203, 0, 2));
        assert_eq!((loads.attr.config, loads.attr.config1, loads.attr.precise_ip()), (0x1cd, 30, 2));
        assert_eq!(user.notices.contains("added cpu/mem-loads-aux/"), !events.starts_with('{'));
    }
    assert_eq!(machine.sample("mem-loads:P", Subject::Command).events(), [("mem-loads:P", 2)]);
    assert_says(&machine.try_sample("mem-loads:ppp", SYSTEM, &data).err().unwrap(), &["at that precision"]);
}

#[test]
fn top_down_shares_are_led_by_slots() {
    let machine = Machine::new(Model::SapphireRapids);
    let (plan, notices) = machine.count("{cycles,topdown-retiring,topdown-fe-bound}").unwrap();
    let names: Vec<_> =
        plan.counters().iter().map(|counter| (&counter.name[..], counter.unsupported.is_none())).collect();
    assert_eq!(names, [("slots", true), ("cycles", true), ("topdown-retiring", true), ("topdown-fe-bound", true)]);
    assert_says(&notices, &["added slots"]);

    let user = machine.sample("{cycles,topdown-retiring}:S", SYSTEM);
    let periods: Vec<_> = user.plan.events()[..3].iter().map(|event| event.attr.sample_period).collect();
    assert_eq!(periods, [0, 4000, 0]);
    assert_says(&machine.refusal("topdown-retiring", SYSTEM), &["only counted", ":S"]);
}

#[test]
fn a_group_that_cannot_fit_is_explained_and_a_weak_one_split() {
    let (machine, group) = (Machine::new(Model::SapphireRapids), "{cycles,r1d0,r2d0,branches,r4d0,r8d0,r10d0}");
    let error = machine.count(group).unwrap_err();
    assert_says(&error, &["r1d0, r2d0, r4d0, r8d0 and r10d0 need 5 counters", "general counters 0-3", ":W"]);
    let (plan, notices) = machine.count(&format!("{group}:W")).unwrap();
    assert_eq!((plan.counters().len(), plan.counters().iter().filter(|counter| !counter.is_member).count()), (7, 2));
    assert_says(&notices, &["was split"]);
}

#[test]
fn the_watchdog_is_blamed_only_if_the_group_really_never_runs() {
    let (machine, full) = (Machine::new(Model::Skylake), "{cycles,rc4,rc5,r4f2e,r412e}");
    machine.write("proc/sys/kernel/nmi_watchdog", "1");
    assert!(machine.count(full).is_ok());
    let _watchdog = machine.start(&Attr { flags: Flag::PINNED, ..Attr::default() }, Scope::Everything);
    assert_says(&machine.count(full).unwrap_err(), &["never run", "kernel.nmi_watchdog=0"]);
    let (plan, _) = machine.count(&format!("{full}:W")).unwrap();
    assert_eq!(plan.counters().iter().filter(|counter| !counter.is_member).count(), 2);
}

#[test]
fn doctor_counts_the_counters_that_others_hold() {
    let machine = Machine::new(Model::Skylake);
    let free = || examine(&machine.host()).into_iter().find(|finding| finding.id == "free_counters").unwrap();
    assert_eq!((free().verdict, &free().detail[..6]), (Verdict::Works, "4 of 4"));
    let _others = [4, 5].map(|config| machine.start(&Attr { config, ..Attr::default() }, Scope::Everything));
    assert_eq!(free().verdict, Verdict::Limited);
    assert_says(&free().detail, &["2 of 4", "another program"]);
}

#[test]
fn a_hybrid_machine_gets_a_group_for_each_kind_of_core() {
    let machine = Machine::new(Model::AlderLake);
    let user = machine.sample("{cycles,rc4}:u,mem-loads-aux", Subject::Command);
    let opened: Vec<_> =
        user.plan.events().iter().map(|event| (event.attr.kind, event.attr.config, event.cpus.len())).collect();
    let atom = u64::from(ATOM) << 32;
    assert_eq!(opened, [(0, 4 << 32, 2), (4, 0xc4, 2), (0, atom, 2), (ATOM, 0xc4, 2), (4, 0x8203, 2), (1, 9, 4)]);
    assert_eq!(user.notices, "");
    assert_says(&machine.sample("{cpu_core/cycles/,cpu_atom/cycles/}", SYSTEM).notices, &["regrouped"]);
    assert_says(&machine.refusal("cpu_core/cycles/", Subject::Cpus(Some(vec![3]))), &["none of the CPUs"]);
}

#[test]
fn time_on_the_other_kind_of_core_is_not_multiplexing() {
    let machine = Machine::new(Model::AlderLake);
    let (host, (plan, _)) = (machine.host(), machine.count("cycles").unwrap());
    let counters = Counters::open(&host, &plan, Some(0), &mut |_| ()).unwrap();
    counters.start().unwrap();
    for (cpu, time) in [(0, 3), (1, 3), (3, 2)] {
        machine.kernel.keep_busy(Some(cpu), Duration::from_millis(time));
    }
    let readings: Vec<_> =
        counters.read().unwrap().into_values().map(|reading| (reading.scaled(), reading.enabled)).collect();
    assert_eq!(readings, [(6_000_000, 6_000_000), (2_000_000, 2_000_000)]);
}
