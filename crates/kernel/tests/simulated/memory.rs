//! The attributes that sample loads and stores, on each family of CPUs.

use tachy_format::{Attr, AttrFlags as Flag, Operation, SampleType as Field};
use tachy_kernel::{
    CallGraph, Configuration, MemoryRequest, MemorySampling, NoticeLog, Rate, Sampling, Scope, Subject, Tagging, Target,
};

use crate::machine::{Machine, SYSTEM, Sampler, assert_says};
use crate::rules::{ATOM, IBS, Linux, Model, SPE};

const USUAL: MemoryRequest = MemoryRequest { operations: None, min_latency: None, l3_misses_only: false };
const STORES: MemoryRequest = MemoryRequest { operations: Some(Operation::STORE), ..USUAL };
const WEIGHT: Field = if cfg!(target_arch = "x86_64") { Field::WEIGHT_STRUCT } else { Field::WEIGHT };
const AFTER_5_10: Field = Field::WEIGHT_STRUCT.union(Field::DATA_PAGE_SIZE).union(Field::CODE_PAGE_SIZE);

fn slower_than(cycles: u32) -> MemoryRequest {
    MemoryRequest { min_latency: Some(cycles), ..USUAL }
}

impl Machine {
    fn sample_memory_with(
        &self,
        subject: Subject,
        request: MemoryRequest,
        mut sampling: Sampling,
    ) -> Result<Sampler, String> {
        let (host, target) = (self.host(), Target { subject: subject.clone(), ..Target::default() });
        let hardware = MemorySampling::find(&host, &target).unwrap().map_err(|error| format!("none: {error}"))?;
        let events = hardware.events(&host, request, &target).map_err(|error| error.to_string())?;
        MemorySampling::add_fields(&mut sampling);
        self.try_sample(&events.join(","), subject, &sampling)
    }

    fn sample_memory(&self, request: MemoryRequest) -> Result<Sampler, String> {
        self.sample_memory_with(Subject::Command, request, Sampling::default())
    }

    #[track_caller]
    fn memory_refusal(&self, request: MemoryRequest) -> String {
        self.sample_memory(request).err().expect("it opened")
    }
}

fn attrs(sampler: &Sampler) -> impl Iterator<Item = &Attr> {
    sampler.plan.events().iter().map(|event| &event.attr).filter(|attr| !attr.is_dummy())
}

/// Each event's PMU, code, threshold and precision.
fn codes(sampler: &Sampler) -> Vec<(u32, u64, u64, u8)> {
    attrs(sampler).map(|attr| (attr.kind, attr.config, attr.config1, attr.precise_ip())).collect()
}

#[test]
fn each_intel_core_gets_its_events_for_any_user_on_any_kernel() {
    let (aux, loads, stores) = ((4, 0x8203, 0, 0), (4, 0x1cd, 30, 2), (4, 0x2cd, 0, 3));
    let (haswell, atom) = ([(4, 0x1cd, 30, 3), (4, 0x82d0, 0, 3)], [(ATOM, 0x5d0, 30, 3), (ATOM, 0x6d0, 0, 3)]);
    let families: [(Model, &[_]); 7] = [
        (Model::Nehalem, &[(4, 0x100b, 30, 2)]),
        (Model::SandyBridge, &[loads, (4, 0x2cd, 0, 2)]),
        (Model::Skylake, &haswell),
        (Model::IceLake, &haswell),
        (Model::SapphireRapids, &[aux, loads, stores]),
        (Model::AlderLake, &[aux, loads, stores, (ATOM, 0x5d0, 30, 2), atom[1]]),
        (Model::LunarLake, &[loads, stores, (ATOM, 0x5d0, 30, 2), atom[1]]),
    ];
    for (model, expected) in families {
        for (is_root, is_old) in [(true, false), (true, true), (false, false), (false, true)] {
            let mut machine = Machine::for_user(model, is_root);
            machine.kernel.unknown_fields.set(AFTER_5_10, is_old);
            let user = machine.sample_memory(USUAL).unwrap();
            assert_eq!(codes(&user), expected, "{model:?}");
            let mut fields =
                Field::IP | Field::TID | Field::TIME | Field::PERIOD | Field::CPU | Field::ADDR | Field::DATA_SRC;
            fields |= if is_old { Field::WEIGHT } else { WEIGHT | Field::DATA_PAGE_SIZE };
            fields.set(Field::PHYS_ADDR, is_root);
            for attr in attrs(&user) {
                assert_eq!(attr.sample_type - Field::IDENTIFIER, fields, "{model:?}");
                assert_eq!(attr.flags.contains(Flag::EXCLUDE_KERNEL), !is_root);
                assert_eq!(attr.sample_period, if attr.config == aux.1 { 0 } else { 4000 });
            }
            assert!(user.plan.events().iter().any(|event| event.attr.flags.contains(Flag::MMAP_DATA)));
            assert_eq!(user.notices.contains("physical addresses are left out"), !is_root);
            assert_eq!(user.notices.contains("page sizes are left out"), is_old);
            assert_eq!(
                user.notices.lines().count(),
                2 * usize::from(!is_root) + usize::from(is_old),
                "{}",
                user.notices
            );
        }
    }
}

#[test]
fn pebs_takes_a_threshold_and_a_kind_of_access_where_it_has_them() {
    let machine = Machine::new(Model::SapphireRapids);
    let loads = machine.sample_memory(MemoryRequest { operations: Some(Operation::LOAD), ..slower_than(200) }).unwrap();
    assert_eq!(loads.events(), [("cpu/mem-loads-aux/", 0), ("cpu/mem-loads,ldlat=200/P", 2)]);
    assert_eq!(codes(&machine.sample_memory(STORES).unwrap()), [(4, 0x2cd, 0, 3)]);
    assert_says(&machine.memory_refusal(slower_than(70_000)), &["at most 65535"]);
    assert_says(&machine.memory_refusal(MemoryRequest { min_latency: Some(50), ..STORES }), &["only to loads"]);
    assert_says(&machine.memory_refusal(MemoryRequest { l3_misses_only: true, ..USUAL }), &["Zen 4"]);
    assert_says(&Machine::new(Model::Nehalem).memory_refusal(STORES), &["only loads", "-t load"]);
    assert_says(&Machine::new(Model::VirtualSkylake).memory_refusal(USUAL), &["none: ", "no precise sampling"]);

    let small_cores = Subject::Cpus(Some(vec![2, 3]));
    let user = Machine::new(Model::AlderLake).sample_memory_with(small_cores, STORES, Sampling::default()).unwrap();
    assert_eq!(codes(&user), [(ATOM, 0x6d0, 0, 3)]);
}

#[test]
fn a_field_that_was_asked_for_is_never_left_out() {
    let mut machine = Machine::for_user(Model::Skylake, false);
    machine.kernel.unknown_fields = AFTER_5_10;
    for (fields, cause) in [(Field::PHYS_ADDR, "perf_event_paranoid"), (Field::CODE_PAGE_SIZE, "Linux 5.11")] {
        let refused = machine.sample_memory_with(Subject::Command, USUAL, Sampling { fields, ..Sampling::default() });
        assert_says(&refused.err().unwrap(), &["cannot record", cause]);
    }
}

#[test]
fn a_second_user_of_the_one_counter_keeps_pebs_and_is_warned() {
    let machine = Machine::new(Model::SapphireRapids);
    let _first = machine.start(machine.sample("", SYSTEM).attr(), Scope::Everything);
    let second = machine.sample_memory(STORES).unwrap();
    assert_eq!(codes(&second), [(4, 0x2cd, 0, 3)]);
    assert_says(&second.notices, &["another program holds the counter"]);
}

#[test]
fn ibs_is_used_by_whoever_the_kernel_lets() {
    for model in [Model::Zen3, Model::Zen4, Model::Zen5] {
        for linux in [Linux::V6_1, Linux::V6_12, Linux::V7_2] {
            let (root, normal) = (Machine::new(model(linux)), Machine::for_user(model(linux), false));
            let all = root.sample_memory_with(SYSTEM, USUAL, Sampling::default()).unwrap();
            assert_eq!((codes(&all), all.attr().config2, &all.notices[..]), (vec![(IBS, 0, 0, 0)], 0, ""));
            assert!(all.attr().sample_type.contains(WEIGHT | Field::DATA_SRC | Field::ADDR | Field::PHYS_ADDR));
            match linux {
                Linux::V6_1 => assert_says(&root.memory_refusal(USUAL), &["none: ", "only whole CPUs", "-a"]),
                _ => assert_eq!(root.sample_memory(USUAL).unwrap().events(), [("ibs_op//", 0)]),
            }
            if linux == Linux::V7_2 {
                let user = normal.sample_memory(USUAL).unwrap();
                assert_eq!((user.events(), user.attr().config2), (vec![("ibs_op//u", 0)], 1));
            } else {
                assert_says(&normal.memory_refusal(USUAL), &["none: ", "cannot leave out the kernel", "paranoid=1"]);
            }
        }
    }
}

#[test]
fn ibs_filters_where_it_can_and_takes_only_some_periods() {
    let [zen3, zen4, zen5] = [Model::Zen3, Model::Zen4, Model::Zen5].map(|model| Machine::new(model(Linux::V7_2)));
    let misses = MemoryRequest { l3_misses_only: true, ..USUAL };
    assert_says(&zen3.memory_refusal(misses), &["Zen 4"]);
    assert_eq!(codes(&zen4.sample_memory(misses).unwrap()), [(IBS, 1 << 16, 0, 0)]);
    assert_says(&zen4.memory_refusal(slower_than(256)), &["Zen 5"]);
    assert_says(&Machine::new(Model::Zen5(Linux::V6_12)).memory_refusal(slower_than(256)), &["Linux 6.15"]);
    let slow = zen5.sample_memory(slower_than(256)).unwrap();
    assert_eq!((slow.events(), slow.attr().config1), (vec![("ibs_op/ldlat=256/", 0)], 256));
    assert_says(&zen5.memory_refusal(slower_than(30)), &["multiples of 128"]);
    assert_says(&zen5.memory_refusal(STORES), &["every kind", "mem report -t"]);
    for (asked, taken) in [(1, 144), (100_001, 100_000), (65_536, 65_536)] {
        let user = zen4
            .sample_memory_with(SYSTEM, USUAL, Sampling { rate: Rate::Period(asked), ..Sampling::default() })
            .unwrap();
        assert_eq!((user.attr().sample_period, user.notices.contains("nearest period")), (taken, asked != taken));
    }
}

#[test]
fn spe_takes_filters_and_a_period() {
    let (common, loads, stores) = (1 | 1 << 16, 1 << 33, 1 << 34);
    for is_root in [true, false] {
        let machine = Machine::for_user(Model::NeoverseN1, is_root);
        let (user, physical) = (machine.sample_memory(USUAL).unwrap(), u64::from(is_root) << 1);
        let [spe, tracker] = user.plan.events() else { panic!() };
        assert_eq!((spe.attr.kind, spe.attr.config, spe.attr.config2), (SPE, common | physical | loads | stores, 30));
        assert_eq!((spe.attr.sample_period, spe.attr.flags.contains(Flag::FREQ)), (32_768, false));
        assert!(tracker.attr.flags.contains(Flag::MMAP_DATA) && spe.name.contains("min_latency=30"));
        assert_says(&user.notices, &["page sizes are left out: SPE"]);
        let user = machine.sample_memory(STORES).unwrap();
        assert_eq!((user.attr().config, user.attr().config2), (common | physical | stores, 0));
    }
    let machine = Machine::new(Model::NeoverseN1);
    let at = |rate| machine.sample_memory_with(SYSTEM, USUAL, Sampling { rate, ..Sampling::default() });
    for (asked, taken) in [(1, 1024), (5000, 4864), (1 << 40, 0xffff_ff00)] {
        assert_eq!(at(Rate::Period(asked)).unwrap().attr().sample_period, taken);
    }
    assert_says(&at(Rate::Frequency(99)).err().unwrap(), &["not a frequency", "-c"]);
    assert_says(&machine.memory_refusal(slower_than(5000)), &["at most 4095"]);
    let stacks = Sampling { call_graph: Some(CallGraph::FramePointers(None)), ..Sampling::default() };
    assert_says(&machine.sample_memory_with(SYSTEM, USUAL, stacks).err().unwrap(), &["no call stacks"]);
    assert_says(&machine.refusal("arm_spe_0/load_filter=1/,arm_spe_0//", SYSTEM), &["several SPE events"]);
}

#[test]
fn physical_addresses_bring_the_nodes_that_they_are_in() {
    for is_root in [true, false] {
        let machine = Machine::for_user(Model::Skylake, is_root);
        machine.write("sys/devices/system/memory/block_size_bytes", "8000000");
        machine.write("sys/devices/system/node/online", "0-1");
        for entry in ["node0/memory0", "node0/memory2", "node0/memory_failure", "node1/memory65"] {
            machine.write(&format!("sys/devices/system/node/{entry}"), "");
        }
        let (host, user, mut features) = (machine.host(), machine.sample_memory(USUAL).unwrap(), Default::default());
        let configuration =
            Configuration::read(&host, &Tagging { omit_settings: true, ..Tagging::default() }, &Target::default());
        configuration.describe(&host, &user.plan.opened(), &NoticeLog::default(), &mut features);
        let found = features.memory_topology.map(|memory| {
            (memory.block_size, Vec::from_iter(memory.nodes.into_iter().map(|node| (node.block_count, node.blocks))))
        });
        assert_eq!(found, is_root.then(|| (128 << 20, vec![(3, vec![0b101]), (66, vec![0, 0b10])])));
    }
}
