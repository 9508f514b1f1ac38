//! The workloads of `test -w`. Scripts look for their functions and data by perf's names, so those are not mangled.

use std::arch::asm;
use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::flags::{UsageError, number, suggestion};

/// Turns of a loop between looks at the clock.
const TURNS: u32 = 1 << 20;
const SECOND: Duration = Duration::from_secs(1);

type Workload = (&'static str, fn(Option<&str>) -> Result<()>);

const WORKLOADS: &[Workload] = &[
    ("noploop", |length| deadline(length).map(noploop)),
    ("thloop", |length| deadline(length).map(in_two_threads)),
    ("leafloop", |length| deadline(length).map(parent)),
    ("sqrtloop", |length| in_child(deadline(length)?)),
    ("datasym", |length| length.map(|_| deadline(length)).transpose().map(datasym)),
    ("brstack", |turns| turns.map_or(Ok(1_000_000), number).map(|turns: u64| (0..turns).for_each(brstack_bench))),
];

pub(super) fn run(name: &str, operands: &[String]) -> Result<()> {
    let names = || WORKLOADS.iter().map(|(name, _)| *name);
    let Some((_, workload)) = WORKLOADS.iter().find(|(known, _)| *known == name) else {
        let (nearest, all) = (suggestion(name, names()), names().collect::<Vec<_>>().join(", "));
        return Err(UsageError(format!("-w: `{name}` is no workload{nearest}; there are {all}")).into());
    };
    ensure!(operands.len() <= 1, UsageError(format!("-w {name} takes one number at most")));
    workload(operands.first().map(String::as_str))
}

fn deadline(seconds: Option<&str>) -> Result<Instant> {
    let Some(text) = seconds else { return Ok(Instant::now() + SECOND) };
    let length = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let end = length.and_then(|length| Instant::now().checked_add(length));
    Ok(end.ok_or_else(|| UsageError(format!("`{text}` is not a number of seconds")))?)
}

/// Repeats a statement while a condition holds. The inner loop makes no call, even unoptimised, so its samples are the
/// enclosing function's. The mark keeps the compiler from dropping the loop, or merging functions that have one.
macro_rules! spin {
    ($mark:literal, $condition:expr, $work:expr) => {
        while $condition {
            let mut turn = 0;
            while turn < TURNS {
                $work;
                // SAFETY: a comment does nothing.
                unsafe { asm!(concat!("/* ", $mark, " */"), options(nostack)) };
                turn += 1;
            }
        }
    };
}

#[unsafe(no_mangle)]
#[inline(never)]
pub(super) fn noploop(end: Instant) {
    spin!("noploop", Instant::now() < end, {});
}

#[unsafe(no_mangle)]
#[inline(never)]
fn test_loop(end: Instant) {
    spin!("test_loop", Instant::now() < end, {});
}

fn in_two_threads(end: Instant) {
    std::thread::scope(|scope| {
        scope.spawn(|| test_loop(end));
        test_loop(end);
    });
}

#[unsafe(no_mangle)]
#[inline(never)]
fn leaf(end: Instant) {
    spin!("leaf", Instant::now() < end, {});
}

#[unsafe(no_mangle)]
#[inline(never)]
fn parent(end: Instant) {
    leaf(end);
    // Or the call would be a jump, and leave no frame.
    black_box(());
}

#[unsafe(no_mangle)]
#[inline(never)]
fn sqrtloop(end: Instant) {
    // Newton's method, since an unoptimised `sqrt` is a call.
    let (square, mut root) = (black_box(2.0), 1.0);
    spin!("sqrtloop", Instant::now() < end, root = (root + square / root) / 2.0);
    black_box::<f64>(root);
}

fn in_child(end: Instant) -> Result<()> {
    let child = crate::commands::bench::fork(|| {
        sqrtloop(end);
        Ok(())
    });
    child.and_then(|child| child.wait()).context("sqrtloop's child")
}

/// One cache line, with a used byte near each end.
#[repr(C, align(64))]
struct Line {
    near: u8,
    between: [u8; 55],
    far: u8,
}

/// Not zero, so that it is in the file's mapping rather than an anonymous one.
#[unsafe(export_name = "buf1")]
static mut LINE: Line = Line { near: 1, between: [0; 55], far: 0 };

/// Without an end, it runs until it is killed.
#[unsafe(no_mangle)]
#[inline(never)]
fn datasym(end: Option<Instant>) {
    // SAFETY: only this function uses the line, and only one thread runs it.
    let line = unsafe { &mut *black_box(&raw mut LINE) };
    spin!("datasym", end.is_none_or(|end| Instant::now() < end), {
        line.near ^= line.far | 1;
        line.far ^= line.near;
        // SAFETY: a comment does nothing. That it may read the line makes the stores happen.
        unsafe { asm!("/* {} */", in(reg) &raw mut *line, options(nostack)) };
    });
}

#[unsafe(no_mangle)]
#[inline(never)]
fn brstack_bar() {
    // SAFETY: a comment does nothing.
    unsafe { asm!("/* brstack_bar */", options(nostack)) };
}

#[unsafe(no_mangle)]
#[inline(never)]
fn brstack_foo() {
    brstack_bar();
    black_box(());
}

/// A conditional branch, and direct and indirect calls.
#[unsafe(no_mangle)]
#[inline(never)]
fn brstack_bench(turn: u64) {
    if turn & 1 == 0 {
        brstack_foo();
    }
    brstack_bar();
    black_box::<fn()>(brstack_foo)();
    black_box(());
}
