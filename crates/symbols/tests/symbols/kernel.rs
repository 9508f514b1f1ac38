//! kallsyms, kernel images, modules and the vdso.

use std::path::Path;

use tachy_symbols::{
    Binary, Loader, RecordedKernel, Request, Settings, Unavailable, own_vdso_build_id, running_kernel_build_id,
};

use crate::fixture::{Folder, ID, OTHER_ID, assert_marker, hex, id_path, name};

const TEXT: u64 = 0xffff_ffff_8100_0000;
const MODULE: u64 = 0xffff_ffff_c000_0000;
const KALLSYMS: &str = "\
ffffffff81000000 T _text
ffffffff81000000 t startup
ffffffff81000100 T schedule
ffffffff81000180 t $x
ffffffff81000190 r constant
ffffffff81000200 W last
ffffffffc0000080 t second\t[my_mod]
ffffffffc0000010 t first\t[my_mod]
ffffffffc0100000 t bpf_prog_1_f\t[bpf]
";

fn recorded(reference: &str, address: u64) -> RecordedKernel {
    let reference = Some((reference.into(), address));
    RecordedKernel { build_id: Some(ID.into()), release: Some("1.2.3".into()), arch: None, reference }
}

fn with_kallsyms(folder: &Folder, text: &str) -> Settings {
    folder.write("kallsyms", text);
    Settings { kallsyms: Some(folder.path("kallsyms")), ..Settings::default() }
}

fn kernel(settings: Settings, recorded: RecordedKernel) -> Result<Binary, Unavailable> {
    Loader::new(settings, recorded).load(Request::Kernel)
}

fn module(settings: Settings, path: &str, build_id: Option<&[u8]>) -> Result<Binary, Unavailable> {
    Loader::new(settings, recorded("_text", TEXT)).load(Request::Module { path: Path::new(path), build_id })
}

fn running() -> RecordedKernel {
    let host = rustix::system::uname();
    let [release, arch] = [host.release(), host.machine()].map(|text| Some(text.to_str().unwrap().to_owned()));
    RecordedKernel { release, arch, ..RecordedKernel::default() }
}

#[test]
fn kallsyms_names_the_kernel_modules_and_generated_code() {
    let typed = format!("\r\n{}", KALLSYMS.replace('\n', "\r\n\r\n").replace("ffffffff", "FFFFFFFF").trim_end());
    for text in [KALLSYMS, &typed] {
        let binary = kernel(with_kallsyms(&Folder::new(), text), recorded("_text", TEXT)).unwrap();
        let addresses = [TEXT - 1, TEXT, TEXT + 0x1ff, TEXT + 0x200, TEXT + 0x9000, MODULE + 0x20, MODULE + 0x9000];
        let names = ["?", "startup", "schedule", "last", "?", "first", "?"];
        assert_eq!(addresses.map(|address| name(&binary, address)), names);
        assert_eq!(name(&binary, MODULE + 0x10_0004), "bpf_prog_1_f");
    }
}

#[test]
fn a_kernel_that_moved_is_placed_by_its_reference() {
    for start in [TEXT + 0x20_0000, TEXT - 0x20_0000] {
        let binary = kernel(with_kallsyms(&Folder::new(), KALLSYMS), recorded("_text", start)).unwrap();
        let symbol = binary.symbol_at(start + 0x110).unwrap();
        assert_eq!((binary.name(symbol.id).as_str(), symbol.start, symbol.size), ("schedule", start + 0x100, 0x100));
        // Modules were loaded elsewhere in that boot.
        assert_eq!(name(&binary, start + (MODULE - TEXT) + 0x20), "?");
    }
}

#[test]
fn an_unusable_given_file_is_an_error() {
    let folder = Folder::new();
    let message =
        |settings| kernel(settings, RecordedKernel { reference: Some(("_text".into(), TEXT)), ..running() }).err();
    let message = |settings| message(settings).unwrap().to_string();
    assert!(message(with_kallsyms(&folder, "some other text\n")).contains("not a kallsyms file"));
    assert!(message(with_kallsyms(&folder, "1000 T other\n")).contains("lacks the symbol _text"));
    assert!(message(with_kallsyms(&folder, "0000 T _text\n0000 T f\n")).contains("kptr_restrict"));
    assert!(message(Settings { kallsyms: Some(folder.path("none")), ..Settings::default() }).starts_with("--kallsyms"));
    assert!(message(Settings { vmlinux: Some(folder.path("p.c")), ..Settings::default() }).starts_with("--vmlinux"));

    folder.run("cc p.c -o vmlinux $OTHER_ID");
    let settings = Settings { vmlinux: Some(folder.path("vmlinux")), ..Settings::default() };
    assert!(kernel(settings, recorded("main", TEXT)).err().unwrap().to_string().contains(&hex(&OTHER_ID)));
}

#[test]
fn the_running_kernel_is_used_only_for_its_own_recordings() {
    let mut others = vec![
        RecordedKernel::default(),
        RecordedKernel { release: Some("0.1".into()), ..running() },
        RecordedKernel { arch: Some("vax".into()), ..running() },
    ];
    others.extend(running_kernel_build_id().map(|_| RecordedKernel { build_id: Some(ID.into()), ..running() }));
    for other in others {
        assert_eq!(kernel(Settings::default(), other).err(), Some(Unavailable::OtherKernel));
    }

    let listed = std::fs::read_to_string("/proc/kallsyms").unwrap_or_default();
    let schedule = listed.lines().find_map(|line| u64::from_str_radix(line.strip_suffix(" T schedule")?, 16).ok());
    let empty = Folder::new();
    match (kernel(empty.symfs(""), running()), schedule) {
        (result, Some(0)) => assert_eq!(result.err(), Some(Unavailable::Restricted { path: "/proc/kallsyms".into() })),
        (result, Some(address)) => assert_eq!(name(&result.unwrap(), address + 1), "schedule"),
        (result, None) => assert!(result.is_err()),
    }
}

#[test]
fn kallsyms_comes_from_the_cache() {
    let folder = Folder::new();
    folder.write(&format!("[kernel.kallsyms]/{}/kallsyms", hex(&ID)), KALLSYMS);
    let settings = Settings { build_id_cache: Some(folder.path("")), ..Settings::default() };
    assert_eq!(name(&kernel(settings, recorded("_text", TEXT)).unwrap(), TEXT + 0x100), "schedule");
}

#[test]
fn an_image_gives_names_and_lines() {
    let folder = Folder::new();
    folder.run("cc -g -O1 -fno-PIE -no-pie p.c -o p $ID; mkdir -p root/boot; cp p root/boot/vmlinux-1.2.3");
    let [marker, main, work] = ["marker", "main", "private_work"].map(|symbol| folder.address("p", symbol));
    let moved = (TEXT + marker) - main;
    let given = Settings { vmlinux: Some(folder.path("p")), ..Settings::default() };
    let listed = with_kallsyms(&folder, &format!("{:x} t private_work\n{:x} T main\n", work + 0x5000, main + 0x5000));
    let both = Settings { kallsyms: listed.kallsyms, ..given.clone() };
    for settings in [given.clone(), folder.symfs("root"), both] {
        assert_marker(&kernel(settings, recorded("main", TEXT)).unwrap(), moved);
    }
    let unplaced = kernel(given, recorded("main", 0)).unwrap();
    assert_eq!(name(&unplaced, marker), "private_work");
    assert_eq!(unplaced.problems(), [Unavailable::UnknownKernelAddress { path: folder.path("p") }]);
}

#[test]
fn a_module_is_found_in_kallsyms() {
    let folder = Folder::new();
    for path in ["[my_mod]", "/lib/modules/1.2.3/kernel/my-mod.ko.xz"] {
        let binary = module(with_kallsyms(&folder, KALLSYMS), path, None).unwrap();
        assert_eq!([0, 0x10, 0x80].map(|offset| name(&binary, offset)), ["?", "first", "second"]);
        assert_eq!(binary.symbol_at(0x84).unwrap().start, 0x80);
    }
    assert!(matches!(module(with_kallsyms(&folder, KALLSYMS), "[other]", None), Err(Unavailable::NotFound { .. })));
}

/// A module whose marker is in its second lasting code section, which the kernel would put at offset 64.
fn build_module(folder: &Folder) -> u64 {
    folder.write("first.s", ".text\nearly: .skip 40\n.section .init.text, \"ax\"\nstart_up: .skip 400\n");
    folder.run(
        "cc -g -O1 -ffunction-sections -falign-functions=64 -c p.c first.s; cc -r -nostdlib first.o p.o -o m.ko $ID",
    );
    64 + folder.address("m.ko", "marker")
}

#[test]
fn a_module_file_is_laid_out_as_the_kernel_does() {
    let folder = Folder::new();
    let marker = build_module(&folder);
    let binary = module(folder.symfs(""), "/m.ko", Some(&ID)).unwrap();
    assert_eq!(name(&binary, 39), "early");
    assert_marker(&binary, marker);
    assert!(matches!(module(folder.symfs(""), "/m.ko", Some(&OTHER_ID)), Err(Unavailable::BuildIdMismatch { .. })));
    // Nothing shows that a file on this machine belongs to another machine's kernel.
    assert!(module(Settings::default(), folder.path("m.ko").to_str().unwrap(), None).is_err());
}

#[test]
#[ignore = "needs xz, zstd, gzip and objcopy"]
fn a_module_may_be_compressed_and_have_a_debug_file() {
    for (command, suffix) in [("xz --check=crc32", "xz"), ("zstd -q --rm", "zst"), ("gzip", "gz")] {
        let folder = Folder::new();
        let marker = build_module(&folder);
        folder.run(&format!("objcopy --only-keep-debug m.ko m.dbg; objcopy -g m.ko; {command} m.ko"));
        let path = format!("/m.ko.{suffix}");
        assert_eq!(name(&module(folder.symfs(""), &path, Some(&ID)).unwrap(), marker), "private_work");
        folder.rename("m.dbg", "usr/lib/debug/m.ko.debug");
        assert_marker(&module(folder.symfs(""), &path, Some(&ID)).unwrap(), marker);
    }
}

#[test]
fn the_own_vdso_is_used_only_if_it_is_the_recorded_one() {
    let vdso = |kernel, build_id| Loader::new(Settings::default(), kernel).load(Request::Vdso { build_id });
    let own = own_vdso_build_id();
    let mut loaded = vec![vdso(running(), None)];
    loaded.extend(own.as_deref().map(|id| vdso(RecordedKernel::default(), Some(id))));
    for binary in loaded.into_iter().map(Result::unwrap) {
        assert!((0..0x4000).any(|offset| name(&binary, offset).ends_with("clock_gettime")));
    }
    assert_eq!(vdso(running(), Some(&ID)).err(), Some(Unavailable::OtherVdso));
    assert_eq!(vdso(RecordedKernel::default(), None).err(), Some(Unavailable::OtherVdso));
}

#[test]
fn another_vdso_comes_from_the_cache() {
    let folder = Folder::new();
    folder.run("cc -g -O1 -shared -fPIC p.c -o p $ID");
    folder.write(&format!("cache/{}/vdso", id_path(&ID)), folder.read("p"));
    let settings = Settings { build_id_cache: Some(folder.path("cache")), ..Settings::default() };
    let binary = Loader::new(settings, running()).load(Request::Vdso { build_id: Some(&ID) }).unwrap();
    assert_marker(&binary, folder.offset("p", "marker"));
}
