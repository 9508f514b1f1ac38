//! `probe`, and events that name a function.

mod definitions;
mod languages;
mod live;
mod showing;

use crate::support::link::Linked;

/// A folder with the sources of the test programs.
struct Shop(Linked);

impl Shop {
    /// Runs a line that builds some of them.
    fn built(build: &str) -> Self {
        let shop = Self(Linked::tachy());
        let sources = [
            ("calls.c", include_str!("calls.c")),
            ("names.cpp", include_str!("names.cpp")),
            ("names.rs", include_str!("names.rs.in")),
        ];
        sources.iter().for_each(|(name, text)| std::fs::write(shop.0.path(name), text).unwrap());
        shop.0.sh(build);
        shop
    }

    /// What a line prints, with the folder's path as `.`.
    #[track_caller]
    fn sh(&self, line: &str) -> String {
        let folder = self.0.path("").canonicalize().unwrap();
        self.0.sh(line).replace(folder.to_str().unwrap(), ".")
    }

    /// The same, as root and with tracefs in `$T`. Mounting it leaves no trace.
    #[track_caller]
    fn as_root(&self, script: &str) -> String {
        assert!(rustix::process::geteuid().is_root(), "run as root");
        let mount = "T=/sys/kernel/tracing; test -e $T/events || mount -t tracefs nodev $T";
        let own = r#"own() { grep -F "$PWD/" $T/uprobe_events || true; }"#;
        std::fs::write(self.0.path("script"), format!("{mount}\n{own}\n{script}")).unwrap();
        self.sh("unshare -m sh -e script")
    }

    /// The message of a command that must fail with status 1.
    #[track_caller]
    fn refusal(&self, arguments: &str) -> String {
        self.sh(&format!("perf probe {arguments} 2>&1 && exit 1; test $? = 1"))
    }

    /// The address of a symbol, by nm. It is also its offset in these programs.
    fn address(&self, program: &str, symbol: &str) -> u64 {
        let line = self.sh(&format!("nm -C {program} | grep -F ' {symbol}' | head -n 1"));
        u64::from_str_radix(line.split(' ').next().unwrap(), 16).unwrap()
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in\n{text}");
}
