//! `--show-*-events`.

use tachy_format::record::{FileIdentity, Ksymbol, Mmap, MmapDetails, Switch};
use tachy_format::{AttrFlags, ByteOrder, Record};

use crate::support::program::at;
use crate::support::recording::{Builder, mmap};
use crate::{event_with, plain_program, script};

#[test]
fn mappings_are_as_other_tools_parse_them() {
    let mut builder = plain_program();
    let inode = FileIdentity::Inode { major: 8, minor: 17, inode: 99, generation: 3 };
    for (file, protection, flags) in [(inode, 5, 2), (FileIdentity::BuildId(&[0xab, 1]), 3, 1)] {
        let details = Some(MmapDetails { file, protection, flags });
        builder.record((10, 10), Record::Mmap(Mmap { details, ..mmap(10, "/bin/app", 0x1000..0x3000, 0) }));
    }
    assert_eq!(
        script(&builder, "--show-mmap-events -F pid"),
        [
            "     -1 PERF_RECORD_MMAP -1/-1: [0xffff800000000000(0x10000) @ 0xffff800000000000]: x [kernel.kallsyms]_text\n",
            "     10 PERF_RECORD_MMAP2 10/10: [0x1000(0x2000) @ 0 08:11 99 3]: r-xp /bin/app\n",
            "     10 PERF_RECORD_MMAP2 10/10: [0x1000(0x2000) @ 0 <ab01>]: rw-s /bin/app\n",
        ]
        .concat()
    );
}

#[test]
fn task_records_have_the_name_of_their_thread() {
    let mut builder = plain_program();
    builder.fork(10, 20, 20).exec(20, "child").exit(20, 20);
    assert_eq!(
        script(&builder, "--show-task-events -F comm,tid,misc"),
        [
            "             app      10       PERF_RECORD_COMM: app:10/10\n",
            "             app      10       PERF_RECORD_FORK(20:20):(10:10)\n",
            "           child      20 E     PERF_RECORD_COMM exec: child:20/20\n",
            "           child      20       PERF_RECORD_EXIT(20:20):(20:20)\n",
        ]
        .concat()
    );
}

#[test]
fn without_trailers_a_record_speaks_for_itself() {
    let mut builder = Builder::with_events([event_with("cpu-clock", |attr| attr.flags -= AttrFlags::SAMPLE_ID_ALL)]);
    builder.thread(10, 10, "app").fork(10, 10, 11);
    assert_eq!(
        script(&builder, "--show-task-events -F tid,time"),
        "     10     0.000000: PERF_RECORD_COMM: app:10/10\n     11     1.001000: PERF_RECORD_FORK(10:11):(10:10)\n"
    );
}

#[test]
fn each_flag_shows_its_own_records() {
    let symbol = Ksymbol { address: 0xf00, length: 16, kind: 1, flags: 0, name: b"bpf_prog_1" };
    let links = (0..5).map(|index| (4, 0xf0 + index)).collect();
    let cases = [
        ("switch", Record::Switch(Switch { out: true, preempted: true, other: None }), "SWITCH OUT preempt"),
        (
            "switch",
            Record::Switch(Switch { out: false, preempted: false, other: Some((3, 4)) }),
            "SWITCH_CPU_WIDE IN           prev pid/tid:     3/4    ",
        ),
        ("cgroup", Record::Cgroup { id: 5, path: b"/a" }, "CGROUP cgroup: 5 /a"),
        ("lost", Record::Lost { id: 100, count: 9 }, "LOST lost 9"),
        ("bpf", Record::Ksymbol(symbol), "KSYMBOL addr f00 len 16 type 1 flags 0x0 name bpf_prog_1"),
        ("bpf", Record::BpfEvent { kind: 1, flags: 0, id: 7, tag: &[0; 8] }, "BPF_EVENT type 1, flags 0, id 7"),
        (
            "text-poke",
            Record::TextPoke { address: at("eval"), old: &[0x66, 0x90], new: &[0xeb] },
            "TEXT_POKE ffff800000001210 eval+0x10 old len 2 new len 1\n            Old bytes: 66 90\n            New bytes: eb",
        ),
        (
            "namespace",
            Record::Namespaces { pid: 10, tid: 10, links },
            "NAMESPACES 10/10 - nr_namespaces: 5\n\t\t[0/net: 4/0xf0, 1/uts: 4/0xf1, 2/ipc: 4/0xf2, 3/pid: 4/0xf3, \n\t\t 4/user: 4/0xf4]",
        ),
    ];
    for (flag, record, text) in cases {
        let saved = crate::support::program::save(plain_program().record((10, 10), record));
        let shown = saved.tachy(&format!("script --kallsyms kallsyms -F cpu --show-{flag}-events")).success();
        assert_eq!(shown, format!("[000] PERF_RECORD_{text}\n"));
        assert_eq!(saved.tachy(&format!("script -C 1 --show-{flag}-events")).success(), "");
        assert_eq!(saved.tachy("script").success(), "");
    }
}

#[test]
fn rounds_keep_the_files_order_and_a_late_exec_keeps_its_mappings() {
    let mut builder = Builder::new();
    builder.time = 2_000_000_000;
    builder.mapping(10, "/bin/app", 0x1000..0x2000, 0);
    Record::FinishedRound.encode(&[], ByteOrder::NATIVE, &mut builder.records).unwrap();
    builder.time = 1_000_000_000;
    builder.exec(10, "app").time = 3_000_000_000;
    builder.sample(10, 10, &[0x1000]).time = 2_500_000_000;
    builder.sample(10, 10, &[0x1001]);
    assert_eq!(
        script(&builder, "-G -F time,ip,dso --deltatime --show-round-events"),
        "PERF_RECORD_FINISHED_ROUND\n    0.000000:              1000 (/bin/app)\n   -0.500000:              1001 (/bin/app)\n"
    );
}
