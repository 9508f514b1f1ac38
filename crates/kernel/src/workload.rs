//! Launching a command, held before its exec until its events are open.

use std::ffi::{CStr, CString, OsStr, OsString, c_char};
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::ptr;
use std::time::Duration;

use rustix::fs::{Access, AtFlags, CWD};
use rustix::process::{Pid, PidfdFlags, Signal, WaitOptions};
use tachy_counts::Usage;

use crate::Error;
use crate::signals::{is_ignored, set_of};

const DEFAULT_PATH: &str = "/bin:/usr/bin";
const LAST_SIGNAL: i32 = 64;
/// The most that calling exec brings into memory, and that the kernel's count of pages lags.
const MEMORY_OF_EXEC: u64 = 1 << 20;

/// A command could not be started.
#[derive(Debug, thiserror::Error)]
#[error("cannot run {program:?}: {cause}{}", self.hint())]
pub struct StartError {
    program: OsString,
    cause: io::Error,
}

impl StartError {
    /// The exit code that a shell gives: 127 if something was not found, else 126.
    pub fn exit_code(&self) -> u8 {
        if self.cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
    }

    /// The fix for a usual slip, if this is one.
    fn hint(&self) -> &'static str {
        let (name, is_missing) = (self.program.as_bytes(), self.cause.kind() == io::ErrorKind::NotFound);
        match Path::new(&self.program).is_file() {
            true if is_missing && !name.contains(&b'/') => "; put ./ before it to run the file in this folder",
            false if is_missing && name.contains(&b' ') => {
                "; if that is a program and its arguments, do not quote them as one"
            }
            _ => "",
        }
    }
}

/// A launched command. Dropping it before it has ended asks it to end.
pub struct Workload {
    program: OsString,
    pid: Pid,
    pidfd: Option<OwnedFd>,
    /// Until the exec: the pipe that lets it happen, and the one that brings back its memory and any error.
    gate: Option<(PipeWriter, PipeReader)>,
    status: Option<ExitStatus>,
    usage: Option<Usage>,
    /// The bytes that the process had in memory as a copy of this one, which the kernel counts towards its peak.
    inherited_memory: Option<u64>,
}

impl Workload {
    /// The name that the process has until its exec.
    pub const HELD_NAME: &CStr = c"tachy-exec";

    /// Forks a process that will run `program` once [released](Self::release).
    ///
    /// It gets default signal handling, but for a SIGHUP that `nohup` ignores, and the limits that the caller has now.
    /// With `stdout_to_stderr`, what it prints goes to standard error.
    pub fn hold(program: &OsStr, arguments: &[OsString], stdout_to_stderr: bool) -> Result<Self, StartError> {
        let copies: &[_] = if stdout_to_stderr { &[(libc::STDERR_FILENO, libc::STDOUT_FILENO)] } else { &[] };
        Self::fork(program, arguments, copies).map_err(|cause| StartError { program: program.into(), cause })
    }

    /// Like [`hold`](Self::hold), with these for its standard input, output and error.
    pub fn hold_with(
        program: &OsStr,
        arguments: &[OsString],
        streams: [BorrowedFd<'_>; 3],
    ) -> Result<Self, StartError> {
        let copies: Vec<_> = streams.iter().map(AsRawFd::as_raw_fd).zip(0..).collect();
        Self::fork(program, arguments, &copies).map_err(|cause| StartError { program: program.into(), cause })
    }

    /// `copies` are descriptors, each with the number that it gets in the new process.
    fn fork(program: &OsStr, arguments: &[OsString], copies: &[(RawFd, RawFd)]) -> io::Result<Self> {
        let path = CString::new(locate(program)?.as_os_str().as_bytes())?;
        let words = [program].into_iter().chain(arguments.iter().map(OsString::as_os_str));
        let words = words.map(|word| CString::new(word.as_bytes())).collect::<Result<Vec<_>, _>>()?;
        let argv: Vec<_> = words.iter().map(|word| word.as_ptr()).chain([ptr::null()]).collect();
        let ((wait, go), (failure, fail)) = (io::pipe()?, io::pipe()?);
        // SAFETY: the child makes only async-signal-safe calls, on memory prepared above, and never returns.
        let pid = unsafe {
            if is_ignored(libc::SIGCHLD) {
                // Or the kernel would throw the exit status away.
                libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            }
            let pid = libc::fork();
            if pid == 0 {
                libc::close(go.as_raw_fd());
                exec_when_told(&path, &argv, copies, wait.as_raw_fd(), fail.as_raw_fd());
            }
            pid
        };
        let pid = Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error)?;
        let pidfd = rustix::process::pidfd_open(pid, PidfdFlags::empty()).ok();
        Ok(Self {
            program: program.into(),
            pid,
            pidfd,
            gate: Some((go, failure)),
            status: None,
            usage: None,
            inherited_memory: None,
        })
    }

    /// Its process id.
    pub fn pid(&self) -> i32 {
        self.pid.as_raw_pid()
    }

    /// Waits until the process has nothing left to do but its exec, so that timing it can begin.
    pub fn await_readiness(&mut self) {
        if let (Some((_, answers)), None) = (&mut self.gate, self.inherited_memory) {
            let mut memory = [0; 8];
            // A process that was killed says nothing, and its status tells the rest.
            _ = answers.read_exact(&mut memory);
            self.inherited_memory = Some(u64::from_ne_bytes(memory));
        }
    }

    /// Lets the exec happen, and waits to hear that it did.
    pub fn release(&mut self) -> Result<(), StartError> {
        self.await_readiness();
        let Some((mut go, mut failure)) = self.gate.take() else { return Ok(()) };
        let mut errno = [0; 4];
        // If the process was killed while it was held, both calls fail and its status tells the rest.
        if go.write_all(&[1]).and_then(|()| failure.read_exact(&mut errno)).is_err() {
            return Ok(());
        }
        _ = self.reap(WaitOptions::empty());
        let cause = match i32::from_ne_bytes(errno) {
            libc::ENOENT => io::Error::new(io::ErrorKind::NotFound, "its interpreter or dynamic loader is missing"),
            errno => io::Error::from_raw_os_error(errno),
        };
        Err(StartError { program: self.program.clone(), cause })
    }

    /// A descriptor that becomes readable when the process ends, unless a sandbox forbids having one.
    pub fn end_fd(&self) -> Option<BorrowedFd<'_>> {
        self.pidfd.as_ref().map(AsFd::as_fd)
    }

    /// How the process ended, if it has.
    pub fn status(&mut self) -> Result<Option<ExitStatus>, Error> {
        self.reap(WaitOptions::NOHANG).map_err(Error::system("wait for the command"))
    }

    /// Waits for the process to end.
    pub fn wait(&mut self) -> Result<ExitStatus, Error> {
        loop {
            if let Some(status) = self.reap(WaitOptions::empty()).map_err(Error::system("wait for the command"))? {
                return Ok(status);
            }
        }
    }

    /// What the process and the children that it waited for used, once [`status`](Self::status) has seen it end.
    pub fn usage(&self) -> Option<Usage> {
        self.usage
    }

    /// Sends SIGTERM, unless the process has ended.
    pub fn terminate(&self) {
        if self.status.is_none() {
            _ = rustix::process::kill_process(self.pid, Signal::TERM);
        }
    }

    fn reap(&mut self, options: WaitOptions) -> io::Result<Option<ExitStatus>> {
        let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        while self.status.is_none() {
            // SAFETY: the usage is plain data, and the call writes only to the two locals.
            let (ended, status, used) = unsafe {
                let (mut status, mut used) = (0, std::mem::zeroed::<libc::rusage>());
                (libc::wait4(self.pid(), &raw mut status, options.bits() as i32, &raw mut used), status, used)
            };
            match ended {
                0 => break,
                1.. => {
                    let peak_memory = (used.ru_maxrss as u64) << 10;
                    let peak_is_limit = peak_memory <= self.inherited_memory.unwrap_or(0) + MEMORY_OF_EXEC;
                    let (user, system) = (time(used.ru_utime), time(used.ru_stime));
                    self.usage = Some(Usage { user, system, peak_memory, peak_is_limit });
                    self.status = Some(ExitStatus::from_raw(status));
                }
                _ if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
                _ => return Err(io::Error::last_os_error()),
            }
        }
        Ok(self.status)
    }
}

impl Drop for Workload {
    fn drop(&mut self) {
        if self.gate.is_some() && self.status.is_none() {
            _ = rustix::process::kill_process(self.pid, Signal::KILL);
            _ = self.reap(WaitOptions::empty());
        }
        self.terminate();
    }
}

/// Finds the program as a shell does, so that the usual mistakes show before anything has been changed.
fn locate(program: &OsStr) -> io::Result<PathBuf> {
    let runnable = |path: PathBuf| {
        if path.metadata()?.is_dir() {
            return Err(io::Error::from_raw_os_error(libc::EISDIR));
        }
        rustix::fs::accessat(CWD, &path, Access::EXEC_OK, AtFlags::empty())?;
        Ok(path)
    };
    if program.as_bytes().contains(&b'/') {
        return runnable(program.into());
    }
    let search = std::env::var_os("PATH").unwrap_or_else(|| DEFAULT_PATH.into());
    let candidates = std::env::split_paths(&search).map(|folder| Path::new(".").join(folder).join(program));
    let mut failure = io::Error::new(io::ErrorKind::NotFound, "command not found");
    for candidate in candidates.filter(|path| path.is_file()) {
        match runnable(candidate) {
            Ok(path) => return Ok(path),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

/// The forked process's whole life before its exec.
///
/// # Safety
/// `argv` must be C strings followed by a null pointer.
unsafe fn exec_when_told(
    path: &CStr,
    argv: &[*const c_char],
    copies: &[(RawFd, RawFd)],
    wait: RawFd,
    fail: RawFd,
) -> ! {
    // SAFETY: the caller vouches for `argv`, and the other pointers are to locals of the stated sizes.
    unsafe {
        libc::prctl(libc::PR_SET_NAME, Workload::HELD_NAME.as_ptr());
        for &(from, to) in copies {
            libc::dup2(from, to);
        }
        for signal in (1..=LAST_SIGNAL).filter(|signal| *signal != libc::SIGHUP) {
            libc::signal(signal, libc::SIG_DFL);
        }
        let (mut go, mut used) = (0u8, std::mem::zeroed::<libc::rusage>());
        // Any call into this program after the look at memory could map more of it, by whole large pages of its file.
        let (unblocked, path, argv) = (set_of([]), path.as_ptr(), argv.as_ptr());
        let mut memory = 0u64;
        let (go, answer, size) = ((&raw mut go).cast(), &raw mut memory, size_of::<u64>());
        let (bytes, none) = (answer.cast(), ptr::null_mut());
        libc::getrusage(libc::RUSAGE_SELF, &raw mut used);
        *answer = (used.ru_maxrss as u64) << 10;
        libc::write(fail, bytes, size);
        if libc::read(wait, go, 1) == 1 {
            libc::sigprocmask(libc::SIG_SETMASK, &unblocked, none);
            libc::execvp(path, argv);
            let errno = *libc::__errno_location();
            libc::write(fail, (&raw const errno).cast(), size_of_val(&errno));
        }
        libc::_exit(127)
    }
}
