//! The size of a large recording's page, and how soon Chromium draws it and answers.

#[path = "../../tests/views/page/browser.rs"]
mod browser;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use browser::Browser;

use crate::timing::{Cost, measure, median};
use crate::{Bench, RUNS};

/// Ends when the browser has painted what a script changed.
const PAINTED: &str = "await new Promise(done => requestAnimationFrame(() => setTimeout(done)))";
/// Each is done to a fresh page, in this order, so none finds its answer remembered.
const ACTIONS: [(&str, &str); 7] = [
    ("a step in the flame graph", "press('ArrowDown')"),
    ("zoom", "press('Enter')"),
    ("search", "type('search', 'alloc', 'input')"),
    ("a range of time", "type('from', find('[name=to]').value / 4, 'change')"),
    ("a thread", "find('[name=track]').click()"),
    ("invert", "find('[name=isInverted]').click()"),
    ("fold recursion", "find('[name=foldsRecursion]').click()"),
];
const HELPERS: &str = "const find = selector => document.querySelector(selector);
    const press = key => find('.flame').dispatchEvent(new KeyboardEvent('keydown', { key }));
    const type = (name, value, kind) => Object.assign(find(`[name=${name}]`), { value }).dispatchEvent(new Event(kind));";

/// Prints a row for the page of a recording with call stacks, and one for its controls.
pub fn run(bench: &Bench, recording: &Path, samples: u64) -> Result<()> {
    let write = |_| measure(bench.command(&bench.tachy, "report -q --html page.html -i").arg(recording));
    let cost = Cost::median(&(0..RUNS).map(write).collect::<Result<Vec<_>>>()?);
    let (page, mut browser) = (bench.folder.path().join("page.html"), Browser::start());
    let (mut drawn, mut answered) = (Vec::new(), ACTIONS.map(|_| Vec::new()));
    for _ in 0..RUNS {
        browser.open(&page);
        let mut time = |action: &str, start: &str| {
            let script = format!(
                "(async () => {{ {HELPERS} const start = {start}; {action}; {PAINTED}; return performance.now() - start }})()"
            );
            browser.value(&script).as_f64().context("the page gave no time")
        };
        drawn.push(time("", "0")? / 1e3);
        for ((_, action), times) in ACTIONS.iter().zip(&mut answered) {
            times.push(time(action, "performance.now()")?);
        }
    }
    ensure!(browser.complaints.is_empty(), "the page failed: {:?}", browser.complaints);
    let pruning = if browser.text("[name=trust]").contains("pruned") { "rare calls pruned" } else { "nothing pruned" };
    println!(
        "| `report --html`, {samples} samples | | {cost} | {:.1} MB, drawn in {:.2} s | {pruning} |",
        page.metadata()?.len() as f64 / 1e6,
        median(&mut drawn)
    );
    let answers = ACTIONS.iter().zip(&mut answered).map(|((name, _), times)| format!("{name} {:.0} ms", median(times)));
    println!("| that page's answers, until painted | | | {} | |", answers.collect::<Vec<_>>().join(", "));
    Ok(())
}
