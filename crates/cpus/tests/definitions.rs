//! Every event has a definition, and the data holds together.

use tachy_cpus::{Aspect, Core, Cpu, CpuId, Definition};
use tachy_format::event_name::{GENERIC_EVENTS, SOFTWARE_EVENTS, cache_events};

fn cpu(id: &str) -> Cpu {
    Cpu::of(Some(&CpuId::parse(id).unwrap()))
}

fn core(id: &str) -> Core {
    cpu(id).cores()[0].clone()
}

#[track_caller]
fn assert_whole(definition: &Definition, what: &str) {
    let text = format!("{definition:?}");
    assert!(
        definition.summary.len() > 10 && !definition.summary.ends_with('.') && !text.contains("{?}"),
        "{what}: {text}"
    );
}

#[test]
fn no_generic_cache_or_software_event_lacks_a_definition_on_any_core() {
    let caches: Vec<String> = cache_events().map(|(_, name)| name).collect();
    assert_eq!(caches.len(), 42);
    for core in Cpu::every_core() {
        for name in GENERIC_EVENTS.iter().copied().chain(caches.iter().map(String::as_str)) {
            let (what, event) = (format!("{name} on {}", core.name), core.event(name).unwrap());
            assert_whole(&event.definition, &what);
            assert_eq!(event.code, core.choices(name).first().and_then(|choice| choice.code), "{what}");
            core.choices(name).iter().for_each(|choice| assert_whole(&choice.definition, &what));
            match event.code {
                Some(_) => assert!(
                    [Aspect::Stage, Aspect::Frequency].iter().all(|aspect| event.definition.aspect(*aspect).is_some()),
                    "{what}"
                ),
                None => assert!(
                    event.definition.summary.contains(if core.is_known { "no event" } else { "not known" }),
                    "{what}"
                ),
            }
        }
        core.additions().iter().for_each(|addition| assert_whole(&addition.definition(), addition.name));
    }
    for name in
        SOFTWARE_EVENTS.into_iter().chain(["duration_time", "user_time", "system_time", "tracepoint", "watchpoint"])
    {
        assert_whole(&Definition::common(name).unwrap_or_default(), name);
    }
}

#[test]
fn events_of_caches_say_which_and_events_of_branches_say_whether_taken() {
    for core in Cpu::every_core() {
        let answers = |name: &str, aspects: &[Aspect]| {
            let is_answered =
                |choice: &tachy_cpus::Mapping| aspects.iter().all(|aspect| choice.definition.aspect(*aspect).is_some());
            assert!(core.choices(name).iter().all(is_answered), "{name} on {}", core.name);
        };
        for name in ["cache-references", "cache-misses", "L1-dcache-load-misses", "LLC-loads", "LLC-load-misses"] {
            answers(name, &[Aspect::Level, Aspect::Side, Aspect::Prefetches]);
        }
        ["branches", "branch-misses"].iter().for_each(|name| answers(name, &[Aspect::Branches]));
        ["cycles", "bus-cycles", "ref-cycles"].iter().for_each(|name| answers(name, &[Aspect::Clock]));
    }
}

#[test]
fn one_name_means_different_things() {
    for (id, name, code, aspect, word) in [
        ("GenuineIntel-6-4F-1", "cache-misses", 0x412e, Aspect::Level, "L3"),
        ("AuthenticAMD-25-1", "cache-misses", 0x964, Aspect::Level, "L2"),
        ("0x410fd0c0", "cache-misses", 0x3, Aspect::Level, "L1"),
        ("GenuineIntel-6-2A", "bus-cycles", 0x13c, Aspect::Clock, "100 MHz"),
        ("GenuineIntel-6-1A", "bus-cycles", 0x13c, Aspect::Clock, "133 MHz"),
        ("0x410fd0c0", "branch-misses", 0x10, Aspect::Stage, "speculative"),
        ("AuthenticAMD-25-11", "ref-cycles", 0x1_0000_0120, Aspect::Frequency, "no effect"),
    ] {
        let event = core(id).event(name).unwrap();
        assert_eq!(event.code.unwrap().config, code, "{name} on {id}");
        assert!(event.definition.aspect(aspect).unwrap().contains(word), "{name} on {id}: {:?}", event.definition);
    }
}

#[test]
fn a_core_does_not_inherit_what_the_kernel_dropped() {
    for (id, name) in [
        ("GenuineIntel-6-55", "stalled-cycles-backend"),
        ("GenuineIntel-6-3F", "stalled-cycles-frontend"),
        ("AuthenticAMD-26-2", "stalled-cycles-backend"),
    ] {
        assert!(core(id).choices(name).is_empty(), "{name} on {id}");
    }
}

#[test]
fn ratios_that_mean_nothing_are_known() {
    assert!(core("AuthenticAMD-23-31").ratio_warning("cache-misses", "cache-references").unwrap().is_meaningless);
    assert_eq!(core("GenuineIntel-6-55").ratio_warning("cache-misses", "cache-references"), None);
}

#[test]
fn every_model_has_cores_that_the_data_describes() {
    let described: Vec<_> = Cpu::every_core().into_iter().map(|core| core.name).collect();
    let x86 = [
        ("GenuineIntel", 6),
        ("AuthenticAMD", 16),
        ("AuthenticAMD", 21),
        ("AuthenticAMD", 23),
        ("AuthenticAMD", 25),
        ("AuthenticAMD", 26),
    ];
    for (vendor, family) in x86 {
        for model in 0..=0xff {
            let cpu = cpu(&format!("{vendor}-{family}-{model:X}"));
            assert!(cpu.cores().iter().all(|core| described.contains(&core.name)), "{}", cpu.name);
        }
    }
    let designs = |id| cpu(id).cores().iter().map(|core| (core.pmu, core.design, core.is_known)).collect::<Vec<_>>();
    assert_eq!(designs("genuineintel-6-bd-1"), [("cpu_core", "lion-cove", true), ("cpu_atom", "skymont", true)]);
    assert_eq!(designs("GenuineIntel-19-1"), [("cpu", "intel", false)]);
    assert_eq!(designs("SomeoneElse-1-1"), [("cpu", "unknown", false)]);
    assert!(
        ["", "Intel", "GenuineIntel-6", "GenuineIntel-6-XY", "410fd0c0"].iter().all(|text| CpuId::parse(text).is_err())
    );
}
