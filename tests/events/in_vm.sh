# The checks of in_vm.rs. They run as root under busybox, on a core with six counters and one for cycles.
explain() { cat said; }
try() { tachy "$@" >said 2>&1; }
says() { tr -s ' \n' ' ' <said | grep -q -- "$1"; }
as_nobody() { su nobody -s /busybox/sh -c "$1" >said 2>&1; }
mkdir -p /etc && chmod 755 / /added
printf 'root:x:0:0::/:/busybox/sh\nnobody:x:65534:65534::/:/busybox/sh\n' >/etc/passwd
work='dd if=/dev/zero of=/dev/null bs=1 count=3000 status=none'
seven=r8,r8,r8,r8,r8,r8,r8

try stat -x, -e '{instructions,inst_retired,r8,cpu/event=8/}:u' $work
check 'four names for one event count the same' '[ "$(grep -c ^[1-9] said)" = 4 ] && [ "$(cut -d, -f1 said | grep ^[1-9] | uniq | wc -l)" = 1 ]'
try stat -e 'cycles,ref-cycles,topdown-stalled-slots,mem-loads' true
check 'a name of another vendor is unknown' 'says "unknown event .mem-loads"'
try stat -e '{ref-cycles,cycles,instructions}' true
check 'counting goes on without a missing leader' 'says "<not supported> ref-cycles" && says "[0-9] cycles" && says "no such event"'
check 'an oversized group is explained' '! try stat -e "{$seven}" true && says "need 7 counters, and can use only 6" && says :W'
check 'and so it is when attaching' '! try record -o p -e "{$seven}" -p $$ true && says "need 7 counters"'
try stat -x, -e "{$seven,cycles}:W" $work
check 'a weak group is split' 'says "was split" && [ "$(grep -c ^[1-9] said)" = 8 ]'
try record -o p -c 1000000 -e cycles,instructions sh -c "taskset 1 $work; taskset 2 $work"
check 'moving between CPUs is not contention' '! says "had a counter"'
try record -o p -c 1000000 -e "$seven,$seven" $work
check 'our own multiplexing is told' 'says "had a counter for only.*more events than counters"'
check 'a report gives the share of exact addresses' 'try report -i p && says "Exact addresses: 0.00%"'

check 'explain asks the kernel' 'try explain instructions && says "general counters 0-5" && says "it opens"'
check 'list marks what is missing' 'try list --no-desc hw && grep -q "ref-cycles.*not available" said && ! grep -q "^ *instructions .*not av" said'
check 'the PMU is probed' 'try list --pmus arm && says "general counters 6 .probe" && says "branch stacks no"'
check 'doctor finds the counters' 'try doctor && says "6 of 6 general counters"'
mkfifo ready
perf stat -a -e '{r8,r8,r8,r8,r8,r8}:D' -o /dev/null sh -c 'echo >ready; cat ready' &
cat ready
check 'doctor finds them taken' 'try doctor && says "0 of 6 general counters.*another program"'
try record -o p -c 1000000 -e instructions $work
check 'a starved recording is told' 'says "for only 0% of the time.*another program"'
check 'and stores that' 'try env -i p && says "for only 0%"'
echo >ready
wait

umount /sys/kernel/tracing
check 'an unmounted tracefs is found and left' 'try doctor && says "sudo mount -t tracefs" && ! grep -q tracefs /proc/mounts'
echo 2 >/proc/sys/kernel/kptr_restrict
check 'kptr_restrict is found' 'try doctor && says "kptr_restrict is 2"'
echo 2 >/proc/sys/kernel/perf_event_paranoid
echo 0 >/proc/sys/kernel/perf_event_mlock_kb
check 'locked memory is found' 'as_nobody "ulimit -l 64; tachy doctor" && says "perf_event_mlock_kb=516"'
echo 3 >/proc/sys/kernel/perf_event_paranoid
check 'level 3 is found' '! as_nobody "tachy doctor" && says "is 3, at which Debian" && says "perf_event_paranoid=2"'
