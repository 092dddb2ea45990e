//! Freeing large values on another thread, so that no shard is held for it.

use std::any::Any;

use parking_lot::Mutex;

use crate::os;

/// Fewer elements are freed in less time than it takes to start a thread.
pub const ELEMENTS_MIN: usize = 4096;

/// `None` while no thread is at work. The thread ends when it finds nothing left.
static QUEUE: Mutex<Option<Vec<Box<dyn Any + Send>>>> = Mutex::new(None);

#[cold]
pub fn free(value: impl Any + Send) {
    let mut queue = QUEUE.lock();
    let is_idle = queue.is_none();
    queue.get_or_insert_default().push(Box::new(value));
    drop(queue);
    if is_idle && std::thread::Builder::new().name("lockyard-free".into()).spawn(drain).is_err() {
        drain();
    }
}

/// Of the whole process, and without those that are being freed.
pub fn values_to_free() -> usize {
    QUEUE.lock().as_ref().map_or(0, Vec::len)
}

fn drain() {
    loop {
        let mut queue = QUEUE.lock();
        let Some(values) = queue.take().filter(|values| !values.is_empty()) else { return };
        *queue = Some(Vec::new());
        // A table may hold large collections, which join the queue as it is freed.
        drop(queue);
        drop(values);
        os::return_free_memory();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;
    use crate::testing::Rig;

    /// Keeps the freeing thread from its work: it says that it has it, then waits to be let go.
    struct Blocker(mpsc::SyncSender<()>);

    impl Drop for Blocker {
        fn drop(&mut self) {
            (0..2).for_each(|_| _ = self.0.send(()));
        }
    }

    #[test]
    fn a_large_value_is_left_to_the_freeing_thread_however_it_goes() {
        let (sender, blocker) = mpsc::sync_channel(0);
        free(Blocker(sender));
        blocker.recv().unwrap();
        let queued = || QUEUE.lock().as_ref().map_or(0, Vec::len);
        let rig = Rig::new(|_| {});
        let mut client = rig.connect(0);
        let members: String = (0..ELEMENTS_MIN).map(|n| format!(" m{n}")).collect();
        for removal in [
            "UNLINK big",
            "DEL big",
            "PEXPIRE big 0",
            "SET big 1",
            "FLUSHALL ASYNC",
            "FLUSHDB",
            "YARD.RESET",
        ] {
            client.ask("DEL big");
            assert_eq!(client.ask(&format!("SADD big{members}")), format!(":{ELEMENTS_MIN}\r\n"));
            let before = queued();
            assert!(!client.ask(removal).starts_with('-'));
            assert!(queued() > before, "{removal}");
        }
        let pairs: String = (0..ELEMENTS_MIN).map(|n| format!(" k{n} 1")).collect();
        assert_eq!(client.ask(&format!("MSET{pairs}")), "+OK\r\n");
        let before = queued();
        client.ask("FLUSHALL ASYNC");
        assert!(queued() > before);
    }
}
