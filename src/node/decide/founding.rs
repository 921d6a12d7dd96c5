//! Never a second cluster: whether a server without data joins, founds or waits.

use super::{Live, Peer};
use crate::node::distribution::Role;
use crate::node::error::{Error, Result};
use crate::node::facts::{Datastore, Facts};

use crate::node::settings::OnExisting;
use crate::node::wishes::Wishes;

#[derive(Debug)]
pub enum Entry {
    Join(Box<Live>),
    Found,
    /// It may clear up. This is the error if it does not.
    Wait(Error),
}

fn is_marked(facts: &Facts, cluster: &str) -> bool {
    facts
        .marker
        .as_ref()
        .is_some_and(|m| m.cluster == cluster && m.role == Role::Server)
}

/// The live server to join, if there is one. All that qualify must be one cluster.
pub fn cluster_to_join(wishes: &Wishes, peers: &[Peer]) -> Result<Option<Live>> {
    let live: Vec<Live> = peers
        .iter()
        .filter_map(Peer::live)
        .filter(|p| !p.facts.is_leaving())
        .collect();
    let marked = |peer: &&Live| is_marked(&peer.facts, &wishes.node.cluster.name);
    let adoptable =
        |peer: &&Live| peer.facts.marker.is_none() && wishes.on_existing == OnExisting::Adopt;
    let candidates: Vec<&Live> = live
        .iter()
        .filter(marked)
        .chain(live.iter().filter(adoptable))
        .collect();
    let Some(first) = candidates.first() else {
        return Ok(None);
    };
    match candidates
        .iter()
        .find(|other| other.facts.ca_hash != first.facts.ca_hash)
    {
        Some(other) => Err(two_clusters(
            &first.target.address.to_string(),
            &other.target.address.to_string(),
        )),
        None => Ok(Some((*first).clone())),
    }
}

pub fn two_clusters(one: &str, other: &str) -> Error {
    Error::new(
        "The servers are two clusters",
        format!("{one} and {other} have different certificate authorities, so they do not share their data."),
    )
    .cure("Decide which one to keep, uninstall the other, and apply again.")
    .about("servers")
}

pub fn entry(wishes: &Wishes, peers: &[Peer]) -> Result<Entry> {
    if let Some(live) = cluster_to_join(wishes, peers)? {
        if live.facts.datastore != Some(Datastore::Sqlite) {
            return Ok(Entry::Join(live.into()));
        }
        let cause = format!(
            "{} runs on SQLite, which admits no second server.",
            live.target.address
        );
        let cure =
            "List all the servers in its `servers` too. It then moves its data to embedded etcd.";
        return Ok(Entry::Wait(
            Error::new("Cannot join", cause).cure(cure).about("servers"),
        ));
    }
    let mut entry = Entry::Found;
    for Peer { target, facts } in peers {
        let host = &target.address;
        let wait = |cause: String| {
            let cure = "Bring it back, or take it out of `servers` if it is gone for good.";
            let cause = format!("{cause}\n\nFounding now could make a second cluster.");
            Error::new("Cannot tell whether the cluster exists", cause)
                .cure(cure)
                .about("servers")
        };
        let facts = match facts {
            Ok(facts) if facts.holds_cluster() => facts,
            Ok(_) => continue,
            Err(error) => {
                entry = Entry::Wait(
                    wait(format!("{host} could not be examined: {}", error.cause))
                        .of_kind(error.kind),
                );
                continue;
            }
        };
        let unmarked = facts.marker.is_none();
        if unmarked && wishes.on_existing == OnExisting::Fail {
            let cause = format!("{host} runs a cluster that this provider did not make.");
            return Err(Error::new("Another cluster is among the servers", cause)
                .cure("Set on_existing = \"adopt\" to join it, or \"reclaim\" to uninstall it and start anew.")
                .about("on_existing"));
        }
        if is_marked(facts, &wishes.node.cluster.name)
            || (unmarked && wishes.on_existing == OnExisting::Adopt)
        {
            entry = Entry::Wait(wait(format!(
                "{host} holds this cluster's data, but its API does not answer."
            )));
        }
    }
    Ok(entry)
}

pub fn founded_twice(cluster: &str, first_host: &str) -> Error {
    Error::new(
        "The cluster would be founded twice",
        format!("{first_host} has just founded {cluster:?}, and is not in this resource's `servers`."),
    )
    .cure("Give every server the same full list in `servers`, or give separate clusters separate names.")
    .about("servers")
}

pub fn cluster_is_missing(cluster: &str) -> Error {
    let cause = format!(
        "This server belongs to {cluster:?}, but neither it nor any of `servers` holds that cluster's data."
    );
    Error::new("The cluster cannot be found", cause)
        .cure("List a server that has it in `servers`. To found an empty cluster instead, apply with -replace.")
        .about("servers")
}
