//! Programs built for a test, and recordings of them made by hand.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tachy_symbols::disassembly::Syntax;
use tachy_symbols::{Binary, Loader, RecordedKernel, Request, Settings};
use tempfile::TempDir;

use crate::support::recording::{Builder, Outcome, Saved};

/// Where the program is mapped, from its first byte on.
pub const BASE: u64 = 0x5000_0000;

/// A loop with an inlined call, for any architecture.
pub const SUM: &str = "\
long visits;
static inline __attribute__((always_inline)) long weigh(const long *item) {
\treturn *item * 3;
}
__attribute__((noinline)) long sum(long **items, int count) {
\tlong total = 0;
\tfor (int i = 0; i < count; i++)
\t\ttotal += weigh(items[i]);
\tvisits++;
\treturn total;
}
int main(int count, char **words) { return sum((long **)words, count) + 1; }
";

pub struct Program {
    _folder: TempDir,
    pub source: PathBuf,
    pub path: PathBuf,
}

impl Program {
    /// Builds `text`, as a file of this name, into `prog`.
    pub fn build(name: &str, text: impl AsRef<[u8]>, flags: &str) -> Self {
        Self::build_with("cc", name, text, flags)
    }

    pub fn build_with(compiler: &str, name: &str, text: impl AsRef<[u8]>, flags: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let (source, path) = (folder.path().join(name), folder.path().join("prog"));
        fs::write(&source, text).unwrap();
        Outcome::of(Command::new(compiler).arg(&source).args(flags.split_whitespace()).arg("-o").arg(&path)).success();
        Self { _folder: folder, source, path }
    }

    pub fn sum() -> Self {
        Self::build("sum.c", SUM, "-O1 -g -Wl,--build-id")
    }

    /// The run-time address of each instruction of a function.
    pub fn instructions(&self, function: &str) -> Vec<u64> {
        let binary = load(&self.path);
        let symbols = (0..fs::metadata(&self.path).unwrap().len()).filter_map(|at| binary.symbol_at(at));
        let start = symbols.into_iter().find(|symbol| binary.name(symbol.id) == function).expect(function).start;
        let code = binary.disassemble(binary.extent_at(start).unwrap(), Syntax::Att).unwrap().function;
        code.instructions().iter().map(|it| BASE + start + (it.address - code.addresses().start)).collect()
    }

    /// Maps it in process 10.
    pub fn start(&self, mut builder: Builder) -> Builder {
        builder.thread(10, 10, "prog").mapping(10, self.path.to_str().unwrap(), BASE..BASE + 0x100_0000, 0);
        builder
    }

    /// A timer's samples: for each function and index of an instruction, so many.
    pub fn recording(&self, samples: &[(&str, usize, usize)]) -> Saved {
        self.sampled(Builder::new(), samples).file()
    }

    pub fn sampled(&self, builder: Builder, samples: &[(&str, usize, usize)]) -> Builder {
        let mut builder = self.start(builder);
        for &(function, index, count) in samples {
            let address = self.instructions(function)[index];
            (0..count).for_each(|_| _ = builder.sample(10, 10, &[address]));
        }
        builder
    }
}

pub fn load(path: &Path) -> Binary {
    Loader::new(Settings::default(), RecordedKernel::default()).load(Request::File { path, build_id: None }).unwrap()
}

/// The functions of `annotate --json`.
#[track_caller]
pub fn functions(saved: &Saved, args: &str) -> Vec<Value> {
    let all: Value = serde_json::from_str(&saved.tachy(&format!("annotate --json {args}")).success()).unwrap();
    all["functions"].as_array().unwrap().clone()
}

/// A function's lines of one kind.
pub fn lines<'a>(function: &'a Value, kind: &str) -> Vec<&'a Value> {
    function["lines"].as_array().unwrap().iter().filter(|line| line["kind"] == kind).collect()
}

/// A function's warnings, a line each.
pub fn warnings(function: &Value) -> String {
    function["warnings"].as_array().unwrap().iter().map(|it| format!("{}\n", it.as_str().unwrap())).collect()
}

/// The figures of the instructions whose figures are not all zero, from the text of `--stdio`.
pub fn figures(text: &str) -> Vec<String> {
    let margins = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(" :"));
    let margins = margins.map(|(margin, _)| margin.split_whitespace().collect::<Vec<_>>().join(" "));
    margins.filter(|margin| margin.contains(|c| ('1'..='9').contains(&c))).collect()
}
