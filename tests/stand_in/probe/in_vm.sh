has() { grep -q -- "$2" "$1" || { cat "$1"; false; }; }
lists() { cat /sys/kernel/tracing/kprobe_events /sys/kernel/tracing/uprobe_events; }
cd /tmp

# `calls` makes 4 threads and a process, and waits for that process.
check "add kprobes" tachy probe -q -a 'kernel_clone' -a 'kernel_clone%return pid=$retval:s32'
tachy probe -l >list
check "list" has list '^  probe:kernel_clone   (on kernel_clone)$'
check "list a return probe" has list '^  probe:kernel_clone__return (on kernel_clone%return with pid)$'
tachy stat -x, -o counts -e probe:kernel_clone,uprobe:/added/calls:tick calls
check "count a kprobe" has counts '^5,,probe:kernel_clone,'
check "count a uprobe" has counts '^602,,uprobe:/added/calls:tick,'
check "delete" tachy probe -q -d 'kernel_clone*'

ship="uprobe:calls:'ship order->rank order->size.height count city:string total'"
tachy record -q -o data -e "kretprobe:'__arm64_sys_wait4 pid=\$retval:s32'" -e "$ship" -e sdt_shop:sold,sdt_shop:audit \
  -e "uprobe:calls:'tick:2 step'/name=tick/" --filter 'step < 0' calls
tachy script -i data -F tid,event,trace >values
check "variables" has values 'rank=21 height=-4 count=-3 city_string="Oslo" total=4242$'
check "a line" has values 'tick: .* step=-2$'
check "a marker" has values 'arg1=-5 arg2=99$'
check "a marker with a semaphore" has values 'arg1=-7 arg2=4242$'
check "a return value" awk '/kretprobe/ { sub("pid=", "", $NF); found = $NF > $1 && $NF < $1 + 6 } END { exit !found }' values
check "nothing is left" test -z "$(lists)"
