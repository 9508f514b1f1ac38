//! Reading and changing the config file.

use std::fs;

use super::{fails, run, with_recordings};
use crate::support::link::Linked;

fn write(linked: &Linked, text: impl AsRef<[u8]>) {
    fs::write(linked.path(".perfconfig"), text).unwrap();
}

#[track_caller]
fn listed(linked: &Linked, text: impl AsRef<[u8]>) -> String {
    write(linked, text);
    run(linked, "perf config --list").success()
}

const TRICKY: &str = r#"# comment
[report] children = false ; on the heading's line
[man "Viewer.one"]
	path = "  two  spaces # kept" and   one\t\"\\ # not kept
[core]
  pager = less\
     -S
[report]
	percent-limit=1
	children = no
	sort_order =
"#;

#[test]
fn the_syntax_is_gits() {
    let expected = "report.children=no\nreport.percent-limit=1\nreport.sort_order=\n\
                    man.Viewer.one.path=  two  spaces # kept and one";
    let list = listed(&Linked::tachy(), TRICKY);
    assert!(list.starts_with(expected) && list.ends_with("\"\\\ncore.pager=less -S\n"), "{list}");
}

#[test]
#[ignore = "needs stock perf"]
fn stock_perf_reads_the_same_and_reads_what_is_set() {
    let [own, stock] = [Linked::tachy(), Linked::stock()];
    let text = TRICKY.replace(r"\t", "");
    assert_eq!(listed(&own, &text), listed(&stock, &text));
    run(&own, r#"perf config 'core.pager= a;b  "c" \d' man.Two.cmd=x report.children=true"#).success();
    let text = fs::read(own.path(".perfconfig")).unwrap();
    assert_eq!(listed(&own, &text), listed(&stock, &text));
}

#[test]
fn files_read_alike_however_they_are_typed() {
    let linked = Linked::tachy();
    let variants: [&[u8]; 7] = [
        b"[diff]\r\n\tcompute = ratio\r\n[pager]\r\n\tdiff = true\r\n",
        b"\xef\xbb\xbf[diff]\ncompute=ratio\n[pager]\ndiff",
        b"[diff]\rcompute=ratio\r[pager]\rdiff # on\r",
        b"\n\n [ DIFF ] \n\tCompute\t=\t\"ratio\"\t\n\n[Pager]\nDIFF\n",
        b"# caf\xe9\n[diff]\ncompute = ratio ; caf\xe9\n[pager]\ndiff = true\n",
        b"[diff]\n\xc2\xa0\xc2\xa0compute\xc2\xa0=\xc2\xa0ratio\n[pager]\ndiff = true\n",
        b"diff.compute=ratio\npager.diff=true\n",
    ];
    for text in variants {
        assert_eq!(listed(&linked, text), "diff.compute=ratio\npager.diff=true\n", "{}", text.escape_ascii());
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let linked = with_recordings();
    let mistakes: [(&[u8], &str); 11] = [
        (b"\n\norder = 1", ":3: `order` is in no section"),
        (b"[diff\norder = 1", ":1: the line ends in a heading"),
        (b"[diff]\r\norder: 1", ":2: unexpected `:` after `order`"),
        (b"[diff]\n// note", ":2: unexpected `/`"),
        (b"[diff]\ndiff.order = 1", ":2: write `diff.order` as `order`, under [diff]"),
        (b"[a]\nb = \\\n \"c\nd = e", ":3: the quotes on this line are not closed"),
        (b"[a]\nb = c\\d", ":2: only n, t, b"),
        (b"\xff\xfe[\0a\0]\0", ":1: this is UTF-16"),
        (b"[buildid]\ndir = /caf\xe9", ":2: this value is not UTF-8"),
        (b"[diff]\n\ncompute = sum", ":3: diff.compute: give delta"),
        (b"[diff]\norder = 1k", ":2: diff.order: the files are numbered from 0 to 1"),
    ];
    for (text, message) in mistakes {
        write(&linked, text);
        fails(&linked, "perf diff", 1, &format!("/.perfconfig{message}"));
    }
    write(&linked, "[broken");
    run(&linked, "perf --help && perf version && perf diff --help && PERF_CONFIG_NOGLOBAL=1 perf diff").success();
    fails(&linked, "PERF_CONFIG=/dev/zero perf diff", 1, "/dev/zero is over the limit of 1 MiB");
    fails(&linked, "PERF_CONFIG=. perf diff", 1, "cannot read the config file .");
}

#[test]
fn keys_stand_for_flags_that_are_not_given() {
    let linked = with_recordings();
    let diff = |more: &str| run(&linked, &format!("perf diff --kallsyms kallsyms {more}")).success();
    let (plain, ratio) = (diff(""), diff("-c ratio -o 0"));
    let relative = diff("-c delta -S parse --percentage relative");
    assert!(plain != ratio && relative != diff("-c delta -S parse"));
    write(&linked, "[diff]\ncompute = Ratio\norder = 0x0\n");
    assert_eq!([diff(""), diff("-c delta-abs -o 1")], [ratio, plain.clone()]);
    assert_eq!(run(&linked, "PERF_CONFIG=none perf diff --kallsyms kallsyms").success(), plain);
    write(&linked, "[hist]\npercentage = relative\n");
    assert_eq!(diff("-c delta -S parse"), relative);
}

#[test]
fn the_cache_is_named_by_the_flag_then_the_variable_then_the_key() {
    let linked = Linked::tachy();
    write(&linked, "[buildid]\ndir = ~/ids\n");
    let cache = |start| run(&linked, &format!("{start} stat -n -o /dev/null printenv PERF_BUILDID_DIR")).success();
    assert_eq!(cache("perf"), format!("{}\n", linked.path("ids").display()));
    assert_eq!([cache("PERF_BUILDID_DIR=a perf"), cache("PERF_BUILDID_DIR=a perf --buildid-dir b")], ["a\n", "b\n"]);
}

#[test]
fn every_key_in_the_manual_is_honoured() {
    let page = include_str!("../../../docs/config.md");
    let table = page.split("\n## ").find(|section| section.starts_with("Keys\n")).unwrap();
    let cells = table.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` |")).map(|(keys, _)| keys);
    let keys: Vec<_> = cells.flat_map(|keys| keys.split("`, `")).collect();
    let linked = Linked::tachy();
    write(&linked, keys.join("\n"));
    let outcome = run(&linked, "perf config");
    assert!(
        keys.len() > 40 && outcome.stdout.lines().count() == keys.len() && outcome.stderr.is_empty(),
        "{outcome:?}"
    );
}

#[test]
fn a_key_without_effect_is_named_by_config_alone() {
    let linked = with_recordings();
    write(&linked, "[intel-pt]\nmax-loops = 1\n[report]\nchidlren = no\nqueue-size = 1m\nchildren = maybe\n");
    let warnings = run(&linked, "perf config").stderr;
    for warning in
        [":2: intel-pt.max-loops has no effect", "did you mean `report.children`", ":6: report.children: give"]
    {
        assert!(warnings.contains(warning) && warnings.lines().count() == 3, "{warnings}");
    }
    fails(&linked, "perf config gtk.report=on", 0, "gtk.report has no effect");
    assert_eq!(run(&linked, "perf script --kallsyms kallsyms").stderr, "");
}

#[test]
fn setting_keeps_the_rest_of_the_file() {
    let linked = Linked::tachy();
    let before =
        "# mine\r\n[Report]\r\n  Children = yes  # why\r\n  sort_order = a,\\\r\n b\r\n\r\n; next\r\n[pager]\r\n\tdiff";
    let after = "# mine\r\n[Report]\r\n  Children = no  # why\r\n  sort_order = dso\r\n  group = on\r\n\r\n; next\r\n\
                 [pager]\r\n\tdiff = off\r\n[core]\r\n\tpager = \"less # \\\"\"\r\n";
    linked.sh("mkdir dotfiles; ln -s dotfiles/perf .perfconfig; touch dotfiles/perf; chmod 640 dotfiles/perf");
    write(&linked, before);
    let keys = "report.children=no report.sort-order=dso report.group=on pager.diff=off 'core.pager=less # \"'";
    let shown = run(&linked, &format!("perf config {keys} core.pager diff.order")).success();
    assert_eq!(shown, "core.pager=less # \"\n");
    assert_eq!(linked.sh("cat dotfiles/perf"), after);
    assert_eq!(linked.sh("readlink .perfconfig; stat -c %a dotfiles/*"), "dotfiles/perf\n640\n");

    fails(&linked, "perf config diff.order=0 report.children=maybe", 129, "report.children: give true or false");
    fails(&linked, "perf config report.percent-limit=abc", 129, "report.percent-limit: `abc`");
    fails(&linked, "perf config children=no", 129, "`children` is not a key");
    fails(&linked, "perf config --user --system", 129, "only one");
    fails(&linked, "PERF_CONFIG=/dev/null perf config diff.order=0", 1, "not a plain file");
    assert_eq!(linked.sh("cat dotfiles/perf"), after);

    let other =
        run(&linked, "export PERF_CONFIG=new; perf config diff.order=0; cat new; perf config --user pager.diff");
    assert_eq!(other.success(), "[diff]\n\torder = 0\npager.diff=off\n");
}

#[test]
#[ignore = "needs root"]
fn another_users_file_is_ignored() {
    let linked = with_recordings();
    write(&linked, "[diff]\ncompute = ratio\n");
    linked.sh("chown 12345 .perfconfig");
    let outcome = run(&linked, "perf diff --kallsyms kallsyms");
    assert!(outcome.stderr.contains("another user owns it") && outcome.success().contains("Delta Abs"));
    assert_eq!(run(&linked, "perf script --kallsyms kallsyms").stderr, "");
}
