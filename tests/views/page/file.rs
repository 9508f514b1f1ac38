//! What can be told of a page without a browser.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{HOSTILE, built, hostile_recording, page, recording};
use crate::support::program::{save, stack, start};
use crate::support::recording::{Builder, Outcome, tachy};

fn data(page: &str) -> &str {
    page.split_once("gzip\">").unwrap().1.split_once('<').unwrap().0
}

/// The JSON object that a page's data begins with.
fn head(page: &str) -> Value {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(data(page).as_bytes()).unwrap();
    let bytes =
        Command::new("sh").args(["-c", "base64 -d <\"$0\" | gzip -d"]).arg(file.path()).output().unwrap().stdout;
    let start = bytes.iter().position(|byte| *byte < 0x80).unwrap() + 1;
    serde_json::Deserializer::from_slice(&bytes[start..]).into_iter().next().unwrap().unwrap()
}

#[test]
fn a_page_needs_nothing_else_and_is_the_same_for_any_number_of_workers() {
    let saved = recording();
    let text = page(&saved, "--jobs 1");
    assert!(text == page(&saved, "--jobs 5"));
    assert!(text == saved.tachy("report --kallsyms kallsyms --html -").success());
    assert!(text.contains("content=\"default-src 'none'; script-src 'sha256-"));
    for reference in ["http:", "https:", " src=", "url(", "@import", "\nimport ", "fetch(", "innerHTML"] {
        assert!(!text.contains(reference), "{reference}");
    }
}

#[test]
fn it_has_each_event_with_its_definition_and_says_what_was_filtered() {
    let head = head(&page(&recording(), "--tid 11 --focus eval"));
    let event = &head["events"][0];
    assert_eq!([&event["name"], &head["events"][1]["name"]], ["cpu-clock", "page-faults"]);
    assert_eq!(event["threads"], json!([[[10, "worker"], [11, "worker"]]]));
    assert_eq!([&event["sides"][0]["samples"], &event["definition"][0][0]], [&json!(200), &json!("Counts")]);
    assert_eq!(head["sources"][0]["flags"], json!(["--tid 11", "--focus eval"]));
    let names = head["names"].as_array().unwrap();
    assert!(names.contains(&"alloc".into()) && !names.contains(&"parse".into()) && !names.contains(&"main".into()));
}

#[test]
fn names_never_reach_the_markup() {
    let text = page(&hostile_recording(), "");
    let without_title = |page: &str| {
        let (before, after) = (page.split_once("<title>").unwrap().0, page.split_once("</title>").unwrap().1);
        format!("{before}{after}").replace(data(page), "")
    };
    assert!(without_title(&text) == without_title(&page(&recording(), "")));
    assert!(text.contains("<title>run &lt;/title>&lt;/script>&lt;img"));
    let head = head(&text);
    let threads = &head["events"][0]["threads"];
    assert_eq!([&threads[0][1][1], &threads[1][1][1]], [HOSTILE, "a\\x0a\\x1b[31m\u{fffd}"]);
}

#[test]
fn flags_that_only_a_table_could_honour_are_refused() {
    let saved = recording();
    for flags in
        ["-s dso", "-F sym", "-g flat", "--no-children", "-b", "--group", "--percent-limit 1", "--json", "--tui"]
    {
        let outcome = saved.tachy(&format!("report --html page.html {flags}"));
        assert!(outcome.code != Some(0) && outcome.stderr.contains("--html"), "{flags}: {outcome:?}");
    }
    assert!(!saved.folder.path().join("page.html").exists());
}

#[test]
fn no_recording_is_overwritten_and_a_failure_leaves_the_old_page() {
    let saved = recording();
    let (folder, before, good) = (saved.folder.path(), saved.bytes(), page(&saved, ""));
    std::os::unix::fs::symlink("perf.data", folder.join("link")).unwrap();
    fs::copy(&saved.path, folder.join("other.data")).unwrap();
    for (args, problem) in [
        ("report --html perf.data", "is a recording"),
        ("report --html link", "is a recording"),
        ("report --html other.data", "is a recording"),
        ("profile -o new.data --html ./new.data true", "is a recording"),
        ("profile --html missing/page.html true", "cannot write missing/page.html"),
        ("report --html .", "is not a file"),
        ("report --html page.html -i kallsyms", "kallsyms"),
    ] {
        let outcome = saved.tachy(args);
        assert!(outcome.code != Some(0) && outcome.stderr.contains(problem), "{args}: {outcome:?}");
    }
    assert!(saved.bytes() == before && fs::read_to_string(folder.join("page.html")).unwrap() == good);
    assert_eq!(fs::read_dir(folder).unwrap().count(), 5);
}

#[test]
fn a_pipe_gives_the_same_figures_and_a_cut_file_says_so() {
    let mut builder = start(Builder::new());
    (0..50).for_each(|_| _ = builder.sample(10, 10, &stack("main;eval")));
    let saved = save(&builder);
    let piped = builder.pipe();
    let mut writer = Command::new("cat").arg(&piped.path).stdout(Stdio::piped()).spawn().unwrap();
    let mut report = tachy();
    report.current_dir(saved.folder.path()).args(["report", "--kallsyms", "kallsyms", "--html", "-"]);
    let from_pipe = head(&Outcome::of(report.stdin(writer.stdout.take().unwrap())).success());
    writer.wait().unwrap();
    assert_eq!(from_pipe["events"], head(&page(&saved, ""))["events"]);
    assert_eq!(from_pipe["title"], "standard input");

    let bytes = piped.bytes();
    fs::write(&saved.path, &bytes[..bytes.len() - 300]).unwrap();
    let cut = saved.tachy("report --kallsyms kallsyms --html -");
    assert_eq!(cut.code, saved.tachy("report --kallsyms kallsyms").code);
    assert_eq!(head(&cut.stdout)["sources"][0]["isComplete"], false);
}

#[test]
fn profile_writes_a_page_with_the_hot_lines_unless_their_source_has_changed() {
    let saved = built("split.c");
    let screen = saved.tachy("profile --html page.html ./app 30000").success();
    assert!(screen.contains("Trust: "), "{screen}");
    let is_loop =
        |line: &Value| line[0] == "split.c:14" && line[2].as_str().is_some_and(|text| text.starts_with("for ("));
    let lines = |page: &str| head(page)["events"][0]["lines"].as_array().unwrap().clone();
    let found = lines(&fs::read_to_string(saved.folder.path().join("page.html")).unwrap());
    assert!(found.iter().any(is_loop), "{found:?}");

    fs::File::open(saved.folder.path().join("app")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let found = lines(&saved.tachy("report --html -").success());
    assert!(!found.is_empty() && found.iter().all(|line| line[2].is_null()), "{found:?}");
}
