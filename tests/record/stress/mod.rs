//! The recorder under pressure. With a period of 1, every hit must be either written or counted as lost.

mod accounting;
mod limits;
mod memory;
mod vanishing;

use std::path::PathBuf;
use std::sync::OnceLock;

use serde_json::Value;

use crate::support::{Folder, compiled, succeeded};

/// Samples each of stress.c's hits.
const HITS: &str = "-e mem:0x2000000000/8:w:u";

/// Adds `./stress` and `./stress.so`.
fn with_stress(folder: Folder) -> Folder {
    static BUILT: OnceLock<[PathBuf; 2]> = OnceLock::new();
    let [program, library] = BUILT.get_or_init(|| {
        // Without a build id, each copy of the library is another file to the recorder.
        let shared = "-shared -fPIC -Wl,-Bsymbolic,--build-id=none -ldl";
        [compiled("stress", "-Wl,--build-id -ldl", "record-stress"), compiled("stress", shared, "record-stress-so")]
    });
    folder.copy_in(program, "stress");
    folder.copy_in(library, "stress.so");
    folder
}

fn folder() -> Folder {
    with_stress(Folder::new())
}

/// The samples of the first event that a reader finds, and those that it is told were lost.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Account {
    written: u64,
    lost: u64,
}

impl Account {
    fn of_file(folder: &Folder) -> Self {
        Self::of_stats(&succeeded(&mut folder.shell("\"$TACHY\" report -f -i perf.data --stats --json")).stdout)
    }

    fn of_stats(json: &[u8]) -> Self {
        let stats: Value = serde_json::from_slice(json).unwrap();
        let count = |name: &str| stats["events"][0][name].as_u64().unwrap_or_else(|| panic!("{stats}"));
        Self { written: count("samples"), lost: count("lost_samples") }
    }

    /// Checks that it adds up to the event's count, and that the recorder said the same.
    #[track_caller]
    fn assert_is(self, count: u64, messages: &str) -> Self {
        let Self { written, lost } = self;
        assert_eq!(written + lost, count, "{self:?}: {messages}");
        let lost = if lost == 0 { "none".into() } else { lost.to_string() };
        let said = messages.replace("1 sample,", "1 samples,");
        assert!(said.contains(&format!("Trust: {written} samples, {lost} lost")), "{self:?}: {messages}");
        self
    }
}

/// Records the hits of `./stress`, which must all be accounted for.
#[track_caller]
fn account_for(folder: &Folder, flags: &str, work: &str) -> (Account, String) {
    let messages = crate::support::stderr(&succeeded(&mut folder.record(&format!("{HITS} {flags} ./stress {work}"))));
    (Account::of_file(folder).assert_is(folder.text("stdout").trim().parse().unwrap(), &messages), messages)
}

/// The `trust` of `report --json`.
fn trust(folder: &Folder) -> Value {
    let report = succeeded(&mut folder.shell("\"$TACHY\" report -f -i perf.data --json")).stdout;
    serde_json::from_slice::<Value>(&report).unwrap()["trust"].take()
}
