//! A shell script in a tmux server of its own.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(120);

pub struct Tmux {
    /// It has the server's socket.
    own: TempDir,
    folder: PathBuf,
}

#[track_caller]
pub fn wait_until(describe: impl Fn() -> String, mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < PATIENCE, "{}", describe());
        std::thread::sleep(Duration::from_millis(25));
    }
}

impl Tmux {
    /// Runs a script at 80x24 in a folder, with `tachy` on its path. Then it prints the status, and `restored` if the
    /// terminal's settings are as they were.
    pub fn run(folder: &Path, script: &str) -> Self {
        let tmux = Self { own: TempDir::new().unwrap(), folder: folder.into() };
        let programs = Path::new(env!("CARGO_BIN_EXE_tachy")).parent().unwrap().display();
        let script = format!(
            "export PATH='{programs}':$PATH LC_ALL=C.UTF-8; unset NO_COLOR DEBUGINFOD_URLS; before=$(stty -g)\n{script}\n\
             echo \"status $?.\"; [ \"$(stty -g)\" = \"$before\" ] && echo restored; read line"
        );
        let (file, folder) = (tmux.own.path().join("script"), folder.to_str().unwrap());
        std::fs::write(&file, script).unwrap();
        tmux.command(&["new-session", "-d", "-x", "80", "-y", "24", "-c", folder, "sh", file.to_str().unwrap()]);
        tmux
    }

    pub fn command(&self, args: &[&str]) -> String {
        let output = self.client().args(args).output().expect("this test needs tmux");
        assert!(output.status.success(), "tmux {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }

    fn client(&self) -> Command {
        let mut command = Command::new("tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(self.own.path().join("socket")).env_remove("TMUX");
        command
    }

    pub fn screen(&self) -> String {
        self.command(&["capture-pane", "-p"])
    }

    /// The screen with the sequences for its colours.
    pub fn styled_screen(&self) -> String {
        self.command(&["capture-pane", "-p", "-e"])
    }

    /// Presses keys, by tmux's names. A key after Escape would be taken for one with Alt, so wait between those.
    pub fn press(&self, keys: &str) -> &Self {
        self.command(&["send-keys"].into_iter().chain(keys.split(' ')).collect::<Vec<_>>());
        self
    }

    /// Waits for a screen that is not about to change. Runs of spaces count as one.
    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&str) -> bool) -> &Self {
        let is_there = || {
            let screen = self.screen().split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
            holds(&screen) && !screen.contains("working")
        };
        wait_until(|| format!("waited for {what} in\n{}", self.screen()), is_there);
        self
    }

    #[track_caller]
    pub fn shows(&self, text: &str) -> &Self {
        self.until(text, |screen| screen.contains(text))
    }

    #[track_caller]
    pub fn lacks(&self, text: &str) -> &Self {
        self.until(&format!("no {text}"), |screen| !screen.contains(text))
    }

    /// The script has ended with this status, and the terminal is as it was.
    #[track_caller]
    pub fn ends_with(&self, status: i32) -> &Self {
        self.shows(&format!("status {status}.")).shows("restored");
        self.assert_given_back();
        self
    }

    #[track_caller]
    pub fn assert_given_back(&self) {
        assert_eq!(self.command(&["display-message", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}"]), "0 1 1\n");
    }

    /// A file that the script or the program wrote.
    pub fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.join(name)).unwrap()
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        let _ = self.client().arg("kill-server").output();
    }
}
