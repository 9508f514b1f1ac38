//! Values that take too long to work out on the drawing thread.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};

use crate::feed::Message;

/// Wakes the drawing thread.
pub(crate) type Waker = Sender<Message>;

/// A shared value that equals only itself.
pub(crate) struct Same<T>(pub Arc<T>);

impl<T> Clone for Same<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> PartialEq for Same<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Deref for Same<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// The latest value of a function of `K`. One job runs at a time, so of several quick changes only the last is worked out.
pub(crate) struct Derived<K, V> {
    done: Option<(K, Same<V>)>,
    running: Option<Receiver<(K, V)>>,
    /// The value before, until the views have let go of it, since freeing it takes time too.
    retired: Option<(K, Same<V>)>,
}

impl<K, V> Default for Derived<K, V> {
    fn default() -> Self {
        Self { done: None, running: None, retired: None }
    }
}

/// Wakes the drawing thread however a job ends.
struct WakeAtEnd(Waker);

impl Drop for WakeAtEnd {
    fn drop(&mut self) {
        let _ = self.0.send(Message::Wake);
    }
}

impl<K: PartialEq + Send + 'static, V: Send + Sync + 'static> Derived<K, V> {
    /// Takes in a value that has arrived and returns it, then starts `job` unless that or an earlier one is for `key`.
    pub fn want(&mut self, key: K, waker: &Waker, job: impl FnOnce(&K) -> V + Send + 'static) -> Option<Same<V>> {
        let arrived = self.collect();
        if self.running.is_none() && self.done.as_ref().is_none_or(|(done, _)| *done != key) {
            let ((sender, receiver), wake) = (channel(), WakeAtEnd(waker.clone()));
            self.running = Some(receiver);
            std::thread::spawn(move || {
                let (_wake, sender) = (wake, sender);
                let value = job(&key);
                let _ = sender.send((key, value));
            });
        }
        arrived
    }

    /// Takes in a value that has arrived, and returns it.
    pub fn collect(&mut self) -> Option<Same<V>> {
        if let Some(retired) = self.retired.take() {
            discard(retired);
        }
        let (key, value) = match self.running.as_ref()?.try_recv() {
            Ok(result) => result,
            Err(TryRecvError::Empty) => return None,
            // The job has panicked, and said why.
            Err(TryRecvError::Disconnected) => std::panic::resume_unwind(Box::new(())),
        };
        let value = Same(Arc::new(value));
        (self.running, self.retired) = (None, self.done.replace((key, value.clone())));
        Some(value)
    }

    /// The latest value, which may be for an earlier key.
    pub fn value(&self) -> Option<&Same<V>> {
        self.done.as_ref().map(|(_, value)| value)
    }

    pub fn is_busy(&self) -> bool {
        self.running.is_some()
    }
}

/// Frees something large without holding up this thread.
pub(crate) fn discard(value: impl Send + 'static) {
    std::thread::spawn(move || drop(value));
}
