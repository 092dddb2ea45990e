//! A client that speaks TLS, and a server with a port for it.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;

use lockyard::{Builder, Lockyard};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::certificates::Certificates;
use crate::rig::PATIENCE;

pub const PONG: &str = "+PONG\r\n";

pub struct Secure(pub BufReader<StreamOwned<ClientConnection, TcpStream>>);

impl Secure {
    pub fn at(address: SocketAddr, files: &Certificates) -> Self {
        Self::showing(address, files, Some(files))
    }

    pub fn showing(
        address: SocketAddr,
        trusted: &Certificates,
        own: Option<&Certificates>,
    ) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(trusted.path("ca.crt")).unwrap()).unwrap();
        #[expect(deprecated, reason = "the only provider that is built in is ring's")]
        let builder = ClientConfig::builder().with_root_certificates(roots);
        let config = match own {
            None => builder.with_no_client_auth(),
            Some(own) => {
                let certificate = CertificateDer::from_pem_file(own.path("worker.crt")).unwrap();
                let key = PrivateKeyDer::from_pem_file(own.path("worker.key")).unwrap();
                builder.with_client_auth_cert(vec![certificate], key).unwrap()
            }
        };
        let connection = ClientConnection::new(Arc::new(config), address.ip().into()).unwrap();
        let socket = TcpStream::connect(address).unwrap();
        socket.set_nodelay(true).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(BufReader::new(StreamOwned::new(connection, socket)))
    }

    pub fn line(&mut self) -> io::Result<String> {
        let mut line = String::new();
        self.0.read_line(&mut line).map(|_| line)
    }

    /// The first line of the reply.
    pub fn try_ask(&mut self, request: &str) -> io::Result<String> {
        self.0.get_mut().write_all(format!("{request}\r\n").as_bytes())?;
        self.line()
    }

    /// The whole reply.
    pub fn ask(&mut self, request: &str) -> String {
        let mut reply = self.try_ask(&format!("{request}\r\nPING")).unwrap();
        loop {
            match self.line().unwrap() {
                line if line == PONG => return reply,
                line if line.is_empty() => panic!("closed after {reply:?}"),
                line => reply += &line,
            }
        }
    }
}

/// Some other program may take one of the ports between our finding it free and the start.
pub fn on_both_kinds_of_port(builder: impl Fn() -> Builder) -> (Lockyard, SocketAddr) {
    let free = || TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut attempts = (0..20).filter_map(|_| {
        let (plain, secure) = (free(), free());
        let builder = builder().port(plain.port()).option("tls-port", [secure.port().to_string()]);
        Some((builder.start().ok()?, secure))
    });
    attempts.next().expect("it starts on some ports")
}
