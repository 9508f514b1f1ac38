//! What root and a normal user each get.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use tachy_format::{Attr, CpuMode, SampleType as Field};

use crate::contents::assert_split;
use crate::support::{Folder, TACHY, fails, pages, require_root, stderr, succeeded, sysctl};

const NOBODY: u32 = 65534;

pub fn shared_folder() -> Folder {
    require_root();
    assert_eq!(sysctl("perf_event_paranoid"), 2, "this test needs kernel.perf_event_paranoid=2");
    let folder = Folder::new();
    std::fs::set_permissions(folder.path(""), PermissionsExt::from_mode(0o777)).unwrap();
    folder.copy_in(TACHY.as_ref(), "tachy");
    folder
}

pub fn as_nobody(folder: &Folder, script: &str) -> Command {
    let mut command = folder.shell(&format!("exec >stdout; {script}"));
    command.uid(NOBODY).gid(NOBODY);
    command
}

#[test]
#[ignore = "needs root, and kernel.perf_event_paranoid=2"]
fn a_normal_user_gets_call_stacks_of_user_mode_and_is_told() {
    let folder = shared_folder();
    let messages = stderr(&succeeded(&mut as_nobody(&folder, "./tachy record -g ./workload split 600")));
    assert_eq!(messages.matches("user mode only (:u)").count(), 1, "{messages}");
    let recorded = folder.read("perf.data");
    assert_split(&recorded);
    assert!(recorded.samples().all(|sample| sample.callchain.len() >= 2));

    let messages = stderr(&succeeded(&mut as_nobody(&folder, "./tachy record -e faults,cs true")));
    assert_eq!(folder.read("perf.data").names(), ["faults:u", "cs:u"]);
    assert!(messages.contains("cs:u happens only in the kernel"), "{messages}");
}

#[test]
#[ignore = "needs root, and kernel.perf_event_paranoid=2"]
fn what_a_normal_user_names_and_may_not_have_is_an_error() {
    let folder = shared_folder();
    let roots = folder.start("exec ./workload threads 1");
    for (flags, text) in [
        ("-e cpu-clock:k", "kernel.perf_event_paranoid=1"),
        ("--all-kernel", "kernel.perf_event_paranoid=1"),
        ("--phys-data", "cannot record physical addresses"),
        ("-m 1G", "over the limit on locked memory"),
        (&format!("-p {}", roots.child.id()), "another user's"),
    ] {
        fails(&mut as_nobody(&folder, &format!("./tachy record {flags} true")), 1, text);
    }
}

#[test]
#[ignore = "needs root, and kernel.perf_event_paranoid=2"]
fn rings_are_cut_to_fit_locked_memory() {
    let folder = shared_folder();
    let threads = 2 * std::thread::available_parallelism().unwrap().get() as u64 + 20;
    let script = format!(
        "mkfifo fifo; ./workload threads {threads} >fifo & exec <fifo; read ready; ulimit -l {}; \
         ./tachy record -e faults -c 1 -d --per-thread -p $! sh -c \"kill -USR1 $!; exec sleep 100\"",
        threads * 32
    );
    let messages = stderr(&succeeded(&mut as_nobody(&folder, &script)));
    assert!(messages.contains("buffers are cut to"), "{messages}");
    assert_eq!(folder.read("perf.data").touched(), pages(0..threads * 10));
}

#[test]
#[ignore = "needs root"]
fn root_gets_the_kernel_with_its_mapping() {
    require_root();
    let (recorded, _) = Folder::new().recorded("-e cpu-clock ./workload touch 20000");
    let mappings: Vec<_> = recorded.mappings().filter(|mmap| mmap.mode == CpuMode::Kernel).collect();
    assert!(mappings[0].path.starts_with(b"[kernel.kallsyms]_"));
    let in_kernel: Vec<_> = recorded.samples().filter(|sample| sample.mode() == CpuMode::Kernel).collect();
    assert!(in_kernel.len() > 10);
    assert!(
        in_kernel.iter().all(|sample| mappings.iter().any(|mmap| sample.ip.wrapping_sub(mmap.start) < mmap.length))
    );
}

#[test]
#[ignore = "needs root"]
fn tracepoints_record_every_hit_with_its_fields() {
    require_root();
    let folder = Folder::new();
    let (recorded, _) = folder.recorded("-e 'sched:sched_process_e?ec' -e sched:sched_process_fork true");
    assert_eq!(recorded.names(), ["sched:sched_process_exec", "sched:sched_process_fork"]);
    assert_eq!((recorded.attr().kind, recorded.attr().sample_period), (Attr::TRACEPOINT, 1));
    assert!(recorded.attr().sample_type.contains(Field::RAW | Field::CPU | Field::TIME));
    let samples: Vec<_> = recorded.samples().collect();
    assert!(matches!(&samples[..], [exec] if String::from_utf8_lossy(exec.raw).contains("/true")));
    let formats = String::from_utf8_lossy(recorded.header.features.tracing_data.as_ref().unwrap());
    assert!(formats.contains("name: sched_process_exec") && formats.contains("local_t commit"));
    fails(&mut folder.record("-e sched:sched_swich true"), 129, "did you mean sched:sched_switch?");
}

#[test]
#[ignore = "needs root, and kernel.perf_event_paranoid=2"]
fn a_command_that_the_kernel_stops_sampling_is_reported() {
    let folder = shared_folder();
    let messages = || stderr(&succeeded(&mut as_nobody(&folder, "./tachy record ./workload late 1000")));
    assert!(!messages().contains("warning"));
    std::fs::set_permissions(folder.path("workload"), PermissionsExt::from_mode(0o111)).unwrap();
    assert!(messages().contains("stopped sampling the command"));
}
