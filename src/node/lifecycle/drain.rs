//! Moving a node's pods away, as far as their disruption budgets allow.

use tokio::time::{Instant, sleep};

use super::run::{PAUSE, Run};
use crate::node::decide::leaving::pods_can_move;
use crate::node::distribution::Role;
use crate::node::error::{Error, Result};
use crate::node::facts::Facts;
use crate::node::hosts::Request;
use crate::node::marker::Marker;
use crate::node::settings::{OnDrainTimeout, Span};

impl Run<'_> {
    pub async fn drain_for_upgrade(&self, facts: &Facts, marker: &mut Marker) -> Result<()> {
        if self.node.role == Role::Agent && self.node.cluster.servers.is_empty() {
            return self.undrained("`join` lists no `servers` to drain it through.".into());
        }
        let was_cordoned = facts.node().is_some_and(|node| node.cordoned);
        marker.drained |= !was_cordoned;
        self.mark(marker).await?;
        let drained = self.drain(&marker.node_name, false).await;
        if drained.is_err() {
            self.uncordon_unless(was_cordoned, &marker.node_name).await;
        }
        drained
    }

    /// After a failure, which is the one to report.
    pub async fn uncordon_unless(&self, was_cordoned: bool, name: &str) {
        if !was_cordoned {
            let _ = self.ask_once(Request::Uncordon(name)).await;
        }
    }

    pub async fn drain(&self, name: &str, leaving: bool) -> Result<()> {
        let drain = self.node.drain;
        let began = Instant::now();
        self.log("about to drain the node");
        loop {
            let Err(error) = self
                .ask_once(Request::Drain {
                    node: name,
                    leaving,
                })
                .await
            else {
                return Ok(());
            };
            let stuck = match self.view_once().await {
                Ok(view) => view.node(name).is_none() || !pods_can_move(&view, name),
                // A server that has lost its quorum to the others' leaving has nobody to hand over to.
                Err(_) => self.node.role == Role::Server,
            };
            if stuck && drain.on_timeout == OnDrainTimeout::Continue {
                return Ok(());
            }
            if began.elapsed() >= drain.timeout {
                return self.undrained(format!(
                    "After {}, pods remain:\n\n{}",
                    Span(drain.timeout),
                    error.cause
                ));
            }
            sleep(PAUSE).await;
        }
    }

    /// A warning or an error, as `on_drain_timeout` says.
    pub fn undrained(&self, cause: String) -> Result<()> {
        let problem = Error::new("The node was not drained", cause);
        match self.node.drain.on_timeout {
            OnDrainTimeout::Continue => {
                self.warn(problem.cure(
                    "It went ahead anyway. Set on_drain_timeout = \"fail\" to stop instead.",
                ));
                Ok(())
            }
            OnDrainTimeout::Fail => Err(problem.cure(
                "Let the pods move, as by relaxing their PodDisruptionBudget. Or apply a longer \
                 `drain_timeout`, or on_drain_timeout = \"continue\", and try again.",
            )),
        }
    }
}
