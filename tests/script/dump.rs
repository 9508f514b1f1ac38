//! `-D`.

use tachy_format::{ByteOrder, Sample, SampleType};

use crate::support::recording::{Builder, event};
use crate::{event_with, program, script};

#[test]
#[cfg(target_endian = "little")]
fn a_record_is_its_bytes_and_then_its_meaning() {
    let fields = SampleType::IP | SampleType::TID | SampleType::TIME | SampleType::CALLCHAIN;
    let mut builder = Builder::with_events([event_with("cpu-clock", |attr| attr.sample_type = fields)]);
    let saved = builder.sample(65, 66, &[0x1234]).file();
    let expected = "
0x100@perf.data [0x38]: event: 9
.
. ... raw event: size 56 bytes
.  0000:  09 00 00 00 02 00 38 00 34 12 00 00 00 00 00 00  ......8.4.......
.  0010:  41 00 00 00 42 00 00 00 00 ca 9a 3b 00 00 00 00  A...B......;....
.  0020:  02 00 00 00 00 00 00 00 00 fe ff ff ff ff ff ff  ................
.  0030:  34 12 00 00 00 00 00 00                          4.......        \n
1000000000 0x100 [0x38]: PERF_RECORD_SAMPLE(IP, 0x2): 65/66: 0x1234 period: 1000 addr: 0
... FP chain: nr:2
.....  0: fffffffffffffe00
.....  1: 0000000000001234
 ... thread: :66:66
 ...... dso: <not found>
";
    assert_eq!(saved.tachy("script -D").success(), expected);
    assert!(saved.tachy("report -D").success().contains(expected));
}

#[test]
fn records_are_in_time_order_unless_the_files_is_asked_for() {
    let mut builder = program([event("cpu-clock", 0)]);
    builder.sample(10, 10, &[0xb]).time -= 5_000_000;
    builder.sample(10, 10, &[0xa]);
    let is_sorted = |text: String| text.find("10/10: 0xa").unwrap() < text.find("10/10: 0xb").unwrap();
    assert!(is_sorted(script(&builder, "-D")));
    assert!(!is_sorted(script(&builder, "--dump-unsorted-raw-trace")));
}

#[test]
fn records_that_make_no_sense_are_dumped_too() {
    let mut builder = program([event("cpu-clock", 0), event("task-clock", 1)]);
    let (attr, order) = (builder.header.events()[0].attr.clone(), ByteOrder::NATIVE);
    Sample { id: 999, ..Sample::default() }.encode(&attr, order, &mut builder.records).unwrap();
    for kind in [3u32, 55] {
        builder.records.extend([&kind.to_ne_bytes()[..], &[0, 0], &8u16.to_ne_bytes()].concat());
    }
    let outcome = builder.file().tachy("script -D");
    assert_eq!(outcome.code, Some(3));
    for line in ["SAMPLE: its id is no event's\n", "COMM: shorter than its fields say\n", "UNKNOWN\n"] {
        assert!(outcome.stdout.contains(&format!("]: PERF_RECORD_{line}")), "{outcome:?}");
    }
}
