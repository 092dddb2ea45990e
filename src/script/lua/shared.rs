//! What the allocator, the hook and natives reach through a Lua state.

use std::any::Any;
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::NonNull;

use super::heap::Heap;
use crate::script::run_state::RunState;

#[derive(Default)]
pub struct Shared {
    pub heap: Heap,
    /// How much allocation has been counted as work: one instruction can copy megabytes.
    pub counted_bytes: Cell<usize>,
    /// The address of the native stack where the VM was entered.
    pub entry_address: Cell<usize>,
    pub panic: Cell<Option<Box<dyn Any + Send>>>,
    pub panicked: Cell<bool>,
    /// Set only while [`Self::lend_run`] borrows what it points to.
    run: Cell<Option<NonNull<c_void>>>,
}

/// Puts back what was lent before, when a panic passes too.
struct Loan<'a> {
    shared: &'a Shared,
    before: Option<NonNull<c_void>>,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.shared.run.set(self.before);
    }
}

impl Shared {
    /// Lets [`Self::with_run`] reach `run` for as long as `work` lasts.
    #[inline]
    pub fn lend_run<T>(&self, run: &RunState<'_>, work: impl FnOnce() -> T) -> T {
        let before = self.run.replace(Some(NonNull::from(run).cast()));
        let _loan = Loan { shared: self, before };
        work()
    }

    /// `work` cannot name the lifetime, so nothing that it borrows can leave it.
    ///
    /// # Panics
    /// Outside [`Self::lend_run`].
    #[inline(always)]
    pub fn with_run<T>(&self, work: impl for<'a> FnOnce(&'a Self, &'a RunState<'a>) -> T) -> T {
        let run = self.run.get().expect("Lua runs only while a run is lent");
        // SAFETY: `lend_run` is further up this thread's stack, and ends after `work` does.
        work(self, unsafe { run.cast().as_ref() })
    }
}
