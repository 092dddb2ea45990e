//! `lockyard lock KEY -- COMMAND...`: runs a command while holding a lock.

mod client;
mod lease;

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;
use std::{env, thread};

use clap::{Arg, ArgMatches, value_parser};
use humantime::format_duration;
use parking_lot::Mutex;

use self::client::Client;
use self::lease::{Credential, Lease, REPLY_TIMEOUT};
use super::exit::{Exit, ExitResult};
use super::job::{Deadline, Ended, Job, JobHandle};
use super::output::say;
use super::remote::{CallError, Url, tls_arguments, with_tls_files};
use super::status;
use crate::config::quoted;
use crate::os::process::now;

const DEFAULT_URL: &str = "redis://127.0.0.1:6379";
/// A tenth of the lease is the margin for killing the command, and less would be no margin.
const TTL_MIN: Duration = Duration::from_millis(100);
/// Keeps arithmetic on times far from overflow.
const DURATION_MAX: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);
/// The most that a command has between `SIGTERM` and `SIGKILL` once a rival may hold the lock.
const LOST_GRACE_MAX: Duration = Duration::from_secs(1);
const NO_LONGER_OURS: &str = "the server says that it is no longer ours";

fn arguments() -> clap::Command {
    let duration = |name: &'static str, default: &'static str, min: Duration| {
        let parser = move |text: &str| match humantime::parse_duration(text) {
            Ok(duration) if (min..=DURATION_MAX).contains(&duration) => Ok(duration),
            Ok(_) => Err(format!("it must be from {} to 100 years", format_duration(min))),
            Err(error) => Err(error.to_string()),
        };
        Arg::new(name).long(name).value_name("TIME").default_value(default).value_parser(parser)
    };
    let word = |name| Arg::new(name).required(true).value_parser(value_parser!(OsString));
    clap::Command::new("lockyard lock")
        .no_binary_name(true)
        .about("Wait for a lock, run a command while renewing it, and release it.")
        .after_help(
            "COMMAND gets the fencing number in LOCKYARD_FENCE. The exit status is COMMAND's;\n\
            75 if the lock was not had in time; 76 if it was lost; 125 to 127 as for env.",
        )
        .arg(
            Arg::new("url")
                .long("url")
                .value_name("URL")
                .help(format!("The server [default: $REDIS_URL, or else {DEFAULT_URL}]")),
        )
        .args(tls_arguments())
        .args([
            duration("ttl", "30s", TTL_MIN).help("The lease, which is renewed as COMMAND runs"),
            duration("wait", "5m", Duration::ZERO).help("How long to wait; 0 tries once"),
            word("KEY").help("The lock's name"),
            word("COMMAND").last(true).num_args(1..).help("The program and its arguments"),
        ])
}

fn chosen_url(matches: &ArgMatches) -> Result<Url, &'static str> {
    let inherited = env::var_os("REDIS_URL").filter(|url| !url.is_empty());
    let inherited = inherited.map(|url| url.to_string_lossy().into_owned());
    let text = matches.get_one("url").or(inherited.as_ref()).map_or(DEFAULT_URL, String::as_str);
    with_tls_files(Url::parse(text)?, matches)
}

pub fn lock(words: &[OsString]) -> ExitResult {
    let matches = match arguments().try_get_matches_from(words) {
        Ok(matches) => matches,
        Err(message) => return Ok(Exit::after_printing(&message)),
    };
    let url = chosen_url(&matches)?;
    let key = matches.get_one::<OsString>("KEY").expect("it is required").as_encoded_bytes();
    let command: Vec<OsString> =
        matches.get_many("COMMAND").into_iter().flatten().cloned().collect();
    let [ttl, wait] = ["ttl", "wait"].map(|name| *matches.get_one(name).expect("it has a default"));

    let (mut client, spare) = (Client::new(url.clone())?, Client::new(url)?);
    let cause = match Lease::acquire(&mut client, key, ttl, wait) {
        Ok(Some(lease)) => return hold(&quoted(key), lease, client, spare, &command),
        Ok(None) => String::new(),
        Err(timeout @ CallError::TimedOut) => format!(": {timeout}"),
        Err(failure) => return Err(failure.into()),
    };
    say(format_args!("did not get the lock {} in {}{cause}", quoted(key), format_duration(wait)));
    Ok(Exit::Status(status::LOCK_NOT_TAKEN))
}

fn hold(
    name: &str,
    lease: Lease,
    client: Client,
    mut spare: Client,
    command: &[OsString],
) -> ExitResult {
    let fence = match &lease.credential {
        Credential::Fence(fence) => Some(fence.into()),
        Credential::Token(_) => None,
    };
    let (renewal_error, client) = (Arc::new(Mutex::new(None)), Arc::new(Mutex::new(client)));
    let job =
        Job::start(command, &[("LOCKYARD_FENCE".into(), fence)], None, Some(deadline(&lease)));
    let ended = job.and_then(|job| {
        let (lease, handle, renewal_error) = (lease.clone(), job.handle(), renewal_error.clone());
        let client = client.clone();
        thread::spawn(move || renew(lease, &client, &handle, &renewal_error));
        job.wait()
    });
    let overdue = ended.as_ref().is_ok_and(|ended| ended.overdue);
    if overdue {
        let cause =
            renewal_error.lock().take().unwrap_or_else(|| "it was not renewed in time".into());
        say(format_args!("lost the lock {name}, and stopped the command: {cause}"));
    }
    let timeout = if overdue { REPLY_TIMEOUT.min(lease.ttl / 10) } else { REPLY_TIMEOUT };
    // On a connection of its own if a renewal is stuck on the other.
    let mut free = client.try_lock();
    let lost = match lease.release(free.as_deref_mut().unwrap_or(&mut spare), now() + timeout) {
        _ if overdue => true,
        Ok(true) => false,
        Ok(false) => {
            say(format_args!("lost the lock {name} before the command ended: {NO_LONGER_OURS}"));
            true
        }
        Err(failure) => {
            say(format_args!("the lock {name} is left to expire: {failure}"));
            false
        }
    };
    Ok(match ended {
        Ok(Ended { interrupted_by: Some(signal), .. }) => Exit::Signal(signal),
        _ if lost => Exit::Status(status::LOCK_LOST),
        ended => Exit::Status(ended?.status),
    })
}

/// The last tenth of the lease is for a slow kill, and for a server whose clock runs fast.
fn deadline(lease: &Lease) -> Deadline {
    Deadline {
        terminate_at: lease.began + lease.ttl * 3 / 4,
        kill_at: lease.began + lease.ttl * 9 / 10,
    }
}

/// Each renewal moves the command's deadline. Failing, or hanging, simply leaves it where it is.
fn renew(
    mut lease: Lease,
    client: &Mutex<Client>,
    handle: &JobHandle,
    renewal_error: &Mutex<Option<String>>,
) {
    loop {
        let due = lease.began + lease.ttl / 3;
        thread::sleep(due.saturating_sub(now()));
        let renewed = lease.extend(&mut client.lock(), now() + lease.ttl / 4);
        match renewed {
            Ok(true) => {
                *renewal_error.lock() = None;
                handle.move_deadline(deadline(&lease));
            }
            Ok(false) => {
                *renewal_error.lock() = Some(NO_LONGER_OURS.into());
                let kill_at = deadline(&lease).kill_at.min(now() + LOST_GRACE_MAX);
                return handle.move_deadline(Deadline { terminate_at: now(), kill_at });
            }
            Err(failure) => {
                *renewal_error.lock() = Some(failure.to_string());
                thread::sleep((lease.ttl / 30).min(Duration::from_secs(1)));
            }
        }
    }
}
