//! When a started service counts as up, and when it never will.

use crate::node::facts::{Activity, Api, Facts};
use crate::node::settings::Release;
use crate::node::view::Health;

/// What is still missing. A Node's status can date from before the restart, so its kubelet must
/// also have been heard from `since` then.
pub fn missing(
    facts: &Facts,
    release: &Release,
    since: u64,
    needs_network: bool,
) -> Option<String> {
    let node = match (&facts.api, facts.service.activity) {
        (_, Activity::Stopped) => return Some("the service has stopped".into()),
        (_, Activity::Starting) => return Some("the service has not become active".into()),
        (Api::Silent, _) => return Some("the API does not answer".into()),
        (Api::NoNode, _) => return Some("its Node is not registered".into()),
        (Api::Node(node), _) => node,
    };
    let reason = match node.health {
        _ if node.heartbeat.is_none_or(|heard| heard < since) => {
            "its kubelet has not been heard from"
        }
        _ if node.release.as_ref() != Some(release) => {
            return Some(format!("its Node does not report {release}"));
        }
        Health::Ready => return None,
        Health::NoNetwork if !needs_network => return None,
        Health::NoNetwork => "its Node is not Ready, for want of a pod network",
        Health::NotReady | Health::Dead => "its Node is not Ready",
    };
    Some(reason.into())
}

/// Fragments of the journal that a service repeats for ever, each with its cure.
const DEAD_ENDS: [(&str, &str); 10] = [
    (
        "not authorized",
        "The cluster refuses the token. Correct `token`.",
    ),
    (
        "token CA hash does not match",
        "The token is from another cluster. Correct `token`, or the URL in `join`.",
    ),
    (
        "encrypted with different token",
        "The data was written under another token. Set `token` to that one.",
    ),
    (
        "flag provided but not defined",
        "A key in `config` is not a flag for this role. Remove it.",
    ),
    (
        "critical configuration value mismatch",
        "A cluster-wide setting differs from the other servers'. Make them equal.",
    ),
    (
        "Node password rejected",
        "Another machine has used this node name. Set `node_name`, or delete the old Node.",
    ),
    (
        "duplicate node name found",
        "An etcd member has this node name. Set `node_name`, or delete the old Node.",
    ),
    (
        "not a member of the etcd cluster",
        "The server's address has changed. Give it its old one, or replace it.",
    ),
    (
        "failed to find memory cgroup",
        "Enable the memory cgroup on the kernel's command line, and reboot.",
    ),
    (
        "Failed with result",
        "The service keeps exiting. Correct what the journal names, which is most often a key in `config`.",
    ),
];

/// The cure, once the journal shows that waiting is useless. Once may be a passing race.
pub fn dead_end(journal: &str) -> Option<&'static str> {
    let repeats = |fragment: &str| match fragment {
        "Failed with result" => journal.matches(fragment).count() >= 4,
        _ => journal.matches(fragment).count() >= 2,
    };
    DEAD_ENDS
        .iter()
        .find(|(fragment, _)| repeats(fragment))
        .map(|(_, cure)| *cure)
}
