//! Events of PMUs: terms, aliases, wildcards and kinds of core.

use std::fs;

use tachy_events::{Catalogue, Error, Event, Sources};
use tempfile::TempDir;

const CORE: &str = "format/event=config:0-7,32-35 format/umask=config:8-15 format/inv=config:23 format/ldlat=config1:0-15 \
                    events/mem-loads=event=0xcd,umask=0x1,ldlat=3 events/instructions=event=0xc0 events/open=event=0x1,umask=?";
const BOX: &str =
    "cpumask=0,4 format/event=config:0-7 events/reads=event=0x4 events/reads.scale=6.25e-2 events/reads.unit=MiB";

/// Each PMU has files, written as `PATH=TEXT`.
fn machine(cpuid: &str, pmus: &[(&str, u32, &str)]) -> (TempDir, Catalogue) {
    let root = TempDir::new().unwrap();
    for (name, kind, files) in pmus {
        for (file, text) in format!("type={kind} {files}").split_whitespace().map(|file| file.split_once('=').unwrap())
        {
            let path = root.path().join("bus/event_source/devices").join(name).join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        }
    }
    let catalogue =
        Catalogue::new(&Sources { sysfs: Some(root.path().into()), cpuid: Some(cpuid.into()), tables: None });
    (root, catalogue.unwrap())
}

fn server() -> (TempDir, Catalogue) {
    let boxes = [
        ("uncore_imc_0", 20, BOX),
        ("uncore_imc_1", 21, BOX),
        ("uncore_imc_10", 22, BOX),
        ("uncore_imc_free_0", 23, "cpumask=0"),
    ];
    machine("GenuineIntel-6-6A-6", &[&[("cpu", 4, CORE)], &boxes[..]].concat())
}

fn events(catalogue: &Catalogue, text: &str) -> Vec<Event> {
    catalogue.resolve(text).unwrap().into_iter().flat_map(|group| group.events).collect()
}

fn encodings(catalogue: &Catalogue, text: &str) -> Vec<(u32, u64, u64)> {
    events(catalogue, text).iter().map(|event| (event.attr.kind, event.attr.config, event.attr.config1)).collect()
}

#[test]
fn a_value_that_fits_is_encoded_exactly() {
    let (_root, catalogue) = server();
    for (text, config, config1) in [
        ("cpu/mem-loads,ldlat=30/", 0x1cd, 30),
        ("cpu/ldlat=30,mem-loads/", 0x1cd, 30),
        ("MEM-LOADS/ldlat=0/pp", 0x1cd, 0),
        ("cpu/event=mem-loads,umask=2/", 0x2cd, 3),
        ("cpu/event=0x1a0,inv/", 0x1_0080_00a0, 0),
        (" cpu / event = 0x3c , config = 0x1ff /u ", 0x13c, 0),
        ("cpu/r1a8,ldlat=65535/", 0x1a8, 65535),
        ("open/umask=2/", 0x201, 0),
        ("cpu/instructions/", 0xc0, 0),
        ("mem-stores", 0x82d0, 0),
    ] {
        assert_eq!(encodings(&catalogue, text), [(4, config, config1)], "{text}");
    }
    assert_eq!(encodings(&catalogue, "instructions,cpu/cycles/,cpu/LLC-loads/"), [(0, 1, 0), (0, 0, 0), (3, 2, 0)]);
}

#[test]
fn a_mistake_has_a_column_and_the_nearest_name() {
    let (_root, catalogue) = server();
    for (text, rest, message) in [
        ("cpu/event=0x1000/", "0x1000/", "maximum is 4095"),
        ("cycles,cpu/ldlat=65536/", "65536/", "does not fit ldlat"),
        ("cpu/inv=2/", "2/", "does not fit inv"),
        ("cpu/event=3x/", "3x/", "not a decimal"),
        ("cpu/mem-load/", "mem-load/", "did you mean mem-loads?"),
        ("cpuu/event=1/", "cpuu/event=1/", "did you mean cpu?"),
        ("{cycles,raeds}", "raeds}", "did you mean reads?"),
        ("cpu/event=1", "", "closing slash"),
        ("cpu", "cpu", "is a PMU"),
        ("open", "open", "umask needs a value"),
        ("cycles/umask=1/", "umask=1/", "only an event that is written as PMU/TERMS/"),
        ("cpu/cycles,umask=1/", "umask=1/", "generic event takes none"),
        ("mem-loads:z", "z", "not a modifier"),
        ("mem:0x10:wx", "x", "the access is"),
        ("mem:0x10/9", "9", "1 to 8 bytes"),
        ("cycles:W", "W", "whole group"),
    ] {
        let error = catalogue.resolve(text).unwrap_err();
        let (Error::Syntax { place, .. } | Error::Unknown { place, .. }) = &error else { panic!("{text}: {error}") };
        assert!(&*place.after == rest && error.to_string().contains(message), "{text}: {error}, at {place}");
    }
}

#[test]
fn a_wildcard_gives_each_copy_on_its_own_cpus() {
    let (_root, catalogue) = server();
    let kinds = |text| events(&catalogue, text).iter().map(|event| event.attr.kind).collect::<Vec<_>>();
    for text in ["reads", "imc/reads/", "uncore_imc/event=4/", "uncore_imc_*/reads/"] {
        assert_eq!(kinds(text), [20, 21, 22], "{text}");
    }
    assert_eq!([kinds("imc_1/reads/"), kinds("uncore_imc_?/reads/")], [vec![21], vec![20, 21]]);
    let groups = catalogue.resolve("{imc/reads/,imc/event=5/}").unwrap();
    assert!(groups.len() == 3 && groups.iter().all(|group| group.events.len() == 2 && group.cpus == Some(vec![0, 4])));
    let reads = &groups[1].events[0];
    assert_eq!((reads.unit.scale, &reads.unit.name[..], reads.was_regrouped()), (Some(0.0625), "MiB", false));
    assert_eq!(reads.name_with_pmu(), "uncore_imc_1/reads/");
    let mixed = catalogue.resolve("{cycles,imc_0/reads/,faults,instructions}").unwrap();
    assert_eq!(mixed.iter().map(|group| group.events.len()).collect::<Vec<_>>(), [2, 1, 1]);
    assert!(mixed[0].events[0].was_regrouped());
}

#[test]
fn a_hybrid_cpu_names_its_copies_as_perf_does() {
    let cores =
        [("cpu_core", 4, &format!("cpus=0-1 {CORE}")[..]), ("cpu_atom", 10, "cpus=2-3 format/event=config:0-7")];
    let (_root, catalogue) = machine("GenuineIntel-6-97-2", &cores);
    let names = |text| events(&catalogue, text).iter().map(Event::name).collect::<Vec<_>>();
    assert_eq!(names("cycles:u,faults"), ["cpu_core/cycles/u", "cpu_atom/cycles/u", "faults"]);
    assert_eq!(names("cycles/period=5/"), ["cpu_core/cycles,period=5/", "cpu_atom/cycles,period=5/"]);
    assert_eq!(names("cpu/event=1/k"), ["cpu_core/event=1/k", "cpu_atom/event=1/k"]);
    assert_eq!(encodings(&catalogue, "cpu_atom/cycles/,r3c"), [(0, 10 << 32, 0), (4, 0x3c, 0), (10, 0x3c, 0)]);
}

#[test]
fn a_built_in_event_that_the_kernel_would_not_count_is_known_to_be_absent() {
    let (_root, catalogue) = server();
    let is_absent = |text| catalogue.absence(&events(&catalogue, text)[0]).is_some();
    assert_eq!(["topdown-retiring", "slots", "mem-stores", "r400"].map(is_absent), [true, true, false, false]);
}
