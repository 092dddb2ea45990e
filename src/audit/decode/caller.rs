//! From what a companion says of a command to its [`Caller`].

use crate::audit::event::{Caller, Code, Hasher, Method, ThreadId};
use crate::audit::recognize::{Stack, is_a_take, is_a_wrapper, is_test_file};
use crate::node::sender::Sender;

/// For one connection.
#[derive(Default)]
pub struct CallerDecoder {
    /// The thread of the latest stack, if that was of a set-up. A tear-down's loop over many keys
    /// is sampled only at first.
    setting_up: Option<ThreadId>,
}

impl CallerDecoder {
    #[cold]
    pub fn decode(&mut self, sender: &Sender, hasher: Hasher) -> Caller {
        let thread = hasher.thread(&sender.thread);
        if sender.code == Code::Unknown {
            let is_setup = thread.is_some() && thread == self.setting_up;
            let code = if is_setup { Code::Setup } else { Code::Unknown };
            return Caller { thread, code, ..Caller::default() };
        }
        self.setting_up = thread.filter(|_| sender.code == Code::Setup);
        let stack = Stack::of(&sender.methods);
        let code = match sender.code {
            Code::Application if stack.is_a_tests_helper() => Code::Test,
            code => code,
        };
        let call = hasher.call(&sender.thread, &sender.call).filter(|_| code == Code::Application);
        let method = stack.method();
        Caller {
            thread,
            call,
            code,
            method,
            is_in_test_file: is_test_file(&sender.file),
            is_tests_own_take: (method != Method::Other && code == Code::Test)
                || is_a_take(&sender.called),
            wraps_tests_work: is_a_wrapper(&sender.called),
            renews: stack.renews(),
            is_plain_delete: code == Code::Test && stack.is_plain_delete(),
        }
    }
}
