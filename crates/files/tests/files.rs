//! Each guard, against files made in a folder of the test's own.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use rustix::fs::{CWD, FileType, Mode, OFlags};
use tachy_files::*;

const STRANGER: u32 = 4242;

/// A folder that anyone may write in, with `precious` in it.
struct Shared(tempfile::TempDir);

impl Shared {
    fn new() -> Self {
        let shared = Self(tempfile::tempdir().unwrap());
        fs::set_permissions(shared.0.path(), Permissions::from_mode(0o1777)).unwrap();
        fs::write(shared.path("precious"), "precious").unwrap();
        shared
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn fifo(&self, name: &str) -> PathBuf {
        rustix::fs::mknodat(CWD, self.path(name), FileType::Fifo, Mode::RUSR | Mode::WUSR, 0).unwrap();
        self.path(name)
    }

    fn link(&self, name: &str, text: &str) -> PathBuf {
        symlink(text, self.path(name)).unwrap();
        self.path(name)
    }
}

fn strangers(path: PathBuf) -> PathBuf {
    lchown(&path, Some(STRANGER), None).expect("only root can give a file away");
    path
}

/// Fails the test, rather than hangs it, if the work blocks.
fn promptly<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || _ = sender.send(work()));
    receiver.recv_timeout(Duration::from_secs(60)).expect("it blocked or failed")
}

#[track_caller]
fn refused<T>(result: io::Result<T>, cause: &str) {
    let error = result.map(drop).unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn only_stored_data_is_regular() {
    let shared = Shared::new();
    for path in [shared.fifo("fifo"), shared.link("null", "/dev/null"), shared.path(""), "/proc/self/status".into()] {
        refused(promptly(move || open_regular(&path)), "not a regular file");
    }
    let link = shared.link("link", "precious");
    assert_eq!(read_regular(&link, 8).unwrap(), b"precious");
    assert_eq!(read_regular(&link, 7).unwrap_err().kind(), ErrorKind::FileTooLarge);
    refused(Place::of(&link).unwrap().open_regular(), "not a regular file");
    open_regular(Path::new("/proc/kallsyms")).unwrap();
}

#[test]
fn a_fifo_is_never_opened_even_while_it_changes_places_with_a_file() {
    let shared = Shared::new();
    let (fifo, file, is_over) = (shared.fifo("fifo"), shared.path("precious"), Arc::new(AtomicBool::new(false)));
    let watcher = rustix::fs::inotify::init(rustix::fs::inotify::CreateFlags::NONBLOCK).unwrap();
    rustix::fs::inotify::add_watch(&watcher, &fifo, rustix::fs::inotify::WatchFlags::CLOSE_NOWRITE).unwrap();
    // Older kernels tell of descriptors that only hold a file too.
    drop(rustix::fs::open(&fifo, OFlags::PATH, Mode::empty()).unwrap());
    let mut watcher = File::from(watcher);
    let tells_of_holding = watcher.read(&mut [0; 4096]).is_ok();
    let (name, over) = (file.clone(), is_over.clone());
    let reader = std::thread::spawn(move || {
        let wrong = promptly(move || (0..5000).flat_map(|_| read_regular(&name, 8)).any(|text| text != b"precious"));
        over.store(true, Ordering::Relaxed);
        wrong
    });
    while !is_over.load(Ordering::Relaxed) && !reader.is_finished() {
        rustix::fs::renameat_with(CWD, &fifo, CWD, &file, rustix::fs::RenameFlags::EXCHANGE).unwrap();
    }
    assert!(!reader.join().unwrap());
    assert!(tells_of_holding || watcher.read(&mut [0; 4096]).is_err());
}

#[test]
fn a_named_text_may_be_a_pipe_but_not_one_without_a_writer() {
    let shared = Shared::new();
    let (reader, mut writer) = io::pipe().unwrap();
    writer.write_all(b"piped").unwrap();
    drop(writer);
    let path = shared.link("substituted", &format!("/proc/self/fd/{}", reader.as_raw_fd()));
    assert_eq!(promptly(move || read_named(&path, 9)).unwrap(), b"piped");
    assert_eq!(read_named(Path::new("/dev/null"), 9).unwrap(), b"");
    assert_eq!(read_named(Path::new("/dev/zero"), 9).unwrap_err().kind(), ErrorKind::FileTooLarge);
    let silent = shared.fifo("silent");
    refused(promptly(move || read_named(&silent, 9)), "nothing writes to");
}

#[test]
fn the_users_own_links_fifos_and_devices_are_written_to() {
    let shared = Shared::new();
    shared.link("here", ".");
    overwrite(&shared.link("link", "here/new")).unwrap().write_all(b"older").unwrap();
    overwrite(&shared.path("link")).unwrap().write_all(b"one").unwrap();
    append(&shared.path("here/link")).unwrap().write_all(b" two").unwrap();
    assert_eq!(shared.text("new"), "one two");

    let fifo = shared.fifo("fifo");
    let (mut reader, mut got) = (open_fifo(&fifo).unwrap().unwrap(), [0; 2]);
    promptly(move || overwrite(&fifo)).unwrap().write_all(b"hi").unwrap();
    reader.read_exact(&mut got).unwrap();
    assert_eq!(&got, b"hi");

    assert!(matches!(Target::displacing(&shared.link("null", "/dev/null")), Ok(Target::Stream(_))));
    assert!(matches!(Target::displacing(&shared.path("link")), Ok(Target::File(place)) if place.name() == "link"));
    refused(overwrite(&shared.link("loop", "loop")), "Too many levels");
    refused(overwrite(&shared.path("here")), "is a directory");
    refused(overwrite(&shared.path("precious/")), "Not a directory");
}

#[test]
fn a_descriptor_of_our_own_making_is_not_an_output() {
    let shared = Shared::new();
    let input = File::open(shared.path("precious")).unwrap();
    refused(overwrite(Path::new(&format!("/proc/self/fd/{}", input.as_raw_fd()))), "Bad file descriptor");
    fs::hard_link(shared.path("precious"), shared.path("twin")).unwrap();
    refused(overwrite(&shared.path("twin")), "hard link");
    assert_eq!(shared.text("precious"), "precious");
}

#[test]
fn nothing_beneath_a_folder_leads_out_of_it() {
    let shared = Shared::new();
    let inner = Folder::make(&shared.path("a/b"), 0o700).unwrap();
    shared.link("a/b/up", "../..");
    refused(inner.place("up/precious", Some(0o700)), "not a folder");
    refused(inner.place("../x", Some(0o700)), "leads outside");
    refused(inner.place(shared.path("x"), Some(0o700)), "leads outside");

    for name in ["one", "two"] {
        shared.link(&format!("a/b/{name}"), "../../precious");
    }
    refused(inner.place("one", None).unwrap().create(PRIVATE), "File exists");
    inner.place("one", None).unwrap().recreate(PRIVATE).unwrap().write_all(b"1").unwrap();
    // The folder is the one that was opened, whatever has its name now.
    fs::rename(shared.path("a"), shared.path("moved")).unwrap();
    inner.place("two", None).unwrap().replace(PRIVATE, b"2").unwrap();
    assert_eq!([shared.text("moved/b/one"), shared.text("moved/b/two")], ["1", "2"]);
    assert_eq!(shared.path("moved/b/two").metadata().unwrap().mode() & 0o777, PRIVATE);

    let place = inner.place("three", None).unwrap();
    drop((place.draft(PRIVATE).unwrap(), place.scratch().unwrap()));
    assert_eq!(inner.places().unwrap().len(), 3);
    Place::of(&shared.path("moved")).unwrap().remove_all().unwrap();
    assert_eq!((shared.text("precious"), shared.path("moved").exists()), ("precious".into(), false));
}

#[test]
#[ignore = "needs root"]
fn what_another_user_planted_is_neither_followed_nor_waited_for() {
    let shared = Shared::new();
    let link = strangers(shared.link("link", "precious"));
    let folder = strangers(shared.link("folder", "."));
    let fifo = strangers(shared.fifo("fifo"));
    let device = strangers(shared.link("device", "/dev/null"));
    for path in [&link, &folder.join("precious"), &shared.link("mine", "link"), &device, &fifo] {
        let path = path.clone();
        refused(promptly(move || overwrite(&path)), "another user (uid 4242)");
    }
    for path in [device, fifo] {
        refused(promptly(move || open_named(&path)), "another user (uid 4242)");
    }
    refused(Folder::make(&folder.join("new"), 0o700), "another user");
    assert!(matches!(Target::displacing(&link), Ok(Target::File(place)) if place.name() == "link"));
    assert_eq!(read_named(&link, 8).unwrap(), b"precious");
    refused(append(&strangers(shared.path("precious"))), "in a folder that all share");

    // A link that leads only to its owner's own folder gives nothing away.
    fs::create_dir(shared.path("release")).unwrap();
    strangers(shared.path("release"));
    overwrite(&strangers(shared.link("current", "release")).join("out")).unwrap();
    assert!(shared.path("release/out").exists());
}

#[test]
fn a_temporary_folder_is_private() {
    assert_eq!(temporary_folder().unwrap().path().metadata().unwrap().mode() & 0o777, 0o700);
}
