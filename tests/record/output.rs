//! Where recordings go.

use std::fs;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};

use tachy_format::Form;

use crate::support::{FAULTS, Folder, fails, pages, stderr, succeeded};

#[test]
fn an_earlier_file_is_kept_and_the_new_one_is_private() {
    let folder = Folder::new();
    succeeded(
        &mut folder.shell("echo older >perf.data.old; echo old >perf.data; umask 0; \"$TACHY\" record true >out"),
    );
    assert_eq!(folder.text("perf.data.old"), "old\n");
    assert_eq!(fs::metadata(folder.path("perf.data")).unwrap().permissions().mode() & 0o777, 0o600);

    fs::write(folder.path("perf.data"), "").unwrap();
    folder.recorded("true");
    assert_eq!(folder.text("perf.data.old"), "old\n", "an empty file displaces nothing");
}

#[test]
fn a_link_is_not_followed() {
    let folder = Folder::new();
    succeeded(&mut folder.shell("echo precious >victim; ln -s victim perf.data; ln -s absent dangling"));
    folder.recorded("true");
    succeeded(&mut folder.record("-o dangling true"));
    assert_eq!(folder.text("victim"), "precious\n");
    assert!(!folder.path("absent").exists() && !folder.path("perf.data").is_symlink());
}

#[test]
fn what_the_command_prints_stays_out_of_a_pipe() {
    let folder = Folder::new();
    for flags in ["-o -", "", "-o /dev/stdout", "-z -o -"] {
        let script = format!("\"$TACHY\" record {FAULTS} {flags} sh -c 'echo hello; ./workload touch 20' | cat >piped");
        assert!(stderr(&succeeded(&mut folder.shell(&script))).contains("hello\n"));
        let recorded = folder.read("piped");
        assert_eq!((recorded.header.form(), recorded.touched()), (Form::Pipe, pages(0..20)), "{flags}");
        assert!(!folder.path("perf.data").exists());
    }
}

#[test]
fn a_fifo_is_written_to_in_place() {
    let folder = Folder::new();
    let script =
        format!("mkfifo fifo; cat fifo >copy & \"$TACHY\" record {FAULTS} -o fifo ./workload touch 20 && wait");
    succeeded(&mut folder.shell(&script));
    assert_eq!(folder.read("copy").touched(), pages(0..20));
    assert!(fs::metadata(folder.path("fifo")).unwrap().file_type().is_fifo() && !folder.path("fifo.old").exists());
}

#[test]
fn a_failure_to_write_is_an_error() {
    let folder = Folder::new();
    let flood = format!("\"$TACHY\" record {FAULTS} -o $OUT ./workload touch 20000");
    fails(folder.shell(&format!("ulimit -f 64; {flood}")).env("OUT", "big"), 1, "cannot write to big: File too large");
    let closed = format!("({flood}; echo $? >code) | head -c 16 >start");
    fails(folder.shell(&closed).env("OUT", "-"), 0, "cannot write to standard output: Broken pipe");
    assert_eq!(folder.text("code"), "1\n");
    fails(&mut folder.record("-o no/folder touch ran"), 1, "cannot record to no/folder");
    fails(&mut folder.record("-o . touch ran"), 1, "it is a directory");
    assert!(!folder.path("ran").exists());
}
