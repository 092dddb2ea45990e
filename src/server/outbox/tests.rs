use std::io::{ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream as BlockingStream;
use std::task::Waker;

use socket2::SockRef;
use tokio::net::UnixStream;

use super::*;
use crate::testing::Rig;

/// Makes this thread's outbox take every reply, and send by `ring`.
fn use_ring(ring: Option<Ring>) {
    let outbox =
        Outbox { ring, has_tried_ring: true, direct_replies: DIRECT_REPLIES, ..Outbox::default() };
    OUTBOX.with(|shared| *shared.lock() = outbox);
}

#[cfg(target_os = "linux")]
fn has_ring() -> bool {
    OUTBOX.with(|shared| shared.lock().ring.is_some())
}

/// A writer, and the other end of its socket.
fn connect(rig: &Rig) -> (BatchWriter<UnixStream>, BlockingStream) {
    let (near, far) = BlockingStream::pair().unwrap();
    [&near, &far].iter().for_each(|end| end.set_nonblocking(true).unwrap());
    let peer = rig.connect(0).client.handle().clone();
    peer.take_woken();
    (BatchWriter::new(UnixStream::from_std(near).unwrap(), peer), far)
}

fn received(far: &mut BlockingStream) -> String {
    let mut text = Vec::new();
    if let Err(error) = far.read_to_end(&mut text) {
        assert_eq!(error.kind(), ErrorKind::WouldBlock);
    }
    String::from_utf8(text).unwrap()
}

/// Sends one batch to two open sockets, a shut one and a full one.
fn check_batch() {
    let rig = Rig::new(|_| {});
    let (mut writers, mut far_ends): (Vec<_>, Vec<_>) = (0..4).map(|_| connect(&rig)).unzip();
    SockRef::from(&writers[1]).shutdown(Shutdown::Write).unwrap();
    while (&*SockRef::from(&writers[2])).write(&[0; 4096]).is_ok() {}

    let replies = ["+OK\r\n", ":1\r\n", ":2\r\n", ":30000\r\n"];
    let began = writers.iter_mut().zip(replies).map(|(writer, text)| writer.post(text.as_bytes()));
    assert_eq!(began.collect::<Vec<_>>(), [true, false, false, false]);
    assert_eq!(received(&mut far_ends[0]), "");

    let sent: Vec<_> = writers.iter_mut().map(|writer| writer.collect().unwrap()).collect();
    assert_eq!(sent, [5, 0, 0, 8]);
    assert_eq!([0, 3].map(|at| received(&mut far_ends[at])), [replies[0], replies[3]]);
    let woken: Vec<_> = writers.iter().map(|writer| writer.status.peer.take_woken()).collect();
    assert_eq!(woken, [false, true, true, false]);
}

#[tokio::test]
async fn without_a_ring_each_reply_goes_once_and_a_socket_that_refuses_wakes_its_connection() {
    use_ring(None);
    check_batch();
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_ring_sends_the_same_and_one_that_fails_is_closed_with_no_reply_lost() {
    let working = match Ring::open(BATCH_REPLIES_MAX) {
        Ok(ring) => ring,
        // Written to the stream itself, which the test harness does not capture.
        Err(error) => return writeln!(io::stderr(), "not tested: no io_uring: {error}").unwrap(),
    };
    let (disabled, too_small) = (Ring::open_disabled(BATCH_REPLIES_MAX), Ring::open(2));
    for (ring, is_kept) in
        [(working, true), (disabled.unwrap(), false), (too_small.unwrap(), false)]
    {
        use_ring(Some(ring));
        for _ in 0..2 {
            check_batch();
            assert_eq!(has_ring(), is_kept);
        }
    }
}

#[tokio::test]
async fn a_posted_reply_is_sent_before_its_socket_closes_and_never_to_the_next_one() {
    use_ring(Ring::open(BATCH_REPLIES_MAX).ok());
    let rig = Rig::new(|_| {});
    let [(mut first, _first_far), (mut leaver, mut leaver_far)] = [(); 2].map(|()| connect(&rig));
    first.post(b"+first\r\n");
    leaver.post(b"+leaver\r\n");
    drop(leaver);
    let (_newcomer, mut newcomer_far) = connect(&rig);

    assert_eq!(first.collect(), Some(8));
    assert_eq!([received(&mut leaver_far), received(&mut newcomer_far)], ["+leaver\r\n", ""]);
}

#[tokio::test]
async fn nothing_overtakes_a_posted_reply() {
    use_ring(None);
    let rig = Rig::new(|_| {});
    let (mut writer, mut far) = connect(&rig);
    writer.socket.writable().await.unwrap();
    let write = |writer: &mut BatchWriter<_>| {
        Pin::new(writer).poll_write(&mut Context::from_waker(Waker::noop()), b":2\r\n").is_ready()
    };
    writer.post(b":1\r\n");
    writer.post(b":9\r\n");
    assert!(!write(&mut writer));
    assert_eq!(writer.collect(), Some(4));
    assert!(write(&mut writer));
    assert_eq!(received(&mut far), ":1\r\n:2\r\n");
}

#[tokio::test]
async fn a_full_batch_goes_at_once() {
    use_ring(Ring::open(BATCH_REPLIES_MAX).ok());
    let rig = Rig::new(|_| {});
    let mut pairs: Vec<_> = (0..=BATCH_REPLIES_MAX).map(|_| connect(&rig)).collect();
    for (index, (writer, _)) in pairs.iter_mut().enumerate() {
        assert_eq!(writer.post(index.to_string().as_bytes()), index % BATCH_REPLIES_MAX == 0);
    }
    for (index, (_, far)) in pairs.iter_mut().enumerate() {
        let expected = if index < BATCH_REPLIES_MAX { index.to_string() } else { String::new() };
        assert_eq!(received(far), expected);
    }
}
