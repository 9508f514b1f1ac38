//! Whether this is a virtual machine, and whose.

use super::Found;
use crate::Host;
use crate::host::{field, read_line};

/// What a guest's clock sources, firmware or device tree say, and the hypervisor that it shows.
const SIGNS: [(&str, &str); 11] = [
    ("kvm-clock", "KVM"),
    ("hyperv_clocksource", "Hyper-V"),
    ("xen", "Xen"),
    ("KVM", "KVM"),
    ("VMware", "VMware"),
    ("VirtualBox", "VirtualBox"),
    ("Parallels", "Parallels"),
    ("Apple Virtualization", "Apple"),
    ("Microsoft Corporation Virtual Machine", "Hyper-V"),
    ("QEMU", "QEMU"),
    ("linux,dummy-virt", "unnamed"),
];

pub(super) fn read(host: &Host<'_>, cpu_info: &str, found: &mut Found) {
    let read = |path: &str| read_line(host.sysfs.join(path));
    let firmware: Vec<_> =
        ["class/dmi/id/sys_vendor", "class/dmi/id/product_name"].into_iter().filter_map(read).collect();
    let platform = (!firmware.is_empty()).then(|| firmware.join(" "));
    let evidence = [
        "hypervisor/type",
        "devices/system/clocksource/clocksource0/available_clocksource",
        "firmware/devicetree/base/compatible",
    ];
    let evidence = evidence.into_iter().filter_map(read).chain(platform.clone()).collect::<Vec<_>>().join("\n");
    let named = SIGNS.iter().find(|(sign, _)| evidence.contains(sign)).map(|(_, name)| *name);
    // Only x86 has a flag that says so either way.
    let is_guest = field(cpu_info, "flags").map(|flags| flags.split(' ').any(|flag| flag == "hypervisor"));
    let unnamed = match is_guest {
        Some(true) => "unnamed",
        Some(false) => "none",
        None => "none found",
    };
    found.add("cpu.hypervisor", named.or(Some(unnamed)));
    found.add("cpu.platform", platform);
}
