//! What `stat record` stores, which are also the saved runs of `compare`.

use super::bytes::bytes;
use super::forms::{Event, Recording};
use super::samples::{last_tags, tags};

pub const STAT_NOTE: u64 = u64::from_be_bytes(*b"tachySTA");
pub const METRIC: &str = r#"{"beside":"page-faults","caveat":"a caveat","constants":{},"core":null,"events":{"duration_time":["metric.1.0"],"page-faults":["metric.0.0"]},"formulas":[["fault_rate","page\\-faults / duration_time"]],"has_own_clock":false,"name":"fault_rate","scale":0.5,"threshold":"fault_rate > 1e9","unit":"pairs"}"#;

fn note(id: u64, json: &str) -> Vec<u8> {
    bytes().raw(json).update(STAT_NOTE, id)
}

fn counter(id: u64, metric_id: &str, unsupported: &str) -> Vec<u8> {
    let start = r#""note":"counter","cgroup":null,"pmu":null,"family":null,"snapshot":false,"per_core":false"#;
    note(id, &format!(r#"{{{start},"metric_id":{metric_id},"unsupported":{unsupported},"has_room":false}}"#))
}

/// A run of `./app` for each number of page faults. Each takes 2 s, and has a counter for `cycles` half of the time.
pub fn runs(faults: &[u64], is_pipe: bool) -> Recording {
    let sample_type = if is_pipe { 0 } else { 1 << 16 };
    let event = |(name, kind, config)| Event { name, kind, config, sample_type, ..Event::default() };
    let events =
        [("page-faults", 1, 2), ("cycles", 0, 0), ("branches", 0, 4), ("duration_time", 1, 9), ("faults", 1, 2)];
    let mut records = vec![
        counter(1, "null", "null"),
        counter(2, "null", "null"),
        counter(3, "null", r#""this CPU has no such event""#),
        bytes().name("ns").update(0, 4),
        counter(4, r#""metric.1.0""#, "null"),
        counter(5, r#""metric.0.0""#, "null"),
        note(1, r#"{"note":"settings","title":"'./app'","aggregation":"global"}"#),
        note(1, r#"{"note":"clusters","cpus":[[0,4],[1,4]]}"#),
        note(1, &format!(r#"{{"note":"metric","metric":{METRIC}}}"#)),
        bytes().u64s(&[1, 7]).filled("app", 16).record(73, 0),
        bytes().u16s(&[0, 1, u16::MAX]).record(74, 0),
        bytes().u64s(&[3, 0, 1, 1, 0, 2, 1]).record(75, 0),
    ];
    // Counts are since the start of the file.
    let mut all_faults = 0;
    for (run, faults) in (1..).zip(faults) {
        all_faults += faults;
        let time = run * 2_000_000_000;
        for (id, value, running) in
            [(1, all_faults, time), (2, run * 500, time / 2), (4, time, time), (5, all_faults, time)]
        {
            records.push(bytes().u64s(&[id]).u32s(&[u32::MAX, 0]).u64s(&[value, time, running]).record(76, 0));
        }
        let times = r#""user":{"secs":1,"nanos":500000000},"system":{"secs":0,"nanos":250000000}"#;
        let usage = format!(r#"{{{times},"peak_memory":8388608,"peak_is_limit":false}}"#);
        let duration = r#""duration":{"secs":2,"nanos":0}"#;
        records
            .push(note(1, &format!(r#"{{"note":"round",{duration},"ends_run":true,"usage":{usage},"partial":null}}"#)));
        records.extend([bytes().u64s(&[1, 2_000_000_000]).record(77, 0), bytes().record(68, 0)]);
    }
    let (events, tags, last_tags) = (events.map(event).into(), tags(&[]), last_tags());
    Recording { events, tags, last_tags, records, has_counts: true, ..Recording::default() }
}

/// `stat record -I 1000 -G web --per-cluster` on two CPUs, of a device's gauge and of a hybrid CPU's event.
pub fn intervals() -> Recording {
    let event = |(name, kind)| Event { name, kind, config: 1, sample_type: 1 << 16, ..Event::default() };
    let mut records = vec![
        bytes().name("MiB").update(0, 1),
        bytes().u64s(&[0.5_f64.to_bits()]).update(1, 1),
        bytes().u16s(&[0, 1, 1]).update(3, 1),
        note(
            1,
            r#"{"note":"counter","cgroup":"web","pmu":"llc","family":null,"snapshot":true,"per_core":false,"metric_id":null,"unsupported":null,"has_room":false}"#,
        ),
        note(
            2,
            r#"{"note":"counter","cgroup":"web","pmu":"cpu_atom","family":{"name":"instructions","is_hybrid":true},"snapshot":false,"per_core":true,"metric_id":null,"unsupported":null,"has_room":true}"#,
        ),
        note(1, r#"{"note":"settings","title":"'system wide'","aggregation":"cluster"}"#),
        note(1, r#"{"note":"clusters","cpus":[[0,4],[1,6]]}"#),
        bytes().u64s(&[1, u64::MAX]).filled("dummy", 16).record(73, 0),
        bytes().u16s(&[0, 2, 0, 1]).record(74, 0),
        bytes().u64s(&[3, 0, 0, 1, 1000, 2, 1]).record(75, 0),
    ];
    for round in 1..=2 {
        let time = round * 1_000_000_000;
        for (id, cpu, value) in [(1, 1, 12 - 2 * round), (2, 0, 100 * round), (2, 1, 300 * round)] {
            records.push(bytes().u64s(&[id]).u32s(&[cpu, 0]).u64s(&[value, time, time]).record(76, 0));
        }
        let start = r#""note":"round","duration":{"secs":1,"nanos":0}"#;
        records.push(note(1, &format!(r#"{{{start},"ends_run":{},"usage":null,"partial":null}}"#, round == 2)));
        records.extend([bytes().u64s(&[0, time]).record(77, 0), bytes().record(68, 0)]);
    }
    let events = [("llc/occupancy/", 12), ("cpu_atom/instructions/", 0)].map(event).into();
    Recording { events, tags: tags(&[]), last_tags: last_tags(), records, has_counts: true, ..Recording::default() }
}
