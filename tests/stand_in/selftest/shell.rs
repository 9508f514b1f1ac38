//! perf's own shell tests, run from its package with tachy behind the link. A skip is a failure.

use std::path::{Path, PathBuf};

use crate::support::link::{Linked, required};
use crate::support::vm::Vm;

fn folder() -> PathBuf {
    Path::new(&required("TACHY_PERF_6_12")).with_file_name("../lib/perf-core/tests/shell").canonicalize().unwrap()
}

/// Runs a test, which must end with this status, and returns what it printed.
#[track_caller]
fn run(name: &str, status: i32) -> String {
    let output = Linked::tachy().command(folder().join(format!("{name}.sh"))).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(status), "{text}");
    text
}

macro_rules! pass {
    ($($test:ident: $name:literal,)*) => {$(
        #[test]
        #[ignore = "needs perf's package, and root"]
        fn $test() {
            let text = run($name, 0);
            assert!(!text.contains("[Skip") && !text.contains("SKIP"), "{text}");
        }
    )*};
}

pass! {
    annotate: "annotate",
    buildid: "buildid",
    diff: "diff",
    list: "list",
    pipe_test: "pipe_test",
    zstd: "record+zstd_comp_decomp",
    off_cpu: "record_offcpu",
    converter_json: "test_perf_data_converter_json",
    uprobe_from_different_cu: "test_uprobe_from_different_cu",
}

#[test]
#[ignore = "needs perf's package"]
fn script_but_for_its_embedded_python() {
    let text = run("script", 2);
    assert_eq!(text.matches("SKIP").count(), 1, "{text}");
    assert!(text.contains("SKIP: python scripting") && text.contains("parallel-perf test [Success]"), "{text}");
}

#[test]
#[ignore = "needs perf's package and pmu-vm"]
fn those_that_profile_whole_cpus_in_vm() {
    let packages = "bash coreutils dash findutils grep libc-bin mawk perl-base python3 util-linux xz-utils";
    let flags: String = packages.split(' ').map(|name| format!("--package {name} ")).collect();
    Vm::new(&format!("--shift 2 {flags}")).add(folder()).check(include_str!("in_vm.sh"));
}
