//! The `timeouts` attribute.

use std::time::Duration;

use crate::node::settings::Span;
use crate::plugin::{Object, Parsed};

const DEFAULT: Duration = Duration::from_secs(600);

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Create,
    Update,
    Delete,
}

#[derive(Object, Clone, Default)]
pub(super) struct Timeouts {
    /// The limit on each step of a create. Default: `"10m"`.
    create: Option<Parsed<Span>>,
    /// The limit on each step of an update. Default: `"10m"`.
    update: Option<Parsed<Span>>,
    /// The limit on each step of a destroy. Default: `"10m"`.
    delete: Option<Parsed<Span>>,
}

impl Operation {
    pub fn limit(self, timeouts: Option<&Timeouts>) -> Duration {
        let given = timeouts.and_then(|timeouts| match self {
            Self::Create => timeouts.create.as_ref(),
            Self::Update => timeouts.update.as_ref(),
            Self::Delete => timeouts.delete.as_ref(),
        });
        given.map_or(DEFAULT, |span| span.0)
    }
}
