# perf's shell tests that profile whole CPUs. They run as root, and may skip only the parts that need other hardware.
ln -s tachy /added/perf
ln -sf /busybox/sh /bin/sh
ln -s /proc/self/fd /dev/fd
mount -t cgroup2 none /sys/fs/cgroup
needs_hardware='Register capture test .Skipped missing event|branch counter feature not supported|Topdown.*Skipped event parsing|help message'
passes() {
  "/added/shell/$1.sh" >log 2>&1
  status=$?
  cat log
  [ $status = 0 ] && ! grep -vE "$needs_hardware" log | grep -qi skip
}
for test in record record_sideband stat stat+csv_output stat+json_output stat+std_output perftool-testsuite_report \
  test_data_symbol; do
  check "$test" passes "$test"
done
tachy test -v Instructions tracepoint 2>&1 | tee log
check 'the self-checks that need a PMU or root' [ "$(grep -c ': Ok' log)" = 2 ]
