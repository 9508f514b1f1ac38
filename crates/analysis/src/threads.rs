//! Sharing out the work that follows a pass.

use std::cmp::Ordering;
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

/// As `sort_unstable_by`, on two threads if there are many items.
pub(crate) fn sort_by<T: Send>(items: &mut [T], order: impl Fn(&T, &T) -> Ordering + Sync) {
    if items.len() < WORTH_A_THREAD {
        return items.sort_unstable_by(order);
    }
    let (count, (lower, _, upper)) = (items.len(), items.select_nth_unstable_by(items.len() / 2, &order));
    both(count, || lower.sort_unstable_by(&order), || upper.sort_unstable_by(&order));
}

fn result_of<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_and_sorting_are_the_same_with_threads() {
        for count in [0, 5, 2 * WORTH_A_THREAD + 1] {
            assert_eq!(side_by_side(vec![1, 2, 3], count, |job| 2 * job), [2, 4, 6]);
            let mut random = fastrand::Rng::with_seed(1);
            let mut items: Vec<u16> = std::iter::repeat_with(|| random.u16(..)).take(count).collect();
            let mut expected = items.clone();
            expected.sort();
            sort_by(&mut items, u16::cmp);
            assert_eq!(items, expected);
        }
    }
}
