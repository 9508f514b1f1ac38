//! `buildid-cache`.

use std::fs;

use super::{build_id, fails, with_program};
use crate::support::link::Linked;
use crate::support::recording::Builder;

#[test]
fn builds_are_added_listed_and_removed_in_perfs_layout() {
    let home = with_program();
    let (first, app) = (build_id(&home, "app"), home.path("app").canonicalize().unwrap().display().to_string());
    home.sh("ln -s app alias; perf buildid-cache -a alias; cp app original");
    let link = format!(".debug/.build-id/{}/{}", &first[..2], &first[2..]);
    assert_eq!(home.sh(&format!("readlink {link}")), format!("../..{app}/{first}\n"));
    assert_eq!(home.sh("perf buildid-cache -l"), format!("{first} {app}\n"));

    // Written in place, which would spoil a hard link.
    home.sh(&format!("cc -Wl,--build-id=md5 -o new app.c; cat new >app; cmp original {link}/elf; test -x {link}/elf"));
    let second = build_id(&home, "app");
    fails(&home, "perf buildid-cache -a app.c,app", 1, "cannot add app.c: not an ELF file");
    assert_eq!((second.len(), home.sh("perf buildid-cache -l")), (32, format!("{second} {app}\n")));
    assert_eq!(home.sh("perf buildid-cache -r app; perf buildid-cache -lv"), format!("{first} {app}\n"));
    assert_eq!(home.sh("perf buildid-cache -a app; rm app; perf buildid-cache -p app; find .debug ! -type d"), "");
    assert_eq!(home.sh("perf buildid-cache -a new,original; perf buildid-cache -P; find .debug ! -type d"), "");
    fails(&home, "perf buildid-cache -l -a new", 129, "on its own");
}

#[test]
fn the_flag_the_variable_and_the_config_file_choose_the_folder() {
    let home = with_program();
    fs::write(home.path(".perfconfig"), "[buildid]\r\n\tdir = ~/configured\r\n").unwrap();
    home.sh("perf buildid-cache -a app; PERF_BUILDID_DIR=variable perf buildid-cache -a app");
    home.sh("perf --buildid-dir flag buildid-cache --target-ns $$ -a $PWD/app; test ! -e .debug");
    home.sh("for cache in configured variable flag; do cmp app $cache/.build-id/*/*/elf; done");
    fails(&home, "perf --buildid-dir /dev/null buildid-cache -a app", 1, "switched off");
}

#[test]
fn an_update_gives_a_stripped_program_its_names() {
    let home = with_program();
    home.sh("mkdir build; mv app build/whole; strip -o app build/whole; perf record -e cpu-clock:u -o perf.data ./app");
    let (id, missing) = (build_id(&home, "app"), "perf buildid-cache -M perf.data");
    assert!(home.sh(missing).contains(&id));
    assert!(!home.sh(&format!("perf buildid-cache -a app; {missing}")).contains(&id));
    assert!(!home.sh("perf buildid-cache -a build/whole; perf report -i perf.data").contains("busy_leaf"));
    assert!(home.sh("perf buildid-cache -u build/whole; rm -r build; perf report -i perf.data").contains("busy_leaf"));
    assert_eq!(home.sh("find .debug -name elf | wc -l").trim(), "1");
}

#[test]
fn nothing_outside_the_cache_is_written_or_removed() {
    let home = with_program();
    let (id, mut builder) = (build_id(&home, "app"), Builder::new());
    let climbing = format!("/../../../../../../..{}", home.path("app").display());
    builder.mapping(1, &climbing, 0x1000..0x2000, 0).sample(1, 1, &[0x1000]);
    fs::write(home.path("perf.data"), builder.file().bytes()).unwrap();
    home.sh(&format!("perf inject -b -i perf.data -o copy; cmp app .debug$PWD/app/{id}/elf"));
    home.sh(&format!(
        "mkdir -p outside/{id} .debug/.build-id/ab; ln -s ../../../outside/{id} .debug/.build-id/ab/cdef"
    ));
    home.sh(&format!("ln -sfn $PWD/outside/{id} .debug/.build-id/{}/{}", &id[..2], &id[2..]));
    home.sh(&format!("perf buildid-cache -r app -P; test -d outside/{id}"));
}

#[test]
#[ignore = "needs perf's package"]
fn a_windows_program_has_its_guid_for_an_id() {
    let program = format!("$(dirname {})/../lib/perf-core/tests/pe-file.exe", super::stock_perf::stock());
    let listed = Linked::tachy().sh(&format!("perf buildid-cache -a {program}; perf buildid-cache -l"));
    let guid = Linked::tachy().sh(&format!("objdump -p {program} | sed -n 's/.*RSDS signature \\([^ ]*\\).*/\\1/p'"));
    assert_eq!(listed.split(' ').next(), Some(guid.trim()));
}
