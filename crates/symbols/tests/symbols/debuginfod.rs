//! Downloads, from servers on loopback that the tests start.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, SystemTime};

use tachy_symbols::{Loader, RecordedKernel, Request, Settings, Unavailable};

use crate::fixture::{Folder, ID, assert_marker, hex, load, name};

struct Server {
    url: String,
    requests: Receiver<String>,
}

impl Server {
    /// Answers each request that has the password with those bytes, or keeps silent if there are none.
    fn start(answer: Vec<u8>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://user:secret%40@{}/", listener.local_addr().unwrap());
        let (sender, requests) = channel();
        std::thread::spawn(move || {
            let mut silent = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let _ = sender.send(head[0].split(' ').nth(1).unwrap().to_owned());
                // `user:secret@`
                let has_password = head.iter().any(|line| line.ends_with(": Basic dXNlcjpzZWNyZXRA"));
                let _ = stream.write_all(if has_password { &answer } else { b"HTTP/1.1 401 X\r\n\r\n" });
                silent.extend(answer.is_empty().then_some(stream));
            }
        });
        Self { url, requests }
    }

    fn serving(status: u32, body: &[u8]) -> Self {
        let head = format!("HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
        Self::start([head.as_bytes(), body].concat())
    }

    fn requests(&self) -> Vec<String> {
        self.requests.try_iter().collect()
    }
}

/// `whole` with DWARF, `symbols` without, and `p` stripped, all of one build.
fn programs() -> (Folder, u64) {
    let folder = Folder::new();
    folder.run("cc -g -O1 p.c -o whole $ID; cc -O1 p.c -o symbols $ID; cc -O1 -s p.c -o p $ID");
    let marker = folder.offset("whole", "marker");
    (folder, marker)
}

fn settings(folder: &Folder, servers: &[&Server]) -> Settings {
    let debuginfod_urls = servers.iter().map(|server| server.url.clone()).collect();
    Settings { debuginfod_urls, debuginfod_cache: Some(folder.path("cache")), ..Settings::default() }
}

fn entry() -> String {
    format!("cache/{}/debuginfo", hex(&ID))
}

#[test]
fn the_first_server_that_has_the_file_fills_the_cache() {
    let (folder, marker) = programs();
    let (without, with) = (Server::serving(404, b""), Server::serving(200, &folder.read("whole")));
    for _ in 0..2 {
        assert_marker(&load(settings(&folder, &[&without, &with]), folder.path("p"), None).unwrap(), marker);
    }
    assert_eq!(with.requests(), [format!("/buildid/{}/debuginfo", hex(&ID))]);
    assert!(folder.read(&entry()) == folder.read("whole"));
}

#[test]
fn a_missing_program_is_downloaded_even_without_a_cache() {
    let (folder, marker) = programs();
    let server = Server::serving(200, &folder.read("whole"));
    let settings = Settings { debuginfod_cache: None, ..settings(&folder, &[&server]) };
    assert_marker(&load(settings, folder.path("gone"), Some(&ID)).unwrap(), marker);
    assert_eq!(server.requests(), ["debuginfo", "executable"].map(|kind| format!("/buildid/{}/{kind}", hex(&ID))));
}

#[test]
fn dwarf_is_downloaded_only_when_lines_are_wanted() {
    let (folder, marker) = programs();
    let server = Server::serving(200, &folder.read("whole"));
    let binary = load(settings(&folder, &[&server]), folder.path("symbols"), None).unwrap();
    assert_eq!((name(&binary, marker), server.requests()), ("private_work".into(), vec![]));
    assert_marker(&binary, marker);
}

#[test]
fn a_miss_is_remembered_for_a_while() {
    let (folder, _) = programs();
    let server = Server::serving(404, b"");
    let requests = || {
        assert_eq!(load(settings(&folder, &[&server]), folder.path("p"), None).unwrap().problems(), []);
        server.requests().len()
    };
    assert_eq!([requests(), requests()], [1, 0]);
    let long_ago = SystemTime::now() - Duration::from_secs(3600);
    std::fs::File::open(folder.path(&entry())).unwrap().set_modified(long_ago).unwrap();
    assert_eq!(requests(), 1);
}

#[test]
fn bad_answers_are_reported_and_not_kept() {
    let (folder, marker) = programs();
    folder.run("cc -g p.c -o other $OTHER_ID");
    let large = vec![0; 2 << 20];
    let cases = [
        (Server::serving(200, &folder.read("other")), "not an ELF file with that build id"),
        (Server::serving(200, b"<html>"), "not an ELF file with that build id"),
        (Server::serving(500, b""), "500"),
        (Server::serving(200, &large), "larger than the limit"),
        (Server::start([b"HTTP/1.1 200 X\r\nConnection: close\r\n\r\n", &large[..]].concat()), "larger than the limit"),
        (
            Server::start([b"HTTP/1.1 200 X\r\nContent-Length: 999999\r\n\r\n", &folder.read("whole")[..]].concat()),
            "the debuginfo of",
        ),
    ];
    for (server, cause) in cases {
        let settings = Settings { debuginfod_max_size: 1 << 20, ..settings(&folder, &[&server]) };
        let binary = load(settings, folder.path("p"), None).unwrap();
        let message = binary.problems()[0].to_string();
        assert!(message.contains(cause) && !message.contains("secret"), "{message}");
        assert_eq!(name(&binary, marker), "?");
        assert_eq!(folder.path(&entry()).parent().unwrap().read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_silent_server_is_asked_once() {
    let (folder, _) = programs();
    let server = Server::start(Vec::new());
    let settings = Settings { debuginfod_timeout: Duration::from_millis(300), ..settings(&folder, &[&server]) };
    let loader = Loader::new(settings, RecordedKernel::default());
    for _ in 0..3 {
        let binary = loader.load(Request::File { path: &folder.path("p"), build_id: None }).unwrap();
        assert!(matches!(&binary.problems()[..], [Unavailable::Download { cause, .. }] if cause.contains("timeout")));
    }
    assert!(server.requests().len() <= 1);
}

#[test]
fn an_unwritable_cache_is_reported_and_done_without() {
    let (folder, marker) = programs();
    folder.write("cache", "a file in the way");
    let server = Server::serving(200, &folder.read("whole"));
    let binary = load(settings(&folder, &[&server]), folder.path("p"), None).unwrap();
    assert_eq!(name(&binary, marker), "private_work");
    assert!(matches!(binary.problems()[..], [Unavailable::CacheUnwritable { .. }]));
}
