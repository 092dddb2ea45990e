//! Tokio has no Unix sockets on Windows.

use std::io::{self, ErrorKind};
use std::path::Path;

use socket2::{SockAddr, Socket};
use tokio::net::TcpStream;

pub fn listen(_path: &Path, _mode: u32, _backlog: i32) -> io::Result<Socket> {
    Err(io::Error::new(ErrorKind::Unsupported, "'unixsocket' is not supported on Windows"))
}

pub async fn connect(_path: &Path) -> io::Result<TcpStream> {
    Err(io::Error::new(ErrorKind::Unsupported, "a unix:// URL is not supported on Windows"))
}

pub fn path_of(_address: &SockAddr) -> Option<&Path> {
    None
}
