//! A call's result as text.

use std::borrow::Cow;
use std::fmt::{self, Write};

use syscalls::Errno;

use super::arguments::write_hex;
use super::constants::Constants;
use super::{Call, Returns};
use crate::Style;
use crate::follow::Names;

/// The kernel keeps the results from minus this to -1 for errors.
const HIGHEST_ERROR: i64 = 4095;
/// These never reach the program: the call is made again, or fails with `EINTR`.
const RESTARTS: [Errno; 4] =
    [Errno::ERESTARTSYS, Errno::ERESTARTNOINTR, Errno::ERESTARTNOHAND, Errno::ERESTART_RESTARTBLOCK];

/// The error number of a result, if it is one.
pub(crate) fn error_of(result: i64) -> Option<i32> {
    (-HIGHEST_ERROR..0).contains(&result).then(|| -result as i32)
}

pub(crate) fn error_name(error: i32) -> Cow<'static, str> {
    Errno::new(error).name().map_or_else(|| format!("E{error}").into(), Cow::from)
}

impl Call {
    /// Appends what follows `=`.
    pub fn write_result(&self, result: i64, style: &Style, names: &Names, out: &mut String) -> fmt::Result {
        if let Some(error) = error_of(result) {
            return write_error(error, out);
        }
        match self.returns() {
            Returns::Hex => write_hex(self.abi.word(result as u64), out),
            Returns::Mode => write!(out, "0{result:02o}"),
            Returns::Task => names.write_task(result as i32, out),
            Returns::Ready if result == 0 => out.write_str("0 (Timeout)"),
            Returns::OpenFlags => {
                Constants::of_open(self.abi).write(result as u32, style.prefixes, out);
                Ok(())
            }
            _ => write!(out, "{result}"),
        }
    }
}

fn write_error(error: i32, out: &mut String) -> fmt::Result {
    if RESTARTS.contains(&Errno::new(error)) {
        return write!(out, "? {} (Interrupted by a signal)", error_name(error));
    }
    // The C library's words, which are those that the program would print.
    let text = std::io::Error::from_raw_os_error(error).to_string();
    write!(out, "-1 {} ({})", error_name(error), text.split(" (os error").next().unwrap_or(&text))
}
