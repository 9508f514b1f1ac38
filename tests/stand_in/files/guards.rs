//! Every command against files, links and FIFOs that are not what they should be.

use std::fs;

use super::{attempt, fails, with_recording};
use crate::support::link::Linked;
use crate::support::program::{stack, start};
use crate::support::recording::Builder;

/// A command that blocks fails its test, and does not hang it.
const PERF: &str = "timeout -s KILL 60 perf";
/// Each writes to `out`.
const WRITERS: [&str; 7] = [
    "export --format folded -o out",
    "report --html out",
    "data convert -f --to-json out",
    "stat -e task-clock:u -o out true",
    "stat -e task-clock:u --append -o out true",
    "list -o out sw",
    "--debug-file out buildid-cache -v -p [none] -a out.absent",
];

fn home() -> Linked {
    let mut builder = start(Builder::new());
    builder.sample(10, 10, &stack("main;eval"));
    with_recording(&builder.file())
}

#[test]
fn paths_in_a_recording_never_make_a_reader_wait() {
    let (home, mut builder) = (Linked::tachy(), Builder::new());
    home.sh("mkdir tmp; mkfifo fifo jit-1.dump fifo.ko tmp/perf-1.map; ln -s /dev/zero device");
    for (index, name) in (1..).zip(["fifo", "jit-1.dump", "device"]) {
        let start = index << 16;
        builder.mapping(1, home.path(name).to_str().unwrap(), start..start + 0x1000, 0).sample(1, 1, &[start]);
    }
    builder.mapping(1, "//anon", 0x9000..0xa000, 0).sample(1, 1, &[0x9000]);
    let module = 0xffff_ffff_c000_0000;
    builder.mapping(-1, home.path("fifo.ko").to_str().unwrap(), module..module + 0x1000, 0).sample(1, 1, &[module]);
    fs::write(home.path("perf.data"), builder.file().bytes()).unwrap();
    let readers = ["report --stdio -s dso,srcline", "script --symfs .", "annotate --stdio", "report --html page"];
    for reader in readers.iter().chain(&["inject -j --buildid-all -o copy", "archive", "buildid-list -H"]) {
        let outcome = attempt(&home, &format!("{PERF} {reader}"));
        assert!(matches!(outcome.code, Some(0 | 1 | 3)), "{reader}: {outcome:?}");
    }
    fails(&home, &format!("{PERF} report --stdio"), 0, "fifo: not a regular file");
}

#[test]
fn a_config_file_or_list_may_be_a_pipe_but_is_not_waited_for_without_a_writer() {
    let home = home();
    assert_eq!(home.sh(&format!("echo a.b=c | PERF_CONFIG=/dev/stdin {PERF} config a.b")), "a.b=c\n");
    home.sh("mkfifo fifo .perfconfig");
    fails(&home, &format!("{PERF} report --stdio"), 0, ".perfconfig is ignored, because it is not a regular file");
    let both = format!("PERF_CONFIG=fifo {PERF} report 2>one & {PERF} script -S file://fifo 2>two; wait; cat one two");
    assert_eq!(attempt(&home, &both).stdout.matches("fifo: it is a FIFO that nothing writes to").count(), 2);
}

#[test]
fn outputs_go_through_the_users_own_links_and_descriptors() {
    let home = home();
    for writer in WRITERS {
        attempt(&home, &format!("rm -f out real; ln -s real out; {PERF} {writer}"));
        assert!(home.path("out").is_symlink() && !fs::read(home.path("real")).unwrap().is_empty(), "{writer}");
        attempt(&home, &format!("ln -sf /proc/self/fd/3 out; (echo first >&3; {PERF} {writer}; echo last >&3) 3>log"));
        let log = fs::read_to_string(home.path("log")).unwrap();
        assert!(log.starts_with("first\n") && log.ends_with("last\n") && log.len() > 11, "{writer}: {log}");
    }
    home.sh("perf export --format folded -o /dev/null; perf inject -i perf.data -o /dev/null; test -c /dev/null");
}

#[test]
fn a_path_in_a_recording_does_not_lead_out_of_the_cache() {
    let home = super::with_program();
    let top = home.path("").iter().nth(1).unwrap().display().to_string();
    home.sh(&format!("mkdir .debug outside; ln -s ../outside .debug/{top}"));
    fails(&home, "perf buildid-cache -a app", 1, "is a file or link, not a folder");
    assert_eq!(home.sh("ls -A outside"), "");
}

#[test]
#[ignore = "needs root"]
fn another_users_link_or_fifo_is_not_written_through() {
    let home = home();
    home.sh("chmod 1777 .; mkdir own; echo precious >own/out");
    let displacing = ["record -e task-clock:u -o out true", "inject -i perf.data -o out", "repair -o out"];
    for writer in WRITERS.iter().chain(&displacing) {
        let plant = |line: &str| format!("rm -f out there; {line}; chown -h 4242 out there 2>/dev/null; {PERF}");
        let through_link = format!("{} {writer}", plant("ln -s own/out out"));
        match displacing.contains(writer) {
            true => _ = home.sh(&format!("set +e; {through_link} && test -L out.old")),
            false => fails(&home, &through_link, 1, "out is a link that another user (uid 4242) made"),
        }
        let in_folder = writer.replacen(" out", " there/out", 1);
        fails(&home, &format!("{} {in_folder}", plant("ln -s own there")), 1, "there is a link that another user");
        fails(&home, &format!("{} {writer}", plant("mkfifo out")), 1, "FIFO that another user");
        assert_eq!(home.sh("ls own; cat own/out"), "out\nprecious\n", "{writer}");
    }
    fails(&home, &format!("{PERF} report -f -i out"), 1, "FIFO that another user");
    fails(&home, "ln -s own/new .perfconfig; chown -h 4242 .perfconfig; perf config a.b=c", 1, "another user");
    for (name, text, folder) in [("tachy.1", "own/out", "."), ("man", "own", "man")] {
        let line = format!("ln -s {text} {name}; chown -h 4242 {name}; perf help --man-pages {folder}");
        fails(&home, &line, 1, &format!("{name} is a link that another user"));
    }
    // Whoever made the earlier file does not choose the new one's mode.
    home.sh("rm out; : >out; chmod 666 out; chown 4242 out; umask 077; perf export --format folded -o out");
    assert_eq!(home.sh("stat -c %u:%a out"), "0:600\n");
}

#[test]
#[ignore = "needs root"]
fn another_users_recording_takes_force() {
    let home = home();
    home.sh("cp perf.data perf.data.old; chown 4242 perf.data");
    let readers = "report;script;evlist;diff;env -i perf.data;explain -i perf.data;export --format folded;archive;\
        buildid-cache -M perf.data;compare perf.data.old perf.data;stat report;trace -i perf.data;inject -o copy;\
        data convert --to-json -;export --format folded -i perf.data.old -i perf.data";
    for reader in readers.split(';') {
        let status = if reader.starts_with("compare") { 2 } else { 1 };
        fails(&home, &format!("perf {reader}"), status, "perf.data belongs to another user (uid 4242); give -f");
        let forced = attempt(&home, &format!("perf {reader} -f"));
        assert!(forced.code != Some(129) && !forced.stderr.contains("another user"), "{reader}: {forced:?}");
    }
    assert_eq!(
        home.sh("SUDO_UID=4242 perf evlist; cat perf.data | perf evlist -i - 2>&1 | grep -c another || :"),
        "cpu-clock\n0\n"
    );
}

#[test]
#[ignore = "needs root"]
fn a_page_does_not_quote_a_secret_that_another_users_program_names_as_its_source() {
    let (home, mut builder) = (super::with_program(), Builder::new());
    let address = u64::from_str_radix(&home.sh("nm app | grep busy_leaf")[..16], 16).unwrap();
    builder.mapping(1, home.path("app").to_str().unwrap(), 0x10000..0x14000, 0).sample(1, 1, &[0x10000 + address]);
    fs::write(home.path("perf.data"), builder.file().bytes()).unwrap();
    let page = |setup: &str| home.sh(&format!("{setup}; perf report --html -"));
    let (quoted, unquoted) = (page("chown 4242 app; chmod 755 .; chmod 644 app.c"), page("chmod 600 app.c"));
    assert!(quoted != unquoted);
    for (setup, is_quoted) in [
        ("chown 4242 app.c", true),
        ("chown 0 app.c; chmod 644 app.c; chmod 700 .", false),
        ("chown 0 app; chmod 600 app.c", true),
        // What counts is who owns the debug information, and not who owns the program.
        ("objcopy --only-keep-debug app app.debug; strip -g app", true),
        ("chown 4242 app.debug", false),
        ("perf buildid-cache -a app; rm app.debug", false),
        ("chmod 755 .; chmod 644 app.c", true),
        ("rm app.c", false),
    ] {
        assert!(page(setup) == *if is_quoted { &quoted } else { &unquoted }, "{setup}");
    }
}
