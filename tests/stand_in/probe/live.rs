//! Real uprobes, on programs that the tests build.

use super::{Shop, assert_has};

#[test]
#[ignore = "needs root, for uprobes"]
fn calls_are_counted_exactly_across_forks_and_threads() {
    let shop = Shop::built("cc -g -O2 -pthread calls.c -o app; cp app 'a #b'");
    let events = "uprobe:./app:tick,{uretprobe:./app:tick:u,uprobe:app:note},uprobe:./app:calls.c:72/name=steps/,\
                  sdt_shop:audit,usdt:./app:shop:sold";
    let counts = shop.as_root(&format!("perf stat -x';' -e '{events}' ./app 2>&1 | cut -d ';' -f 1,3; own"));
    let expected = "602;uprobe:./app:tick\n602;uretprobe:./app:tick:u\n2;uprobe:app:note\n600;steps\n\
                    1;sdt_shop:audit\n1;usdt:./app:shop:sold\n";
    assert_eq!(counts, expected);
    let samples = shop.as_root(
        r"perf record -q -o perf.data -e 'uprobe:./a #b:tick' './a #b'; perf script -i perf.data -F pid,tid,event >samples
          grep -c ' uprobe:./a #b:tick: ' samples; sort -u samples | wc -l; cut -d / -f 1 samples | sort -u | wc -l",
    );
    assert_eq!(samples, "602\n6\n2\n");
}

#[test]
#[ignore = "needs root, for uprobes, and Linux 6.12"]
fn no_call_is_missed_when_processes_take_turns_on_one_cpu() {
    let shop = Shop::built("cc -g -O2 -pthread calls.c -o app");
    let counts = shop.as_root(
        r#"cpu=$(taskset -pc $$ | grep -o '[0-9]*$'); runs='for run in $(seq 50); do ./app; done'
           perf stat -x, -e uprobe:./app:tick taskset -c $cpu sh -c "$runs" 2>&1 | cut -d , -f 1
           perf record -q -m 4M -o perf.data -e uprobe:./app:tick taskset -c $cpu sh -c "$runs"
           perf script -i perf.data -F tid | wc -l"#,
    );
    assert_eq!(counts, "30100\n30100\n");
}

#[test]
#[ignore = "needs root, for uprobes"]
fn arguments_have_the_programs_values() {
    for flags in ["-O0", "-O2 -no-pie"] {
        let shop = Shop::built(&format!("cc -g {flags} -pthread calls.c -o app"));
        let values = shop.as_root(
            r#"perf record -q -o perf.data -e "uprobe:app:'ship count city:string order->next->id order->rank order->size.height order->parts'" \
                 -e "uprobe:app:'ship:5 weight total screen.width'" -e "uretprobe:app:'ship r=\$retval:s64'" \
                 -e "uprobe:app:'area size.width'" -e 'usdt:app:*' ./app
               perf script -i perf.data -F trace | cut -d ')' -f 2; own"#,
        );
        let expected = " count=-3 city_string=\"Oslo\" id=8 rank=21 height=-4 parts={10,20,30,40}\n \
                        weight=-90 total=4242 width=640\n r=-11\n width=3\n arg1=-5 arg2=99\n arg1=-7 arg2=4242\n";
        assert_eq!(values, expected, "{flags}");
    }
}

#[test]
#[ignore = "needs root, for uprobes"]
fn temporary_probes_go_however_the_command_ends() {
    let shop = Shop::built("cc -g -O2 -pthread calls.c -o app; mkfifo hold ready");
    let left = shop.as_root(
        r#"for command in stat record; do
             for signal in INT KILL; do
               perf $command -o out -e uprobe:./app:tick ./app wait <hold >ready 2>/dev/null & exec 3>hold
               read -r word <ready; own | wc -l
               kill -$signal $!; exec 3>&-; wait $! || true
               for try in $(seq 200); do test $signal = KILL -a -n "$(own)" || break; sleep 0.05; done; own
             done
             perf $command -o out -e uprobe:./app:tick,no-such-event ./app 2>/dev/null && exit 1
             perf $command -o out -e uprobe:./app:tick -e 'uprobe:./app:ship %zz' ./app 2>/dev/null && exit 1
             perf $command -o out -e uprobe:./app:tick ./no-such-program 2>/dev/null && exit 1
             own
           done
           # With its sweeper killed too, the next command cleans up.
           perf stat -o out -e uprobe:./app:tick ./app wait <hold >ready & exec 3>hold
           read -r word <ready
           for child in $(cat /proc/$!/task/*/children); do grep -q sweeper /proc/$child/comm && kill -9 $child; done || true
           kill -9 $!; exec 3>&-; wait $! || true
           perf stat -o out -e uprobe:./app:ship ./app; own"#,
    );
    assert_eq!(left, "1\n1\n1\n1\n");
}

#[test]
#[ignore = "needs root, for uprobes"]
fn probes_are_added_listed_and_deleted() {
    let name = format!("app{}", fastrand::u32(..));
    let shop = Shop::built(&format!("cc -g -O2 -pthread calls.c -o {name}"));
    let text = shop.as_root(&format!(
        r#"A={name}; G=probe_$A; trap 'perf probe -q -d "$G:*" 2>/dev/null || true' EXIT
           perf probe -x $A -n tick 2>/dev/null; own
           perf probe -x $A -a tick -a 'ship %zz' 2>&1 && exit 1; own
           perf probe $PWD/$A ship 'order->id' count 2>&1
           perf probe -x $A ship 2>&1 && exit 1
           perf probe -qf -x $A -a ship -a 'tick%return $retval' -a note -a $G:sold=%shop:sold
           perf probe -l "$G:*" | sed 's/@[^ ]*calls.c/@calls.c/; s/  */ /g'
           perf stat -x, -e $G:tick__return ./$A 2>&1 | cut -d , -f 1
           perf probe -n -q -d "$G:*"; perf probe -d "$G:ship*" 2>&1; perf probe -q -d "$G:*"; own
           perf probe -d "$G:*" 2>&1 && exit 1
           perf probe -q --cache -x $A 'kept=ship:4 weight'; own >before; perf probe -q -d $G:kept
           perf probe --cache -l | tail -n 1; strip $A; perf probe -q %$G:kept; own | cmp - before
           perf probe --cache -d kept 2>&1; perf probe --cache -l"#
    ));
    let text = text.replace(&name, "app");
    assert!(text.starts_with("tachy: the kernel refused `p:probe_app/ship "), "{text}");
    assert_has(&text, "Added new event:\n  probe_app:ship");
    assert_has(&text, " (on ship in ./app with id=order->id count)\n");
    assert_has(&text, "event \"ship\" already exists");
    let end = " probe_app:note (on ship:4@calls.c in ./app)\n probe_app:note (on ship:6@calls.c in ./app)\n \
               probe_app:ship (on ship@calls.c in ./app with id count)\n probe_app:ship_1 (on ship@calls.c in ./app)\n \
               probe_app:sold (on sell@calls.c in ./app with arg1 arg2)\n \
               probe_app:tick__return (on tick%return@calls.c in ./app with arg1)\n602\n\
               Removed event: probe_app:ship\nRemoved event: probe_app:ship_1\n\
               tachy: \"probe_app:*\" does not hit any event; -l lists them\n\
               #\nRemoved cached event: #\n";
    assert!(text.ends_with(&end.replace('#', "probe_app:kept=ship:4 weight")), "{text}");
}
