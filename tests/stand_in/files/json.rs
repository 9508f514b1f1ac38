//! `data convert --to-json`.

use serde_json::{Value, json};

use super::fails;
use crate::support::link::Linked;
use crate::support::program::{at, save, stack, start};
use crate::support::recording::Builder;

#[test]
fn samples_have_their_threads_and_stacks_whatever_those_are_called() {
    let mut builder = start(Builder::new());
    builder.thread(10, 11, "é\"\n\u{1b}").sample(10, 11, &stack("main;parse"));
    (0..3000).for_each(|_| _ = builder.sample(10, 10, &[0x1234]));
    let (saved, home) = (save(&builder), Linked::tachy());
    let convert = format!("perf data convert -i {0}/perf.data --kallsyms {0}/kallsyms", saved.folder.path().display());
    let text = home.sh(&format!("{convert} --jobs 3 --to-json out.json; cat out.json"));
    let all: Value = serde_json::from_str(&text).unwrap();
    let frame = |name| json!({"ip": format!("{:#x}", at(name)), "symbol": name, "dso": "[kernel.kallsyms]"});
    let first = json!({"timestamp": 1_003_000_000, "pid": 10, "tid": 11, "cpu": 0, "comm": "é\"\n\u{1b}", "callchain": [frame("parse"), frame("main")]});
    assert_eq!((&all["samples"][0], &all["samples"][3000]["callchain"]), (&first, &json!([{"ip": "0x1234"}])));
    assert_eq!((&all["linux-perf-json-version"], &all["headers"]["hostname"]), (&json!(1), &json!("host")));
    assert_eq!(home.sh(&format!("{convert} --jobs 1 --to-json -")), text);

    fails(&home, &format!("{convert} --to-json out.json"), 1, "--force");
    fails(&home, &format!("{convert} -f --to-json {}", saved.path.display()), 129, "is a recording");
    fails(&home, &format!("{convert} --to-ctf out"), 129, "libbabeltrace");
    fails(&home, "perf data convert -f --to-json out.json -i out.json", 1, "not a perf.data");
    assert_eq!(home.sh("cat out.json"), text);
}

#[test]
fn a_recording_without_samples_is_still_json() {
    let text = super::with_recording(&Builder::new().pipe()).sh("cat perf.data | perf data convert --to-json -");
    assert_eq!(serde_json::from_str::<Value>(&text).unwrap()["samples"], json!([]));
}
