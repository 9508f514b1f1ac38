//! The manual's pages, as prose and blocks of code.

use std::path::{Path, PathBuf};

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub struct Page {
    /// From the root.
    pub path: PathBuf,
    /// All that is outside the blocks.
    pub prose: String,
    pub blocks: Vec<Block>,
}

#[derive(Default)]
pub struct Block {
    pub language: String,
    /// It is marked `run`.
    pub is_runnable: bool,
    pub lines: Vec<String>,
}

/// A command line, and what the page shows it to print.
pub struct Example {
    pub line: String,
    pub output: Vec<String>,
}

impl Page {
    pub fn all() -> Vec<Self> {
        let crates = root().join("crates").read_dir().unwrap().map(|entry| entry.unwrap().path().join("data"));
        let folders = [root().into(), root().join("docs")].into_iter().chain(crates.filter(|folder| folder.is_dir()));
        let files = folders.flat_map(|folder| folder.read_dir().unwrap()).map(|entry| entry.unwrap().path());
        files.filter(|path| path.extension().is_some_and(|it| it == "md")).map(|path| Self::read(&path)).collect()
    }

    pub fn read(path: &Path) -> Self {
        let mut page =
            Self { path: path.strip_prefix(root()).unwrap().into(), prose: String::new(), blocks: Vec::new() };
        let mut open = None::<Block>;
        for line in std::fs::read_to_string(path).unwrap().lines() {
            match (line.trim_start().strip_prefix("```"), &mut open) {
                (Some(label), None) => {
                    let (language, mark) = label.split_once(' ').unwrap_or((label, ""));
                    assert!(["", "run"].contains(&mark), "{}: a block is marked `{mark}`", path.display());
                    open = Some(Block { language: language.into(), is_runnable: mark == "run", lines: Vec::new() });
                }
                (Some(_), Some(_)) => page.blocks.extend(open.take()),
                (None, Some(block)) => block.lines.push(line.into()),
                (None, None) => page.prose.extend([line, "\n"]),
            }
        }
        assert!(open.is_none(), "{}: a block has no end", path.display());
        page
    }
}

impl Block {
    /// Each line of a script, or each that follows a prompt.
    pub fn examples(&self) -> Vec<Example> {
        let mut examples = Vec::<Example>::new();
        for line in &self.lines {
            let typed = if self.language == "sh" { Some(&line[..]) } else { line.strip_prefix("$ ") };
            match (examples.last_mut(), typed) {
                (Some(last), _) if last.line.ends_with('\\') => last.line.replace_range(last.line.len() - 1.., line),
                (_, Some(line)) => examples.push(Example { line: line.into(), output: Vec::new() }),
                (Some(last), None) => last.output.push(line.clone()),
                (None, None) => {}
            }
        }
        examples
    }
}

/// Fails with every fault, so that one run shows them all.
#[track_caller]
pub fn assert_none(faults: Vec<String>) {
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}
