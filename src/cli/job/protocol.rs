//! What lockyard tells its supervisor over their socket.

use std::io::{self, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize};

/// All that the supervisor ever says back: that the deadline ended the command.
pub const OVERDUE: &[u8] = b"!";

/// When to send `SIGTERM` to the command and its children, and when `SIGKILL`, by the monotonic clock.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Deadline {
    pub terminate_at: Duration,
    pub kill_at: Duration,
}

/// Each is one line of JSON.
#[derive(Serialize, Deserialize)]
pub enum Message {
    Start { process_group: i32, deadline: Option<Deadline> },
    Signal(i32),
    Deadline(Deadline),
}

impl Message {
    /// A supervisor that has ended needs no messages, so failure is no error.
    pub fn send(&self, mut socket: &UnixStream) {
        let line = serde_json::to_string(self).expect("a message is plain data") + "\n";
        let _ = socket.write_all(line.as_bytes());
    }
}

/// The socket takes the place of the supervisor's standard input, so the real one travels over it.
pub fn send_start(socket: &UnixStream, deadline: Option<Deadline>) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let input = [rustix::stdio::stdin()];
    let mut enclosed = SendAncillaryBuffer::new(&mut space);
    enclosed.push(SendAncillaryMessage::ScmRights(&input));
    sendmsg(socket, &[IoSlice::new(b"\n")], &mut enclosed, SendFlags::empty())?;
    let process_group = rustix::process::getpgrp().as_raw_pid();
    Message::Start { process_group, deadline }.send(socket);
    Ok(())
}

pub fn receive_input(socket: &UnixStream) -> io::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut enclosed = RecvAncillaryBuffer::new(&mut space);
    recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut enclosed, RecvFlags::empty())?;
    let input = enclosed.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    });
    let input = input.ok_or(io::ErrorKind::UnexpectedEof)?;
    fcntl_setfd(&input, FdFlags::CLOEXEC)?;
    Ok(input)
}
