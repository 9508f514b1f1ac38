//! IBS, by the rules of three kernels.

use tachy_format::{AttrFlags as Flag, SampleType as Field};
use tachy_kernel::{Sampling, Scope, Subject};

use crate::machine::{Machine, SYSTEM, assert_says};
use crate::rules::{Linux, Model};

const KERNELS: [Linux; 3] = [Linux::V6_1, Linux::V6_12, Linux::V7_2];

#[test]
fn ibs_keeps_its_weights_and_has_no_exclude_bits() {
    let sampling = Sampling { fields: Field::WEIGHT | Field::DATA_SRC, ..Sampling::default() };
    let weight = if cfg!(target_arch = "x86_64") { Field::WEIGHT_STRUCT } else { Field::WEIGHT };
    for linux in KERNELS {
        let user = Machine::new(Model::Zen4(linux)).try_sample("ibs_op/cnt_ctl=1/", SYSTEM, &sampling).unwrap();
        assert!(user.attr().sample_type.contains(weight) && !user.attr().flags.contains(Flag::EXCLUDE_GUEST));
        assert_eq!((user.attr().config, &user.notices[..]), (1 << 19, ""));
    }
}

#[test]
fn the_default_goes_to_ibs_where_the_kernel_lets_it() {
    for linux in KERNELS {
        let machine = Machine::new(Model::Zen4(linux));
        assert_eq!(machine.sample("", SYSTEM).events(), [("cycles:P", 2)]);
        assert_eq!(machine.sample("instructions:P", SYSTEM).events(), [("instructions:P", 0)]);
        assert_says(&machine.refusal("cycles:ppp", SYSTEM), &["at that precision", "use :P"]);
        let user = machine.sample("", Subject::Command);
        if linux == Linux::V6_1 {
            assert_eq!(user.events(), [("cycles:P", 0)]);
            assert_says(&user.notices, &["cycles:P is not precise", "ibs_op watches only whole CPUs", "-a"]);
            assert_says(&machine.refusal("ibs_op//", Subject::Command), &["only whole CPUs", "-a"]);
        } else {
            assert_eq!((user.events(), &user.notices[..]), (vec![("cycles:P", 2)], ""));
        }
    }
}

#[test]
fn a_normal_user_gets_ibs_only_with_the_software_filter() {
    let old = Machine::for_user(Model::Zen4(Linux::V6_12), false);
    let user = old.sample("", Subject::Command);
    assert_eq!(user.events(), [("cycles:Pu", 0)]);
    assert_says(&user.notices, &["not precise", "ibs_op cannot leave out the kernel", "perf_event_paranoid=1"]);
    assert_says(&old.refusal("ibs_op//", Subject::Command), &["cannot leave out the kernel", "perf_event_paranoid=1"]);

    let new = Machine::for_user(Model::Zen4(Linux::V7_2), false);
    for events in ["cycles:P", "ibs_op//,faults"] {
        let user = new.sample(events, Subject::Command);
        assert!(user.attr().config2 == 1 && user.attr().flags.contains(Flag::EXCLUDE_KERNEL), "{events}");
        assert_eq!(user.notices.matches("swfilt").count(), 1);
        assert!(user.plan.events()[1..].iter().all(|other| other.attr.config2 == 0));
    }
}

#[test]
fn what_the_user_named_is_never_dropped() {
    for linux in KERNELS {
        let machine = Machine::new(Model::Zen4(linux));
        assert_says(&machine.refusal("ibs_op//H", SYSTEM), &["ibs_op cannot leave out", "leave out the modifiers"]);
        assert_says(&machine.refusal("{ibs_op//,cycles:pp}", SYSTEM), &["both need ibs_op"]);
        assert_eq!(machine.try_sample("ibs_op//u", SYSTEM, &Sampling::default()).is_ok(), linux == Linux::V7_2);
    }
}

#[test]
fn a_second_user_of_ibs_steps_down_to_an_ordinary_counter() {
    let machine = Machine::new(Model::Zen4(Linux::V7_2));
    let first = machine.start(machine.sample("", SYSTEM).attr(), Scope::Everything);
    let second = machine.sample("cycles:Pu", SYSTEM);
    assert_eq!((second.attr().precise_ip(), second.attr().config2), (0, 0));
    assert_says(&second.notices, &["holds the counter for :pp", "no precision"]);
    assert_eq!(machine.run([&first, &machine.start(second.attr(), Scope::Everything)]), [160, 160]);
}

#[test]
fn counting_goes_on_without_what_only_samples_and_msr_loses_nothing() {
    let (plan, notices) = Machine::new(Model::Zen4(Linux::V6_12)).count("ibs_op//,msr/tsc/,cycles:P").unwrap();
    let [ibs, tsc, cycles] = plan.counters() else { panic!() };
    assert_says(ibs.unsupported.as_ref().unwrap(), &["only samples", "tachy record"]);
    assert!(tsc.unsupported.is_none() && tsc.attr.flags == cycles.attr.flags && notices.is_empty());
}
