# Checks of tests/vm.rs. They run as root under busybox, on a CPU that counts instructions exactly.
explain() { cat counts; }
count() { count_region "$@" >counts 2>&1; }
# The values of one event, a region or a copy to a line.
values() { awk -v event="$1" '$2 == event { print $1 }' counts; }
least() { values "$1" | sort -n | head -1; }
# Whether there are this many values of an event, each within so many thousandths of a number.
all_near() { # EVENT COUNT NUMBER THOUSANDTHS
  [ "$(values "$1" | awk -v n="$3" -v t="$4" '$1 >= n - n * t / 1000 && $1 <= n + n * t / 1000' | wc -l)" = "$2" ]
}
many=instructions:u$(printf ',instructions:u%.0s' 1 2 3 4 5 6 7 8)
# The emulator's CPUs share one count of instructions.
echo 0 >/sys/devices/system/cpu/cpu1/online

for access in 0 1; do
  echo "kernel.perf_user_access=$access"
  echo $access >/proc/sys/kernel/perf_user_access

  count instructions:u 1000000
  # What a million turns take, to the nearest whole instruction a turn, as the kernel reads it.
  : ${million:=$((($(values instructions:u) + 500000) / 1000000 * 1000000))}
  check 'a turn takes a whole number of instructions' '[ $million -gt 0 ] && all_near instructions:u 1 $million 1'

  count '{cycles:k,instructions:k},page-faults' 0 0 0
  if [ $access = 1 ]; then
    check 'the kernel is not entered' '[ "$(least instructions:k)" = 0 ] && [ "$(least cycles:k)" = 0 ]'
  else
    check 'the kernel is asked' '[ "$(least instructions:k)" -gt 100 ]'
  fi

  count instructions:u 0 0
  check 'reading adds little' '[ "$(least instructions:u)" -lt 1000 ]'
  count '{cycles:u,instructions:u}' 1000000
  check 'a group' 'all_near cycles:u 1 $million 1 && all_near instructions:u 1 $million 1'
  count $many 50000000 50000000
  check 'shared counters are scaled and marked' \
    'all_near instructions:u 18 $((50 * million)) 20 && [ "$(grep -c "estimated from" counts)" = 18 ]'
  count $many 0
  check 'an event that had no turn has no value' 'grep -q "<not counted>.*count fewer" counts'
done

turns=$((4400000000 / (million / 1000000)))
count instructions:u,cycles:u $turns
check 'a direct count passes 32 bits' 'all_near instructions:u 1 4400000000 1 && all_near cycles:u 1 4400000000 1'
count ref-cycles,raw_syscalls:sys_enter 0
check 'a missing event, and a tracepoint' 'grep -q "<not counted>  ref-cycles" counts && [ "$(values raw_syscalls:sys_enter)" = 1 ]'

mkdir -p /etc && chmod 755 / /added && echo 2 >/proc/sys/kernel/perf_event_paranoid
printf 'nobody:x:65534:65534::/:/busybox/sh\n' >/etc/passwd
su nobody -s /busybox/sh -c '/added/count_region instructions 1000000' >counts 2>&1
check 'a normal user gets user mode, and is told' 'all_near instructions:u 1 $million 1 && grep -q "user mode only" counts'
