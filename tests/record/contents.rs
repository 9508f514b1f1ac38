//! What recordings hold.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use tachy_format::record::FileIdentity;
use tachy_format::{Context, Record, RecordKind};
use tachy_symbols::{Loader, Request, build_id_of};

use crate::support::{FAULTS, Folder, Recorded, pages, succeeded};

/// The workload's functions at these addresses.
pub fn functions(recorded: &Recorded, addresses: impl Iterator<Item = u64>) -> Vec<String> {
    let mmap = recorded.mappings().find(|mmap| mmap.path.ends_with(b"/workload") && !mmap.is_data).unwrap();
    let request = Request::File { path: Path::new(OsStr::from_bytes(mmap.path)), build_id: None };
    let binary = Loader::new(Default::default(), Default::default()).load(request).unwrap();
    let inside = addresses.filter(|address| (mmap.start..mmap.start + mmap.length).contains(address));
    inside.filter_map(|ip| Some(binary.name(binary.symbol_at(ip - mmap.start + mmap.offset)?.id).to_string())).collect()
}

pub fn assert_split(recorded: &Recorded) {
    let leaves = functions(recorded, recorded.samples().map(|sample| sample.ip));
    for (function, expected) in [("sixty", 0.6), ("thirty", 0.3), ("ten", 0.1)] {
        let share = leaves.iter().filter(|name| *name == function).count() as f64 / leaves.len() as f64;
        assert!((share - expected).abs() < 0.06, "{function} has {share} of {} samples", leaves.len());
    }
}

#[test]
fn a_known_split_of_time_is_sampled_with_its_callers() {
    let folder = Folder::new();
    let (recorded, messages) = folder.recorded("-g ./workload split 600");
    assert_split(&recorded);
    let samples = recorded.samples().count();
    assert!(messages.contains(&format!("wrote {samples} samples")), "{messages}");
    let callers = recorded.samples().filter_map(|sample| {
        let mut user_frames = sample.callchain.iter().skip_while(|word| *word != Context::USER);
        user_frames.nth(2)
    });
    assert!(functions(&recorded, callers).iter().filter(|name| *name == "main").count() > samples * 8 / 10);
    let times = || recorded.samples().filter_map(|sample| sample.time);
    assert_eq!(recorded.header.features.sample_times, times().min().zip(times().max()));
}

#[test]
fn records_survive_many_trips_around_a_small_ring() {
    let folder = Folder::new();
    let (recorded, messages) = folder.recorded(&format!("{FAULTS} -z -m 8 ./workload touch 20000"));
    let lost = |record| if let Record::Lost { count, .. } | Record::LostSamples(count) = record { count } else { 0 };
    let touched = recorded.touched();
    assert!(touched.is_sorted_by(|a, b| a < b) && touched.iter().all(|slot| *slot < 20000));
    assert!(touched.len() as u64 + recorded.records().map(lost).sum::<u64>() >= 20000 || messages.contains("lost"));
    assert!(recorded.header.features.compression.is_some() && messages.contains("compressed from"), "{messages}");
}

#[test]
fn losses_at_the_very_end_are_reported() {
    let folder = Folder::new();
    let (recorded, messages) = folder.recorded(&format!("{FAULTS} -m 1 ./workload flood 5000"));
    assert!(messages.contains("lost") && messages.contains("raise -m"), "{messages}");
    if recorded.attr().read_format.contains(tachy_format::ReadFormat::LOST) {
        let counts = recorded.records().map(|record| if let Record::LostSamples(count) = record { count } else { 0 });
        let lost: u64 = counts.sum();
        assert!((5000..5300).contains(&(lost + recorded.touched().len() as u64)), "{lost} lost");
        assert!(messages.contains(&format!("lost {lost} records")), "{messages}");
    }
}

#[test]
fn a_delay_skips_samples_but_no_mapping() {
    let folder = Folder::new();
    let (recorded, _) = folder.recorded(&format!("{FAULTS} -D 700 ./workload late 1400"));
    assert_eq!(recorded.touched(), pages(10..20));
    assert!(functions(&recorded, recorded.samples().map(|sample| sample.ip)).contains(&"touch".into()));
}

#[test]
fn a_period_thins_software_events_out() {
    let (recorded, _) = Folder::new().recorded("-e page-faults:u -c 100 -d --per-thread ./workload touch 3000");
    assert_eq!(recorded.touched().len(), 30);
}

#[test]
fn switches_are_recorded() {
    let (recorded, _) = Folder::new().recorded("--switch-events ./workload late 10");
    assert!(recorded.count(RecordKind::SWITCH) >= 2);
}

#[test]
fn a_leader_samples_its_members_values() {
    let (recorded, _) = Folder::new().recorded("-e '{faults,minor-faults}:uS' -c 1 -d -i ./workload touch 100");
    assert_eq!(recorded.touched(), pages(0..100));
    assert!(recorded.samples().all(|sample| sample.counters.values().count() == 2));
    assert_eq!(recorded.header.features.groups[0].members, 2);
}

#[test]
fn the_header_describes_the_machine() {
    let folder = Folder::new();
    let (recorded, _) = folder.recorded("-k monotonic true");
    let features = &recorded.header.features;
    succeeded(&mut folder.shell("uname -n -r -m >uname"));
    let names = [&features.hostname, &features.os_release, &features.arch].map(|name| name.clone().unwrap());
    assert_eq!(names.join(" "), folder.text("uname").trim());
    assert_eq!(features.command_line[1..], ["record", "-k", "monotonic", "true"]);
    assert!(features.pmu_mappings.contains(&(1, "software".into())));
    let (counts, topology) = (features.cpu_counts.unwrap(), features.cpu_topology.as_ref().unwrap());
    assert_eq!(topology.cpus.len(), counts.available as usize);
    // Tasks and mappings are reported under ids of their own.
    assert_eq!(recorded.header.events()[0].ids.len(), 2 * counts.online as usize);
    assert!(features.total_memory_kb > Some(0) && features.cpuid.is_some());
    assert_eq!(features.clock.unwrap().clockid, 1);
}

fn ids_of_workload(recorded: &Recorded) -> Vec<Vec<u8>> {
    let mappings = recorded.mappings().filter(|mmap| mmap.path.starts_with(b"/") && !mmap.is_data);
    let ours = mappings.filter(|mmap| String::from_utf8_lossy(mmap.path).contains("/workload"));
    ours.filter_map(|mmap| if let FileIdentity::BuildId(id) = mmap.details?.file { Some(id.into()) } else { None })
        .collect()
}

#[test]
fn mappings_and_the_header_have_build_ids_unless_asked_not_to() {
    let folder = Folder::new();
    let id = build_id_of(&folder.path("workload")).unwrap().unwrap();
    let (recorded, _) = folder.recorded("./workload touch 1");
    assert_eq!(ids_of_workload(&recorded), std::slice::from_ref(&id));
    let listed = |name: &str| {
        let mut all = recorded.header.features.build_ids.iter();
        all.find(|entry| entry.path.ends_with(name.as_bytes())).map(|entry| entry.id.clone())
    };
    assert_eq!(listed("/workload"), Some(id));
    assert_eq!(listed("[kernel.kallsyms]"), tachy_symbols::running_kernel_build_id());
    assert_eq!(listed("[vdso]"), tachy_symbols::own_vdso_build_id());

    let (recorded, _) = folder.recorded("-B ./workload touch 1");
    assert!(recorded.header.features.build_ids.is_empty() && ids_of_workload(&recorded).is_empty());
}

#[test]
fn the_id_is_that_of_the_mapped_file_not_of_its_successor() {
    let folder = Folder::new();
    let id = build_id_of(&folder.path("workload")).unwrap().unwrap();
    let target = folder.start("exec ./workload threads 1");
    succeeded(&mut folder.shell("rm workload; cp /bin/sh workload"));
    let (recorded, _) = folder.recorded(&format!("-p {} true", target.child.id()));
    assert_eq!(ids_of_workload(&recorded), [id]);
}
