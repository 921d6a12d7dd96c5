//! From a release channel to the tag that it points at today.

use std::time::Duration;

use reqwest::header::LOCATION;
use reqwest::redirect::Policy;
use url::Url;

use super::remote::http_client;
use super::settings::Release;

const MOST_REDIRECTS: usize = 5;
const ATTEMPTS: u64 = 3;

async fn redirect(client: &reqwest::Client, url: &Url) -> Result<Url, String> {
    let mut attempt = 1;
    let response = loop {
        match client.get(url.clone()).send().await {
            Ok(response) if !response.status().is_server_error() || attempt == ATTEMPTS => {
                break response;
            }
            Err(error) if attempt == ATTEMPTS => {
                return Err(format!("it cannot be reached ({})", error.without_url()));
            }
            _ => tokio::time::sleep(Duration::from_secs(attempt)).await,
        }
        attempt += 1;
    };
    let location = response
        .headers()
        .get(LOCATION)
        .and_then(|value| value.to_str().ok());
    let target = location.and_then(|location| url.join(location).ok());
    target.ok_or_else(|| {
        format!(
            "it answers {}, and no redirect to a release",
            response.status()
        )
    })
}

/// The channel redirects to the release's page, whose URL ends in the tag. That page is not fetched.
pub async fn resolve(
    channel_url: &str,
    channel: &str,
    proxy: Option<&str>,
) -> Result<Release, String> {
    let client = http_client(proxy).and_then(|builder| builder.redirect(Policy::none()).build());
    let client = client.map_err(|error| error.to_string())?;
    let url = Url::parse(&format!("{}/{channel}", channel_url.trim_end_matches('/')));
    let mut url = url.map_err(|error| error.to_string())?;
    for _ in 0..MOST_REDIRECTS {
        url = redirect(&client, &url).await?;
        let last = url.path().rsplit('/').next().unwrap_or_default();
        if let Ok(release) = last.replace("%2B", "+").replace("%2b", "+").parse() {
            return Ok(release);
        }
    }
    Err("its redirects lead to no release".into())
}
