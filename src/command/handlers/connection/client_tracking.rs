//! `CLIENT TRACKING` and its companions.

use std::sync::Arc;

use super::client::{own, switch};
use crate::command::handlers::prelude::*;
use crate::node::clients::ClientHandle;
use crate::node::tracking::{Mode, Tracker};

register!(Group::Connection, COMMANDS);

const COMMANDS: &[Command] = &[
    own("client|tracking", -3, tracking).doc(
        "<ON | OFF> [REDIRECT id] [PREFIX prefix ...] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]",
        "Asks to be told when keys change.",
    ),
    own("client|caching", 3, caching)
        .doc("<YES | NO>", "Opts the next command in or out of tracking."),
    own("client|getredir", 2, getredir).doc("", "Answers who is told in this client's place."),
    own("client|trackinginfo", 2, trackinginfo).doc("", "Describes this client's tracking."),
];

#[derive(Default)]
struct Options<'a> {
    redirect: Option<Arc<ClientHandle>>,
    prefixes: Vec<&'a [u8]>,
    broadcast: bool,
    opt_in: bool,
    opt_out: bool,
    no_loop: bool,
}

impl<'a> Options<'a> {
    fn parse(call: &Call, words: &[&'a [u8]]) -> Result<Self, Error> {
        let (mut options, mut words) = (Self::default(), words.iter());
        while let Some(word) = words.next() {
            match &word.to_ascii_lowercase()[..] {
                b"redirect" => {
                    let id = words.next().ok_or(Error::SYNTAX)?;
                    if options.redirect.is_some() {
                        return Err(Error::new(
                            "ERR A client can only redirect to a single other client",
                        ));
                    }
                    let client = call.node.clients.get(args::integer(id)? as u64);
                    options.redirect = Some(client.ok_or(Error::new(
                        "ERR The client ID you want redirect to does not exist",
                    ))?);
                }
                b"prefix" => options.prefixes.push(words.next().ok_or(Error::SYNTAX)?),
                b"bcast" => options.broadcast = true,
                b"optin" => options.opt_in = true,
                b"optout" => options.opt_out = true,
                b"noloop" => options.no_loop = true,
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(options)
    }

    fn mode(&self, old: Option<Mode>) -> Result<Mode, Error> {
        let refusal = if !self.broadcast && !self.prefixes.is_empty() {
            "ERR PREFIX option requires BCAST mode to be enabled"
        } else if old.is_some_and(|old| (old == Mode::Broadcast) != self.broadcast) {
            "ERR You can't switch BCAST mode on/off before disabling tracking for this client, and then re-enabling \
             it with a different mode."
        } else if self.broadcast && (self.opt_in || self.opt_out) {
            "ERR OPTIN and OPTOUT are not compatible with BCAST"
        } else if self.opt_in && self.opt_out {
            "ERR You can't specify both OPTIN mode and OPTOUT mode"
        } else if (self.opt_in && old == Some(Mode::OptOut))
            || (self.opt_out && old == Some(Mode::OptIn))
        {
            "ERR You can't switch OPTIN/OPTOUT mode before disabling tracking for this client, and then re-enabling \
             it with a different mode."
        } else {
            let modes = [
                (self.broadcast, Mode::Broadcast),
                (self.opt_in, Mode::OptIn),
                (self.opt_out, Mode::OptOut),
            ];
            return Ok(modes
                .into_iter()
                .find_map(|(chosen, mode)| chosen.then_some(mode))
                .unwrap_or_default());
        };
        Err(Error::new(refusal))
    }
}

fn tracking(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let options = Options::parse(call, &args[3..])?;
    if switch(args[2])? {
        let mode = options.mode(call.session.tracking)?;
        let client = call.session.client.clone();
        let mut prefixes =
            call.node.tracking.tracker(client.id).map(|old| old.prefixes).unwrap_or_default();
        for (index, prefix) in options.prefixes.iter().enumerate() {
            check_overlap(prefix, prefixes.iter().map(Vec::as_slice), "an existing")?;
            check_overlap(
                prefix,
                options.prefixes[index + 1..].iter().copied(),
                "another provided",
            )?;
        }
        prefixes.extend(options.prefixes.iter().map(|prefix| prefix.to_vec()));
        prefixes.extend((options.broadcast && options.prefixes.is_empty()).then(Vec::new));
        call.node.tracking.start(Tracker {
            client,
            mode,
            prefixes,
            no_loop: options.no_loop,
            redirect: options.redirect,
        });
        call.session.tracking = Some(mode);
    } else {
        call.session.stop_tracking(call.node);
    }
    call.reply.ok();
    Ok(())
}

fn check_overlap<'a>(
    prefix: &[u8],
    mut others: impl Iterator<Item = &'a [u8]>,
    which: &str,
) -> CommandResult {
    let Some(other) = others.find(|other| other.starts_with(prefix) || prefix.starts_with(other))
    else {
        return Ok(());
    };
    let middle = format!("' overlaps with {which} prefix '");
    let end = b"'. Prefixes for a single client must not overlap.";
    Err([b"ERR Prefix '", prefix, middle.as_bytes(), other, end].concat().into())
}

fn caching(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let mode = call.session.tracking.ok_or(Error::new(
        "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled",
    ))?;
    let choices = [("yes", (Mode::OptIn, "YES", "OPTIN")), ("no", (Mode::OptOut, "NO", "OPTOUT"))];
    let (needed, choice, name) = args::choose(args[2], &choices).ok_or(Error::SYNTAX)?;
    if mode != needed {
        return Err(format!(
            "ERR CLIENT CACHING {choice} is only valid when tracking is enabled in {name} mode."
        )
        .into());
    }
    call.session.caching_given = true;
    call.reply.ok();
    Ok(())
}

fn getredir(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.reply.integer(
        call.node
            .tracking
            .tracker(call.session.client.id)
            .map_or(-1, |tracker| tracker.redirect_id()),
    );
    Ok(())
}

fn trackinginfo(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let tracker = call.node.tracking.tracker(call.session.client.id);
    let is = |mode| call.session.tracking == Some(mode);
    let flags = [
        (if tracker.is_some() { "on" } else { "off" }, true),
        ("bcast", is(Mode::Broadcast)),
        ("optin", is(Mode::OptIn)),
        ("caching-yes", is(Mode::OptIn) && call.session.caching_given),
        ("optout", is(Mode::OptOut)),
        ("caching-no", is(Mode::OptOut) && call.session.caching_given),
        ("noloop", tracker.as_ref().is_some_and(|tracker| tracker.no_loop)),
        (
            "broken_redirect",
            tracker.iter().flat_map(|tracker| &tracker.redirect).any(|to| to.is_closed()),
        ),
    ];
    let flags: Vec<_> = flags.into_iter().filter_map(|(flag, on)| on.then_some(flag)).collect();
    call.reply.map(3);
    call.reply.bulk("flags");
    call.reply.set(flags.len());
    flags.iter().for_each(|flag| call.reply.bulk(flag));
    call.reply.bulk("redirect");
    getredir(call, args)?;
    call.reply.bulk("prefixes");
    call.reply.bulks(tracker.map(|tracker| tracker.prefixes).unwrap_or_default());
    Ok(())
}
