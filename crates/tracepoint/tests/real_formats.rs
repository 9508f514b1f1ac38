//! Formats that real kernels wrote, and stock perf reading what we write.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::process::Command;

use tachy_tracepoint::{PrintProblem, TracefsTexts, TracingData};

const TRACEFS: &str = "/sys/kernel/tracing";

fn read(path: &Path) -> std::io::Result<String> {
    let mut text = String::with_capacity(1 << 16);
    File::open(path)?.read_to_string(&mut text).map(|_| text)
}

fn this_machine() -> TracefsTexts {
    let root = Path::new(TRACEFS);
    let needed = |name| read(&root.join(name)).expect("needs root, and tracefs mounted at /sys/kernel/tracing");
    let mut texts = TracefsTexts {
        header_page: needed("events/header_page"),
        header_event: needed("events/header_event"),
        printk_formats: needed("printk_formats"),
        events: Vec::new(),
        page_size: 4096,
    };
    for system in fs::read_dir(root.join("events")).unwrap().map(Result::unwrap) {
        let events = fs::read_dir(system.path()).into_iter().flatten().map(Result::unwrap);
        let formats = events.filter_map(|event| read(&event.path().join("format")).ok());
        texts.events.extend(formats.map(|format| (system.file_name().into_string().unwrap(), format)));
    }
    texts
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("needs {name} to be set"))
}

#[test]
#[ignore = "needs root and tracefs"]
fn this_kernels_formats_parse_and_nearly_all_compile() {
    let texts = this_machine();
    let data = TracingData::parse(&texts.encode()).unwrap();
    assert_eq!(data.skipped(), []);
    assert_eq!(data.formats().count(), texts.events.len());

    let mut failures = 0;
    for format in data.formats() {
        if let Some(problem) = format.print_problem() {
            println!("{}:{}: {problem}", format.system(), format.name());
            failures += usize::from(matches!(problem, PrintProblem::FieldsOnly(_)));
        }
    }
    println!("{failures} of {} formats print as name=value", texts.events.len());
    assert!(failures * 20 < texts.events.len());
}

#[test]
#[ignore = "needs TACHY_CORPUS"]
fn the_corpus_formats_compile() {
    let mut formats = 0;
    for entry in fs::read_dir(Path::new(&variable("TACHY_CORPUS")).join("recordings")).unwrap() {
        let path = entry.unwrap().path();
        let bytes = fs::read(&path).unwrap();
        let Some(start) = memchr::memmem::find(&bytes, b"\x17\x08Dtracing") else { continue };
        let data = TracingData::parse(&bytes[start..]).unwrap();
        assert_eq!(data.skipped(), [], "{path:?}");
        for format in data.formats() {
            assert_eq!(format.print_problem(), None, "{} in {path:?}", format.name());
            formats += 1;
        }
    }
    assert!(formats > 0, "the corpus has no tracepoints");
}

/// A recording in pipe form of one sample, which has only a raw payload.
fn recording(blob: &[u8], id: u64, raw: &[u8]) -> Vec<u8> {
    let record = |kind: u32, body: &[u8]| {
        [&kind.to_ne_bytes()[..], &[0, 0], &(8 + body.len() as u16).to_ne_bytes(), body].concat()
    };
    let (tracepoint, attr_size, period, sample_raw) = (2u32, 64u32, 1, 1 << 10);
    let mut attr = [tracepoint.to_ne_bytes(), attr_size.to_ne_bytes()].concat();
    attr.extend([id, period, sample_raw, 0, 0, 0, 0].iter().flat_map(|word| word.to_ne_bytes()));
    let mut blob = blob.to_vec();
    blob.resize(blob.len().next_multiple_of(8), 0);
    let parts = [
        [u64::from_le_bytes(*b"PERFILE2").to_ne_bytes(), 16u64.to_ne_bytes()].concat(),
        record(64, &attr),
        record(66, &[(blob.len() as u32).to_ne_bytes(), [0; 4]].concat()),
        blob,
        record(9, &[&(raw.len() as u32).to_ne_bytes(), raw].concat()),
    ];
    parts.concat()
}

#[test]
#[ignore = "needs root, tracefs and stock perf"]
fn stock_perf_reads_our_blob_and_prints_the_same_text() {
    let format = "name: order\nID: 60000\nformat:\n\
        \tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n\
        \tfield:u16 extras;\toffset:2;\tsize:2;\tsigned:0;\n\
        \tfield:const char * drink;\toffset:4;\tsize:8;\tsigned:0;\n\n\
        print fmt: \"%s with %s\", REC->drink, __print_flags(REC->extras, \"|\", {1, \"milk\"})\n";
    let texts = TracefsTexts {
        events: vec![("shop".into(), format.into())],
        printk_formats: "0xc0de : \"tea\"\n".into(),
        ..this_machine()
    };
    let (blob, raw) =
        (texts.encode(), [&60000u16.to_ne_bytes()[..], &9u16.to_ne_bytes(), &0xc0de_u64.to_ne_bytes()].concat());
    let mut ours = Vec::new();
    TracingData::parse(&blob).unwrap().format(60000).unwrap().print(&raw, &|_| None, &mut ours);
    assert_eq!(ours, b"tea with milk|0x8");

    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&recording(&blob, 60000, &raw)).unwrap();
    for perf in ["TACHY_PERF_6_1", "TACHY_PERF_6_12", "TACHY_PERF_LATEST"] {
        let output =
            Command::new(variable(perf)).args(["script", "-F", "trace:trace", "-i"]).arg(file.path()).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{perf}");
        assert_eq!(output.stdout.trim_ascii(), ours, "{perf}");
    }
}
