# Checks of tests/vm.rs. They run as root under busybox, beside perf 6.1 and 6.12.
explain() { tail -n 30 ours theirs; }
ours() { tachy stat -x, "$@" 2>ours; }
theirs() { perf-6.12 stat -x, "$@" 2>theirs; }
field() { sed -n "$2p" "$1" | cut -d, -f"$3"; } # FILE LINE FIELD
near() { # GOT WANTED SHARE
  echo "  $1 against $2"
  awk "BEGIN { exit !($1 >= $2 * (1 - $3) && $1 <= $2 * (1 + $3)) }"
}
# Rows without their metrics, in any order.
figures() { grep , "$1" | sed 's/,[^,]*,[^,]*$//' | sort; }
same() { [ -s ours ] && [ "$(figures ours)" = "$(figures theirs)" ]; }
# With -A, perf 6.12 adds the PMU to the names of software events.
shape() { sed 's/ \[software]//; s/[0-9][0-9]*/0/g; s/"metric-unit" : "[^"]*"/UNIT/; /^[^{]/s/,[^,]*,[^,]*$/,,/' "$1"; }
# System calls are slow to emulate while counters run, so the work makes few.
echo 'BEGIN { while (turn++ < turns); }' >spin.awk
work='awk -v turns=300000 -f spin.awk'
: >theirs

ours -e instructions:u $work && theirs -e instructions:u $work
exact=$(field theirs 1 1)
check 'instructions agree' 'near "$(field ours 1 1)" "$exact" 0.001 && [ "$(field ours 1 5)" = 100.00 ]'
twelve=r8:u,r8:u,r8:u,r8:u,r8:u,r8:u,r8:u,r8:u,r8:u,r8:u,r8:u,r8:u
ours -e $twelve $work && theirs -e $twelve $work
for line in 1 6 12; do
  check "multiplexed count $line" 'near "$(field ours $line 1)" "$exact" 0.05 &&
    near "$(field ours $line 1)" "$(field theirs $line 1)" 0.05 && near "$(field ours $line 5)" 50 0.25'
done
ours --no-scale -e $twelve $work
check '--no-scale' 'near "$(field ours 1 1)" "$exact / 2" 0.25'
# Only estimates need many turns on the counters.
work='awk -v turns=50000 -f spin.awk'
tachy stat -e $twelve $work 2>ours
check 'estimates are explained' 'grep -q "^# estimated: r8:u" ours'
tachy stat -e r8:D,r8:D,r8:D,r8:D,r8:D,r8:D,r8 $work 2>ours
check 'an event with no counter is explained' 'grep -q "<not counted>" ours && grep -q "no counter was ever free" ours'
tachy stat -e r8:D,r8:D,r8:D,r8:D,r8:D,r8:D,r8:D $work 2>ours
check 'too many pinned events are explained' 'grep -q "pin fewer" ours && ! grep -q partial ours'
tachy stat -a -o /dev/null -e cycles:D,cycles:D,cycles:D,cycles:D,cycles:D,cycles:D,cycles:D sh -c "
  tachy stat -e cycles:D $work 2>pinned; tachy stat -e cycles,instructions $work 2>plain; tachy doctor >doctor
  tachy compare -r 2 -e instructions true true >compared"
is_blamed() { cp "$1" ours && grep -q "another program" ours && ! grep -qE "partial|fewer|watchdog|works here" ours; }
check 'a pinned event says that it got no counter' 'is_blamed pinned && grep -q "got no counter: it is pinned" ours'
for output in plain doctor compared; do
  check "the holder of the counters is blamed: $output" "is_blamed $output"
done
tachy stat -e instructions:uD $work 2>ours
check 'a pinned event with a counter is exact' 'grep -q "[0-9]  *instructions" ours && ! grep -q "^#" ours'
check 'an oversized group is refused' '! ours -e "{$twelve}" true && grep -q "split the group" ours'
ours -e "{$twelve}:W" $work
check 'a weak group is split' '[ "$(grep -c "^[0-9]*,,r8" ours)" = 12 ]'
tachy stat true 2>ours
check 'the defaults have hardware events' 'grep -q "[0-9]  *cycles" ours && grep -q "[0-9]  *instructions" ours'

ours -C 1 -e faults taskset 2 workload touch 3000
check '-C counts its CPU' 'near "$(field ours 1 1)" 3100 0.04'
ours -A -a -e faults taskset 1 workload touch 3000
check '-A tells CPUs apart' 'near "$(field ours 1 2)" 3100 0.04 && [ "$(field ours 2 2)" -lt 200 ]'
ours -a -e user_time workload split 300
check 'user_time of CPUs' 'near "$(field ours 1 1)" 300000000 0.2'
ours -a --per-thread -e faults workload touch 3000
check '-a --per-thread' 'near "$(sort -t, -k2 -n ours | tail -n 1 | cut -d, -f2)" 3100 0.04 && ! grep -q "not counted" ours'

ours -a --per-cache -e faults true
check '--per-cache prints only rows, even where caches are unknown' 'grep -q "^S.*-L.*,faults," ours && ! grep -qv ,faults, ours'

# toplev's command line.
tachy stat '-x;' --log-fd 3 -a -A --percore-show-thread -e '{r8,cycles/name=CLKS/}:e,faults/percore=1/,duration_time' true 3>ours
check 'toplev gets its rows in order' '[ "$(cut -d";" -f1,4 ours | xargs)" = \
  "CPU0;r8 CPU1;r8 CPU0;CLKS CPU1;CLKS CPU0;faults/percore=1/ CPU1;faults/percore=1/ CPU0;duration_time" ]'

# perf is slow to start under emulation, so the kernels share the modes out.
case $(uname -r) in
  5.*) set -- -A --per-die --per-node --per-cluster ;;
  *) set -- '' --per-core --per-socket --per-cluster ;;
esac
for mode; do
  if [ "$mode" = --per-cluster ] && [ ! -e /sys/devices/system/cpu/cpu0/topology/cluster_id ]; then
    check 'a kernel without clusters is explained' '! ours -a $mode -e faults true && grep -q "form a cluster" ours'
    continue
  fi
  for layout in -x, -j; do
    tachy stat $layout -a $mode -I 100000 -e faults,r8 true 2>ours
    perf-6.12 stat $layout -a $mode -I 100000 -e faults,r8 true 2>theirs
    check "layout of $layout $mode" '[ -s ours ] && [ "$(shape ours)" = "$(shape theirs)" ]'
  done
  for perf in perf perf-6.12; do
    [ "$perf $mode" = 'perf --per-cluster' ] && continue
    $perf stat -x, record -o file -a $mode -e faults,r8 true 2>theirs
    # perf's files have no clusters, so those cannot be summed again.
    if [ "$mode" = --per-cluster ]; then
      check "$perf's clusters are refused" '! ours report -i file && grep -q "form a cluster" ours && ours report -i file -A'
      continue
    fi
    ours report -i file
    check "we read $perf $mode" same
    ours record -o file -a $mode -e faults,r8 true
    $perf stat -x, report -i file $mode 2>theirs
    check "$perf reads our $mode" same
  done
done

root=/tmp/cgroups
mkdir $root && mount -t cgroup2 none $root && mkdir $root/one $root/two
check 'a hierarchy with no controller is explained' '! tachy record -o p -G one true 2>ours && grep -q subtree_control ours'
echo +pids >$root/cgroup.subtree_control
jobs="echo \$\$ >$root/one/cgroup.procs; workload touch 3000; echo \$\$ >$root/two/cgroup.procs; workload touch 6000"
has_both() { [ "$(cut -d, -f4 ours | xargs)" = 'one two' ] && near "$(field ours 1 1)" 3100 0.04 && near "$(field ours 2 1)" 6100 0.04; }
ours -e faults,faults -G one,two sh -c "$jobs" && theirs -a -e faults,faults -G one,two sh -c "$jobs"
check '-G' 'has_both && [ "$(shape ours)" = "$(shape theirs)" ]'
ours record -o file -e faults --for-each-cgroup '^(one|two)$' sh -c "$jobs"
check '--for-each-cgroup' has_both
ours report -i file
check 'a file keeps its cgroups' has_both
check 'CPU time is refused for a cgroup' '! ours -e user_time -G one true && grep -q "other cgroups" ours'
check 'a pattern that matches nothing is refused' '! ours --for-each-cgroup "^none" true && grep -q "no cgroup matches" ours'
