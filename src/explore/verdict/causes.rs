//! What each verdict says, and its fix.

use crate::audit::{Cause, Facts, Form};

pub const TEST_FAILURE: &str = "test-failure";

const CHECK_THE_ATTEMPT: &str = "Look at what the attempt answers, and treat an error as a refusal. \
    Do the work only if the lock was granted.";
const RELOAD_SCRIPTS: &str = "On NOSCRIPT, send the script whole, or load it and try again. \
    Redis forgets its scripts in a restart, a failover and SCRIPT FLUSH.";
const LOCK_THE_READ: &str =
    "Take one and the same lock before the read, on every path, and release it after the write.";

pub static REFUSED: Cause = Cause {
    message: |facts| {
        format!(
            "A client was refused the lock, and wrote {} all the same, as it does when it has the lock",
            facts.other_key
        )
    },
    fix: |_| CHECK_THE_ATTEMPT.into(),
};

pub static ERRORED: Cause = Cause {
    message: |facts| {
        format!(
            "A client's attempt failed with an error, and it wrote {} all the same, as it does when it has the lock",
            facts.other_key
        )
    },
    fix: |_| CHECK_THE_ATTEMPT.into(),
};

pub static UNNOTICED: Cause = Cause {
    message: |_| {
        "The test passed though this lock was never granted. Either the code does its work \
         without the lock, or no test looks at whether the work was done"
            .into()
    },
    fix: |_| "Do the work only if the lock was granted, and assert that it was done.".into(),
};

pub static TOLD: Cause = Cause {
    message: |facts| {
        format!(
            "The holder was answered that the lock was no longer its own, and went on to write {}",
            facts.other_key
        )
    },
    fix: |_| "Look at what each renewal answers, and stop the work at the first that fails.".into(),
};

pub static FREED: Cause = Cause {
    message: |_| {
        "A client that did not have the lock deleted it, which left its holder unprotected".into()
    },
    fix: check_the_owner,
};

pub static CHANGED: Cause = Cause {
    message: |_| "A client that did not have the lock changed it, while another held it".into(),
    fix: check_the_owner,
};

fn check_the_owner(_: &Facts) -> String {
    "Release or renew only a lock that was granted, and compare its token in the same step.".into()
}

pub static LEFT_AFTER_ERROR: Cause = Cause {
    message: |_| {
        "A command under the lock failed, and the holder then never released the lock".into()
    },
    fix: |_| {
        "Release in a finally block or a defer that starts right after the lock is taken.".into()
    },
};

pub static LEFT_WITHOUT_SCRIPT: Cause = Cause {
    message: |_| {
        "A script was answered NOSCRIPT, and the holder then never released the lock".into()
    },
    fix: |_| RELOAD_SCRIPTS.into(),
};

pub static NEEDS_SCRIPTS: Cause = Cause {
    message: |_| {
        "A script was answered NOSCRIPT and never sent again, and the command failed".into()
    },
    fix: |_| RELOAD_SCRIPTS.into(),
};

pub static REFUSED_BY_ITSELF: Cause = Cause {
    message: |_| {
        "The client sent its attempt again, was refused by the lock that bore its own token, and left that lock taken".into()
    },
    fix: |facts| match facts.form {
        Form::String => format!(
            "Take a refusal by your own token for success, or release with that token before giving up. \
             This answers the holder's token, or nil if it took the lock:\nSET {} <token> NX GET PX <lease ms>",
            facts.key
        ),
        _ => "After a retry that is refused, release with the same token.".into(),
    },
};

pub static ENTERED_TWICE: Cause = Cause {
    message: |_| {
        "The client sent its attempt again, which entered the lock a second time, and it released only once".into()
    },
    fix: |_| {
        "Do not resend a take that counts, or have the client keep the count and send it.".into()
    },
};

pub static LOST_UPDATE: Cause = Cause {
    message: |facts| {
        format!(
            "One client wrote {} between another's read and write, and its update was lost",
            facts.other_key
        )
    },
    fix: |_| LOCK_THE_READ.into(),
};

pub static NEEDS_ORDER: Cause = Cause {
    message: |facts| {
        format!(
            "The command fails when one client comes between another's read and write of {}, and passes \
             with the same delay after that write",
            facts.other_key
        )
    },
    fix: |_| LOCK_THE_READ.into(),
};

pub static DEADLOCK: Cause = Cause {
    message: |facts| {
        format!(
            "One client held this lock and another held {}, and each waited for the other's",
            facts.other_key
        )
    },
    fix: |_| "Take the two locks in one order everywhere.".into(),
};

pub static TAKEN_TWICE: Cause = Cause {
    message: |_| {
        "Two clients read the lock as free and both then took it, so both held it at once".into()
    },
    fix: |facts| format!("Check and take in one step:\nSET {} <token> NX PX <lease ms>", facts.key),
};

pub static HUNG: Cause = Cause {
    message: |_| {
        "The command hung after the mishap, and was ended. Either the code waits for ever, or the test \
         waits for work that the mishap kept from being done"
            .into()
    },
    fix: |_| "Give each wait a time-out.".into(),
};
