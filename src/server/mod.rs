//! Sockets and tasks. Each port has a task that accepts, each connection a task that feeds its
//! [`Client`](crate::client::Client), and each node a task that ends its leases. All share the
//! worker threads of one runtime, which the server owns even when it is embedded.

mod connection;
mod expiry;
mod listener;
mod outbox;
mod socket;
mod tls;

use std::io;

use tokio::runtime::{Builder, Handle, Runtime};

pub use expiry::expire_leases;
pub use listener::{Listener, Service};
pub use socket::{BindError, bind_tcp, bind_unix};

/// Past this, a lock server's threads contend more than they help.
const DEFAULT_THREADS_MAX: usize = 4;
/// Lua's parser and pattern matcher recurse. Untouched stack costs nothing.
const STACK_BYTES: usize = 16 * 1024 * 1024;
/// Taken from the kernel at once. More would leave the cache before their turn came.
const READY_SOCKETS_MAX: usize = 128;

/// With `threads` 0, one worker per core.
pub fn runtime(threads: usize) -> io::Result<Runtime> {
    let cores = || {
        std::thread::available_parallelism().map_or(1, |cores| cores.get().min(DEFAULT_THREADS_MAX))
    };
    Builder::new_multi_thread()
        .worker_threads(if threads == 0 { cores() } else { threads })
        .thread_name("lockyard")
        .thread_stack_size(STACK_BYTES)
        .max_io_events_per_tick(READY_SOCKETS_MAX)
        .enable_all()
        .build()
}

/// Returns once some other thread is running tasks, so that this one can stay in a long script.
/// If none is, the wait hands this worker's tasks to a new thread.
pub fn lend_worker() {
    let Ok(runtime) = Handle::try_current() else { return };
    tokio::task::block_in_place(|| {
        let (running, seen_running) = std::sync::mpsc::channel::<()>();
        runtime.spawn(async move { drop(running) });
        _ = seen_running.recv();
    });
}
