//! `help --man-pages`.

use super::fails;
use crate::support::link::Linked;

fn with_pages() -> Linked {
    let linked = Linked::tachy();
    linked.sh("SOURCE_DATE_EPOCH=86400 PERF_CONFIG=/dev/null perf help --man-pages man/man1");
    linked
}

#[test]
fn every_command_and_subcommand_has_a_page_with_its_flags() {
    let linked = with_pages();
    let page = |name: &str| std::fs::read_to_string(linked.path(&format!("man/man1/{name}.1"))).expect(name);
    let subcommands = ["stat report", "mem record", "sched script", "bench sched pipe", "events import", "test list"];
    let commands = linked.sh("perf --list-cmds");
    for command in commands.split_whitespace().chain(subcommands) {
        let name = format!("tachy-{}", command.replace(' ', "-"));
        let parent = command.split_once(' ').map_or("tachy".into(), |(parent, _)| format!("tachy-{parent}"));
        assert!(page(&parent).contains(&name.replace('-', "\\-")), "{parent} does not mention {name}");
        assert!(page(&name).starts_with(&format!(".TH {} 1 1970-01-02 ", name.to_uppercase())));
    }
    let diff = page("tachy-diff").replace("\\-", "-");
    let (usable, refused) = diff.split_once(".SH NOT SUPPORTED").unwrap();
    assert!(linked.sh("perf diff --list-opts").split_whitespace().all(|flag| usable.contains(flag)), "{diff}");
    assert!(refused.contains("--stream") && !usable.contains("--stream"), "{diff}");
    assert!(!linked.path("man/man1/tachy-script-record.1").exists());
}

#[test]
fn mistakes_are_named() {
    let linked = Linked::tachy();
    fails(&linked, "touch file; perf help --man-pages file/man1", 1, "cannot make the folder file/man1");
    fails(&linked, "SOURCE_DATE_EPOCH=soon perf help --man-pages man", 1, "SOURCE_DATE_EPOCH is \"soon\"");
    fails(&linked, "perf help --man-pages man record", 129, "unexpected argument `record`");
    fails(&linked, "perf help --man-pages man --completions zsh", 129, "give only one of");
    fails(&linked, "perf help --completions csh", 129, "`csh` is not bash, zsh or fish");
}

#[test]
#[ignore = "needs mandoc and man-db"]
fn the_pages_are_clean_and_man_finds_them() {
    let linked = with_pages();
    assert_eq!(linked.sh("mandoc -T lint -W style man/man1/*"), "");
    assert_eq!(linked.sh("cat man/man1/* | groff -man -ww -z -T utf8 2>&1"), "");
    let shown = linked.sh("LC_ALL=C.UTF-8 MANWIDTH=200 man -M man tachy-mem-record");
    assert!(shown.contains("tachy mem record [FLAGS] [COMMAND...]") && shown.contains("-o, --output FILE"), "{shown}");
}
