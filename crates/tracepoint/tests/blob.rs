//! Reading and writing the blob, and the fields of its formats.

mod common;

use common::*;
use tachy_tracepoint::{Error, TracefsTexts, TracingData, Value};

#[test]
fn every_machine_and_version_gives_the_same_values() {
    for (machine, version) in MACHINES.into_iter().flat_map(|machine| [(machine, "0.5"), (machine, "0.6")]) {
        let event = order(machine);
        let mut blob = machine.blob(version, &[&event.format_text("\"\"")]);
        blob.extend([0; 5]);
        let (data, raw) = (TracingData::parse(&blob).unwrap(), event.raw());
        let format = data.format(ID).unwrap();
        let value = |name| format.value(format.field(name).unwrap(), &raw).unwrap();

        assert_eq!((format.system(), format.name(), format.id()), ("shop", "order", ID));
        assert_eq!(format.fields().iter().filter(|field| field.is_common()).count(), 2);
        assert_eq!(value("debt"), Value::Signed(-7));
        assert_eq!(value("chill"), Value::Signed(-2));
        assert_eq!(value("sugar"), Value::Unsigned(200));
        assert_eq!(value("serial"), Value::Unsigned(0x8000_0000_0000_0001));
        assert_eq!(value("greeting"), Value::Unsigned(GREETING));
        assert_eq!(value("drink"), Value::Text(b"tea"));
        assert_eq!(value("guest"), Value::Text(b"Ada"));
        assert_eq!(value("note"), Value::Text(b"hot"));
        assert_eq!(value("cups"), Value::Bytes(&[10, 20, 300].map(|cup| machine.bytes(cup, 2)).concat()));
        assert!(data.format(ID + 1).is_none() && format.field("tip").is_none());
    }
}

#[test]
fn the_kernels_long_size_wins_over_the_tools() {
    order(LITTLE_64).assert_prints(&[(r#""%zu %lx", sizeof(long), -1L"#, "8 ffffffffffffffff")]);
    order(BIG_32).assert_prints(&[(r#""%zu %lx", sizeof(long), -1L"#, "4 ffffffff")]);
}

#[test]
fn what_is_encoded_parses() {
    let format = |name, id| format!("name: {name}\nID: {id}\nformat:\n\nprint fmt: \"%s\", 0x40\n");
    let events = [("shop", "open", 1), ("ftrace", "print", 2), ("yard", "dig", 3), ("shop", "close", 4)];
    let texts = TracefsTexts {
        events: events.iter().map(|(system, name, id)| (system.to_string(), format(name, id))).collect(),
        printk_formats: "0x40 : \"a\\tb\"\n".into(),
        page_size: 4096,
        ..TracefsTexts::default()
    };
    let data = TracingData::parse(&texts.encode()).unwrap();
    assert_eq!(data.formats().map(|format| (format.system(), format.name(), format.id())).collect::<Vec<_>>(), events);
    assert_eq!(printed(data.format(3).unwrap(), &[]), "a\tb");
}

#[test]
fn a_bad_format_does_not_spoil_the_others() {
    let good = order(LITTLE_64).format_text("\"fine\"");
    let formats = ["name: lost\n", "name: bent\nID: 9\n\tfield:int a;\toffset:x;\n", "\u{1b}", &good];
    let data = TracingData::parse(&LITTLE_64.blob("0.6", &formats)).unwrap();
    assert_eq!(printed(data.format(ID).unwrap(), &[]), "fine");
    assert_eq!(
        data.skipped().iter().map(ToString::to_string).collect::<Vec<_>>(),
        [
            r#"the format of tracepoint "shop:lost" has no ID"#,
            r#"the format of tracepoint "shop:bent" has the unreadable field "int a;\toffset:x;""#,
            r#"the format of tracepoint "shop:?" has no name"#,
        ]
    );
}

#[test]
fn crlf_and_blank_lines_read_like_a_clean_format() {
    let event = order(LITTLE_64);
    let text = event.format_text(r#""%s %d", REC->drink, REC->debt"#).replace('\n', "\r\n\r\n").replace('\t', " ");
    let data = TracingData::parse(&LITTLE_64.blob("0.6", &[&text])).unwrap();
    assert_eq!(data.format(ID).unwrap().fields(), event.parse("").format(ID).unwrap().fields());
    assert_eq!(printed(data.format(ID).unwrap(), &event.raw()), "tea -7");
}

#[test]
fn unusual_declarations() {
    let text = "name: odd\nID: 7\n\
        field:s16 old; offset:0; size:2;\n\
        field:char[2] early; offset:2; size:2; signed:0;\n\
        field:u16 sized[sizeof(struct pair[1])]; offset:4; size:4; signed:0;\n\
        field:struct trio whole; offset:4; size:3; signed:0;\n\
        field:void *tight; offset:0; size:8; signed:0;\n\
        field:char rest[]; offset:8; size:0; signed:0;\n\
        print fmt: \"%d %s %u %s\", REC->old, REC->early, REC->sized[1], REC->rest";
    let data = TracingData::parse(&LITTLE_64.blob("0.6", &[text])).unwrap();
    let (format, raw) = (data.format(ID).unwrap(), b"\xff\xffok\x01\x00\x02\x01tail");
    assert_eq!(printed(format, raw), "-1 ok 258 tail");
    assert_eq!(format.value(format.field("whole").unwrap(), raw), Some(Value::Bytes(&[1, 0, 2])));
    assert_eq!(format.value(format.field("tight").unwrap(), &raw[..7]), None);
}

#[test]
fn damage_is_named() {
    let blob = LITTLE_64.blob("0.6", &[]);
    let with = |position: usize, byte| {
        let mut blob = blob.clone();
        blob[position] = byte;
        TracingData::parse(&blob).unwrap_err()
    };
    assert_eq!(with(0, b'x'), Error::MissingMarker("tracing"));
    assert_eq!(with(12, b'7'), Error::Version("0.7".into()));
    assert_eq!(with(14, 2), Error::ByteOrder(2));
    assert_eq!(with(15, 3), Error::LongSize(3));
    assert_eq!(with(20, b'x'), Error::MissingMarker("header_page"));
    assert_eq!(with(39, 0xff), Error::Truncated("page header"));
    assert!((0..blob.len()).all(|length| TracingData::parse(&blob[..length]).is_err()));
}

#[test]
fn threads_share_one_blob() {
    let event = order(LITTLE_64);
    let data = event.parse(r#""%s", REC->drink"#);
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| assert_eq!(printed(data.format(ID).unwrap(), &event.raw()), "tea"));
        }
    });
}
