//! Starting the commands alike and quietly, and telling of their failures.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Seek;
use std::os::fd::AsFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::FileExt;
use std::process::ExitStatus;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tachy_kernel::{Signals, StartError, Workload};

use super::options::Running;
use crate::flags::UsageError;

const DEFAULT_SHELL: &str = "sh";
/// Outside single quotes, these mean something to a shell that splitting into words does not do.
const SHELL_SYNTAX: &[u8] = b"|&;<>()$`*?[{~#!\n";
/// How much of a failed command's standard error is shown.
const LAST_BYTES: u64 = 2000;
const LAST_LINES: usize = 10;

/// A command did not start or did not succeed, so its time means nothing.
#[derive(Debug)]
pub(super) struct CommandFailed {
    message: String,
    /// The end of its standard error.
    pub last_words: Vec<String>,
}

impl CommandFailed {
    /// The failure of the command of a saved file, which `ended` so.
    pub fn in_file(name: &str, ended: &str) -> Self {
        let fix = "record it again, with `|| true` if the failure is expected";
        let message = format!("the command in {name} did not succeed ({ended}), so nothing is compared; {fix}");
        Self { message, last_words: Vec::new() }
    }
}

impl std::fmt::Display for CommandFailed {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for CommandFailed {}

/// This signal asked for the comparison to end.
#[derive(Debug)]
pub(super) struct Interrupted(pub i32);

impl std::fmt::Display for Interrupted {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "interrupted by signal {}", self.0)
    }
}

impl std::error::Error for Interrupted {}

/// A command as it was typed, and the program and arguments that run it.
pub(super) struct Command {
    pub text: String,
    pub words: Vec<OsString>,
    has_shell: bool,
}

impl Command {
    fn new(text: &OsStr, shell: Option<&str>) -> Result<Self> {
        let words = match (shlex::bytes::split(text.as_bytes()), shell) {
            (Some(words), _) if words.is_empty() => bail!(UsageError("a command is empty".into())),
            (_, Some(shell)) => vec![shell.into(), "-c".into(), text.into()],
            (Some(words), None) => words.into_iter().map(OsString::from_vec).collect(),
            (None, None) => bail!(UsageError(format!("`{}` has a quote that is not closed", text.display()))),
        };
        Ok(Self { text: text.display().to_string(), words, has_shell: shell.is_some() })
    }

    pub fn not_started(&self, error: &StartError) -> anyhow::Error {
        let fix = match self.has_shell {
            true => "correct --shell",
            false => {
                "check that each command is quoted with its arguments, and add --shell sh for a shell's own commands"
            }
        };
        CommandFailed { message: format!("{error}; {fix}"), last_words: Vec::new() }.into()
    }
}

/// Runs commands under the same conditions.
pub(super) struct Launcher {
    pub commands: Vec<Command>,
    /// The shell that runs them all, if one does.
    pub shell: Option<String>,
    /// What runs before every run.
    pub pre: Option<Command>,
    pub streams: Arc<[File; 3]>,
    keeps_errors: bool,
    pub signals: Signals,
    open_files: Rlimit,
}

impl Launcher {
    pub fn new(texts: &[OsString], running: &Running) -> Result<Self> {
        let chosen = running.shell.as_deref();
        // A shell for only some of them would be a difference of its own.
        let shell = match chosen {
            None => texts.iter().any(|text| needs_shell(text.as_bytes())).then_some(DEFAULT_SHELL),
            Some(_) => chosen.filter(|shell| *shell != "none"),
        };
        let pre = running.pre.as_ref().map(|text| Command::new(text.as_ref(), shell.or(Some(DEFAULT_SHELL))));
        Ok(Self {
            commands: texts.iter().map(|text| Command::new(text, shell)).collect::<Result<_>>()?,
            shell: shell.map(Into::into),
            pre: pre.transpose()?,
            streams: Arc::new(streams(running.show_output)?),
            keeps_errors: !running.show_output,
            signals: Signals::hold()?,
            open_files: getrlimit(Resource::Nofile),
        })
    }

    /// Undoes what the last run left.
    pub fn reset(&self) -> Result<()> {
        // Opening events raises the limit, and commands would inherit that.
        _ = setrlimit(Resource::Nofile, self.open_files);
        let mut errors = &self.streams[2];
        if self.keeps_errors {
            errors.set_len(0).and_then(|()| errors.rewind()).context("cannot empty a temporary file")?;
        }
        Ok(())
    }

    pub fn hold(&self, command: &Command) -> Result<Workload> {
        self.reset()?;
        let held =
            Workload::hold_with(&command.words[0], &command.words[1..], self.streams.each_ref().map(AsFd::as_fd));
        held.map_err(|error| command.not_started(&error))
    }

    /// Fails with [`CommandFailed`] unless the command succeeded.
    pub fn check(&self, command: &Command, status: ExitStatus) -> Result<()> {
        if status.success() {
            return Ok(());
        }
        let (text, last_words) = (&command.text, self.last_words().unwrap_or_default());
        let fix = "if that is expected, add `|| true` to it";
        let ending = if last_words.is_empty() { "" } else { ". Its last words:" };
        bail!(CommandFailed {
            message: format!("`{text}` failed ({status}), so nothing is compared; {fix}{ending}"),
            last_words
        })
    }

    fn last_words(&self) -> Option<Vec<String>> {
        let errors = Some(&self.streams[2]).filter(|_| self.keeps_errors)?;
        let mut bytes = [0; LAST_BYTES as usize];
        let length = errors.read_at(&mut bytes, errors.metadata().ok()?.len().saturating_sub(LAST_BYTES)).ok()?;
        let lines: Vec<String> = String::from_utf8_lossy(&bytes[..length]).lines().map(Into::into).collect();
        Some(lines[lines.len().saturating_sub(LAST_LINES)..].to_vec())
    }
}

/// A command's standard input, output and error. Our own output is the report's alone.
fn streams(show_output: bool) -> Result<[File; 3]> {
    let null = || File::options().read(true).write(true).open("/dev/null").context("cannot open /dev/null");
    let stderr =
        || std::io::stderr().as_fd().try_clone_to_owned().map(File::from).context("cannot share standard error");
    Ok(if show_output {
        [null()?, stderr()?, stderr()?]
    } else {
        [null()?, null()?, tempfile::tempfile().context("cannot make a temporary file; set TMPDIR")?]
    })
}

fn needs_shell(text: &[u8]) -> bool {
    let sets_variable =
        text.trim_ascii_start().split(|byte| *byte == b' ').next().is_some_and(|word| word.contains(&b'='));
    let (mut quote, mut bytes) = (None, text.iter().copied());
    while let Some(byte) = bytes.next() {
        match (quote, byte) {
            (Some(open), _) if byte == open => quote = None,
            (None, b'\'' | b'"') => quote = Some(byte),
            (None | Some(b'"'), b'\\') => _ = bytes.next(),
            (Some(b'"'), b'$' | b'`') => return true,
            (None, _) if SHELL_SYNTAX.contains(&byte) => return true,
            _ => {}
        }
    }
    sets_variable
}

#[cfg(test)]
mod tests {
    use super::needs_shell;

    #[test]
    fn only_what_splitting_cannot_do_needs_a_shell() {
        for text in ["a | b", "a >f", "X=1 a", "a *.c", "a \"$X\"", "a \"'\" $(b)", "a; b"] {
            assert!(needs_shell(text.as_bytes()), "{text}");
        }
        for text in ["./a --n=1", "a 'x|y $z'", "a \"x;y\"", r"a \; b"] {
            assert!(!needs_shell(text.as_bytes()), "{text}");
        }
    }
}
