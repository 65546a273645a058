//! What every request must pass before anything looks at what it asks.

use axum::http::{HeaderMap, HeaderName, StatusCode, Uri, header};
use subtle::ConstantTimeEq;

pub type Refusal = (StatusCode, &'static str);

/// The most bytes of a request's address and headers, and of its body.
pub const MAX_BYTES: usize = 32 << 10;
pub const TOO_LARGE: Refusal = (StatusCode::PAYLOAD_TOO_LARGE, "a request may have at most 32 KiB");

/// Gives the path without the token, which is its first part. That way the page's own scripts and
/// requests carry it too, and no cookie shows it to the other ports of this machine.
pub fn admit<'a>(uri: &'a Uri, headers: &HeaderMap, token: &str) -> Result<&'a str, Refusal> {
    let refuse = |cause| Err((StatusCode::FORBIDDEN, cause));
    let header = |name: HeaderName| headers.get(name).map(|it| it.to_str().unwrap_or(""));

    // A foreign page can point a name of its own at this address, but the browser then sends that.
    let host = header(header::HOST).unwrap_or("");
    let name = host.rsplit_once(':').map_or(host, |(name, _)| name);
    if !["127.0.0.1", "localhost"].contains(&name) {
        return refuse("the viewer answers only as 127.0.0.1 or localhost");
    }
    if header(header::ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
        return refuse("the viewer answers only its own page");
    }
    let path = uri.path().strip_prefix('/').unwrap_or("");
    let (given, path) = path.split_at(path.find('/').unwrap_or(path.len()));
    if !bool::from(given.as_bytes().ct_eq(token.as_bytes())) {
        return refuse("the token is wrong: open the address that the program gives now");
    }
    let headers = headers.iter().map(|(name, value)| name.as_str().len() + value.len());
    let head = uri.path_and_query().map_or(0, |it| it.as_str().len()) + headers.sum::<usize>();
    let body = header(header::CONTENT_LENGTH).map_or(0, |it| it.parse().unwrap_or(usize::MAX));
    if head.max(body) > MAX_BYTES { Err(TOO_LARGE) } else { Ok(path) }
}
