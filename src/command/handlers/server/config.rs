//! `CONFIG`: one node's settings, while it runs.

use crate::command::handlers::prelude::*;
use crate::config::Config;
use crate::tls;

const ADMIN: Flags = Flags::ADMIN.union(Flags::NOSCRIPT);

register!(Group::Server, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::parent("config", "Reads and changes the node's settings."),
    Command::new("config|get", -3, ADMIN, Keys::NONE, get)
        .doc("pattern [pattern ...]", "Answers the settings whose names match."),
    Command::new("config|set", -4, ADMIN, Keys::NONE, set)
        .doc("name value [name value ...]", "Changes all of these settings, or none."),
    Command::new("config|resetstat", 2, ADMIN.union(Flags::ALL_SHARDS), Keys::NONE, reset_stats)
        .doc("", "Sets the counters of `INFO` to zero."),
    Command::new("config|rewrite", 2, ADMIN, Keys::NONE, rewrite)
        .doc("", "Answers an error: the config file is never written."),
    help_row("config|help"),
];

/// The settings say where a yard's ports start, or that they are free ones. A client means its own.
fn as_seen_by(call: &Call, config: &Config) -> Config {
    let mut seen = config.clone();
    if config.is_tls_only() {
        let is_tls = call.session.client.origin.is_tls;
        (seen.port, seen.tls.port) =
            (0, if is_tls { call.session.port() } else { config.first_port() });
    } else if let Some(first) = config.first_extra_tls_port() {
        let number = call.node.number as u16;
        (seen.port, seen.tls.port) =
            (config.port.saturating_add(number), first.saturating_add(number));
    } else {
        seen.port = call.session.port();
    }
    seen
}

fn get(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let mut config = as_seen_by(call, &call.node.config());
    let directory = config.directory.unwrap_or(".".into());
    config.directory = Some(dunce::canonicalize(&directory).unwrap_or(directory));
    let found = config.matching(&args[2..]);
    call.reply.map(found.len());
    for (name, value) in found {
        call.reply.bulk(name);
        call.reply.bulk(value);
    }
    Ok(())
}

fn set(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (pairs, []) = args[2..].as_chunks() else { return Err(Error::SYNTAX) };
    let before = call.node.config();
    call.node.reconfigure(|config| {
        let ports = (config.port, config.tls.port);
        *config = as_seen_by(call, config).changed(pairs)?;
        (config.port, config.tls.port) = ports;
        // Also where the value is the same: that is how a renewed certificate is taken up.
        if let Some([name, _]) =
            pairs.iter().find(|[name, _]| name.to_ascii_lowercase().starts_with(b"tls-"))
        {
            config.loaded_tls = tls::server_config(config).map_err(|reason| {
                let reason = format!("') - Unable to update TLS configuration: {reason}");
                Error::quoting(
                    "ERR CONFIG SET failed (possibly related to argument '",
                    name,
                    &reason,
                )
            })?;
        }
        Ok::<(), Error>(())
    })?;
    let after = call.node.config();
    if after.log_level != before.log_level {
        after.log_filter.set(after.log_level);
    }
    let given = before.warnings();
    for warning in after.warnings().iter().filter(|warning| !given.contains(warning)) {
        tracing::warn!("{warning}");
    }
    call.reply.ok();
    Ok(())
}

fn reset_stats(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.node.stats.reset();
    call.keys.reset_counts();
    call.reply.ok();
    Ok(())
}

fn rewrite(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    Err(match call.node.config().file {
        None => Error::new("ERR The server is running without a config file"),
        Some(_) => Error::unsupported("CONFIG REWRITE"),
    })
}
