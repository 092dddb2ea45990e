//! Whether a new connection is let in.

use std::sync::Arc;

use super::machine::Client;
use crate::node::Node;
use crate::node::clients::Origin;
use crate::node::control::Control;
use crate::node::topology::{ListenerRole, Topology};

const DENIED: &str = "-DENIED Redis is running in protected mode because protected mode is enabled and no password \
    is set for the default user. This lockyard takes connections from loopback only. Start it with --requirepass, \
    or with --protected-mode no if the network can be trusted.\r\n";
const FULL: &str = "-ERR max number of clients reached\r\n";

/// The client, or the bytes to refuse it with.
pub fn accept(
    node: &Arc<Node>,
    control: &Arc<dyn Control>,
    origin: Origin,
    role: ListenerRole,
) -> Result<Client, &'static str> {
    let (config, port) = (node.config(), origin.local_socket.map(|socket| socket.port()));
    let admitted =
        if config.protected_mode && !origin.is_loopback && node.users.default_user().no_password {
            Err(DENIED)
        } else {
            node.clients.admit(origin, config.max_clients).ok_or(FULL)
        };
    let client = admitted.inspect_err(|_| _ = node.stats.rejected_connections.add(1))?;
    node.stats.connections.add(1);
    // Only now that it is listed: a failover after this look closes it.
    let role = match node.topology() {
        Topology::Sentinel(group) if port == Some(group.replica_port()) => ListenerRole::Replica,
        _ => role,
    };
    Ok(Client::new(node.clone(), control.clone(), client, role))
}

#[cfg(test)]
mod tests {
    use crate::node::clients::Origin;
    use crate::testing::Rig;

    fn remote() -> Origin {
        Origin { is_loopback: false, ..Rig::loopback() }
    }

    #[test]
    fn a_remote_client_is_denied_until_there_is_a_password_or_protection_is_off() {
        assert!(
            Rig::new(|_| {})
                .connect_from(0, remote())
                .is_err_and(|text| text.starts_with("-DENIED"))
        );
        assert!(
            Rig::new(|config| config.password = b"secret".into()).connect_from(0, remote()).is_ok()
        );
        assert!(Rig::new(|config| config.protected_mode = false).connect_from(0, remote()).is_ok());
    }

    #[test]
    fn a_remote_client_controls_the_yard_only_if_all_may() {
        let mut client =
            Rig::new(|config| config.protected_mode = false).connect_from(0, remote()).unwrap();
        assert!(
            client
                .ask("YARD.CLOCK FREEZE")
                .starts_with("-ERR control commands are for local clients")
        );
        let open = Rig::new(|config| {
            (config.protected_mode, config.control) = (false, crate::config::ControlAccess::Anyone)
        });
        assert_eq!(open.connect_from(0, remote()).unwrap().ask("YARD.CLOCK FREEZE"), "+OK\r\n");
    }
}
