//! What every command that reads a recording does with something else, or with part of one.

#[path = "support/recording.rs"]
mod recording;

use std::fs::{self, File};
use std::io::Write;

use recording::{Builder, Outcome, Saved, tachy};
use tachy_format::record::Throttle;
use tachy_format::{Attr, ReadFormat, Record, Writer};

const READERS: [&str; 6] =
    ["report --stdio", "report --stats", "report --header-only", "script", "evlist", "buildid-list"];
/// Those that go through every record.
const PASSES: [&str; 4] = ["report --stdio", "report --stats", "script", "buildid-list -H"];
const SAMPLE_SIZE: usize = 80;

fn samples(count: usize) -> Builder {
    let mut recording = Builder::new();
    (0..count).for_each(|_| _ = recording.sample(1, 1, &[0x1000]));
    assert_eq!(recording.records.len(), count * SAMPLE_SIZE);
    recording
}

#[track_caller]
fn assert_one_line(outcome: &Outcome, code: i32, words: &str) {
    let is_one_line = outcome.stderr.lines().count() == 1 && outcome.stderr.contains(words);
    assert!(outcome.code == Some(code) && is_one_line, "wanted `{words}` and {code}: {outcome:?}");
}

#[track_caller]
fn assert_incomplete(saved: &Saved, whole_samples: u64, words: &str) {
    for command in PASSES {
        let outcome = saved.tachy(command);
        assert!(outcome.code == Some(3) && outcome.stderr.contains(words), "{command}: {outcome:?}");
    }
    assert_eq!(saved.tachy("report --stats").samples(), whole_samples);
    assert_eq!(saved.tachy("script -G -F time").stdout.lines().count() as u64, whole_samples);
}

#[test]
fn other_things_get_one_line_that_says_what_they_are() {
    let directory = Saved::new();
    fs::create_dir(&directory.path).unwrap();
    for (saved, words) in [
        (Saved::new(), "perf.data does not exist"),
        (directory, "perf.data is a directory"),
        (Saved::from_bytes(b""), "perf.data is empty"),
        (Saved::from_bytes(b"\x7fELF\x02\x01\x01\0"), "perf.data is an ELF"),
        (Saved::from_bytes("# Überblick\r\n".as_bytes()), "perf.data is text"),
        (Saved::from_bytes(b"\x1f\x8b\x08\0"), "perf.data is a gzip file"),
        (Saved::from_bytes(&[0; 4096]), "perf.data is binary data"),
        (Saved::from_bytes(&samples(1).file().bytes()[..50]), "ends within its header"),
    ] {
        for command in READERS {
            let outcome = saved.tachy(command);
            assert_one_line(&outcome, 1, words);
            assert_eq!(outcome.stdout, "");
        }
    }
}

#[test]
fn the_file_form_through_a_pipe_is_refused() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(&samples(1).file().bytes()).unwrap();
    drop(writer);
    assert_one_line(&Outcome::of(tachy().args(["report", "-i", "-"]).stdin(reader)), 1, "name the file with -i");
}

#[test]
fn a_cut_file_says_how_much_is_missing() {
    let bytes = samples(10).file().bytes();
    let start = u64::from_ne_bytes(bytes[40..48].try_into().unwrap()) as usize;
    let cut = Saved::from_bytes(&bytes[..start + 4 * SAMPLE_SIZE + 30]);
    assert_incomplete(&cut, 4, "480 of 800 bytes of records are missing (60.0%)");
    for command in ["evlist", "buildid-list", "report --header-only"] {
        assert_one_line(&cut.tachy(command), 3, "is cut short");
    }
    assert_incomplete(&Saved::from_bytes(&bytes[..bytes.len() - 1]), 10, "1 of its 3 header features are missing");
}

#[test]
fn a_cut_pipe_says_where_it_ends() {
    let bytes = samples(10).pipe().bytes();
    assert_incomplete(&Saved::from_bytes(&bytes[..bytes.len() - 30]), 9, "it ends 50 bytes into a record");
}

#[test]
fn an_unfinished_file_gives_what_was_written() {
    let (recording, saved) = (samples(10), Saved::new());
    let mut writer = Writer::file(File::create(&saved.path).unwrap(), &recording.header, None).unwrap();
    writer.write_records(&recording.records[..9 * SAMPLE_SIZE + 8]).unwrap();
    drop(writer);
    assert_incomplete(&saved, 9, "720 bytes of records and 8 more that are not a whole one");
}

#[test]
fn a_long_cut_file_is_noticed_without_reading_its_records() {
    let mut bytes = samples(10_000).file().bytes();
    bytes.truncate(500_000);
    assert_one_line(&Saved::from_bytes(&bytes).tachy("evlist"), 3, "of 800000 bytes of records are missing (37.5%)");
    bytes[48..56].fill(0);
    assert_one_line(&Saved::from_bytes(&bytes).tachy("evlist"), 3, "was never finished");
}

#[test]
fn a_sample_that_is_shorter_than_its_chain_is_counted() {
    let mut recording = samples(3);
    recording.records[56..64].fill(0xff);
    for command in PASSES {
        let outcome = recording.file().tachy(command);
        assert!(outcome.code == Some(3) && outcome.stderr.contains("shorter than"), "{command}: {outcome:?}");
    }
}

#[test]
fn losses_and_throttling_are_reported_and_are_no_failure() {
    let mut recording = samples(3);
    recording.record((1, 1), Record::Lost { id: 100, count: 1 });
    recording.record((1, 1), Record::Throttle(Throttle { paused: true, time: 0, id: 100, stream_id: 100 }));
    let outcome = recording.file().tachy("report --stdio");
    assert!(outcome.stderr.contains("lost while recording (25.00%") && outcome.stderr.contains("throttled"));
    outcome.success();
}

#[test]
fn a_closed_pipe_ends_output_quietly() {
    let mut recording = Builder::new();
    let saved = recording.mapping(1, "[x]", 0x1000..0x2000, 0).sample(1, 1, &[0x1000]).file();
    for command in READERS {
        let (_, writer) = std::io::pipe().unwrap();
        let outcome = Outcome::of(tachy().current_dir(&saved.folder).args(command.split(' ')).stdout(writer));
        assert_eq!((outcome.code, &outcome.stderr[..]), (Some(0), ""), "{command}");
    }
}

#[test]
fn a_full_disk_is_an_error() {
    let saved = samples(1).file();
    let outcome =
        Outcome::of(tachy().current_dir(&saved.folder).arg("evlist").stdout(File::create("/dev/full").unwrap()));
    assert_one_line(&outcome, 1, "cannot write the output");
}

/// Sizes and counts of all ones, wherever they are.
#[test]
fn no_word_of_a_file_is_trusted() {
    let mut recording = samples(1);
    recording.thread(1, 1, "a").mapping(1, "/a", 0..0x2000, 0).sample(1, 1, &[0x1000, 0x1008]);
    let (clean, saved) = (recording.file().bytes(), Saved::new());
    for offset in (0..clean.len() - 8).step_by(8) {
        let mut bytes = clean.clone();
        bytes[offset..offset + 8].fill(0xff);
        fs::write(&saved.path, bytes).unwrap();
        for command in ["report --stdio --header -I", "script"] {
            let outcome = saved.tachy(command);
            assert!(matches!(outcome.code, Some(0 | 1 | 3)), "{command}, offset {offset}: {outcome:?}");
        }
    }
}

#[test]
fn repair_finds_the_records_that_a_damaged_size_would_swallow() {
    let whole = samples(200).file().bytes();
    let start = u64::from_ne_bytes(whole[40..48].try_into().unwrap()) as usize;
    // Too small, not aligned, into the middle of a later record, and past the end.
    for size in [0u16, 0x1a5, 0xa5a5, 50 * SAMPLE_SIZE as u16 + 16, 0xfff8] {
        let mut bytes = whole.clone();
        bytes[start + 100 * SAMPLE_SIZE + 6..][..2].copy_from_slice(&size.to_ne_bytes());
        let saved = Saved::from_bytes(&bytes);
        let outcome = saved.tachy("repair -o mended");
        assert!(outcome.stderr.contains("damaged in 1 place,"), "{size:#x}: {outcome:?}");
        assert_eq!(saved.tachy("report --stats -i mended").samples(), 199, "{size:#x}");
    }
}

#[test]
fn a_recording_is_not_taken_for_a_function_or_written_over_with_text() {
    let saved = samples(3).file();
    fs::copy(&saved.path, saved.folder.path().join("other")).unwrap();
    for command in ["report", "annotate", "mem report"] {
        assert_one_line(&saved.tachy(&format!("{command} other")), 129, "name it with -i");
    }
    for command in
        ["stat -o other true", "stat --append -o other true", "list -o other sw", "lock report --output other"]
    {
        let outcome = saved.tachy(command);
        assert!(outcome.code == Some(129) && outcome.stderr.contains("other is a recording"), "{outcome:?}");
    }
    assert_eq!(fs::read(saved.folder.path().join("other")).unwrap(), saved.bytes());
}

#[test]
fn counts_and_a_recording_without_samples_are_told_apart() {
    let saved = samples(3).file();
    saved.tachy("stat record -o counts -e page-faults:u true").success();
    saved.tachy("record -n -o bare -e cpu-clock:u true").success();
    assert_one_line(&saved.tachy("trace -i counts"), 1, "has counts, not samples");
    assert_one_line(&saved.tachy("compare counts bare"), 2, "counts has counts and bare has samples");
}

#[test]
fn a_download_that_fails_on_this_side_says_what_to_mend() {
    // Nothing is ever asked of it.
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let saved = Saved::new();
    let script = "cp /bin/true gone && \"$0\" record -N -q -e page-faults:u -c 1 -o perf.data ./gone && rm gone";
    let mut shell = std::process::Command::new("sh");
    Outcome::of(shell.args(["-c", script, env!("CARGO_BIN_EXE_tachy")]).current_dir(saved.folder.path())).success();
    for (variable, value, words) in [
        ("SSL_CERT_FILE", "absent.pem".into(), "absent.pem"),
        ("all_proxy", format!("socks5://{address}"), "all_proxy does not name an HTTP proxy"),
    ] {
        let mut report = tachy();
        report.arg("report").current_dir(saved.folder.path()).env_clear().env(variable, value);
        let outcome =
            Outcome::of(report.env("DEBUGINFOD_URLS", format!("https://{address}")).env("DEBUGINFOD_TIMEOUT", "1"));
        assert!(outcome.stderr.contains(words), "{outcome:?}");
    }
}

#[test]
fn samples_that_the_hardware_lost_are_not_blamed_on_buffers() {
    for (read_format, fix) in [(ReadFormat::empty(), "fewer precise events"), (ReadFormat::LOST, "a larger -m")] {
        let mut cycles = recording::event("cycles:pp", 0);
        (cycles.attr.kind, cycles.attr.read_format) = (Attr::HARDWARE, read_format);
        cycles.attr.set_precise_ip(2);
        let mut builder = Builder::with_events([cycles]);
        let outcome = builder.sample(1, 1, &[0x1000]).record((1, 1), Record::LostSamples(2)).file().tachy("report");
        assert!(
            outcome.stderr.contains(fix) && outcome.stdout.contains("collided") == read_format.is_empty(),
            "{outcome:?}"
        );
    }
}
