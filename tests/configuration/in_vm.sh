# Checks of tests/vm.rs. They run as root under busybox.
explain() { tachy env perf.data; }
record() { rm -f perf.data && tachy record -q -o perf.data "$@"; }
get() { tachy env perf.data --get "$1"; }
recalls() { tachy report -i perf.data 2>&1 >/dev/null | grep -q "when this was recorded: .*$1"; }

record -e cycles,instructions,r8 true
check 'generic events have their codes' '[ "$(get event.cycles.code) $(get event.instructions.code)" = "0x11 0x8" ]'
check 'events have their definitions' 'get event.instructions.definition | grep -qi instruction'
check 'a raw event needs no code' '! get event.r8.code 2>/dev/null && get event.r8.encoding | grep -q config=0x8'
check 'the hypervisor is seen' 'get cpu.hypervisor | grep -q "QEMU\|unnamed"'
check 'there is nothing to recall' '! recalls ""'
record sh -c 'echo 7 >/proc/sys/vm/swappiness'
check 'a changed sysctl' 'recalls "sysctl.vm.swappiness changed during the run, from 60 to 7"'
record -e r8,r8,r8,r8,r8,r8,r8,r8 -c 1000000 awk 'BEGIN { while (turn++ < 200000); }'
check 'contention, which is known only at the end' 'recalls "had a counter for only"'
cp /bin/busybox sleep && chown 65534 sleep && chmod u+s sleep
record sh -c 'exec ./sleep 1'
check 'a command that escaped' 'recalls "stopped sampling the command"'

mount -t cgroup2 none /sys/fs/cgroup && cd /sys/fs/cgroup && echo '+cpu +memory' >cgroup.subtree_control
mkdir -p outer/inner && echo '150000 100000' >outer/cpu.max && echo 1G >outer/memory.max
echo $$ >outer/inner/cgroup.procs && cd /tmp
record true
check "a parent cgroup's limits" \
  '[ "$(get run.cgroup) $(get cgroup.cpu_limit) $(get cgroup.memory_limit)" = "/outer/inner 1.5 1073741824" ]'
