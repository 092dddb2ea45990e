//! `ACL`: a node's users.

use std::path::PathBuf;
use std::sync::Arc;

use ring::rand::{SecureRandom, SystemRandom};

use crate::command::acl::{self, RuleError, RuleReader};
use crate::command::dispatch::permission;
use crate::command::handlers::prelude::*;
use crate::command::table::{self, resolve};
use crate::node::acl::{DEFAULT_USER, Selector, User};
use crate::resp::Reply;

const ADMIN: Flags = Flags::ADMIN.union(Flags::NOSCRIPT);
/// With every shard held, no script or transaction is half way through.
const CHANGE: Flags = ADMIN.union(Flags::ALL_SHARDS);
const LOG_ENTRIES_BY_DEFAULT: usize = 10;
const PASSWORD_BITS_BY_DEFAULT: i64 = 256;
const PASSWORD_BITS_MAX: i64 = 4096;

const fn row(name: &'static str, arity: i32, flags: Flags, handler: Handler) -> Command {
    Command::new(name, arity, flags, Keys::NONE, handler)
}

register!(Group::Server, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::parent("acl", "Manages users."),
    row("acl|setuser", -3, CHANGE, set_user)
        .doc("username [rule ...]", "Makes or changes a user, by all of the rules or none."),
    row("acl|getuser", 3, ADMIN, get_user).doc("username", "Describes a user."),
    row("acl|deluser", -3, CHANGE, delete_users)
        .doc("username [username ...]", "Deletes users, and closes their connections."),
    row("acl|users", 2, ADMIN, users).doc("", "Names the users."),
    row("acl|list", 2, ADMIN, list).doc("", "Gives each user as a line of an ACL file."),
    row("acl|whoami", 2, Flags::NOSCRIPT, whoami).doc("", "Answers the connection's user."),
    row("acl|cat", -2, Flags::NOSCRIPT, categories)
        .doc("[category]", "Names the categories, or the commands in one."),
    row("acl|dryrun", -4, ADMIN, dry_run)
        .doc("username command [arg ...]", "Tells whether a user may send a request."),
    row("acl|log", -2, ADMIN, log).doc("[count | RESET]", "Answers what was denied lately."),
    row("acl|genpass", -2, Flags::NOSCRIPT, generate_password)
        .doc("[bits]", "Answers a random password."),
    row("acl|load", 2, CHANGE, load).doc("", "Replaces the users with those in `aclfile`."),
    row("acl|save", 2, ADMIN, save).doc("", "Writes the users to `aclfile`."),
    help_row("acl|help"),
];

fn set_user(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (name, reader) = (args[2], RuleReader::new(&call.session.config));
    if !acl::is_plain_word(name) {
        return Err(Error::new("ERR Usernames can't contain spaces or null characters"));
    }
    let changed = call.node.change_users(|users| {
        let user = users.get(name).map_or_else(|| reader.new_user(name), |user| User::clone(user));
        let user = reader.apply(user, &args[3..])?;
        users.insert(user.name.clone(), Arc::new(user));
        Ok(())
    });
    changed.map_err(|error: RuleError| error.reply())?;
    call.reply.ok();
    Ok(())
}

fn get_user(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let reply = &mut *call.reply;
    let Some(user) = call.node.users.get(args[2]) else {
        reply.null();
        return Ok(());
    };
    let flags = user.flags();
    reply.map(6);
    reply.bulk("flags");
    reply.set(flags.len());
    flags.iter().for_each(|flag| reply.bulk(flag));
    reply.bulk("passwords");
    reply.bulks(&user.password_hashes);
    write_three_fields(&user.root, reply);
    reply.bulk("selectors");
    reply.array(user.selectors.len());
    for selector in &user.selectors {
        reply.map(3);
        write_three_fields(selector, reply);
    }
    Ok(())
}

fn write_three_fields(selector: &Selector, reply: &mut Reply) {
    for (name, rules) in [
        ("commands", selector.command_rules()),
        ("keys", selector.key_rules()),
        ("channels", selector.channel_rules()),
    ] {
        reply.bulk(name);
        reply.bulk(rules);
    }
}

fn delete_users(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let names = &args[2..];
    if names.contains(&DEFAULT_USER) {
        return Err(Error::new("ERR The 'default' user cannot be removed"));
    }
    let deleted =
        call.node.change_users(|users| names.iter().filter_map(|name| users.remove(*name)).count());
    call.reply.count(deleted);
    Ok(())
}

fn users(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.reply.bulks(call.node.users.all().iter().map(|user| &user.name));
    Ok(())
}

fn list(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.reply.bulks(call.node.users.all().iter().map(|user| user.line()));
    Ok(())
}

fn whoami(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.reply.bulk(call.session.client.user_name());
    Ok(())
}

fn categories(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    match args[2..] {
        [] => call.reply.bulks(Categories::all().names().collect::<Vec<_>>()),
        [name] => {
            let category = Categories::named(name)
                .ok_or_else(|| Error::quoting("ERR Unknown category '", name, "'"))?;
            let rows = table::all_rows().filter(|row| row.categories().contains(category));
            call.reply.bulks(rows.map(|row| row.name).collect::<Vec<_>>());
        }
        _ => return Err(Error::subcommand_syntax(args)),
    }
    Ok(())
}

fn dry_run(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let user = call.node.users.get(args[2]);
    let user = user.ok_or_else(|| Error::quoting("ERR User '", args[2], "' not found"))?;
    let request = &args[3..];
    let row =
        resolve(request).map_err(|_| Error::quoting("ERR Command '", args[3], "' not found"))?;
    if !row.takes(request.len()) {
        return Err(Error::arity(row.name));
    }
    match permission::denial(&user, row, request) {
        Some(denial) => call.reply.bulk(denial.explain(&user, row, request)),
        None => call.reply.ok(),
    }
    Ok(())
}

fn log(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let count = match args[2..] {
        [] => LOG_ENTRIES_BY_DEFAULT,
        [word] if args::is(word, "reset") => {
            call.node.denials.clear();
            call.reply.ok();
            return Ok(());
        }
        [count] => args::integer(count)?.try_into().unwrap_or(0),
        _ => return Err(Error::subcommand_syntax(args)),
    };
    let (entries, reply) = (call.node.denials.newest(count), &mut *call.reply);
    reply.array(entries.len());
    for entry in entries {
        let attempt = &entry.attempt;
        reply.map(10);
        reply.bulk("count");
        reply.count(entry.count);
        for (name, text) in [
            ("reason", attempt.reason.names().0.as_bytes()),
            ("context", attempt.context.as_bytes()),
            ("object", &attempt.object),
            ("username", &attempt.user),
        ] {
            reply.bulk(name);
            reply.bulk(text);
        }
        reply.bulk("age-seconds");
        reply.double((call.keys.now.ms - entry.updated_ms).max(0) as f64 / 1000.0);
        reply.bulk("client-info");
        reply.bulk(&entry.client);
        for (name, number) in [
            ("entry-id", entry.id as i64),
            ("timestamp-created", entry.created_ms),
            ("timestamp-last-updated", entry.updated_ms),
        ] {
            reply.bulk(name);
            reply.integer(number);
        }
    }
    Ok(())
}

fn generate_password(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let bits = match args[2..] {
        [] => PASSWORD_BITS_BY_DEFAULT,
        [bits] => args::integer(bits)?,
        _ => return Err(Error::subcommand_syntax(args)),
    };
    if !(1..=PASSWORD_BITS_MAX).contains(&bits) {
        let rule = "must be the number of bits for the output password, a positive number up to";
        return Err(format!("ERR ACL GENPASS argument {rule} {PASSWORD_BITS_MAX}").into());
    }
    let mut bytes = vec![0; (bits as usize).div_ceil(8)];
    (SystemRandom::new().fill(&mut bytes))
        .map_err(|_| Error::new("ERR the system gave no random numbers"))?;
    call.reply.bulk(&hex::encode(bytes)[..(bits as usize).div_ceil(4)]);
    Ok(())
}

fn configured_file(call: &Call) -> Result<PathBuf, Error> {
    call.session.config.acl.file.clone().ok_or(Error::new(
        "ERR This Redis instance is not configured to use an ACL file. You may want to specify \
         users via the ACL SETUSER command and then issue a CONFIG REWRITE (assuming you have a \
         Redis configuration file set) in order to store users in the Redis configuration.",
    ))
}

fn load(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    let loaded =
        acl::read_file(&call.session.config, &configured_file(call)?).map_err(|reason| {
            let outcome = "no change to the previously active ACL rules was performed";
            format!("ERR {reason} WARNING: ACL errors detected, {outcome}")
        })?;
    call.node.change_users(|users| *users = loaded);
    call.reply.ok();
    Ok(())
}

fn save(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    let path = call.session.config.in_directory(&configured_file(call)?);
    acl::write_file(&path, &call.node.users.all())
        .map_err(|error| format!("ERR There was an error trying to save the ACLs: {error}"))?;
    call.reply.ok();
    Ok(())
}
