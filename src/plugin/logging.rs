//! Log lines in the form that Terraform files under `TF_LOG`.

use std::fmt::Debug;
use std::io::Write;

use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

/// Core drops a line of 64 KiB or more.
const LONGEST_FIELD: usize = 8 * 1024;

pub(super) fn start() {
    let setting = ["TF_LOG_PROVIDER", "TF_LOG"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|level| !level.is_empty()));
    // Terraform takes any other word, `JSON` among them, for its most verbose level.
    let level = setting.map_or(LevelFilter::OFF, |s| {
        s.parse().unwrap_or(LevelFilter::TRACE)
    });
    // Libraries' traces can hold packets, and so secrets.
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    tracing_subscriber::registry()
        .with(JsonLines.with_filter(ours))
        .init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}

struct JsonLines;

impl<S: Subscriber> Layer<S> for JsonLines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let level = event.metadata().level().as_str().to_lowercase();
        let mut line = Line(Map::from_iter([("@level".to_owned(), level.into())]));
        event.record(&mut line);
        // With stderr gone there is nobody left to tell.
        let _ = std::io::stderr().write_all(format!("{}\n", Value::Object(line.0)).as_bytes());
    }
}

struct Line(Map<String, Value>);

impl Visit for Line {
    fn record_str(&mut self, field: &Field, text: &str) {
        let name = match field.name() {
            "message" => "@message",
            other => other,
        };
        let text = &text[..text.floor_char_boundary(LONGEST_FIELD)];
        self.0.insert(name.to_owned(), text.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}
