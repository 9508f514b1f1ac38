//! The `tachy` command: flags become settings, and the libraries do the work.

mod commands;
mod config;
mod destination;
mod exit;
mod flags;
mod input;
mod invocation;
mod list_file;
mod misplaced;
mod notice;
mod pager;
#[cfg(target_env = "gnu")]
mod static_libc;
mod tag_flags;
mod terminal;

use std::io;
use std::process::ExitCode;

use exit::Exit;
use flags::{Help, UsageError};

/// The C library gives large blocks back to the kernel at once, and faulting them in again is a sixth of a large report.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    #[cfg(target_env = "gnu")]
    if cfg!(target_feature = "crt-static") {
        static_libc::use_built_in_name_services();
    }
    explain_lack_of_threads();
    let exit = commands::run(std::env::args_os().skip(1).collect()).unwrap_or_else(explain);
    for path in tachy_symbols::changed_files() {
        let path = path.display();
        notice::warning(format_args!(
            "{path} changed while it was read, so its names and code may be wrong; run again"
        ));
    }
    pager::finish().map_or_else(explain, |()| exit).finish()
}

/// Starting a thread panics at a limit on tasks or memory, which is no fault of tachy's.
fn explain_lack_of_threads() {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if panic.payload_as_str().is_some_and(|text| text.starts_with("failed to spawn thread")) {
            notice::failure(
                "cannot start a thread; raise the limit on tasks or memory (`ulimit -u`, `ulimit -v`, the cgroup's \
                 pids.max), or read with fewer --jobs",
            );
            std::process::exit(1);
        }
        usual(panic);
    }));
}

fn explain(error: anyhow::Error) -> Exit {
    if let Some(Help(text)) = error.downcast_ref() {
        return terminal::print(&invocation::with_name(text)).map_or_else(explain, |()| Exit::SUCCESS);
    }
    // The reader has what it wanted. An error that was given a context is not about standard output.
    let is_closed_pipe =
        error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
    if is_closed_pipe && error.chain().count() == 1 {
        return Exit::SUCCESS;
    }
    let mistyped = error.chain().find_map(|cause| cause.downcast_ref::<tachy_events::Place>());
    match mistyped {
        Some(place) => notice::pointing_at(misplaced::metric(&error).unwrap_or_else(|| error.to_string()), place),
        None => notice::failure(format_args!("{error:#}")),
    }
    if error.is::<UsageError>() || mistyped.is_some() { Exit::USAGE } else { Exit::FAILURE }
}
