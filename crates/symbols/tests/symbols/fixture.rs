//! Builds programs in a temporary folder, and finds places in them without the crate's help.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use object::{Object, ObjectSection, ObjectSymbol};
use tachy_symbols::{Binary, Loader, RecordedKernel, Request, Settings, Unavailable};
use tempfile::TempDir;

/// `marker` is at an instruction inlined twice. It is hidden, so it is not taken for a name.
pub const PROGRAM: &str = r#"#include <stdio.h>
static inline __attribute__((always_inline)) void inner(void) {
    __asm__ volatile(".hidden marker\nmarker: nop");
}
static inline __attribute__((always_inline)) void middle(void) {
    inner();
}
static __attribute__((noinline)) void private_work(void) {
    middle();
}
int counter = 7;
int main(int count, char **words) {
    private_work();
    return puts(words[0]) + counter;
}
"#;

pub const ID: [u8; 20] = [0xab; 20];
pub const OTHER_ID: [u8; 20] = [0xcd; 20];

pub fn hex(id: &[u8]) -> String {
    id.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// `.build-id/ab/ababab...`
pub fn id_path(id: &[u8]) -> String {
    format!(".build-id/{}/{}", hex(&id[..1]), hex(&id[1..]))
}

pub struct Folder(TempDir);

impl Folder {
    /// Holds [`PROGRAM`] as `p.c`.
    pub fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("p.c", PROGRAM);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::create_dir_all(self.path(to).parent().unwrap()).unwrap();
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// Runs a shell command in the folder. `$ID` and `$OTHER_ID` are linker flags that set those build ids.
    pub fn run(&self, command: &str) -> String {
        let flag = |id| format!("-Wl,--build-id=0x{}", hex(id));
        let mut shell = Command::new("sh");
        shell.args(["-ec", command]).current_dir(self.path("")).env("ID", flag(&ID)).env("OTHER_ID", flag(&OTHER_ID));
        let output = shell.env_remove("DEBUGINFOD_URLS").output().unwrap();
        assert!(output.status.success(), "`{command}` failed: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }

    pub fn address(&self, file: &str, symbol: &str) -> u64 {
        let data = self.read(file);
        object::File::parse(&*data).unwrap().symbol_by_name(symbol).unwrap_or_else(|| panic!("no {symbol}")).address()
    }

    /// A symbol's file offset, worked out from its section rather than from the program headers.
    pub fn offset(&self, file: &str, symbol: &str) -> u64 {
        let data = self.read(file);
        let file = object::File::parse(&*data).unwrap();
        let symbol = file.symbol_by_name(symbol).unwrap_or_else(|| panic!("no {symbol}"));
        let section = file.section_by_index(symbol.section_index().unwrap()).unwrap();
        symbol.address() - section.address() + section.file_range().unwrap().0
    }

    pub fn section(&self, file: &str, name: &str) -> Option<std::ops::Range<u64>> {
        let data = self.read(file);
        let (start, size) = object::File::parse(&*data).unwrap().section_by_name(name)?.file_range()?;
        Some(start..start + size)
    }

    pub fn load(&self, file: &str) -> Binary {
        load(Settings::default(), self.path(file), None).unwrap()
    }

    pub fn symfs(&self, name: &str) -> Settings {
        Settings { symfs: Some(self.path(name)), ..Settings::default() }
    }

    /// The distinct names in a section, in order.
    pub fn names_in(&self, file: &str, section: &str) -> Vec<String> {
        let binary = self.load(file);
        let mut names: Vec<_> = self.section(file, section).unwrap_or(0..0).map(|at| name(&binary, at)).collect();
        names.dedup();
        names
    }
}

pub fn load(settings: Settings, path: impl AsRef<Path>, build_id: Option<&[u8]>) -> Result<Binary, Unavailable> {
    Loader::new(settings, RecordedKernel::default()).load(Request::File { path: path.as_ref(), build_id })
}

/// `?` where there is no symbol.
pub fn name(binary: &Binary, location: u64) -> String {
    binary.symbol_at(location).map_or("?".into(), |symbol| binary.name(symbol.id))
}

/// Each frame as `function file-name:line`.
pub fn frames(binary: &Binary, location: u64) -> Vec<String> {
    let show = |frame: tachy_symbols::SourceFrame| {
        let file = frame.file.unwrap_or_default();
        let file = file.rsplit('/').next().unwrap();
        format!("{} {file}:{}", frame.function.unwrap_or_default(), frame.line.unwrap_or(0))
    };
    binary.source_frames(location).into_iter().map(show).collect()
}

/// Checks the name and frames at [`PROGRAM`]'s marker, and that nothing went wrong on the way.
#[track_caller]
pub fn assert_marker(binary: &Binary, marker: u64) {
    assert_eq!(name(binary, marker), "private_work");
    assert_eq!(frames(binary, marker), ["inner p.c:3", "middle p.c:6", "private_work p.c:9"]);
    assert_eq!(binary.problems(), []);
}
