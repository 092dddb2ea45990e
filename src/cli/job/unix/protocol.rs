//! What lockyard and its supervisor say over their socket, each thing as one line of JSON.

use std::io::{self, BufRead, BufReader, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cli::job::terms::Deadline;

/// From lockyard to the supervisor.
#[derive(Serialize, Deserialize)]
pub enum Message {
    Start { process_group: i32, deadline: Option<Deadline> },
    Signal(i32),
    Deadline(Deadline),
}

/// From the supervisor, as it exits with the command's status.
#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    /// Whether the deadline ended the command.
    pub overdue: bool,
    pub killed_by: Option<i32>,
}

/// A process that has ended needs no messages, so failure is no error.
pub fn send(mut socket: &UnixStream, message: &impl Serialize) {
    let line = serde_json::to_string(message).expect("a message is plain data") + "\n";
    let _ = socket.write_all(line.as_bytes());
}

/// Ends when the other process does.
pub fn receive<T: DeserializeOwned>(socket: &UnixStream) -> impl Iterator<Item = T> {
    BufReader::new(socket).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok())
}

/// The socket takes the place of the supervisor's standard input, so the real one travels over it.
pub fn send_start(socket: &UnixStream, deadline: Option<Deadline>) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let input = [rustix::stdio::stdin()];
    let mut enclosed = SendAncillaryBuffer::new(&mut space);
    enclosed.push(SendAncillaryMessage::ScmRights(&input));
    sendmsg(socket, &[IoSlice::new(b"\n")], &mut enclosed, SendFlags::empty())?;
    let process_group = rustix::process::getpgrp().as_raw_pid();
    send(socket, &Message::Start { process_group, deadline });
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
