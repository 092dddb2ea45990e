//! Why a rule was refused, in Redis's words.

use crate::command::error::cut;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("Syntax error")]
    Syntax,
    #[error("Unknown command or category name in ACL")]
    UnknownName,
    #[error("Allowing first-arg of a subcommand is not supported")]
    ArgumentOfSubcommand,
    #[error(
        "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not \
         have any effect. Try 'resetkeys' to start with an empty list of patterns"
    )]
    KeyAfterAll,
    #[error(
        "Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does \
         not have any effect. Try 'resetchannels' to start with an empty list of channels"
    )]
    ChannelAfterAll,
    #[error("The password you are trying to remove from the user does not exist")]
    NoSuchPassword,
    #[error(
        "The password hash must be exactly 64 characters and contain only lowercase hexadecimal \
         characters"
    )]
    BadHash,
    #[error("Unmatched parenthesis in selector definition")]
    OpenSelector,
    #[error("lockyard keeps at most {0} command rules in a selector")]
    TooManyRules(usize),
}

#[derive(Debug)]
pub struct RuleError {
    /// It may be a password, so only the client that sent it may see it.
    pub rule: Vec<u8>,
    pub cause: Cause,
}

impl RuleError {
    /// For `ACL SETUSER`.
    pub fn reply(&self) -> Vec<u8> {
        let (before, after) = match self.cause {
            Cause::OpenSelector => {
                ("ERR Unmatched parenthesis in acl selector starting at '", "'.".into())
            }
            cause => ("ERR Error in ACL SETUSER modifier '", format!("': {cause}")),
        };
        [before.as_bytes(), cut(&self.rule, usize::MAX), after.as_bytes()].concat()
    }

    /// For a log. Only a rule about a command is repeated.
    pub fn without_secrets(&self) -> String {
        match self.cause {
            Cause::UnknownName if !self.rule.starts_with(b"(") => {
                let rule = crate::config::quoted(&self.rule);
                format!("Error in applying operation {rule}: {}", self.cause)
            }
            cause => cause.to_string(),
        }
    }
}
