# Runs in the emulated machine, under busybox.
failed=0
echo 'BEGIN { while (turn++ < 100000); }' >spin.awk
work='awk -f spin.awk'
check() { # PATTERN FLAGS...
  pattern=$1
  shift
  tachy stat "$@" $work >/tmp/counts 2>&1
  cat /tmp/counts
  grep -Eq -- "$pattern" /tmp/counts || { echo "FAILED: $*: no $pattern"; failed=$((failed + 1)); }
}
others=$(for _ in 1 2 3 4 5 6 7 8; do printf r8,; done)r8

check ' 1\.00 insn per cycle'
check ' 1\.00 insn per cycle' -ddd
check ' 1\.00 insn_per_cycle' -M insn_per_cycle
check '~1\.00$' --metric-only -M insn_per_cycle -e "$others"
check '^# counted apart: insn_per_cycle' --metric-no-group -M insn_per_cycle -e "$others"
check '^CPU1,[0-9.]+,$' -a -A -x, --metric-only -M insn_per_cycle
check '^S0-D0-C1,1,[0-9.]+,$' -a --per-core -x, --metric-only -M insn_per_cycle
check 'cannot do top-down analysis' --topdown
echo "$failed checks failed"
