//! The `YARD.*` commands: their words in, their replies out. The table has checked their arity.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use super::fault_rule::{self, FaultRule};
use super::nodes::NodeAction;
use super::state::Yard;
use crate::command::{Error, args, table};
use crate::node::control::{
    Control, ControlRequest, Moment, Pending, RequestInfo, Resolution, StagedRequest,
};
use crate::resp::{OwnedArgs, Reply};

impl Control for Yard {
    fn execute(self: Arc<Self>, request: ControlRequest) -> Pending {
        Box::pin(async move { Resolution::Answer(self.answer(&request).await) })
    }

    fn intercept(self: Arc<Self>, moment: Moment, request: &RequestInfo<'_>) -> Option<Pending> {
        self.apply_faults(moment, request)
    }

    fn stage(self: Arc<Self>, moment: Moment, request: &StagedRequest<'_>) -> Option<Pending> {
        self.shared.interceptor.get()?.intercept(&self, moment, request)
    }

    fn shut_down(&self) {
        self.stopping.cancel();
        if let Some(yard) = self.this.upgrade() {
            tokio::spawn(async move { yard.close().await });
        }
    }
}

impl Yard {
    async fn answer(&self, request: &ControlRequest) -> Vec<u8> {
        let mut reply = Reply::new(request.protocol);
        match self.carry_out(request, &mut reply).await {
            Ok(()) if reply.len() == 0 => reply.ok(),
            Ok(()) => {}
            Err(error) => reply.error(error),
        }
        reply.bytes().to_vec()
    }

    /// Writes nothing where the answer is `OK`.
    async fn carry_out(&self, request: &ControlRequest, reply: &mut Reply) -> Result<(), Error> {
        let words = request.args.args();
        let id = || fault_rule::whole(words[2], "a rule's id", i64::MAX).map(|id| id as u64);
        let on_node = async |action| {
            self.act_on_node(
                action,
                fault_rule::node_number(words[2], self.nodes.len())?,
                &request.host,
            )
            .await
        };
        let name = table::resolve(&words)?.name;
        match name {
            "yard.clock|freeze" => self.set_frozen(true).await?,
            "yard.clock|resume" => self.set_frozen(false).await?,
            "yard.clock|advance" => {
                self.advance(self.node_option(&words[3..])?, fault_rule::milliseconds(words[2])?)
                    .await?
            }
            "yard.expire" => {
                let (field, rest) = match &words[2..] {
                    [option, field, rest @ ..] if args::is(option, "field") => (Some(*field), rest),
                    rest => (None, rest),
                };
                let (node, key) = (self.node_option(rest)?, OwnedArgs::new(&words[1..2]));
                reply.integer(self.end_leases(node, request.db, &key, field).await?.into());
            }
            "yard.fault|add" => reply
                .integer(self.faults.add(FaultRule::parse(&words[2..], self.nodes.len())?)? as i64),
            "yard.fault|wait" => {
                let patience = Duration::from_millis(fault_rule::milliseconds(words[3])? as u64);
                reply.integer(self.faults.wait(id()?, patience).await?.into());
            }
            "yard.fault|resume" => self.faults.resume(id()?)?,
            "yard.fault|del" => self.faults.remove(id()?)?,
            "yard.fault|list" => self.list_faults(reply),
            "yard.node|kill" => on_node(NodeAction::Kill).await?,
            "yard.node|start" => on_node(NodeAction::Start).await?,
            "yard.node|pause" => on_node(NodeAction::Pause).await?,
            "yard.node|resume" => on_node(NodeAction::Resume).await?,
            "yard.node|lag" => on_node(NodeAction::Lag).await?,
            "yard.node|failover" => on_node(NodeAction::Failover).await?,
            "yard.node|list" => self.list_nodes(&request.host, reply),
            "yard.reset" if words.len() > 2 => return Err(Error::arity(name)),
            "yard.reset" => self.reset(words.get(1).copied()).await?,
            "yard.new" => reply
                .bulks(spell(&request.host, &self.shared.open_private(words[1])?.node_addresses())),
            "yard.drop" => {
                let explains = match &words[2..] {
                    [] => false,
                    [option] if args::is(option, "explain") => true,
                    _ => return Err(Error::arity(name)),
                };
                let yard = self.shared.take_private(words[1])?;
                let failure = if explains { yard.explain_at_close().await } else { None };
                failure.into_iter().for_each(|text| reply.bulk(text));
                yard.close().await;
            }
            "yard.join" => reply.bulk(self.shared.join(words[1], words[2])?.endpoints_json()?),
            "yard.addresses" => self.list_addresses(&request.host, reply),
            _ => self.ask_auditor(name, &words, reply).await?,
        }
        Ok(())
    }

    fn node_option(&self, words: &[&[u8]]) -> Result<Option<usize>, Error> {
        match words {
            [] => Ok(None),
            [option, number] if args::is(option, "node") => {
                fault_rule::node_number(number, self.nodes.len()).map(Some)
            }
            [option, _, word, ..] if args::is(option, "node") => {
                Err(fault_rule::unexpected(word, "no more words"))
            }
            [word, ..] => Err(fault_rule::unexpected(word, "NODE and a number")),
        }
    }

    fn list_faults(&self, reply: &mut Reply) {
        let rules = self.faults.list();
        reply.array(rules.len());
        for rule in rules {
            reply.map(3);
            reply.bulk("id");
            reply.integer(rule.id as i64);
            ["rule", &rule.text, "hits"].iter().for_each(|text| reply.bulk(text));
            reply.integer(rule.hits as i64);
        }
    }

    fn list_nodes(&self, host: &str, reply: &mut Reply) {
        let addresses = spell(host, &self.node_addresses());
        reply.array(self.nodes.len());
        for number in 0..self.nodes.len() {
            reply.map(3);
            reply.bulk("node");
            reply.count(number);
            reply.bulk("address");
            reply.bulk_or_null(addresses.get(number));
            ["state", self.node_state(number)].iter().for_each(|text| reply.bulk(text));
        }
    }

    fn list_addresses(&self, host: &str, reply: &mut Reply) {
        reply.map(3);
        reply.bulk("nodes");
        reply.bulks(spell(host, &self.node_addresses()));
        reply.bulk("sentinels");
        reply.bulks(spell(host, &self.addresses.sentinels));
        reply.bulk("control");
        reply.bulk_or_null(spell(host, self.addresses.control.as_slice()).pop());
    }
}

/// On the host that the client dialled, which is one that it can reach.
fn spell(host: &str, addresses: &[SocketAddr]) -> Vec<String> {
    let on_host = |address: &SocketAddr| {
        SocketAddr::new(host.parse().unwrap_or(address.ip()), address.port())
    };
    addresses.iter().map(|address| on_host(address).to_string()).collect()
}
