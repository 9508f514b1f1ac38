//! What a program that has glibc linked in must do differently.

use std::ffi::{c_char, c_int};

unsafe extern "C" {
    /// From `nss.h`: replaces a line of `/etc/nsswitch.conf` for this process.
    fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
}

/// Looks users and hosts up only in the services that are built into glibc. Any other is loaded from the machine, along
/// with a second glibc of the machine's version, and may crash. It must run before any thread starts.
pub(crate) fn use_built_in_name_services() {
    for (database, services) in [(c"passwd", c"files"), (c"hosts", c"files dns")] {
        // SAFETY: both are C strings, and no lookup is under way.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}
