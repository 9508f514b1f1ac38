//! Telling apart the reasons for which the kernel turns a user away.

use std::io;

use tachy_format::{Attr, AttrFlags};

use super::Obstacle;
use crate::error::{errno, is_denial};
use crate::host::{field, read_line};
use crate::opening::dummy;
use crate::{Host, Place};

const CAP_SYS_ADMIN: u64 = 1 << 21;
const CAP_PERFMON: u64 = 1 << 38;
/// From this level on, Debian's and Ubuntu's kernels refuse all use without `CAP_SYS_ADMIN`.
const DEBIAN_LEVEL: i64 = 3;

/// Something that not every user may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Privilege {
    OwnTasks,
    Kernel,
    WholeCpus,
    TracepointFields,
    Probes,
    KernelWatchpoints,
}

impl Privilege {
    /// The highest `kernel.perf_event_paranoid` at which everyone has it.
    fn level(self) -> Option<i64> {
        match self {
            Self::OwnTasks => Some(2),
            Self::Kernel => Some(1),
            Self::WholeCpus => Some(0),
            Self::TracepointFields => Some(-1),
            Self::Probes | Self::KernelWatchpoints => None,
        }
    }
}

/// Who this process is.
struct Identity {
    is_root: bool,
    capabilities: u64,
    /// Its capabilities count for nothing with perf events.
    in_user_namespace: bool,
    has_seccomp_filter: bool,
}

impl Identity {
    fn read(host: &Host<'_>) -> Self {
        let status = read_line(host.procfs.join("self/status")).unwrap_or_default();
        let map = read_line(host.procfs.join("self/uid_map"));
        let in_user_namespace = map.is_some_and(|map| !map.split_whitespace().eq(["0", "0", "4294967295"]));
        let capabilities = field(&status, "CapEff").and_then(|bits| u64::from_str_radix(bits, 16).ok());
        Self {
            is_root: field(&status, "Uid").and_then(|ids| ids.split_whitespace().nth(1)) == Some("0"),
            capabilities: capabilities.filter(|_| !in_user_namespace).unwrap_or(0),
            in_user_namespace,
            has_seccomp_filter: field(&status, "Seccomp") == Some("2"),
        }
    }

    fn has(&self, capabilities: u64) -> bool {
        self.capabilities & capabilities != 0
    }
}

impl Host<'_> {
    /// Why a call that needs a privilege failed with `error`.
    pub(crate) fn obstacle(&self, privilege: Privilege, error: &io::Error) -> Obstacle {
        let (me, paranoid) = (Identity::read(self), self.sysctl("perf_event_paranoid"));
        let is_debians = paranoid >= Some(DEBIAN_LEVEL) && errno(error) == libc::EACCES && !me.has(CAP_SYS_ADMIN);
        let is_debians = is_debians && privilege == Privilege::OwnTasks;
        if me.has_seccomp_filter && !is_debians && !self.reaches_kernel() {
            return Obstacle::new(
                "a seccomp filter blocks perf_event_open, as a container's default one does",
                "start the container with `docker run --cap-add PERFMON`, or with `--security-opt seccomp=unconfined`",
            );
        }
        match errno(error) {
            libc::EMFILE | libc::ENFILE => return self.without_descriptors(),
            _ if !is_denial(error) => {
                return Obstacle::new(
                    format!("this kernel has no perf events ({error})"),
                    "use a kernel with CONFIG_PERF_EVENTS, outside gVisor and emulators",
                );
            }
            _ => {}
        }
        let is_capable = me.has(CAP_PERFMON | CAP_SYS_ADMIN) && !is_debians;
        match (privilege.level(), paranoid) {
            (None, _) if !me.has(CAP_SYS_ADMIN) => {
                let what = if privilege == Privilege::Probes { "probes" } else { "watchpoints in the kernel" };
                Obstacle::new(format!("{what} need CAP_SYS_ADMIN"), "run as root")
            }
            (Some(level), Some(paranoid)) if paranoid > level && !is_capable => {
                by_level(&me, paranoid, level, is_debians)
            }
            _ => self.by_policy(),
        }
    }

    /// A kernel that sees an attribute with unknown flags calls it invalid before it asks who is calling.
    fn reaches_kernel(&self) -> bool {
        let invalid = Attr { flags: AttrFlags::from_bits_retain(u64::MAX), ..dummy() };
        self.open(&invalid, Place::OWN).err().is_none_or(|error| errno(&error) == libc::EINVAL)
    }

    fn by_policy(&self) -> Obstacle {
        let lockdown = read_line(self.sysfs.join("kernel/security/lockdown"));
        if lockdown.is_some_and(|modes| modes.contains("[confidentiality]")) {
            return Obstacle::new("the kernel is locked down for confidentiality", "boot with `lockdown=integrity`");
        }
        Obstacle::new(
            "a security module such as SELinux or AppArmor forbids it",
            "allow perf events in its policy; `sudo dmesg | grep -i denied` shows which rule",
        )
    }
}

fn by_level(me: &Identity, paranoid: i64, level: i64, is_debians: bool) -> Obstacle {
    let setting = match is_debians {
        true => format!("kernel.perf_event_paranoid is {paranoid}, at which Debian and Ubuntu refuse all use"),
        false => format!("kernel.perf_event_paranoid is {paranoid}"),
    };
    let (sysctl, capability) =
        (format!("`sudo sysctl kernel.perf_event_paranoid={level}`"), if is_debians { "SYS_ADMIN" } else { "PERFMON" });
    if me.in_user_namespace {
        Obstacle::new(
            format!("{setting}, and capabilities in a user namespace do not count"),
            format!("on the host, run {sysctl}"),
        )
    } else if me.is_root {
        let fix = format!("start the container with `docker run --cap-add {capability}`, or run {sysctl} on the host");
        Obstacle::new(format!("{setting}, and root lacks CAP_{capability} here"), fix)
    } else {
        Obstacle::new(setting, format!("run as root, or allow it with {sysctl}"))
    }
}
