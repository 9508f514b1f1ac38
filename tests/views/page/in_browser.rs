//! Pages as a reader uses them. A browser takes long to start, so each test has several parts.

use serde_json::Value;

use super::browser::Browser;
use super::{HOSTILE, built, hostile_recording, page, recording};
use crate::support::program::{save, stack, start};
use crate::support::recording::{Builder, Saved};

const DETAILS: &str = ".details h2";

fn open(browser: &mut Browser, saved: &Saved, flags: &str) {
    page(saved, flags);
    browser.open(&saved.folder.path().join("page.html"));
}

fn json(saved: &Saved, args: &str) -> Value {
    serde_json::from_str(&saved.tachy(args).success()).unwrap()
}

/// Checks each function's own share, total share and samples against those that `report` has with these flags.
#[track_caller]
fn assert_as_report(browser: &mut Browser, saved: &Saved, event: usize, flags: &str) {
    let report = json(saved, &format!("report --kallsyms kallsyms --json -g none -s sym {flags}"));
    let row = |row: &Value| {
        let [own, total] = ["overhead", "overhead_children"].map(|key| row[key].as_f64().unwrap());
        format!("{own:.2}% {total:.2}% {} {}", row["samples"], row["symbol"].as_str().unwrap())
    };
    let mut expected: Vec<String> = report["events"][event]["rows"].as_array().unwrap().iter().map(row).collect();
    let cells = browser.texts("tbody td:is(:nth-child(1), :nth-child(2), :nth-child(4), :nth-child(5))");
    let mut shown: Vec<String> = cells.chunks(4).map(|row| row.join(" ")).collect();
    expected.sort();
    shown.sort();
    assert!(!shown.is_empty());
    assert_eq!(shown, expected, "{flags}");
}

#[test]
#[ignore = "needs Chromium"]
fn a_profile_can_be_explored() {
    let (mut browser, saved) = (Browser::start(), recording());
    for part in [by_mouse, selections_give_the_figures_of_report, by_keyboard] {
        open(&mut browser, &saved, "");
        part(&mut browser, &saved);
    }
    open(&mut browser, &saved, "--comms worker --collapse alloc,lock");
    browser.click("#tab-functions");
    assert_as_report(&mut browser, &saved, 0, "--comms worker --collapse alloc,lock");

    open(&mut browser, &saved, "--comms nobody");
    assert!(browser.text(".status").starts_with("0 samples"));
    browser.click("[name=trust]");
    assert!(browser.text("#panel").contains("no sample passes the filters"));

    names_stay_text(&mut browser);
    a_difference_leads_with_the_configuration_and_marks_noise(&mut browser);
    assert_eq!(browser.complaints, [""; 0]);
}

/// Clicks a row of the flame graph, and returns the function that is shown then.
fn click_frame(browser: &mut Browser, row: u32, across: f64) -> String {
    let point = browser.point(".flame canvas", across, f64::from(20 * row + 10));
    browser.drag(point, point);
    browser.text(DETAILS)
}

fn by_mouse(browser: &mut Browser, _: &Saved) {
    assert_eq!(click_frame(browser, 2, 0.7), "parse");
    assert_eq!(browser.texts("[aria-label='Called by'] button"), ["main", "parse"]);
    assert_eq!(browser.texts("[aria-label=Calls] li")[0], "19.90% alloc");
    // `parse` fills the width now.
    assert_eq!(click_frame(browser, 3, 0.6), "parse");
    browser.click("[name=unzoom]");
    assert_eq!(click_frame(browser, 2, 0.1), "eval");
    browser.click("[name=isInverted]");
    assert_eq!([click_frame(browser, 1, 0.1), click_frame(browser, 2, 0.9)], ["alloc", "eval"]);

    browser.click("[name=search]");
    browser.press("A L");
    assert!(browser.text(".found").ends_with("% in 2 functions"));
    browser.click("#tab-functions");
    assert_eq!(browser.texts("tbody button"), ["alloc", "eval"]);
    browser.click("[name=Total]");
    assert_eq!(browser.texts("tbody button"), ["eval", "alloc"]);

    let ground = "getComputedStyle(document.documentElement).backgroundColor";
    let light = browser.value(ground);
    browser.click("[name=theme]");
    assert_ne!(browser.value(ground), light);
    for (tab, text) in [("event", "Counts"), ("trust", "201 samples, none lost"), ("configuration", "x86_64")] {
        browser.click(&format!("#tab-{tab}"));
        assert!(browser.text("#panel").contains(text), "{tab}");
    }
}

fn selections_give_the_figures_of_report(browser: &mut Browser, saved: &Saved) {
    browser.click("#tab-functions");
    assert_as_report(browser, saved, 0, "");
    let [from, to] = [0.3, 0.8].map(|across| browser.point(".overview", across, 10.0));
    browser.drag(from, to);
    // The first sample is at 1.003 s, and a range does not include its end.
    let ends = browser.value("[...document.querySelectorAll('.times input')].map(it => it.valueAsNumber)");
    let [from, to] = [(0, 1.003), (1, 1.003 - 1e-6)].map(|(end, start)| start + ends[end].as_f64().unwrap());
    assert!(1.05 < from && to < 1.17, "{ends}");
    let time = format!("--time {from:.6},{to:.6}");
    assert_as_report(browser, saved, 0, &time);
    browser.click("[title=worker] input");
    assert_as_report(browser, saved, 0, &format!("{time} --tid 11 --percentage relative"));
    browser.click("[name=clear]");

    browser.click("[name=foldsRecursion]");
    browser.click("tbody [title=parse]");
    assert_eq!(browser.texts("[aria-label='Called by'] button"), ["main"]);
    browser.click("[name=focus]");
    assert_as_report(browser, saved, 0, "--fold-recursion --focus parse");
    browser.click(".chip");
    browser.click("input[name=collapse]");
    browser.press("* l * Enter");
    assert_as_report(browser, saved, 0, "--collapse *l*");
    browser.click(".chip");
    browser.value("document.querySelector('[name=event]').focus()");
    browser.press("ArrowDown");
    assert_as_report(browser, saved, 1, "");
}

fn by_keyboard(browser: &mut Browser, _: &Saved) {
    let tab_to = |browser: &mut Browser, selector: &str| {
        let is_there = |_: &u32| {
            browser.press("Tab");
            browser.value(&format!("document.activeElement.matches('{selector}')")) == true
        };
        assert!((0..30).find(is_there).is_some(), "{selector}");
    };
    tab_to(browser, "[name=from]");
    browser.press("0 . 1 Enter");
    assert!(browser.text(".status").starts_with("100 samples"));
    tab_to(browser, "[name=clear]");
    browser.press("Enter");
    tab_to(browser, ".flame");
    browser.press("ArrowDown ArrowDown ArrowRight");
    assert!(browser.text(".flame-view [role=status]").starts_with("parse. Here 4"));
    browser.press("Enter ArrowLeft");
    assert_eq!(browser.text(DETAILS), "parse");
    browser.press("Escape i ArrowDown");
    assert_eq!(browser.text(DETAILS), "alloc");
    browser.press("2 ArrowRight");
    assert_eq!(browser.text("[aria-selected=true]"), "Source lines");
    browser.press("?");
    assert!(browser.text("dialog[open]").contains("Invert"));
    browser.press("Escape / c o p");
    assert_eq!(browser.texts(".details li button"), ["copy"]);
}

fn names_stay_text(browser: &mut Browser) {
    open(browser, &hostile_recording(), "");
    assert_eq!(click_frame(browser, 2, 0.5), HOSTILE);
    assert_eq!(browser.texts(".track label .clipped"), [HOSTILE, "a\\x0a\\x1b[31m\u{fffd}"]);
    assert_eq!(browser.text("h1"), format!("run </title>{HOSTILE}"));
    assert!(browser.text(".origin").contains(&format!("{HOSTILE}\\u{{202e}}")));
    for tab in ["functions", "configuration"] {
        browser.click(&format!("#tab-{tab}"));
        assert!(browser.text("#panel").contains(HOSTILE));
        assert_eq!(browser.value("document.images.length + document.scripts.length"), 0);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn lines_and_memory_of_a_real_program_are_those_of_the_reports() {
    let (mut browser, saved) = (Browser::start(), built("memory/sharing.c"));
    saved.tachy("c2c record --software -o perf.data ./app globals 0.5").success();
    saved.tachy("report --html page.html").success();
    browser.open(&saved.folder.path().join("page.html"));
    let has_row = |browser: &mut Browser, row: &Value, digits: usize, share: &str| {
        // JavaScript rounds a tie up, and Rust to the even digit.
        let share = browser.value(&format!("({}).toFixed({digits})", row[share]));
        let start = format!("{}% {} {}", share.as_str().unwrap(), row["samples"], row["srcline"].as_str().unwrap());
        let rows = browser.texts("tbody tr");
        assert!(rows.iter().any(|row| row.replace(',', "").starts_with(&start)), "{start}: {rows:?}");
    };
    browser.click("#tab-lines");
    has_row(&mut browser, &json(&saved, "report --json -s srcline,sym")["events"][0]["rows"][0], 2, "overhead");

    browser.click("#tab-memory");
    assert!(browser.text("#panel").starts_with("ESTIMATE") && browser.text("#tab-memory").contains("estimate"));
    has_row(&mut browser, &json(&saved, "mem report --json")["events"][0]["code"][0], 1, "percent");

    browser.click("#tab-sharing");
    let report = json(&saved, "c2c report --json");
    let variables = report["lines"].as_array().unwrap().iter().map(|line| line["variable"].as_str().unwrap());
    let titles = browser.texts(".card h2");
    assert!(titles.len() == variables.len() && titles.iter().zip(variables).all(|(title, name)| title.ends_with(name)));
    assert!(browser.text("#panel").starts_with("ESTIMATE"));
    assert_eq!(browser.complaints, [""; 0]);
}

/// So many samples of `parse`, `eval`, `alloc` and `copy`, with this governor.
fn side(counts: [usize; 4], governor: &str) -> Saved {
    let mut builder = start(Builder::new());
    builder.header.features.tags.extend([
        ("recorder.settings", "yes"),
        ("run.seconds", "1"),
        ("cpu.governor", governor),
    ]);
    for (function, count) in ["parse", "eval", "alloc", "copy"].into_iter().zip(counts) {
        (0..count).for_each(|_| _ = builder.sample(10, 10, &stack(&format!("main;{function}"))));
    }
    save(&builder)
}

fn a_difference_leads_with_the_configuration_and_marks_noise(browser: &mut Browser) {
    let (old, new) = (side([300, 400, 200, 100], "powersave"), side([600, 820, 0, 580], "performance"));
    std::fs::copy(&old.path, new.folder.path().join("perf.data.old")).unwrap();
    new.tachy("diff --kallsyms kallsyms --html page.html").success();
    browser.open(&new.folder.path().join("page.html"));
    assert_eq!(browser.texts("main > :first-child tbody tr"), ["cpu.governor powersave performance"]);
    assert_eq!(browser.texts(".details li"), ["−20.00% alloc", "+19.00% copy", "≈ +1.00% eval", "≈ 0.00% parse"]);
    // What only the old recording has is drawn too.
    assert_eq!(click_frame(browser, 2, 0.95), "alloc");
    assert!(browser.text(".details .facts").starts_with("Own −20.00%, beyond noise"));
    browser.value("document.querySelector('[name=compare]').focus()");
    browser.press("ArrowDown");
    browser.click("#tab-functions");
    assert_eq!(
        browser.texts("#panel tbody tr")[..2],
        [
            "+48.00% +48.00% 10.00% 29.00% copy [kernel.kallsyms]",
            "+42.00% +42.00% 40.00% 41.00% eval [kernel.kallsyms]"
        ]
    );
}
