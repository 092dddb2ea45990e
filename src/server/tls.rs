//! The start of a connection over TLS.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use rustix::fd::{AsFd, BorrowedFd};
use rustls::ServerConfig;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::connection::{self, Stream};
use crate::client::Client;
use crate::node::clients::ClientHandle;
use crate::tls::common_name;

/// Until then, a peer that says nothing counts toward `maxclients`.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(60);
/// One that is refused counts toward nothing, so it has less time to hear why.
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(2);

/// It posts nothing: the outbox writes to the descriptor, beneath TLS.
impl Stream for TlsStream<TcpStream> {
    fn descriptor(&self) -> BorrowedFd<'_> {
        self.get_ref().0.as_fd()
    }
}

pub async fn serve(socket: TcpStream, config: Arc<ServerConfig>, mut client: Client) {
    let handle = client.handle().clone();
    let shaken = tokio::select! {
        shaken = shake_hands(socket, config, HANDSHAKE_TIMEOUT) => shaken,
        () = closed(&handle) => return,
    };
    match shaken {
        Ok(stream) => {
            let certificate = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
            if let Some(name) = certificate.and_then(|certificate| common_name(certificate)) {
                client.show_certificate(name.as_bytes());
            }
            connection::serve(stream, client).await;
        }
        // A health check connects and leaves.
        Err(error) if error.kind() != io::ErrorKind::InvalidData => {
            tracing::debug!("{} left during the TLS handshake: {error}", handle.origin.address);
        }
        Err(error) => {
            tracing::warn!("the TLS handshake with {} failed: {error}", handle.origin.address)
        }
    }
}

pub async fn refuse(socket: TcpStream, config: Arc<ServerConfig>, refusal: &str) {
    if let Ok(stream) = shake_hands(socket, config, REFUSAL_TIMEOUT).await {
        connection::refuse(stream, refusal).await;
    }
}

async fn shake_hands(
    socket: TcpStream,
    config: Arc<ServerConfig>,
    patience: Duration,
) -> io::Result<TlsStream<TcpStream>> {
    timeout(patience, TlsAcceptor::from(config).accept(socket)).await?
}

async fn closed(client: &ClientHandle) {
    poll_fn(|context| {
        client.set_waker(context.waker().clone());
        if client.is_closed() { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}
