//! `stat record`, `stat report`, and `script` of counts.

use tachy_counts::Aggregation;

use crate::support::{Folder, fails, stderr, succeeded};
use crate::{fields, machine, printed, rows, stat};

const EVENTS: &str = "-e 'task-clock:u,{faults:u,minor-faults:u},duration_time,software/config=9999/u'";

#[test]
fn a_report_repeats_what_was_printed() {
    let folder = Folder::new();
    for (flags, layout) in [("", ""), ("-r 3", "--table"), ("-I 10", "--summary"), ("-r 2", "-j"), ("-I 10", "-x,")] {
        let live = printed(&folder, &format!("record {flags} {layout} {EVENTS} ./workload late 30"));
        assert_eq!(printed(&folder, &format!("report {layout}")), live, "{flags} {layout}");
    }
}

#[test]
fn a_pipe_carries_counts_and_not_the_commands_output() {
    let folder = Folder::new();
    let script = "\"$TACHY\" stat record -e faults:u --pre 'echo before' sh -c 'echo during; ./workload touch 700' \
                  | \"$TACHY\" stat report -x';' --log-fd 1";
    let output = succeeded(&mut folder.shell(script));
    assert_eq!(stderr(&output), "before\nduring\n");
    assert!(fields(&String::from_utf8_lossy(&output.stdout))[0][0].parse::<u32>().unwrap() > 700);
}

#[test]
fn the_file_has_the_configuration_and_the_users_tags() {
    let folder = Folder::new();
    printed(&folder, "-o text record -o counts --tag 'note=a=b,c' -e faults:u true");
    let recorded = folder.read("counts");
    let tags = &recorded.header.features.tags;
    assert_eq!([tags.get("tag.note"), tags.get("asked.events")], [Some("a=b,c"), Some("faults:u")]);
    assert!(folder.text("text").contains("faults:u"));
}

#[test]
fn a_command_that_cannot_run_leaves_the_earlier_file() {
    let folder = Folder::new();
    let earlier = printed(&folder, "record -e faults:u true");
    succeeded(&mut folder.shell("echo '#!/absent' >broken; chmod +x broken"));
    fails(&mut stat(&folder, "record ./broken"), 127, "cannot run");
    assert_eq!(printed(&folder, "report"), earlier);
}

#[test]
fn a_file_keeps_its_mode_and_the_settings_that_are_unknown() {
    let folder = Folder::new();
    machine::write(&folder, "made", |_, settings| {
        (settings.aggregation, settings.unknown) = (Aggregation::Node, vec![(77, 5)]);
    });
    assert_eq!(rows(&folder, "report -i made")[0][..3], ["N0", "4", "15"]);
    assert_eq!(rows(&folder, "report -i made --global")[0][0], "255");
    assert!(printed(&folder, "report -i made").contains("tag 77 = 5"));
}

#[test]
fn script_prints_each_reading() {
    let folder = Folder::new();
    machine::write(&folder, "made", |_, _| ());
    let text = String::from_utf8(succeeded(&mut folder.shell("\"$TACHY\" script -i made")).stdout).unwrap();
    let lines: Vec<_> = text.lines().collect();
    assert_eq!(lines.len(), 17);
    assert_eq!(lines[4], "  3       -1               8             400             400      1500000000 whole");
    fails(&mut folder.shell("\"$TACHY\" script -i made -F comm"), 1, "has counts");
}

#[test]
fn what_a_file_cannot_give_is_an_error() {
    let folder = Folder::new();
    machine::write(&folder, "made", |_, _| ());
    printed(&folder, "record -o task -e faults:u true");
    succeeded(&mut folder.record("-o samples -e faults:u -c 1 true"));
    for (flags, text) in [
        ("-i task --per-core", "record with -a"),
        ("-i made --per-thread", "cannot be split by thread"),
        ("-i made --per-cache=L1", "which CPUs share an L1 cache"),
        ("-i made --summary", "no intervals"),
        ("-i made -o made", "write over the recording"),
        ("-i samples", "has samples, not counts"),
        ("-i workload", "workload"),
    ] {
        fails(&mut stat(&folder, &format!("report {flags}")), 1, text);
    }
    fails(&mut folder.shell("\"$TACHY\" report -i made"), 1, "tachy stat report");
}

#[test]
fn a_file_that_was_cut_short_gives_its_whole_intervals_and_fails() {
    let folder = Folder::new();
    succeeded(&mut folder.shell("\"$TACHY\" stat record -o - -I 10 -e faults:u sleep 0.1 >whole"));
    let bytes = std::fs::read(folder.path("whole")).unwrap();
    std::fs::write(folder.path("cut"), &bytes[..bytes.len() - 4]).unwrap();
    let output = stat(&folder, "report -i cut").output().unwrap();
    assert!(output.status.code() == Some(3) && stderr(&output).contains("faults:u"), "{output:?}");
}

#[test]
fn a_report_warns_only_of_rows_that_it_shows() {
    let folder = Folder::new();
    printed(&folder, "record --all-user true");
    assert!(!printed(&folder, "report").contains("context-switches"));
    assert!(printed(&folder, "report -x, -o counts").contains("context-switches happens only in the kernel"));
}
