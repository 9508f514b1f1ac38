//! What the user asks to have stored, or left out.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::support::{Folder, fails, succeeded};
use crate::{PLAIN, configuration, output};

/// The commands that write a recording.
pub const RECORDERS: [&str; 2] = ["record", "stat record"];

pub fn odd_tags() -> Vec<(&'static str, String)> {
    vec![
        ("commit", "1a2b3c".into()),
        ("lines", "one\ntwo\r\n".into()),
        ("a,b c", "x=1, y=2,=".into()),
        ("ключ", "値 🦀 \u{202e}".into()),
        ("branches", "\\n \\x41 \\+ \x1b[2J\\".into()),
        ("empty", String::new()),
        ("long", "é=,\n\\\tword".repeat(10_000)),
    ]
}

/// Makes `file` and `piped`.
pub fn record_with(folder: &Folder, recorder: &str, tags: &[(&str, String)]) {
    let record = format!("\"$TACHY\" {recorder} {PLAIN} \"$@\"");
    let mut command = folder.shell(&format!("{record} -o file true && {record} -o - true | cat >piped"));
    succeeded(command.arg("sh").args(tags.iter().map(|(key, value)| format!("--tag={key}={value}"))));
}

#[track_caller]
pub fn assert_has(folder: &Folder, arguments: &str, tags: &[(&str, String)]) {
    let found = configuration(folder, arguments);
    for (key, value) in tags {
        assert!(found[format!("tag.{key}")] == **value, "{arguments}: tag.{key} differs");
    }
}

#[test]
fn odd_and_long_tags_come_back_unchanged() {
    let (folder, tags) = (Folder::new(), odd_tags());
    for recorder in RECORDERS {
        record_with(&folder, recorder, &tags);
        for source in ["file", "-i piped", "-i - <piped"] {
            assert_has(&folder, source, &tags);
        }
        for (key, value) in &tags {
            assert!(
                output(&folder, &format!("cat piped | \"$TACHY\" env - --get 'tag.{key}'")) == format!("{value}\n")
            );
        }
    }
}

#[test]
fn tags_cannot_drive_a_terminal_or_forge_a_line() {
    let folder = Folder::new();
    record_with(&folder, "record", &[("a\nb", "\x1b[2J\u{202e}\ncpu.smt  off".into())]);
    succeeded(&mut folder.record(&format!("{PLAIN} true")));
    for command in ["env file", "env --all file perf.data", "report --header-only -i file"] {
        let text = output(&folder, &format!("\"$TACHY\" {command}"));
        assert!(text.contains(r"tag.a\x0ab") && text.contains(r"\x1b[2J\u{202e}\x0acpu.smt"), "{text}");
        assert!(!text.contains(['\x1b', '\u{202e}']), "{text}");
    }
}

#[test]
fn only_named_variables_are_stored() {
    let folder = Folder::new();
    for recorder in RECORDERS {
        let mut record = folder.shell(&format!("\"$TACHY\" {recorder} {PLAIN} --tag-env CC,PROXY,UNSET -o file true"));
        succeeded(record.envs([("CC", "clang"), ("PROXY", "http://me:hunter2@host/"), ("API_TOKEN", "hunter2")]));
        let found = configuration(&folder, "file");
        assert_eq!(
            [&found["env.CC"], &found["env.PROXY"], &found["env.UNSET"]],
            ["clang", "http://***@host/", "(not set)"]
        );
        assert!(!String::from_utf8_lossy(&std::fs::read(folder.path("file")).unwrap()).contains("hunter2"));
    }
}

#[test]
fn no_env_leaves_out_the_settings_and_keeps_the_rest() {
    let folder = Folder::new();
    for recorder in RECORDERS {
        output(&folder, &format!("\"$TACHY\" {recorder} {PLAIN} --no-env --tag a=1 --tag a=2 -o file true 'x y'"));
        let found = configuration(&folder, "file");
        let settings =
            ["kernel.cmdline", "cpu.", "memory.", "sysctl.", "cgroup.", "process.", "run.boot", "run.cgroup"];
        for key in found.as_object().unwrap().keys() {
            assert!(!settings.iter().any(|start| key.starts_with(start)), "{key}");
        }
        assert_eq!(
            [&found["tag.a"], &found["asked.command"], &found["asked.events"]],
            ["2", "true 'x y'", "page-faults:u"]
        );
        assert_eq!(found["event.page-faults:u.encoding"], "software config=0x2");
        assert!(found["event.page-faults:u.definition"].as_str().unwrap().contains("ault"));
    }
}

#[test]
fn bad_tags_are_refused_before_anything_runs() {
    let folder = Folder::new();
    let long = format!("--tag {}=1", "k".repeat(2000));
    for (flags, text) in
        [("--tag a", "KEY=VALUE"), ("--tag =a", "KEY=VALUE"), ("--tag-env A=1", "names"), (&long, "key")]
    {
        fails(&mut folder.record(&format!("{flags} touch ran")), 129, text);
    }
    fails(folder.record("--tag \"$TAG\" touch ran").env("TAG", OsStr::from_bytes(b"a=\xff")), 129, "UTF-8");
    assert!(!folder.path("ran").exists() && !folder.path("perf.data").exists());
}
