# Checks of tests/vm.rs. They run as root under busybox, and stock perf reads the recordings back.
explain() { cat messages; }
record() { rm -f perf.data && tachy record -o perf.data "$@" 2>messages; }
as_nobody() { su nobody -s /busybox/sh -c "cd /tmp/shared && $1" 2>messages; }
# The distinct values of one field, on one line.
values() { perf script -G -F "$1" 2>>messages | tr -d ' ' | sort -u | xargs; }
touched() { perf script -G -F addr | grep -c '^ *20[0-9a-f]\{4\}0000$'; }
has_split() { # FILE
  perf report -f -i "$1" --stdio --no-children -g none --sort sym 2>>messages | tee -a messages | awk '
    function near(name, share) { return got[name] > share - 4 && got[name] < share + 4 }
    { got[$NF] = $1 + 0 } END { exit !(near("sixty", 60) && near("thirty", 30) && near("ten", 10)) }'
}
faults='-e page-faults -c 1 -d'
mkdir -p /etc /tmp/shared && chmod 777 /tmp/shared && chmod 755 / /added
printf 'root:x:0:0::/:/busybox/sh\nnobody:x:65534:65534::/:/busybox/sh\n' >/etc/passwd

# An emulated CPU's cycles and interrupts go on while the other has its turn, so shares are taken on one, at a steady rate.
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
taskset 1 tachy record -o perf.data -g workload split 200 2>messages
check 'the default is cycles' '[ "$(perf evlist)" = cycles:P ] && has_split perf.data'
check 'mapped files have build ids' 'perf buildid-list | grep -q /added/workload'
record -e '{cycles,instructions}:u' -c 100000 workload split 20
check 'hardware groups' '[ "$(values event)" = "cycles: instructions:" ]'
check 'an oversized group is refused' '! record -e "{r8,r8,r8,r8,r8,r8,r8,r8}" true && grep -q "split the group" messages'
check 'a missing event is refused' '! record -e ref-cycles true && grep -q "no such event" messages'
check 'branch stacks are refused' '! record -b true && grep -q "cannot record branches" messages'
check 'devices are written in place' 'record -o /dev/null true && [ -c /dev/null ] && [ ! -e /dev/null.old ]'
check 'a full device is an error' '! record -o /dev/full true && grep -q "No space left" messages'
record $faults -m 1 workload flood 2000
check 'losses at the end are told' 'grep -q "lost.*raise -m" messages'
# The recorder is stopped meanwhile, so no later record tells of the loss. Linux 5.10 has no count of it either.
record -e syscalls:sys_enter_write -m 1 sh -c \
  'kill -STOP $PPID; sleep 0.05; dd if=/dev/zero of=/dev/null bs=1 count=500 status=none; kill -CONT $PPID'
accounted() { sed -n 's/.*Trust: \([0-9]*\) samples, \([0-9]*\) lost.*/\1 + \2/p' "$1" | head -n 1; }
check 'written and lost samples add up' '[ $(($(accounted messages))) = 500 ] && ! grep -q "at least" messages'
tachy report -i perf.data --stdio --sort comm >report 2>&1
check 'and a reader finds the same' '[ "$(accounted report)" = "$(accounted messages)" ]'

record -a -g workload split 30
check '-a names the kernel' 'perf script -F ip,sym | grep -q "el0_sync\|el0t_64_sync"'
check '-a loses nothing' 'grep -q "wrote $(perf script -G -F tid | wc -l) samples" messages'
record $faults -C 1 sh -c 'taskset 1 workload touch 30; taskset 2 workload touch 20'
check '-C watches only its CPU' '[ "$(values cpu)" = "[001]" ] && [ "$(touched)" = 20 ]'
record -C 0 -e dummy taskset 2 workload touch 1
check '-C has the mappings of all CPUs' 'perf script --show-mmap-events -C 1 | grep -q "MMAP.*/added/workload"'
record -s -n -e cycles:P workload family 0
check '-n takes no samples of a precise event' 'grep -q "wrote 0 samples" messages'
timeout -s INT 1 tachy record -e cpu-clock -F 99 -o perf.data 2>messages
check 'no target means -a' '[ "$(values cpu)" = "[000] [001]" ]'
# Reading the kernel's symbols is slow to emulate while counters run, so the kernel is left out.
tachy top -K -F 200 -d 1 --updates 1 -s cpu,comm >messages 2>&1 &
workload split 30; wait $!
check 'top watches the machine' 'grep -q "^# cycles.* at 200 Hz" messages && grep -q "% .* 00[01] " messages'

# Version 1 comes last, as it takes the controller from version 2 and does not give it back.
for mount in 'cgroup2' 'cgroup -o perf_event'; do
  root=/tmp/${mount%% *}
  mkdir $root && mount -t $mount none $root && mkdir $root/job
  [ "$mount" = cgroup2 ] && echo +pids >$root/cgroup.subtree_control
  record $faults -G job sh -c "workload touch 30; echo \$\$ >$root/job/cgroup.procs; workload touch 20"
  check "-G with $mount" '[ "$(touched)" = 20 ]'
  [ "$mount" = cgroup2 ] || continue
  record $faults --all-cgroups sh -c "echo \$\$ >$root/job/cgroup.procs; workload touch 1"
  check '--all-cgroups' '[ "$(tachy script -i perf.data -G -F cgroup | sort -u | xargs)" = "/ /job" ]'
  sh -c "echo \$\$ >$root/job/cgroup.procs; while workload touch 20; do sleep 0.3; done" >/dev/null &
  tachy top -G job -K -e faults -c 1 -d 1 --updates 1 -s comm >messages 2>&1; kill $!
  check 'top watches a cgroup' 'grep -q "%  workload" messages && ! grep -q "%  tachy" messages'
done
check 'a missing cgroup is refused' '! record -G absent true && grep -q "name a folder below" messages'

mkfifo -m 666 ready
su nobody -s /busybox/sh -c 'exec workload threads 3' >ready &
exec 3<ready && read -r line <&3
record $faults -u nobody sh -c "workload touch 7; kill -USR1 $!; exec sleep 20"
check '-u watches only its user' '[ "$(touched)" = 30 ] && [ "$(values pid)" = $! ]'
check '-u gives build ids' 'perf buildid-list | grep -q /added/workload'

# Only Linux 6.12 can keep all related processes from taking uprobes from each other.
is_old() { uname -r | grep -c '^5'; }
tachy probe -q -x /added/workload -a touch
record -e probe_workload:touch workload touch 1
check 'uprobes that may miss hits are told' 'grep -q "wrote 1 sample" messages && [ "$(grep -c "may miss" messages)" = "$(is_old)" ]'
tachy probe -q -d probe_workload:touch

umount /sys/kernel/tracing
record -e sched:sched_process_exec workload touch 1
check 'tracefs is mounted, aloud' 'grep -q "mounted tracefs" messages && perf script | grep -q filename=/added/workload'
check 'other tracepoints miss nothing' '! grep -q "may miss" messages'
record -a -e syscalls:sys_enter_write --exclude-perf --no-buffering sh -c 'echo >/dev/null; sleep 0.3'
check '--exclude-perf leaves out all its threads' '[ "$(values comm)" = sh ]'
tachy record -e cpu-clock --kcore -o folder --no-symbols true 2>messages
check '--kcore' 'grep -q " _stext$" folder/kcore_dir/kallsyms && [ "$(wc -c <folder/kcore_dir/kcore)" -gt 4000000 ] &&
  [ "$(perf evlist -i folder)" = cpu-clock ]'

echo 3 >/proc/sys/kernel/perf_event_paranoid
check 'paranoid 3 is explained' '! as_nobody "tachy record -o p true" && grep -q "perf_event_paranoid is 3" messages'
echo 2 >/proc/sys/kernel/perf_event_paranoid
check '-a needs privilege' '! as_nobody "tachy record -o p -a true" && grep -q "perf_event_paranoid=0" messages'
as_nobody 'taskset 1 tachy record -g -o p workload split 200'
check 'a normal user samples cycles' 'grep -q "of cycles:Pu" messages && has_split shared/p'
echo 2 >/proc/sys/kernel/kptr_restrict
record true
check 'hidden kernel addresses are told' 'grep -q kptr_restrict messages'
echo 25 >/proc/sys/kernel/perf_cpu_time_max_percent
echo 1000 >/proc/sys/kernel/perf_event_max_sample_rate
record -e cycles -c 20000 workload split 30
check 'throttling is told' 'grep -q "paused sampling" messages'
