# Checks of tests/vm.rs. They run as root under busybox: aarch64, kprobes, and the whole machine.
has() { grep -qF -e "$2" "$1" || { tail -n 40 "$1"; false; }; }
lacks() { ! grep -E -m 5 -e "$2" "$1"; }
cd /tmp
tachy trace -a -S -o all known
check "the command's status is passed on" test $? = 7
check "Arm's flags are named" has all '"/no/such/thread", flags: RDONLY|DIRECTORY'
check "a kprobe reads the heap" has all '"on-the-heap"'
check "a program's path is read" has all 'execve(filename: "/added/known"'
check "descriptors have paths" has all 'lseek(fd: 3<data.txt>, offset: -2, whence: END)'
check "the stack is read" has all 'rqtp: { .tv_sec: 0, .tv_nsec: 20000000 }'
check "a return without a number is paired" grep -q 'rt_sigreturn.*= 0' all
check "tachy is not in its own trace" lacks all ' tachy(-writer)?(/| \()'

grep -q cgroup2 /proc/mounts || mount -t cgroup2 none /sys/fs/cgroup
mkdir /sys/fs/cgroup/box
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
tachy trace -s -e getppid -G box -o box sh -c 'known flood 5; echo $$ >/sys/fs/cgroup/box/cgroup.procs; known flood 3'
check "-G counts only the cgroup" test "$(awk '$1 == "getppid" { print $2 }' box)" = 3
tachy trace -s -e getppid -C 1 -o cpu taskset 1 sh -c 'known flood 5; taskset 2 known flood 4'
check "-C counts only the CPU" test "$(awk '$1 == "getppid" { print $2 }' cpu)" = 4
(while :; do known flood 1; sleep 0.2; done) &
tachy trace -u 0 -e getppid --max-events 1 -o user
check "-u follows a user's children" has user 'getppid()'
kill $!
check "no probe is left" test -z "$(cat /sys/kernel/tracing/kprobe_events)"
