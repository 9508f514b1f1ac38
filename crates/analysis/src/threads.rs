//! Sharing out the work that follows a pass.

use std::thread::ScopedJoinHandle;

/// Below this many items of work, starting a thread costs more than it saves.
pub(crate) const WORTH_A_THREAD: usize = 20_000;

/// The result of each job, in order. Each has a thread of its own if they come to enough `items` of work.
pub(crate) fn side_by_side<J: Send, R: Send>(mut jobs: Vec<J>, items: usize, work: impl Fn(J) -> R + Sync) -> Vec<R> {
    if items < WORTH_A_THREAD {
        return jobs.into_iter().map(work).collect();
    }
    std::thread::scope(|scope| {
        let (own, work) = (jobs.pop(), &work);
        let running: Vec<_> = jobs.into_iter().map(|job| scope.spawn(move || work(job))).collect();
        let own = own.map(work);
        running.into_iter().map(result_of).chain(own).collect()
    })
}

/// The same for two different jobs.
pub(crate) fn both<A: Send, B>(items: usize, one: impl FnOnce() -> A + Send, other: impl FnOnce() -> B) -> (A, B) {
    if items < WORTH_A_THREAD {
        return (one(), other());
    }
    std::thread::scope(|scope| {
        let (running, own) = (scope.spawn(one), other());
        (result_of(running), own)
    })
}

fn result_of<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
