//! What `-D` makes of C, which needs no privilege.

use super::{Shop, assert_has};
use crate::support::link::required;

const X86: bool = cfg!(target_arch = "x86_64");
/// The registers of the first three arguments.
const ARGUMENTS: [&str; 3] = if X86 { ["%di", "%si", "%dx"] } else { ["%x0", "%x1", "%x2"] };

#[test]
fn variables_become_fetches_or_say_why_not() {
    let shop = Shop::built("cc -g -O2 -pthread calls.c -o app");
    let ([first, second, third], ship) = (ARGUMENTS, shop.address("app", "ship"));
    let total = shop.address("app", "total");
    for (typed, expected) in [
        ("n=count:u order->next->id order.id", format!("n={second}:u32 id=+0(+64({first})):s32 id_1=+0({first}):s32")),
        ("order->size.height order[1].parts[2]", format!("height=+8({first}):s16 parts=+128({first}):s64")),
        (
            "order->rank order->low order->parts",
            format!("rank=+4({first}):b5@1/8 low=+72({first}):x8 parts=+32({first}):s64[4]"),
        ),
        ("order->code:string city:string", format!("code=+24({first}):string city_string=+0({third}):string")),
        ("$params", format!("order={first}:x64 count={second}:s32 city={third}:x64")),
        ("total $comm", format!("total=@+{total:#x}:s64 $comm")),
    ] {
        assert_eq!(
            shop.sh(&format!("perf probe -x app -D 'ship {typed}'")),
            format!("p:probe_app/ship ./app:{ship:#x} {expected}\n")
        );
    }
    for (probe, cause) in [
        ("ship weight", "`weight` is optimised out at ship+0; probe ship+"),
        ("ship nothing", "has no variable `nothing` in scope; it has city, count, order, weight"),
        ("ship order->size.depth", "struct size has no member depth; it has height, width"),
        ("ship order->parts[4]", "has no element 4"),
        ("ship count:string", "no array of characters"),
        ("ship order[0]", "name a member"),
        ("ship $retval", "add %return"),
        ("ship%return count", "is gone once ship returns"),
        ("note%return", "always inlined"),
        ("ship:3", "the nearest lines with code are"),
        ("ship+1", "within an instruction"),
        ("ship+4000", "past the end of ship"),
        ("ship@other.c", "not found"),
        ("shi", "it has ship"),
        ("%shop:lost", "it has shop:audit, shop:sold"),
    ] {
        assert_has(&shop.refusal(&format!("-x app -D '{probe}'")), cause);
    }
}

#[test]
fn every_way_to_name_a_place_finds_it() {
    let shop = Shop::built("cc -g -O2 -pthread calls.c -o my-app.1");
    let places = |arguments: &str| shop.sh(&format!("perf probe -x my-app.1 {arguments} | cut -d ' ' -f 2"));
    let ship = shop.address("my-app.1", "ship");
    for point in ["ship", "ship@calls.c", "ship:0", "calls.c:45", "sh?p", &format!("{ship:#x}")] {
        assert_eq!(places(&format!("-D '{point}'")), format!("./my-app.1:{ship:#x}\n"), "{point}");
    }
    let inlined = places("-D note");
    assert_eq!(inlined.lines().count(), 2);
    assert_eq!(places("-D 'ship;note(*'"), places("-D ship:4 -D ./calls.c:51"));
    assert_has(&shop.refusal("-x my-app.1 --no-inlines -D note"), "not found");
    assert_has(&shop.refusal("-x my-app.1 --max-probes 1 -D note"), "--max-probes=2");
    let names = shop.sh("perf probe -x my-app.1 -D ship -D ship -D ship%return -D ship:4 -D g:e=ship -D g:tick -D %sold | cut -d ' ' -f 1");
    let expected =
        "p:probe_my/ship p:probe_my/ship_1 r:probe_my/ship__return p:probe_my/ship_L4 p:g/e p:g/tick p:sdt_shop/sold";
    assert_eq!(Vec::from_iter(names.lines()).join(" "), expected);
    assert_eq!(
        shop.sh("PATH=$PATH:$PWD; cd /; perf probe -D tick -x my-app.1"),
        shop.sh("perf probe -x my-app.1 -D tick")
    );
    assert_has(&shop.sh("perf probe -x libc -D malloc"), "p:probe_libc/malloc /");
}

#[test]
fn debug_information_may_be_elsewhere_or_missing() {
    let shop = Shop::built(
        "cc -g -O0 -pthread calls.c -o app; mkdir apart split; cc -g -gsplit-dwarf -O0 -pthread calls.c -o split/app
         objcopy --only-keep-debug app apart/app.debug; objcopy -S --add-gnu-debuglink=apart/app.debug app apart/app
         objcopy -g app bare; head -c 3000 app >short; cp app 'a b'; mkfifo fifo",
    );
    let define = |program: &str| {
        shop.sh(&format!("perf probe -x {program} -D 'ship count' -D 'ship:4 weight' | cut -d : -f 3-"))
    };
    assert!(!define("app").starts_with(&format!("{:#x} ", shop.address("app", "ship"))), "the prologue is skipped");
    assert_eq!([define("apart/app"), define("split/app")], [define("app"), define("app")]);
    assert_has(&shop.sh("perf probe -x bare -D 'ship%return $retval'"), " $retval");
    for (arguments, cause) in [
        ("-x bare -D 'ship count'", "build it with -g"),
        ("-x bare -L ship", "needs debug information"),
        ("-x short -D ship", "short"),
        ("-x calls.c -F", "calls.c"),
        ("-x ./fifo -F", "fifo"),
        ("-x ./none -F", "correct the path"),
        ("-x 'a b' -D ship", "cannot hold the path"),
        ("-x app -D 'ship %di#'", "cannot hold"),
    ] {
        assert_has(&shop.refusal(arguments), cause);
    }
}

#[test]
fn kernel_images_and_modules_are_probed_by_symbol() {
    // A module is an object file, whose first function is at address 0.
    let shop = Shop::built("cc -g -O2 -c calls.c -o my-mod.ko; cc -pthread my-mod.ko -o vmlinux");
    let [first, _, third] = ARGUMENTS;
    let expected =
        format!("p:probe/tick my_mod:tick+0 step={first}:s32 total=@total+0:s64\nr:probe/ship__return my_mod:ship+0\n");
    assert_eq!(shop.sh("perf probe -m ./my-mod.ko -D 'tick step total' -D ship%return"), expected);
    assert_has(&shop.sh("perf probe -m ./my-mod.ko -D 'ship:5 weight'"), "p:probe/ship_L5 my_mod:ship+");
    let expected = format!("p:probe/ship ship+0 city_string=+u0({third}):string\n");
    assert_eq!(shop.sh("perf probe -k vmlinux -D 'ship city:string@user'"), expected);
}

#[test]
fn a_normal_user_is_told_to_be_root() {
    let shop = Shop::built("cp -L bin/perf tachy; chmod 777 .");
    let as_user = "[ $(id -u) = 0 ] && set -- setpriv --reuid=65534 --regid=65534 --clear-groups; \"$@\" ./tachy";
    for command in ["probe -x tachy main", "probe -l", "probe -d x", "stat -e uprobe:tachy:main true"] {
        assert_has(&shop.sh(&format!("{as_user} {command} 2>&1 && exit 1; true")), "only root may use; run as root");
    }
    assert_has(&shop.sh(&format!("{as_user} probe -D 'vfs_read%return'")), "r:probe/vfs_read__return vfs_read+0");
}

#[test]
#[ignore = "needs stock perf, and root"]
fn definitions_are_those_of_stock_perf() {
    let shop = Shop::built("cc -g -O0 -pthread calls.c -o plain; cc -g -O2 -no-pie -pthread calls.c -o fast");
    let probes = [
        "ship order->id order->size.height order->parts[2] order->owner:string order->code:string city:string count:u",
        "ship $vars",
        "ship:5 weight n=count:x",
        "ship%return $retval",
        "note",
        "calls.c:50",
        "ship;tick(*",
        "t?ck",
    ];
    for (program, probe) in ["plain", "fast"].into_iter().flat_map(|program| probes.map(|probe| (program, probe))) {
        let arguments = format!("probe -x {program} -D '{probe}'");
        let stock = shop.as_root(&format!("{} {arguments}", required("TACHY_PERF_6_12")));
        assert_eq!(shop.sh(&format!("perf {arguments}")), stock, "{arguments}");
    }
}
