//! Labels and taints.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

use super::names::{checked_text, is_dns_name, is_word};

checked_text!(
    LabelKey,
    |key| match key.split_once('/') {
        Some((prefix, name)) => is_dns_name(prefix) && is_word(name, "-_.", 63),
        None => is_word(key, "-_.", 63),
    },
    "a label key: use an optional `dns.prefix/`, then up to 63 letters and digits with `-`, `_` or `.` between them"
);

checked_text!(
    LabelValue,
    |value| value.is_empty() || is_word(value, "-_.", 63),
    "a label value: use up to 63 letters and digits, with `-`, `_` or `.` between them"
);

impl LabelKey {
    /// A kubelet exits when asked to give itself any other label of Kubernetes' own domains.
    pub fn kubelet_may_set(key: &str) -> bool {
        let Some((domain, name)) = key.split_once('/') else {
            return true;
        };
        let within = |parent: &str| domain == parent || domain.ends_with(&format!(".{parent}"));
        match domain {
            "kubernetes.io" => ["hostname", "os", "arch"].contains(&name),
            "beta.kubernetes.io" => ["os", "arch", "instance-type"].contains(&name),
            "topology.kubernetes.io" | "failure-domain.beta.kubernetes.io" => {
                ["zone", "region"].contains(&name)
            }
            _ if within("node.kubernetes.io") || within("kubelet.kubernetes.io") => true,
            _ => !within("kubernetes.io") && !within("k8s.io"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Taint {
    pub key: String,
    #[serde(default)]
    pub value: String,
    pub effect: String,
}

impl Taint {
    /// A Node has at most one taint for each key and effect.
    pub fn slot(&self) -> String {
        format!("{}:{}", self.key, self.effect)
    }
}

impl FromStr for Taint {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (pair, effect) = text
            .rsplit_once(':')
            .filter(|(_, effect)| ["NoSchedule", "PreferNoSchedule", "NoExecute"].contains(effect))
            .ok_or_else(|| {
                format!(
                    "{text:?} is not a taint. Write `key[=value]:Effect`, where the effect is \
                     NoSchedule, PreferNoSchedule or NoExecute."
                )
            })?;
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        key.parse::<LabelKey>()?;
        value.parse::<LabelValue>()?;
        let [key, value, effect] = [key, value, effect].map(str::to_owned);
        Ok(Self { key, value, effect })
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(f, "{}{equals}{}:{}", self.key, self.value, self.effect)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kubelet_is_never_given_a_label_that_kills_it() {
        for key in [
            "tier",
            "example.com/tier",
            "node.kubernetes.io/x",
            "topology.kubernetes.io/zone",
            "notk8s.io/x",
        ] {
            assert!(LabelKey::kubelet_may_set(key), "{key}");
        }
        for key in [
            "node-role.kubernetes.io/gpu",
            "kubernetes.io/role",
            "a.k8s.io/x",
            "topology.kubernetes.io/rack",
        ] {
            assert!(!LabelKey::kubelet_may_set(key), "{key}");
        }
    }

    #[test]
    fn a_taint_needs_a_key_and_an_effect() {
        for text in ["nvidia.com/gpu=present:NoSchedule", "spot:NoExecute"] {
            assert_eq!(text.parse::<Taint>().unwrap().to_string(), text);
        }
        for text in [
            "gpu=yes",
            "gpu:noschedule",
            ":NoSchedule",
            "a=b c:NoSchedule",
        ] {
            assert!(text.parse::<Taint>().is_err(), "{text}");
        }
    }
}
