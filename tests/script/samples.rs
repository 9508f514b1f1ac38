//! Who, when and where: the usual fields, and stacks.

use tachy_format::features::{BuildId, ClockReference};
use tachy_format::{
    Attr, BranchSampleType, BranchStack, ByteOrder, Counters, CpuMode, Label, ReadFormat, Registers, Sample,
    SampleType, UserStack, Words,
};

use crate::support::program::{FUNCTIONS, at, save, stack};
use crate::support::recording::{Builder, KERNEL_START, event};
use crate::{bytes_of, event_with, plain_program, program, script};

#[test]
fn a_stack_has_a_line_for_each_frame() {
    let mut builder = plain_program();
    builder.sample(10, 10, &[at("parse"), at("main"), 0x1234]);
    assert_eq!(
        script(&builder, ""),
        "app      10 [000]     2.000000:       1000 cpu-clock: \n\
         \tffff800000001110 parse+0x10 ([kernel.kallsyms])\n\
         \tffff800000001010 main+0x10 ([kernel.kallsyms])\n\
         \t            1234 [unknown] ([unknown])\n\n"
    );
    assert_eq!(
        script(&builder, "-G"),
        "             app      10 [000]     2.000000:       1000 cpu-clock:  ffff800000001110 parse+0x10 ([kernel.kallsyms])\n"
    );
    assert_eq!(script(&builder, "-F pid,tid,time --ns"), "     10/10          2.000000000: \n");
    assert_eq!(script(&builder, "-F comm,cpu -L"), "     app   0 \n");
    assert_eq!(
        script(&builder, "-F ip,sym --max-stack 1"),
        "\n\tffff800000001110 parse\n\t               0 [truncated]\n\n"
    );
    assert_eq!(
        script(&builder, "-F ip,sym --stop-bt lock,main"),
        "\n\tffff800000001110 parse\n\tffff800000001010 main\n\n"
    );
}

#[test]
fn a_stack_is_printed_the_same_whatever_its_thread_had_before() {
    let recording = |tid_of: fn(i32) -> i32| {
        let (mut builder, mut random, mut frames) = (plain_program(), fastrand::Rng::with_seed(1), Vec::new());
        let choices = [&FUNCTIONS.map(at)[..], &[0x1234, 0x5678, Label::Truncated.address()]].concat();
        for index in 0..1500 {
            if index % 100 == 0 {
                builder.mapping(10, &format!("[file{index}]"), 0x1000..0x2000, 0);
            }
            frames.drain(..random.usize(..3).min(frames.len()));
            (0..random.usize(1..3)).for_each(|_| frames.insert(0, choices[random.usize(..choices.len())]));
            frames.truncate(8);
            builder.sample(10, tid_of(index), &frames);
        }
        builder
    };
    let (few_threads, one_each) =
        (recording(|index| [10, 10, 10, 42, 11][index as usize % 5]), recording(|it| 100 + it));
    for args in ["-F ip,sym,dso", "-F ip,sym --stop-bt lock", "-F ip,sym,symoff --max-stack 4"] {
        assert!(script(&few_threads, args) == script(&one_each, args), "{args}");
    }
}

#[test]
fn a_stack_is_whole_or_marked() {
    let frames = |text: &str| text.matches('\t').count();
    let mut builder = plain_program();
    builder.sample(10, 10, &[0x10; 200]).sample(10, 10, &[0x10; 127]);
    let text = script(&builder, "-F ip");
    // Only the one that is as deep as the kernel's limit may have been cut.
    let stacks: Vec<_> = text.split_terminator("\n\n").map(|it| (frames(it), it.ends_with("[truncated]"))).collect();
    assert_eq!(stacks, [(200, false), (128, true)]);
    assert_eq!(script(&builder, "-F ip --max-stack 100").matches("[truncated]").count(), 2);

    let mut deep = program([event_with("cpu-clock", |attr| attr.sample_max_stack = 500)]);
    assert_eq!(frames(&script(deep.sample(10, 10, &[0x10; 200]), "-F ip")), 200);
}

#[test]
fn threads_are_named_from_their_fork_to_their_exit() {
    let mut builder = plain_program();
    builder.sample(20, 20, &[1]).fork(10, 20, 20).sample(20, 20, &[1]).exec(20, "child").sample(20, 20, &[1]);
    builder.exit(20, 20).sample(20, 20, &[1]).sample(0, 0, &[1]).sample(-1, -1, &[1]);
    let text = script(&builder, "-F comm");
    assert_eq!(text.split_whitespace().collect::<Vec<_>>(), [":20", "app", "child", ":20", "swapper", ":-1"]);
}

#[test]
fn files_are_named_as_perf_names_them() {
    let mut builder = plain_program();
    let module = KERNEL_START + 0x20000;
    let listed = BuildId { path: b"/m/ext4.ko".into(), id: vec![1; 20], mode: CpuMode::Kernel, machine_pid: -1 };
    builder.header.features.build_ids.push(listed);
    builder.mapping(-1, "/m/ext4.ko", module..module + 0x100, 0);
    builder.mapping(-1, "/m/snd-hda.ko", module + 0x100..module + 0x200, 0);
    builder.mapping(10, "/bin/app", 0x1000..0x2000, 0x5000).mapping(10, "//anon", 0x2000..0x3000, 0);
    builder.mapping(10, "[vdso]", 0x3000..0x4000, 0);
    builder.sample(10, 10, &[at("main"), module + 1, module + 0x102, 0x1003, 0x2004, 0x3005]);
    let files = |args| {
        let text = script(&builder, args);
        text.split_whitespace().filter(|word| word.starts_with('(')).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        files("-F ip,dso"),
        "([kernel.kallsyms]) (/m/ext4.ko) ([snd_hda]) (/bin/app) (/tmp/perf-10.map) ([vdso])"
    );
    assert!(files("-F ip,dso --show-kernel-path").contains(" (/m/snd-hda.ko) "));
    assert_eq!(
        files("-F ip,dsoff"),
        "([kernel.kallsyms]) (/m/ext4.ko+0x1) (/m/snd-hda.ko+0x2) (/bin/app+0x5003) (/tmp/perf-10.map) ([vdso]+0x5)"
    );
}

#[test]
fn a_module_with_a_hidden_address_takes_no_samples() {
    let mut builder = Builder::new();
    builder.mapping(-1, "[kernel.kallsyms]_text", 0..0, 0).mapping(-1, "/m/last.ko", 0..u64::MAX, 0);
    builder.sample(1, 1, &[0xffff_ffff_8100_0000]).sample(1, 1, &[0xffff_ffff_a05c_0000]);
    assert_eq!(
        builder.file().tachy("script -G -F ip,dso").success(),
        " ffffffff81000000 ([kernel.kallsyms])\n ffffffffa05c0000 ([unknown])\n"
    );
}

#[test]
fn names_cannot_forge_lines_or_drive_the_terminal() {
    let mut builder = program([event("ev\x1b[2Jent", 0)]);
    builder.thread(10, 10, "a\nb\u{202e}").mapping(10, "/x\r\n\tffff main (y)", 0x1000..0x2000, 0);
    let saved = save(builder.sample(10, 10, &[at("main"), 0x1000]));
    let symbols = saved.folder.path().join("kallsyms");
    std::fs::write(&symbols, std::fs::read_to_string(&symbols).unwrap().replace("main", "ma\x07in")).unwrap();
    assert_eq!(
        saved.tachy("script --kallsyms kallsyms -F comm,event,ip,sym,dso").success(),
        "a\\x0ab\\u{202e} ev\\x1b[2Jent: \n\
         \tffff800000001010 ma\\x07in ([kernel.kallsyms])\n\
         \t            1000 [unknown] (/x\\x0d\\x0a\\x09ffff main (y))\n\n"
    );
    for args in ["-D", "-L --show-task-events --show-mmap-events -F +dsoff,+srcline"] {
        let outcome = saved.tachy(&format!("script --kallsyms kallsyms {args}"));
        let all = outcome.stderr.clone() + &outcome.success();
        assert!(!all.contains(['\x1b', '\r', '\x07', '\u{202e}']) && !all.contains("\tffff main"), "{all}");
    }
}

#[test]
fn filters_choose_samples() {
    let mut builder = plain_program();
    builder.sample(10, 10, &stack("main;parse"));
    builder.cpu = 1;
    builder.sample(20, 21, &stack("main;eval"));
    builder.header.features.sample_times = Some((2_000_000_000, 2_001_000_000));
    for first in ["-c app", "--pid 10", "--tid 10", "-C 0", "-S parse", "--time ,2.0005", "--reltime --time ,0.0005"] {
        assert_eq!(script(&builder, &format!("-F tid {first}")), "     10 \n", "{first}");
    }
    assert_eq!(script(&builder, "-F tid --reltime --time 0.0005,"), "     21 \n");
}

#[test]
fn the_wall_clock_follows_from_the_reference() {
    let mut builder = plain_program();
    builder.sample(10, 10, &[1]);
    assert!(builder.file().tachy("script -F tod").stderr.contains("record with -k"));
    let reference = ClockReference { clockid: 1, wall_ns: 1_700_000_000_250_000_000, clock_ns: 62_000_000_000 };
    builder.header.features.clock = Some(reference);
    assert_eq!(script(&builder, "-F tod"), "2023-11-14 22:12:20.250000 \n");
}

#[test]
fn a_group_sample_is_an_entry_for_each_member_that_counted() {
    let format = ReadFormat::GROUP | ReadFormat::ID;
    let member = |name| {
        event_with(name, |attr| (attr.sample_type, attr.read_format) = (attr.sample_type | SampleType::READ, format))
    };
    let mut builder = program([member("cpu-clock"), member("faults")]);
    for (clock, faults) in [(50, 7), (120, 7)] {
        let values = bytes_of(&[2, clock, 100, faults, 101]);
        let counters = Counters::from_bytes(&values, format, ByteOrder::NATIVE).unwrap();
        builder.sample_with(&[1], Sample { counters, ..Sample::default() });
    }
    assert_eq!(
        script(&builder, "-F period,event"),
        "        50 cpu-clock: \n         7    faults: \n        70 cpu-clock: \n"
    );
    assert_eq!(script(&builder, "-D").matches("PERF_RECORD_SAMPLE").count(), 2);
}

#[test]
fn the_hardware_call_stack_stands_for_the_user_frames() {
    let mut builder = program([event_with("cycles", |attr| {
        attr.kind = Attr::HARDWARE;
        attr.sample_type |= SampleType::BRANCH_STACK;
        attr.branch_sample_type = BranchSampleType::CALL_STACK;
    })]);
    let calls = bytes_of(&[0x20, 0x30, 0, 0x10, 0x18, 0]);
    let branches = BranchStack { entries: Words::new(&calls, ByteOrder::NATIVE), ..BranchStack::default() };
    builder.sample_with(&[at("main"), 0x35], Sample { branches, ..Sample::default() });
    let text = script(&builder, "-F ip");
    assert_eq!(text.split_whitespace().collect::<Vec<_>>(), ["ffff800000001010", "30", "20", "10"]);
}

#[test]
fn a_copied_stack_in_no_known_code_is_marked_after_its_leaf() {
    let mut builder = program([event_with("cpu-clock", |attr| {
        attr.sample_type |= SampleType::REGS_USER | SampleType::STACK_USER;
        attr.flags |= tachy_format::AttrFlags::EXCLUDE_CALLCHAIN_USER;
        attr.sample_regs_user = 0b1_1000_0000;
    })]);
    let values = bytes_of(&[0x7000, 0x42]);
    let user_regs = Registers { abi: 2, values: Words::new(&values, ByteOrder::NATIVE) };
    let user_stack = UserStack { area: &[0; 8], filled: 8 };
    builder.sample_with(&[at("main")], Sample { user_regs, user_stack, ..Sample::default() });
    let outcome = builder.file().tachy("script -F ip");
    assert_eq!(outcome.stdout, "\n\tffff800000001010\n\t              42\n\t               0 [truncated]\n\n");
}

#[test]
fn a_caller_is_looked_up_again_when_the_mappings_change() {
    let mut builder = plain_program();
    for (pid, path) in [(10, "/old"), (10, "/new"), (10 + 256, "/other")] {
        builder.mapping(pid, path, 0x1000..0x2000, 0).sample(pid, pid, &[1, 0x1000]).sample(pid, pid, &[1, 0x1000]);
    }
    let text = script(&builder, "-F ip,dso");
    let files: Vec<_> = text.split(['(', ')']).filter(|part| part.starts_with('/')).collect();
    assert_eq!(files, ["/old", "/old", "/new", "/new", "/other", "/other"]);
}

#[test]
fn a_stray_marker_ends_a_stack_but_does_not_empty_it() {
    let mut builder = plain_program();
    builder.sample(10, 10, &[at("main"), u64::MAX, at("eval")]);
    assert_eq!(script(&builder, "-F ip,sym"), "\n\tffff800000001010 main\n\n");
}
