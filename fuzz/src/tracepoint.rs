//! Tracepoint formats, and their print statements on any payload.

#[path = "../../crates/tracepoint/tests/common/mod.rs"]
mod common;

use common::{MACHINES, Machine, order, printed};
use tachy_tracepoint::TracingData;

use super::{PART_END, Target, parts};

/// The whole blob that a recording carries, then a payload.
pub const TRACING_DATA: Target = Target {
    name: "tracing_data",
    run: |bytes| {
        let [blob, payload] = parts(bytes);
        TracingData::parse(blob).is_ok_and(|data| print(&data, payload))
    },
    seeds: || {
        let seed = |(machine, version): (Machine, _)| {
            let event = order(machine);
            [machine.blob(version, &[&event.format_text(STATEMENTS[0])]), event.raw()].join(PART_END)
        };
        MACHINES.into_iter().zip(["0.5", "0.6", "0.6", "0.6"]).map(seed).collect()
    },
};

/// A byte that chooses the machine and one format's text, then a payload. No size has to change with the text.
pub const TRACEPOINT: Target = Target {
    name: "tracepoint",
    run: |bytes| {
        let [[machine, text @ ..], payload] = parts(bytes) else { return false };
        let blob = MACHINES[usize::from(*machine) % MACHINES.len()].blob("0.6", &[&String::from_utf8_lossy(text)]);
        let data = TracingData::parse(&blob).unwrap();
        assert_eq!(data.formats().count() + data.skipped().len(), 1);
        print(&data, payload)
    },
    seeds: || {
        let seed = |(statement, machine): (&&str, usize)| {
            let event = order(MACHINES[machine]);
            [&[machine as u8], event.format_text(statement).as_bytes(), PART_END, &event.raw()].concat()
        };
        STATEMENTS.iter().zip((0..MACHINES.len()).cycle()).map(seed).collect()
    },
};

const STATEMENTS: [&str; 5] = [
    r#""%-*s %#llx %pS %s %s %*pbl %pISpc %*ph %s", REC->sugar, __get_rel_str(note), REC->serial / REC->debt <<
    REC->sugar, REC->caller, __print_flags(REC->extras, "|", {1, "a"}), __print_array(REC->cups, REC->chill, 2),
    REC->debt, __get_dynamic_array(tables), __get_str(guest), REC->chill, REC->drink, __get_bitmask(tables)"#,
    r#""%d %hhu %c %s", ({ int a = REC->debt; typeof(a) b = 3; a < b ? a : b; }), (u8)~REC->cups[1] % 7,
    REC->drink[REC->sugar & 3], REC->debt ? "yes" "\n" : REC->greeting"#,
    r#""%s %s %s %lu", __print_symbolic(REC->extras, {0x25, "odd"}, {-1, 0}), __print_hex(REC->drink, REC->sugar),
    __get_cpumask(tables), sizeof(long) * __get_dynamic_array_len(guest) + __fswab64(REC->serial)"#,
    r#""%pI4 %pI6c %pM %pU %ps %+08.3d %o", REC->drink, REC->drink, REC->drink, REC->drink, (void *)REC->caller,
    -REC->chill >> 1 || !REC->debt && 'a', *((u16 *)REC->cups + 1) ?: 010"#,
    r#""debt=%d guest=%.*s %s", REC->debt, REC->chill, __get_str(guest) + 1, __print_hex_str(&REC->cups[0], 4)"#,
];

/// A blob for recordings, with a payload of its one tracepoint, and that tracepoint's number.
pub fn example() -> (Vec<u8>, Vec<u8>, u64) {
    let event = order(MACHINES[0]);
    (MACHINES[0].blob("0.6", &[&event.format_text(STATEMENTS[4])]), event.raw(), common::ID)
}

/// Whatever happens, the output only grows, by a bounded amount, and shows each field that is missing.
fn print(data: &TracingData, payload: &[u8]) -> bool {
    for format in data.formats() {
        assert!(printed(format, payload).len() < 4 << 20);
        let mut out = Vec::new();
        format.print_fields(payload, &mut out);
        let own_fields = format.fields().iter().filter(|field| !field.is_common());
        let missing = own_fields.filter(|field| format.value(field, payload).is_none()).count();
        assert!(out.len() > 1 << 20 || out.windows(2).filter(|pair| pair == b"=?").count() >= missing);
    }
    data.skipped().is_empty() && data.formats().all(|format| format.print_problem().is_none())
}
