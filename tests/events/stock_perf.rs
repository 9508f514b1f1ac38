//! Our encodings against those of perf 6.12, for machines that are stood in.

use crate::support::{TACHY, User, required};

const BROADWELL: &str = "GenuineIntel-6-4F-1";

fn broadwell() -> User {
    let mut user = User::on(BROADWELL);
    user.sysfs = Some(required("TACHY_CORPUS").join("sysfs-broadwell-ep"));
    user
}

/// The names for which the tools differ. Events go in batches, and a batch that differs is halved.
fn differing(user: &User, names: &[String]) -> Vec<String> {
    let list = names.join(",");
    let [ours, perfs] = [TACHY.into(), required("TACHY_PERF_6_12")].map(|tool| user.encoded_by(tool, &list));
    // perf tries a timer for itself when cycles do not open.
    let perfs = perfs.into_iter().filter(|encoding| encoding[0] != 1 || ours.contains(encoding)).collect();
    match names {
        _ if !ours.is_empty() && ours == perfs => Vec::new(),
        [name] => vec![format!("{name}: {ours:x?}, perf {perfs:x?}")],
        _ => names.chunks(names.len().div_ceil(2)).flat_map(|half| differing(user, half)).collect(),
    }
}

#[track_caller]
fn assert_same(user: &User, names: &[String], at_least: usize) {
    assert!(names.len() >= at_least, "only {} events", names.len());
    let differences: Vec<_> = names.chunks(25).flat_map(|batch| differing(user, batch)).collect();
    assert!(differences.is_empty(), "{} of {}:\n{}", differences.len(), names.len(), differences.join("\n"));
    println!("{} events agree", names.len());
}

/// The imported events that perf has for this machine. Asking perf means that we can leave none out.
fn perfs_table(user: &User) -> Vec<String> {
    user.tachy(&format!("events import {}", required("TACHY_LINUX_SOURCE").display())).ok();
    let listed =
        crate::support::run(&mut user.command(required("TACHY_PERF_6_12"), "list --json --deprecated pmu")).json();
    let events = listed.as_array().unwrap().iter().filter(|event| event["Topic"].is_string());
    let mut names: Vec<String> = events.filter_map(|event| event["EventName"].as_str()).map(Into::into).collect();
    names.dedup();
    names
}

#[test]
#[ignore = "needs perf 6.12 and the corpus"]
fn every_alias_of_a_real_sysfs() {
    let user = broadwell();
    let mut names = Vec::new();
    for pmu in std::fs::read_dir(user.sysfs.as_ref().unwrap().join("bus/event_source/devices")).unwrap().flatten() {
        let aliases = std::fs::read_dir(pmu.path().join("events")).into_iter().flatten().flatten();
        let aliases =
            aliases.map(|alias| alias.file_name().into_string().unwrap()).filter(|alias| !alias.contains('.'));
        names.extend(aliases.flat_map(|alias| [format!("{}/{alias}/", pmu.file_name().display()), alias]));
    }
    assert_same(&user, &names, 100);
}

#[test]
#[ignore = "needs perf 6.12 and the corpus"]
fn every_form_of_the_grammar() {
    let forms = "L1-dcache-load-misses l1d-miss dTLB-stores LLC-prefetch-misses branch-loads r1a8 r1a8:u cpu/r1a8/ cpu/config=0x1a8,config1=5/ \
                 cpu/event=0xa8,umask=1,cmask=3,inv,edge/k cpu/event=mem-stores/ cpu/branches/ cpu/L1-dcache-loads/ imc/cas_count_read/ \
                 uncore_imc_*/cas_count_write/ uncore_cbox/event=0x35,umask=3,filter_opc=0x182/ instructions/period=5,name=x/ 4:0x3c \
                 mem:0x1000 mem:4096/8:w mem:0x1000:x tx-start/cmask=1/";
    assert_same(&broadwell(), &forms.split_whitespace().map(Into::into).collect::<Vec<_>>(), 20);
}

#[test]
#[ignore = "needs perf 6.12, the corpus and Linux's source"]
fn broadwells_imported_table() {
    let user = broadwell();
    assert_same(&user, &perfs_table(&user), 1000);
}

#[test]
#[ignore = "needs perf 6.12 and Linux's source"]
fn zen_4s_imported_table() {
    let mut user = User::on("AuthenticAMD-25-11-1");
    let umask = "format/umask=config:8-15";
    let core = "format/event=config:0-7,32-35 format/edge=config:18 format/inv=config:23 format/cmask=config:24-31";
    let l3 = "format/coreid=config:42-44 format/enallslices=config:46 format/enallcores=config:47 format/sliceid=config:48-50";
    user.add_pmu("cpu", &format!("type=4 {core} {umask}"));
    user.add_pmu(
        "amd_l3",
        &format!("type=20 cpumask=0 format/event=config:0-7 {umask} {l3} format/threadmask=config:56-57"),
    );
    user.add_pmu("amd_df", "type=21 cpumask=0 format/event=config:0-7,32-37 format/umask=config:8-15,24-27");
    for (name, kind) in [("amd_umc_0", 22), ("amd_umc_1", 23)] {
        user.add_pmu(name, &format!("type={kind} cpumask=0 format/event=config:0-7 format/rdwrmask=config:8-9"));
    }
    assert_same(&user, &perfs_table(&user), 450);
}
