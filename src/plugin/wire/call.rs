//! What surrounds every call: its context, cancellation, and a panic turned into a diagnostic.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;

use super::proto;
use crate::plugin::{Context, Diagnostic};

pub(super) struct Answer<T> {
    /// `None` when the call failed.
    pub value: Option<T>,
    pub diagnostics: Vec<proto::Diagnostic>,
    pub private: Vec<u8>,
}

/// Lets `work` run to its end even after a stop, for it has something to record.
pub(super) async fn to_completion<T>(
    context: Context,
    work: impl AsyncFnOnce(&Context) -> Result<T, Diagnostic>,
) -> Answer<T> {
    let result = AssertUnwindSafe(work(&context)).catch_unwind().await;
    let result = result.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        Err(Diagnostic::error(
            "The provider hit a bug",
            format!(
                "{}\n\nPlease report it, with the log from a run under TF_LOG=debug.",
                text.unwrap_or("It panicked.")
            ),
        ))
    });
    let value = result.map_err(|error| context.report(error)).ok();
    let (diagnostics, private) = context.into_parts();
    Answer {
        value,
        diagnostics: diagnostics.into_iter().map(Into::into).collect(),
        private,
    }
}

/// Drops `work` on a stop, which is safe because it changes nothing.
pub(super) async fn until_stopped<T>(
    context: Context,
    work: impl AsyncFnOnce(&Context) -> Result<T, Diagnostic>,
) -> Answer<T> {
    to_completion(context, async |context| {
        let result = context.stop.run_until_cancelled(work(context)).await;
        result.unwrap_or_else(|| Err(Diagnostic::error("Interrupted", "Nothing was changed.")))
    })
    .await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_becomes_an_error_and_keeps_earlier_warnings() {
        let answer: Answer<()> = to_completion(Context::default(), async |context| {
            context.report(Diagnostic::warning("earlier", ""));
            panic!("index {} is out of range", 3)
        })
        .await;
        assert!(answer.value.is_none());
        assert_eq!(answer.diagnostics[0].summary, "earlier");
        assert_eq!(answer.diagnostics[1].severity(), proto::Severity::Error);
        assert!(
            answer.diagnostics[1]
                .detail
                .contains("index 3 is out of range")
        );
    }

    #[tokio::test]
    async fn a_stop_ends_a_read_that_would_never_return() {
        let context = Context::default();
        context.stop.cancel();
        let answer: Answer<()> =
            until_stopped(context, async |_| std::future::pending().await).await;
        assert_eq!(answer.diagnostics[0].summary, "Interrupted");
    }
}
