//! Long recordings, many workers, and pipes in and out.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use tachy_format::{ByteOrder, Record, Writer};

use crate::support::program::{FUNCTIONS, at, save};
use crate::support::recording::{Builder, Outcome, Saved, tachy};
use crate::{plain_program, script};

const SAMPLES: usize = 6000;
/// Only reached if the test fails.
const PATIENCE: Duration = Duration::from_secs(60);

fn long_recording() -> Builder {
    let mut builder = plain_program();
    for index in 0..SAMPLES {
        builder.sample(10, 10 + index as i32 % 3, &[at(FUNCTIONS[index % FUNCTIONS.len()]), at("main")]);
    }
    builder
}

#[test]
fn the_text_is_the_same_for_any_number_of_workers_and_any_form() {
    let builder = long_recording();
    let text = script(&builder, "--jobs 1");
    assert_eq!(text.lines().count(), 4 * SAMPLES);
    assert!(script(&builder, "--jobs 7") == text);
    let files = builder.file().tachy("script -G -F tid,time,ip").success();
    for saved in [builder.pipe(), builder.write(Writer::file, Some(1)), builder.directory(None)] {
        assert!(saved.tachy("script -G -F tid,time,ip --jobs 3").success() == files);
    }
}

#[test]
fn relative_times_hold_across_batches() {
    let builder = long_recording();
    let since_first: String = (0..SAMPLES).map(|ms| format!("{:5}.{:03}000: \n", ms / 1000, ms % 1000)).collect();
    assert!(script(&builder, "-F time --reltime --jobs 4") == since_first);
    let since_previous = format!("    0.000000: \n{}", "    0.003000: \n".repeat(SAMPLES / 3 - 1));
    assert!(script(&builder, "-F time --deltatime --tid 11 --jobs 4") == since_previous);
}

#[test]
fn a_batch_whose_text_is_too_long_to_hold_comes_out_whole() {
    let (mut builder, path) = (plain_program(), format!("/{}", "x".repeat(30_000)));
    builder.mapping(10, &path, 0x1000..0x2000, 0);
    (0..700).for_each(|index| _ = builder.sample(10, 10, &[0x1000 + index]));
    let line = |index: u64| format!("    0.{:03}000:  {:16x} ({path})\n", index.min(1), 0x1000 + index);
    assert!(script(&builder, "-G -F time,ip,dso --deltatime") == (0..700).map(line).collect::<String>());
}

#[test]
fn a_closed_pipe_ends_the_output_quietly() {
    let saved = save(&long_recording());
    for args in [["-F", "+pid"], ["-D", "-f"]] {
        let mut command = tachy();
        command.current_dir(&saved.folder).arg("script").args(args);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
    }
}

#[test]
fn a_full_disk_is_an_error() {
    let saved = long_recording().file();
    let full = File::options().write(true).open("/dev/full").unwrap();
    let outcome = Outcome::of(tachy().current_dir(&saved.folder).arg("script").stdout(full));
    assert!(outcome.code == Some(1) && outcome.stderr.contains("cannot write the output"), "{outcome:?}");
}

#[test]
fn a_live_pipe_is_printed_as_it_comes() {
    let mut builder = plain_program();
    builder.sample(10, 10, &[1]);
    (0..2).for_each(|_| Record::FinishedRound.encode(&[], ByteOrder::NATIVE, &mut builder.records).unwrap());
    let mut command = tachy();
    command.args(["script", "-G", "-F", "tid", "-i", "-"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
    input.write_all(&builder.pipe().bytes()).unwrap();
    assert_eq!(lines.recv_timeout(PATIENCE).as_deref(), Ok("     10 "));
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_cut_recording_gives_its_whole_samples_and_its_own_status() {
    let bytes = long_recording().pipe().bytes();
    let outcome = Saved::from_bytes(&bytes[..bytes.len() - 5]).tachy("script -G -F tid");
    assert_eq!((outcome.code, outcome.stdout.lines().count()), (Some(3), SAMPLES - 1));
}

#[test]
fn the_header_comes_first() {
    let mut builder = plain_program();
    builder.sample(10, 10, &[1]);
    let header = script(&builder, "--header-only");
    assert!(header.contains("# hostname : host\n") && header.lines().all(|line| line.starts_with('#')), "{header}");
    assert!(script(&builder, "--header -F tid").ends_with("#\n     10 \n"));
}
