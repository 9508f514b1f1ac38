//! The counts of real work.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use crate::support::{Folder, TACHY, require_root, stderr, succeeded};
use crate::{assert_near, count, fields, printed, rows};

#[test]
fn each_touched_page_is_one_fault_also_in_a_child() {
    let folder = Folder::new();
    let more = |flags: &str, form: &str| {
        let faults = |pages: &str| count(&folder, &format!("{flags} -e faults:u {}", form.replace('N', pages)));
        faults("3000") - faults("0")
    };
    assert_near(more("", "./workload touch N"), 3000.0);
    assert_near(more("", "sh -c './workload touch N; true'"), 3000.0);
    assert_near(more("-i", "sh -c './workload touch N; true'"), 0.0);
}

#[test]
fn a_group_counts_each_member() {
    let rows = rows(&Folder::new(), "-e '{faults:u,minor-faults:u,dummy:u}' ./workload touch 500");
    let [all, minor, none] = [0, 1, 2].map(|row| rows[row][0].parse::<f64>().unwrap());
    assert!(all > 500.0 && none == 0.0, "{rows:?}");
    assert_near(minor, all);
}

#[test]
fn attaching_counts_every_thread_until_the_process_ends() {
    let folder = Folder::new();
    let running = folder.start("exec ./workload threads 4");
    let pid = running.child.id();
    // The command starts only once counting has.
    let until_it_ends =
        format!("sh -c 'kill -USR1 {pid}; until grep -q zombie /proc/{pid}/status; do sleep 0.01; done'");
    let rows = rows(&folder, &format!("--per-thread -e faults:u -p {pid} {until_it_ends}"));
    assert_eq!(rows.len(), 5, "{rows:?}");
    assert_eq!(rows[0][0], format!("workload-{pid}"));
    assert!(rows[1..].iter().all(|row| (10..20).contains(&row[1].parse::<u32>().unwrap())), "{rows:?}");

    let running = folder.start("echo ready; exec sleep 2");
    let table = printed(&folder, &format!("-p {}", running.child.id()));
    assert!(table.contains(&format!("for process id '{}':", running.child.id())), "{table}");
}

#[test]
fn tools_give_the_times_of_the_command() {
    let folder = Folder::new();
    let rows = rows(&folder, "-e duration_time,user_time,system_time,task-clock:u ./workload split 100");
    let [duration, user, system, clock] = [0, 1, 2, 3].map(|row| rows[row][0].parse::<f64>().unwrap());
    assert_eq!([&rows[0][1], &rows[3][1]], ["ns", "msec"]);
    assert!(duration >= 97e6 && user + system >= 97e6 && clock >= 97.0 && clock <= duration / 1e6, "{rows:?}");
}

#[test]
fn peak_memory_is_the_commands_or_is_marked_as_a_limit() {
    let folder = Folder::new();
    let peak = |pages| {
        let table = printed(&folder, &format!("-n ./workload touch {pages}"));
        table.lines().find_map(|line| line.strip_suffix(" KiB peak memory")).unwrap().trim().to_owned()
    };
    let page = tachy_kernel::page_size() >> 10;
    assert!((8000 * page..9000 * page).contains(&peak(8000).parse().unwrap()));
    assert!(peak(0).starts_with("<= "));
}

#[test]
fn an_event_that_the_machine_lacks_has_a_mark_and_a_reason() {
    let folder = Folder::new();
    // No software event has this number.
    let event = "software/config=9999/u";
    let table = printed(&folder, &format!("-e {event},faults:u true"));
    assert!(table.contains(&format!("<not supported>      {event}")), "{table}");
    assert!(table.contains(&format!("\n# not supported: {event}: ")), "{table}");
    assert_eq!(rows(&folder, &format!("-e {event},faults:u true")).len(), 2, "rows alone go to a parser");
    let messages = printed(&folder, &format!("-x, -o counts -e {event} true"));
    assert!(messages.starts_with(&format!("tachy: not supported: {event}: ")), "{messages}");
}

#[test]
fn the_default_table_has_no_rows_for_what_cannot_be_counted() {
    let folder = Folder::new();
    let (table, rows) = (printed(&folder, "true"), rows(&folder, "true"));
    assert!(table.contains("page-faults") && !table.contains("<not supported>"), "{table}");
    assert!(!printed(&folder, "--all-user true").contains("context-switches"));
    let lacks_cycles = rows.iter().any(|row| row[0] == "<not supported>" && row[2].contains("cycles"));
    assert_eq!(
        table.lines().any(|line| line.starts_with("# not supported: ") && line.contains("cycles")),
        lacks_cycles
    );
}

#[test]
fn attributes_are_printed_as_they_are_opened() {
    let text = printed(&Folder::new(), "-vv -e faults:u true");
    let rule = "-".repeat(60);
    assert!(
        text.starts_with(&format!("{rule}\nperf_event_attr:\n  type                             1 (software)\n")),
        "{text}"
    );
    assert!(text.contains("\n  enable_on_exec                   1\n"), "{text}");
}

#[test]
#[ignore = "needs root, and a folder for temporary files that allows setuid"]
fn counts_that_a_setuid_program_cut_short_are_partial() {
    require_root();
    let folder = Folder::new();
    folder.copy_in(TACHY.as_ref(), "tachy");
    folder.copy_in(&folder.path("workload"), "setuid");
    std::fs::set_permissions(folder.path(""), PermissionsExt::from_mode(0o777)).unwrap();
    std::fs::set_permissions(folder.path("setuid"), PermissionsExt::from_mode(0o4755)).unwrap();
    let as_nobody =
        |arguments: &str| stderr(&succeeded(folder.shell(&format!("./tachy stat {arguments}")).uid(65534).gid(65534)));
    for command in ["./setuid touch 0", "env ./setuid touch 0", "sh -c './setuid split 300; true'"] {
        let table = as_nobody(&format!("record -o cut {command}"));
        assert!(table.contains("(partial):") && table.contains("warning: the counts are partial"), "{table}");
        assert!(as_nobody("report -x, -i cut").contains("setuid"));
    }
    let whole = as_nobody("-x';' -e faults sh -c './workload split 100; true'");
    assert_eq!(fields(&whole).iter().map(|row| &row[2][..]).collect::<Vec<_>>(), ["faults:u"]);
    let absent = as_nobody("-e software/config=9999/u true");
    assert!(absent.contains("<not supported>") && !absent.contains("leave out the kernel"), "{absent}");
}
