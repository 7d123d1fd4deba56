//! Lets a test stop a call at a known point, so that it can kill a worker or race another call there.

use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::Call;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The call has arrived and taken its idempotency key, and has had no effect.
    Before,
    /// The call has taken effect and is not answered.
    After,
}

/// Holds one call until it is released or dropped.
pub struct Hold {
    reached: CancellationToken,
    _release: DropGuard,
}

impl Hold {
    pub async fn reached(&self) {
        self.reached.cancelled().await;
    }

    pub fn release(self) {}
}

struct Barrier {
    at: (Call, Step),
    reached: CancellationToken,
    released: CancellationToken,
}

#[derive(Default)]
pub(super) struct Holds(Mutex<Vec<Barrier>>);

impl Holds {
    pub(super) fn add(&self, call: Call, step: Step) -> Hold {
        let (reached, released) = (CancellationToken::new(), CancellationToken::new());
        self.0.lock().push(Barrier { at: (call, step), reached: reached.clone(), released: released.clone() });
        Hold { reached, _release: released.drop_guard() }
    }

    pub(super) async fn pass(&self, call: Call, step: Step) {
        let is_here = |barrier: &mut Barrier| barrier.at == (call, step) && !barrier.released.is_cancelled();
        let barrier = self.0.lock().extract_if(.., is_here).next();
        if let Some(Barrier { reached, released, .. }) = barrier {
            reached.cancel();
            released.cancelled().await;
        }
    }
}
