//! Source text, inlined calls, and source that cannot be trusted.

use std::fs::{self, File};
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::fixture::{Program, SUM, functions, lines, warnings};
use crate::support::recording::{Builder, Outcome, Saved};

/// A sample on each instruction of `sum`.
fn everywhere(program: &Program) -> Saved {
    let mut builder = program.start(Builder::new());
    program.instructions("sum").into_iter().for_each(|address| _ = builder.sample(10, 10, &[address]));
    builder.file()
}

fn touch(program: &Program, time: SystemTime) {
    File::options().write(true).open(&program.source).unwrap().set_modified(time).unwrap();
}

#[test]
fn inlined_code_says_what_it_is_and_who_called_it() {
    let program = Program::sum();
    let saved = everywhere(&program);
    let (function, file) = (&functions(&saved, "sum")[0], program.source.to_str().unwrap());
    assert_eq!(warnings(function), "");
    let all = function["lines"].as_array().unwrap();
    let at = all.iter().position(|line| line["kind"] == "inlined").unwrap();
    assert_eq!(all[at], json!({ "kind": "inlined", "function": "weigh", "file": file, "line": 8, "depth": 1 }));
    let source = json!({ "kind": "source", "text": "    return *item * 3;", "file": file, "line": 3, "depth": 1 });
    assert_eq!(all[at + 1], source);
    assert_eq!((&all[at + 2]["kind"], &all[at + 2]["line"]), (&json!("instruction"), &json!(3)));

    // Every instruction is under its own line.
    let mut shown = None;
    for line in all {
        shown = if line["kind"] == "source" { Some(&line["line"]) } else { shown };
        assert!(line["kind"] != "instruction" || shown == Some(&line["line"]), "{line}");
    }
    let by_line = function["source_lines"].as_array().unwrap().iter().map(|it| it["samples"][0].as_u64().unwrap());
    assert_eq!(by_line.sum::<u64>(), program.instructions("sum").len() as u64);

    let text = saved.tachy("annotate -l sum").success();
    assert!(text.contains("[weigh, inlined at sum.c:8]") && text.contains("sum.c:3  return *item * 3;"), "{text}");
    assert!(text.contains(" : sum.c:7\n") && text.contains("  // sum.c:3\n"), "{text}");
    assert!(saved.tachy("annotate -P sum").success().contains(&format!("{file}:3  return")));
    assert!(!saved.tachy("annotate --no-source sum").success().contains("sum.c"));
}

#[test]
fn the_standard_librarys_lines_count_for_their_callers() {
    let source = SUM.replace("\treturn *item", "#line 50 \"/usr/include/weigh.h\"\n\treturn *item");
    let program = Program::build("sum.c", source.replace("3;\n", "3;\n#line 4 \"sum.c\"\n"), "-O1 -g");
    let function = &functions(&everywhere(&program), "sum")[0];
    assert!(lines(function, "instruction").iter().any(|line| line["line"] == 50));
    assert!(function["source_lines"].as_array().unwrap().iter().all(|line| line["line"] != 50), "{function}");
}

#[test]
fn source_that_is_newer_or_shorter_than_the_build_is_warned_of() {
    let program = Program::build("sum.c", SUM, "-O1 -gdwarf-4");
    let saved = everywhere(&program);
    touch(&program, SystemTime::now() + Duration::from_secs(60));
    let outcome = saved.tachy("annotate sum");
    for stream in [&outcome.stdout, &outcome.stderr] {
        assert!(stream.contains("sum.c is newer than the binary"), "{stream}");
    }
    assert!(outcome.success().contains("visits++;"));

    fs::write(&program.source, "one line\n").unwrap();
    touch(&program, SystemTime::UNIX_EPOCH);
    assert!(warnings(&functions(&saved, "sum")[0]).contains("sum.c has no line"));
}

#[test]
fn moved_source_is_found_with_a_prefix() {
    let program = Program::sum();
    let saved = everywhere(&program);
    fs::create_dir(saved.folder.path().join("moved")).unwrap();
    fs::rename(&program.source, saved.folder.path().join("moved/sum.c")).unwrap();
    let function = &functions(&saved, "sum")[0];
    assert!(warnings(function).contains("sum.c not found; say where a copy is with --prefix"));
    assert!(lines(function, "source").iter().any(|line| line["line"] == 3 && line["text"].is_null()));

    let folders = program.source.components().count() - 2;
    let text = saved.tachy(&format!("annotate --prefix moved --prefix-strip {folders} sum")).success();
    assert!(text.contains("return *item * 3;") && !text.contains("no source"), "{text}");
}

#[test]
fn a_source_path_that_is_no_small_file_is_not_read() {
    let program = Program::sum();
    let saved = everywhere(&program);
    let problem = || warnings(&functions(&saved, "sum")[0]);
    File::create(&program.source).unwrap().set_len(1 << 30).unwrap();
    assert!(problem().contains("over the limit of 32 MiB"));
    fs::remove_file(&program.source).unwrap();
    Outcome::of(Command::new("mkfifo").arg(&program.source)).success();
    assert!(problem().contains("not a regular file"));
    fs::remove_file(&program.source).unwrap();
    std::os::unix::fs::symlink("/dev/zero", &program.source).unwrap();
    assert!(problem().contains("not a regular file"));
}

#[test]
fn hostile_source_and_names_stay_text() {
    let comment = [&b"* 3; /* \x1b[2J\t</script>\"\xff\xfe"[..], &[b'x'; 5000], b" */"].concat();
    let source = SUM.replace('\n', "\r\n");
    let (before, after) = source.split_once("* 3;").unwrap();
    let program = Program::build("a\x1b;\"b.c", [before.as_bytes(), &comment, after.as_bytes()].concat(), "-O1 -g");
    let saved = everywhere(&program);
    let mut bytes = fs::read(&program.path).unwrap();
    for (old, new) in
        [(&b"weigh\0"[..], &b"\x1b\n\xff;\"\0"[..]), (b"visits\0", b"\x1b[31m\n\0"), (b"sum\0", b"\x07\r\xfe\0")]
    {
        while let Some(at) = bytes.windows(old.len()).position(|window| window == old) {
            bytes[at..at + old.len()].copy_from_slice(new);
        }
    }
    fs::write(&program.path, bytes).unwrap();
    for args in ["", "--stdio2 -l -P", "--json"] {
        let text = saved.tachy(&format!("annotate {args}")).success();
        assert!(!text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')), "{text:?}");
    }
    let text = saved.tachy("annotate").success();
    for expected in [
        "\\x07\\x0d\u{fffd}: 100.00%",
        "[\\x1b\\x0a\u{fffd};\", inlined at a\\x1b;\"b.c:8]",
        "/* \\x1b[2J   </script>\"\u{fffd}\u{fffd}xxx",
        "xxx...\n",
        "<\\x1b[31m\\x0a>",
        "visits++;\n",
    ] {
        assert!(text.contains(expected), "{expected} in {text}");
    }
    assert!(text.lines().all(|line| line.len() < 1200));
    assert_eq!(lines(&functions(&saved, "")[0], "inlined")[0]["function"], "\x1b\n\u{fffd};\"");
}

#[test]
fn a_checksum_decides_whatever_the_times_say() {
    // That of "abc", from RFC 1321.
    let assembly = ".file 0 \"/\" \"main.c\" md5 0x11111111111111111111111111111111
        .file 1 \"SOURCE\" md5 0x900150983cd24fb0d6963f7d28e17f72
        .text; .globl main; .type main, %function
        main: .loc 1 1
        ret
        .size main, . - main
        .section .note.GNU-stack, \"\", %progbits\n";
    let source = tempfile::NamedTempFile::new().unwrap();
    let program = Program::build("main.s", assembly.replace("SOURCE", source.path().to_str().unwrap()), "-gdwarf-5");
    let saved = program.recording(&[("main", 0, 1)]);
    let problems = |text: &str, time| {
        fs::write(source.path(), text).unwrap();
        source.as_file().set_modified(time).unwrap();
        warnings(&functions(&saved, "main")[0])
    };
    assert_eq!(problems("abc", SystemTime::now() + Duration::from_secs(60)), "");
    assert!(problems("abd", SystemTime::UNIX_EPOCH).contains("has changed since it was compiled"));
}
