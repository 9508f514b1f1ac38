//! `explain`.

#[path = "../support/recording.rs"]
mod recording;

use recording::{Builder, event};
use serde_json::json;
use tachy_format::Attr;

use crate::support::{NEOVERSE, SKYLAKE, User, ZEN3, assert_says};

#[test]
fn cache_misses_is_a_different_cache_for_each_vendor() {
    for (cpu, level, raw, others) in [
        (SKYLAKE, "L3", "0x412e", ["AMD", "Arm"]),
        (ZEN3, "L2", "0x964", ["Intel", "Arm"]),
        (NEOVERSE, "L1", "0x3", ["Intel", "AMD"]),
    ] {
        let event = User::on(cpu).explain("cache-misses");
        assert_says(event["level"].as_str().unwrap(), &[level]);
        assert_eq!((&event["encoding"]["raw"], &event["cpu_is_known"]), (&json!(raw), &json!(true)));
        assert_eq!([&event["other_vendors"][0]["vendor"], &event["other_vendors"][1]["vendor"]], others);
        assert_eq!(event["ratios"].to_string().contains("cache-misses / cache-references means nothing"), cpu == ZEN3);
    }
}

#[test]
fn the_text_answers_each_question() {
    let text = User::on(SKYLAKE).tachy("explain cycles LLC-load-misses r412e L1-icache-prefetches").ok().out;
    let parts = [
        ":ppp on general counter 1",
        "fixed counter 1",
        "turbo",
        "raw 0x1b7",
        "Prefetches",
        "Same as cache-misses",
        "has no code for it",
    ];
    assert_says(&text, &parts);
    assert_says(&User::on(ZEN3).tachy("explain CYCLES").ok().out, &["up to :pp", "IBS"]);
}

#[test]
fn an_unknown_cpu_gets_what_its_architecture_guarantees() {
    let user = User::on("GenuineIntel-19-7F-0");
    assert_says(
        &user.tachy("explain cache-misses").ok().out,
        &["last-level cache", "does not know this model", "0x412e"],
    );
    assert_eq!(user.explain("LLC-loads")["encoding"]["raw"], json!(null));
    User::on("pentium").tachy("explain cycles").fails(&["PERF_CPUID", "GenuineIntel-6-4F-1"]);
}

#[test]
fn each_kind_of_core_is_explained() {
    let events = User::on("GenuineIntel-6-97-2").tachy("explain instructions --json").json();
    assert_eq!([&events["events"][0]["core"], &events["events"][1]["core"]], ["Golden Cove", "Gracemont"]);
}

#[test]
fn the_kernels_own_map_wins() {
    let mut user = User::on(ZEN3);
    let formats = "type=4 format/event=config:0-7,32-35 format/umask=config:8-15";
    user.add_pmu(
        "cpu",
        &format!("{formats} events/stalled-cycles-backend=event=0x87,umask=0x01 events/cpu-cycles=event=0x76"),
    );
    let old_kernels = user.explain("stalled-cycles-backend");
    assert_eq!(old_kernels["encoding"]["raw"], "0x187");
    assert_says(&old_kernels.to_string(), &["sysfs", "counts on Zen 1"]);
    assert_eq!(user.explain("cache-misses")["encoding"]["raw"], json!(null));
}

#[test]
fn a_recording_brings_its_own_cpu_and_codes() {
    let mut misses = event("cache-misses:u", 3);
    misses.attr.kind = Attr::HARDWARE;
    let mut builder = Builder::with_events([misses, event("\x1b[2Jfaults", 2)]);
    builder.header.features.cpuid = Some("AuthenticAMD,25,1,1".into());
    let (saved, user) = (builder.file(), User::on(SKYLAKE));
    let input = format!("-i {}", saved.folder.path().join("perf.data").display());
    let text = user.tachy(&format!("explain {input}")).ok().out;
    assert_says(&text, &["cache-misses:u on AMD Zen 3", "0x964", "\\x1b[2Jfaults", "Page faults"]);
    assert_eq!(user.explain(&format!("branches {input}"))["encoding"]["raw"], "0xc2");

    builder.header.features.tags.set("event.cache-misses:u.code", "0x77e");
    builder.header.features.tags.set("event.cache-misses:u.definition", "As it was then");
    let saved = builder.file();
    let stored = user.explain(&format!("cache-misses -i {}", saved.folder.path().join("perf.data").display()));
    assert_eq!([&stored["encoding"]["raw"], &stored["encoding"]["source"]], ["0x77e", "the recording"]);
    assert_eq!(stored["summary"], "As it was then");
}

#[test]
fn a_recording_without_codes_gets_those_of_its_kernel() {
    let (arm, zen4) = (("aarch64", NEOVERSE), ("x86_64", "AuthenticAMD,25,17,1"));
    for ((arch, cpuid), release, name, raw, words) in [
        (arm, "6.1.0-9-arm64", "branches", json!("0xc"), "Linux 6.1 uses"),
        (arm, "6.8.0", "branches", json!("0x21"), "6.8 may have either"),
        (arm, "6.12.3", "branches", json!("0x21"), "Linux 6.12 uses"),
        (zen4, "5.15.0", "stalled-cycles-backend", json!("0x187"), "counts on Zen 1"),
        (zen4, "6.1.0", "stalled-cycles-frontend", json!("0x287"), "counts on Zen 1"),
        (zen4, "6.1.0", "ref-cycles", json!(null), "no such event"),
        (("x86_64", "GenuineIntel,6,143,8"), "6.1.0", "ref-cycles", json!("0x300"), "fixed counter 2"),
    ] {
        let mut builder = Builder::new();
        let features = &mut builder.header.features;
        [features.arch, features.cpuid, features.os_release] = [arch, cpuid, release].map(|text| Some(text.into()));
        let saved = builder.file();
        let event = User::here().explain(&format!("{name} -i {}", saved.folder.path().join("perf.data").display()));
        assert_eq!(event["encoding"]["raw"], raw, "{name} on {release}");
        assert_says(&event.to_string(), &[words]);
    }
}

#[test]
fn what_cannot_open_points_to_what_can() {
    assert_eq!(
        User::on("GenuineIntel-6-8F-8").explain("mem-loads:ppp")["counters"],
        "none, so :ppp cannot open; :pp can"
    );
    User::on(ZEN3).tachy("stat -e mem-loads true").fails(&["IBS", "mem-ldst"]);
    User::on(NEOVERSE).tachy("explain mem-stores").fails(&["SPE"]);
    User::here().tachy("record -o perf.data -e insn_per_cycle true").fails(&["stat -M insn_per_cycle"]);
}

#[test]
fn events_that_the_recorder_makes_have_definitions_of_their_own() {
    for (name, words) in [
        ("offcpu-time", "were blocked"),
        ("runnable-time", "waited for a CPU"),
        ("wall-clock", "whether they ran"),
        ("mem-estimate", "access to memory"),
        ("mem-watch", "watchpoints"),
    ] {
        let saved = Builder::with_events([event(name, 0)]).file();
        for args in [name, &format!("-i {}", saved.path.display())] {
            assert_says(User::here().explain(args)["summary"].as_str().unwrap(), &[words]);
        }
    }
}

#[test]
fn precise_cycles_are_explained_as_the_kernel_opens_them() {
    assert_says(&User::on(SKYLAKE).explain("cycles:ppp")["traps"].to_string(), &["0x108001c0"]);
    let counters = |event| User::on(ZEN3).explain(event)["counters"].to_string();
    assert_says(&counters("cycles:pp"), &["IBS"]);
    assert_says(&counters("cycles:ppp"), &[":ppp cannot open; :pp can"]);
    assert_says(&counters("instructions:p"), &[":p cannot open; leave that out"]);
}
