# perf's shell tests that profile whole CPUs. They run as root, and may skip only the parts that docs/drop-in.md lists.
ln -s tachy /added/perf
ln -s /proc/self/fd /dev/fd
mount -t cgroup2 none /sys/fs/cgroup
# Emulation is slow to take samples, and slower still to search their call trees with Perl.
echo 250 >/proc/sys/kernel/perf_event_max_sample_rate
echo 6 >/proc/sys/kernel/perf_event_max_stack
listed='Register capture test .Skipped missing event|branch counter feature not supported|(Topdown|weak groups).*Skipped event parsing|help message'
passes() {
  "/added/shell/$1.sh" >log 2>&1
  status=$?
  cat log
  [ $status = 0 ] && ! grep -vE "$listed" log | grep -qi skip
}
for test in record_sideband stat stat+csv_output stat+json_output stat+std_output; do check "$test" passes "$test"; done
# The emulator's CPUs take long turns, so one that waits for the other can outlast a workload.
echo 0 >/sys/devices/system/cpu/cpu1/online
for test in record perftool-testsuite_report test_data_symbol; do check "$test" passes "$test"; done
tachy test -v Instructions tracepoint 2>&1 | tee log
check 'the self-checks that need a PMU or root' [ "$(grep -c ': Ok' log)" = 2 ]
