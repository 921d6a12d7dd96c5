//! Drift that no other attribute would show.

use super::changes::fingerprint;
use crate::node::facts::{Activity, Api, Facts};
use crate::node::marker::Phase;

pub const RUNNING: &str = "running";
pub const UNMANAGED: &str = "unmanaged";

/// The distribution renews certificates at any start within 120 days of their end.
pub const WARN_WITHIN_DAYS: i64 = 90;
pub const RENEW_WITHIN_DAYS: i64 = 30;

/// Anything but `RUNNING` is mended by an update.
pub fn status(facts: &Facts) -> &'static str {
    let Some(marker) = &facts.marker else {
        return UNMANAGED;
    };
    let config = &facts.config;
    let token = facts.configured_token();
    let on_disk = fingerprint(
        marker.role,
        &config.flags.settings(),
        token.as_ref(),
        config.registries.as_ref(),
    );
    let wrong_token = token
        .zip(facts.token.as_ref())
        .is_some_and(|(a, b)| !a.same_password(b));
    let wrong_name = config
        .flags
        .get("node-name")
        .unwrap_or(&facts.machine.hostname)
        .to_lowercase()
        != marker.node_name;
    let swapped = facts
        .running_release()
        .is_some_and(|running| facts.program.as_ref() != Some(running));
    let findings = [
        (marker.phase == Phase::Leaving, "half removed"),
        (
            facts.program.is_none() || facts.unit != Some(marker.role),
            "incomplete",
        ),
        (
            marker
                .ca_hash
                .as_ref()
                .zip(facts.ca_hash.as_ref())
                .is_some_and(|(a, b)| a != b),
            "in another cluster",
        ),
        (facts.service.activity == Activity::Stopped, "stopped"),
        (
            facts.service.activity == Activity::Starting,
            "failing to start",
        ),
        (matches!(facts.api, Api::NoNode), "not registered"),
        (marker.phase == Phase::Changing, "incomplete"),
        (
            marker.running != Some(on_disk)
                || wrong_token
                || wrong_name
                || swapped
                || config.unreadable.is_some(),
            "files changed",
        ),
        (!facts.service.enabled, "disabled"),
        (
            facts
                .certificate_days_left
                .is_some_and(|days| days < RENEW_WITHIN_DAYS),
            "certificates expiring",
        ),
    ];
    findings
        .iter()
        .find(|(found, _)| *found)
        .map_or(RUNNING, |(_, status)| status)
}
