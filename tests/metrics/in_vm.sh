# Checks of tests/vm.rs. They run as root under busybox, on a PMU that takes one cycle for each instruction.
echo 'BEGIN { while (turn++ < 100000); }' >spin.awk
work='awk -f spin.awk'
explain() { cat counts; }
shows() { # PATTERN FLAGS...
  pattern=$1
  shift
  tachy stat "$@" $work >counts 2>&1
  check "stat $*" grep -Eq -- "$pattern" counts
}
others=$(for _ in 1 2 3 4 5 6 7 8; do printf r8,; done)r8

shows ' 1\.00 insn per cycle'
shows ' 1\.00 insn per cycle' -ddd
shows ' 1\.00 insn_per_cycle' -M insn_per_cycle
shows '~1\.00$' --metric-only -M insn_per_cycle -e "$others"
shows '^# counted apart: insn_per_cycle' --metric-no-group -M insn_per_cycle -e "$others"
shows '^CPU1,[0-9.]+,$' -a -A -x, --metric-only -M insn_per_cycle
shows '^S0-D0-C1,1,[0-9.]+,$' -a --per-core -x, --metric-only -M insn_per_cycle
shows 'cannot do top-down analysis' --topdown
