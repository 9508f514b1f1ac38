//! Driving Chromium through its DevTools protocol, over a pipe. The benchmark uses this too.

#![allow(dead_code)]

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(120);
const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run --disable-sync \
                     --disable-background-networking --disable-component-update --window-size=1400,1000 \
                     --allow-pre-commit-input";

pub struct Browser {
    child: Child,
    messages: Receiver<Value>,
    session: Option<Value>,
    last_id: u64,
    /// What pages logged, threw or asked for, besides their own files.
    pub complaints: Vec<String>,
    _profile: tempfile::TempDir,
}

impl Browser {
    /// The program in `TACHY_CHROMIUM`, or else `chromium`.
    pub fn start() -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        // Chromium reads descriptor 3 and writes 4.
        command.args(["-c", "exec \"$0\" \"$@\" 3<&0 4>&1 </dev/null >/dev/null 2>&1"]);
        command.arg(std::env::var_os("TACHY_CHROMIUM").unwrap_or("chromium".into())).args(FLAGS.split_whitespace());
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, messages)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        let parsed = output.split(0).map_while(|message| serde_json::from_slice(&message.ok()?).ok());
        std::thread::spawn(move || parsed.map(|message| sender.send(message)).all(|sent| sent.is_ok()));
        let mut browser =
            Self { child, messages, session: None, last_id: 0, complaints: Vec::new(), _profile: profile };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        let mut attached = browser.call("Target.attachToTarget", json!({ "targetId": target, "flatten": true }));
        browser.session = Some(attached["sessionId"].take());
        for domain in ["Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut request = json!({ "id": self.last_id, "method": method, "params": params });
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        // If this fails, so does the wait for an answer.
        let _ = self.child.stdin.as_mut().unwrap().write_all(format!("{request}\0").as_bytes());
        loop {
            let message = self.messages.recv_timeout(PATIENCE);
            let mut message =
                message.expect("this needs Chromium, on the PATH or in TACHY_CHROMIUM, and it gave no answer");
            let url = message["params"]["request"]["url"].as_str().unwrap_or_default();
            match message["method"].as_str() {
                Some("Network.requestWillBeSent")
                    if url.starts_with("file:") && url.ends_with(".html") || url == "data:," => {}
                Some(
                    "Network.requestWillBeSent"
                    | "Runtime.consoleAPICalled"
                    | "Runtime.exceptionThrown"
                    | "Log.entryAdded",
                ) => {
                    self.complaints.push(message.to_string());
                }
                _ if message["id"] == self.last_id => return message["result"].take(),
                _ => {}
            }
        }
    }

    /// Returns when the page has been drawn.
    pub fn open(&mut self, page: &Path) {
        self.value("window.isOld = true");
        self.call("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        let start = Instant::now();
        while self.value("!window.isOld && performance.getEntriesByName('drawn').length > 0") != true {
            assert!(start.elapsed() < PATIENCE && self.complaints.is_empty(), "not drawn: {:?}", self.complaints);
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// What a script gives, or what its promise does.
    #[track_caller]
    pub fn value(&mut self, script: &str) -> Value {
        let params = json!({ "expression": script, "returnByValue": true, "awaitPromise": true });
        let mut result = self.call("Runtime.evaluate", params);
        assert!(result["exceptionDetails"].is_null(), "{script}: {result}");
        result["result"]["value"].take()
    }

    /// The text of each element that matches, with runs of white space made single.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        serde_json::from_value(self.value(&format!("{all}.map(it => it.innerText.replace(/\\s+/g, ' ').trim())")))
            .unwrap()
    }

    #[track_caller]
    pub fn text(&mut self, selector: &str) -> String {
        self.texts(selector).into_iter().next().unwrap_or_else(|| panic!("there is no {selector}"))
    }

    /// The point that is this part across an element, and so many pixels below its top.
    #[track_caller]
    pub fn point(&mut self, selector: &str, across: f64, down: f64) -> [f64; 2] {
        let element = format!("document.querySelector({})", json!(selector));
        self.value(&format!("{element}.scrollIntoView({{ block: 'nearest' }})"));
        let place = format!("(it => [it.x + it.width * {across}, it.y + {down}])({element}.getBoundingClientRect())");
        serde_json::from_value(self.value(&place)).unwrap()
    }

    pub fn drag(&mut self, from: [f64; 2], to: [f64; 2]) {
        for (kind, [x, y]) in [("mousePressed", from), ("mouseMoved", to), ("mouseReleased", to)] {
            self.call(
                "Input.dispatchMouseEvent",
                json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 }),
            );
        }
    }

    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        let point = self.point(selector, 0.5, 6.0);
        self.drag(point, point);
    }

    /// Keys with spaces between: characters, or names such as `Enter`.
    pub fn press(&mut self, keys: &str) {
        for key in keys.split(' ') {
            let (key, code, text) = match key {
                "Tab" => (key, 9, ""),
                "Enter" => (key, 13, "\r"),
                "Escape" => (key, 27, ""),
                "Space" => (" ", 32, " "),
                "ArrowDown" => (key, 40, ""),
                _ => (key, 0, if key.len() == 1 { key } else { "" }),
            };
            for kind in ["keyDown", "keyUp"] {
                self.call(
                    "Input.dispatchKeyEvent",
                    json!({ "type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text }),
                );
            }
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // It ends when its pipe does, and takes its own children with it.
        drop(self.child.stdin.take());
        while self.messages.recv_timeout(PATIENCE / 10).is_ok() {}
        let _ = (self.child.kill(), self.child.wait());
    }
}
