# Checks of tests/vm.rs. They run as root under busybox, and leave both CPUs online.
explain() { cat messages; }
record() { tachy record --no-symbols -e page-faults -c 1 -d -o perf.data "$@" 2>messages; }
count() { tachy stat -x, "$@" 2>messages; }
touched() { tachy script -i perf.data -G -F addr 2>/dev/null | grep -c '^ *20[0-9a-f]\{4\}0000$'; }
counted() { [ "$(grep ",$1," messages | cut -d, -f1)" -ge "$2" ]; }
off='echo 0 >/sys/devices/system/cpu/cpu1/online'
on='echo 1 >/sys/devices/system/cpu/cpu1/online'
work='taskset 2 workload touch 100'
blink="$work; $off; $on; $work; sleep 0.05"

record sh -c "$blink"
check "a command's events outlast a CPU's absence" '[ "$(touched)" = 200 ] && ! grep -q missing messages'
record -a sh -c "$blink"
check "a CPU's own do not" '[ "$(touched)" = 100 ] && grep -q "CPU 1 went offline" messages'
check 'and readers say so' 'tachy report -i perf.data --sort pid 2>&1 | grep -q "CPU 1 went offline"'
record -C 0 sh -c "$blink"
check 'a CPU that is not watched may go' '! grep -q missing messages'
count -e faults sh -c "$blink"
check 'stat follows a command throughout' 'counted faults 200 && ! grep -q partial messages'
count -C 1 -e '{cs,faults}' sh -c "$blink"
check "a member has its own count or none, which is partial" '(grep -q "^<not counted>,,faults" messages || counted faults 100) && grep -q "partial: CPU 1 went offline" messages'

eval "$off"
check 'an offline CPU is refused' '! record -C 1 true && grep -q "it is offline" messages'
record -e cycles/period=100000/ sh -c "$on; $work; $off"
check 'a command is sampled on a CPU that comes online' '[ "$(touched)" = 100 ] && ! grep -q "missing\|warning" messages'
record -a sh -c "$on; $work"
check 'with -a, that CPU is said to be missing' '[ "$(touched)" = 0 ] && grep -q "CPU 1 came online" messages'
eval "$off"
count -a -e faults sh -c "$on; $work"
check 'and so it is by stat' 'grep -q "partial: CPU 1 came online" messages'
