//! What a machine lacks or limits, whoever asks.

use rustix::process::Resource;

use super::Obstacle;
use crate::host::{field, read_line};
use crate::{Host, Notice, page_size};

/// Words in the firmware's name of a virtual machine.
const HYPERVISORS: [&str; 6] = ["qemu", "kvm", "virt", "vmware", "google compute", "xen"];
const RAISE_DESCRIPTORS: &str = "raise it with `sudo prlimit --nofile=1048576 --pid $$`";

impl Host<'_> {
    /// Why there is no core PMU.
    pub(crate) fn without_counters(&self) -> Obstacle {
        if *self.is_virtual.get_or_init(|| self.shows_hypervisor()) {
            return Obstacle::new(
                "this virtual machine has no hardware counters",
                "give it a virtual PMU (`qemu -cpu host,pmu=on`), or choose an instance type that has one",
            );
        }
        Obstacle::new(
            "this machine has no hardware counters that its kernel can drive",
            "`sudo dmesg | grep -i -e 'performance events' -e pmu` says why; a newer kernel may know this CPU",
        )
    }

    pub(crate) fn without_descriptors(&self) -> Obstacle {
        let limit = rustix::process::getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX);
        Obstacle::new(
            format!("each event needs a file descriptor for each thread and CPU, and the limit is {limit}"),
            format!("{RAISE_DESCRIPTORS}, or record fewer events or threads, or with -a"),
        )
    }

    /// Counting follows a thread to any CPU, so only fewer events or threads need fewer.
    pub(crate) fn without_descriptors_to_count(&self) -> Obstacle {
        let limit = rustix::process::getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX);
        Obstacle::new(
            format!(
                "each event needs a file descriptor for each thread or CPU that is watched, and the limit is {limit}"
            ),
            format!("{RAISE_DESCRIPTORS}, or count fewer events"),
        )
    }

    fn shows_hypervisor(&self) -> bool {
        let has_flag =
            field(&crate::machine::first_cpu_info(self), "flags").is_some_and(|flags| flags.contains("hypervisor"));
        let names = [
            "class/dmi/id/sys_vendor",
            "class/dmi/id/product_name",
            "firmware/devicetree/base/compatible",
            "hypervisor/type",
        ];
        let mut names =
            names.iter().filter_map(|file| read_line(self.sysfs.join(file))).map(|name| name.to_lowercase());
        has_flag || names.any(|name| HYPERVISORS.iter().any(|word| name.contains(word)))
    }

    /// The notice of why `/proc/kallsyms` shows no addresses.
    pub fn hidden_kernel_notice(&self) -> Notice {
        let Obstacle { cause, fix } = self.without_kernel_addresses();
        Notice::KernelAddressesHidden(format!("{cause}; {fix}"))
    }

    pub(super) fn without_kernel_addresses(&self) -> Obstacle {
        match (self.sysctl("kptr_restrict").unwrap_or(0), self.sysctl("perf_event_paranoid").unwrap_or(2)) {
            _ if !self.procfs.join("kallsyms").exists() => {
                Obstacle::new("there is no /proc/kallsyms", "use a kernel with CONFIG_KALLSYMS")
            }
            (level @ 1.., ..=1) => {
                Obstacle::new(format!("kernel.kptr_restrict is {level}"), "run `sudo sysctl kernel.kptr_restrict=0`")
            }
            (level @ 1.., _) => Obstacle::new(
                format!("kernel.kptr_restrict is {level}"),
                "run `sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1`",
            ),
            (_, level @ 2..) => Obstacle::new(
                format!("without CAP_SYSLOG, addresses are hidden while kernel.perf_event_paranoid is {level}"),
                "run as root, or allow it with `sudo sysctl kernel.perf_event_paranoid=1`",
            ),
            _ => Obstacle::new(
                "/proc/kallsyms is masked or empty",
                "in a container, add `--security-opt systempaths=unconfined`",
            ),
        }
    }

    /// Why buffers of this size may not be mapped. The cause is a predicate.
    pub(crate) fn without_locked_memory(&self, size: usize) -> Obstacle {
        let allowance = self.sysctl("perf_event_mlock_kb").unwrap_or_default();
        let own = rustix::process::getrlimit(Resource::Memlock).current.unwrap_or(u64::MAX) >> 10;
        let enough = allowance + ((size + page_size()) >> 10) as i64;
        Obstacle::new(
            format!(
                "are over the limit on locked memory (kernel.perf_event_mlock_kb is {allowance}, `ulimit -l` is {own})"
            ),
            format!("run `sudo sysctl kernel.perf_event_mlock_kb={enough}`"),
        )
    }
}
