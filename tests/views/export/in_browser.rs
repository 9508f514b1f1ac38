//! The flame graph, and speedscope itself, in Chromium.

use std::time::{Duration, Instant};

use serde_json::json;

use super::browser::Browser;
use super::consumers::installed;
use super::{GARBLED, HOSTILE, export, hostile, read, report, samples};
use crate::support::program::save;
use crate::support::recording::Saved;

fn wait_for(browser: &mut Browser, condition: &str) {
    let start = Instant::now();
    while browser.value(condition) != true {
        assert!(start.elapsed() < Duration::from_secs(120), "never {condition}: {:?}", browser.complaints);
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn open(browser: &mut Browser, saved: &Saved) {
    export(saved, "-o flame.svg");
    let url = format!("file://{}/flame.svg", saved.folder.path().display());
    browser.call("Page.navigate", json!({ "url": url }));
    wait_for(browser, &format!("document.URL == {} && document.readyState == 'complete'", json!(url)));
    browser.complaints.retain(|it| !(it.contains("requestWillBeSent") && it.contains(&format!("\"url\":\"{url}\""))));
}

/// The names of the frames that match a selector.
fn names(browser: &mut Browser, selector: &str) -> Vec<String> {
    let titles = format!("[...document.querySelectorAll('#frames {selector} > title')]");
    serde_json::from_value(browser.value(&format!("{titles}.map(it => it.textContent.split('\\n')[0])"))).unwrap()
}

#[test]
#[ignore = "needs Chromium"]
fn a_flame_graph_zooms_and_searches_by_mouse_and_keys() {
    let (mut browser, saved) = (Browser::start(), save(&samples(84)));
    open(&mut browser, &saved);
    let all = names(&mut browser, "svg:not(.hidden)");
    browser.press("/ e v . l Enter");
    let share = report(&saved, "-s sym -S eval")["rows"][0]["overhead_children"].as_f64().unwrap();
    assert_eq!(browser.value("document.querySelector('output').value"), format!("{share:.2}% of all"));
    assert!(names(&mut browser, ".found").iter().all(|name| name == "eval"));

    browser.click("#frames .found rect");
    assert_eq!(names(&mut browser, ".outer"), ["all", "a worker", "main"]);
    assert_eq!(browser.value("document.querySelector('.chosen').getAttribute('width')"), "100%");
    assert!(names(&mut browser, "svg:not(.hidden)").len() < all.len() / 3);
    browser.press("Escape");
    assert_eq!(names(&mut browser, "svg:not(.hidden)"), all);
    browser.press("ArrowDown ArrowDown ArrowRight Enter");
    assert_eq!([names(&mut browser, ".outer"), names(&mut browser, ".chosen")], [["all"], ["app"]]);

    open(&mut browser, &hostile());
    let shown = names(&mut browser, "svg");
    assert!(shown.iter().any(|name| name == HOSTILE) && shown.iter().any(|name| name == GARBLED), "{shown:?}");
    assert_eq!(browser.complaints, [""; 0]);
}

#[test]
#[ignore = "needs Chromium, and speedscope from tools/get-consumers"]
fn speedscope_opens_its_format() {
    let (mut browser, saved) = (Browser::start(), save(&samples(84)));
    export(&saved, "-o a.speedscope.json");
    // This is how its own command hands it a file.
    let (text, loader) = (json!(read(&saved, "a.speedscope.json")), saved.folder.path().join("load.js"));
    std::fs::write(&loader, format!("speedscope.loadFileFromBase64('a.speedscope.json', btoa({text}))")).unwrap();
    let page = installed("node_modules/speedscope/dist/release/index.html");
    let url = format!("file://{}#localProfilePath={}", page.display(), loader.display());
    browser.call("Page.navigate", json!({ "url": url }));
    wait_for(&mut browser, "document.title.startsWith('perf.data: cpu-clock')");
    wait_for(&mut browser, "/app-10\\/10\\s*\\(\\d\\/3\\)/.test(document.body.innerText)");
}
