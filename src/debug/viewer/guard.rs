//! The access checks that every request must pass before it is routed.
//!
//! The *token* is a random secret in the URL that the program prints. It keeps other users of the
//! machine, and other web pages, out of the viewer.

use axum::http::{HeaderMap, HeaderName, StatusCode, Uri, header};
use subtle::ConstantTimeEq;

/// The status and the text of the response to a refused request.
pub type Refusal = (StatusCode, &'static str);

/// The most bytes in a request's URL and headers together, and also in its body. The page's own
/// requests are far smaller.
pub const MAX_BYTES: usize = 32 << 10;
pub const TOO_LARGE: Refusal = (StatusCode::PAYLOAD_TOO_LARGE, "a request may have at most 32 KiB");

/// Checks the host, the origin, the token and the size of a request. Returns the rest of the path
/// after the token.
///
/// The token is the first segment of the path, so the page's relative URLs carry it by themselves.
/// A cookie would not do, since a browser sends cookies to every port of a host.
pub fn admit<'a>(uri: &'a Uri, headers: &HeaderMap, token: &str) -> Result<&'a str, Refusal> {
    let refuse = |cause| Err((StatusCode::FORBIDDEN, cause));
    let header = |name: HeaderName| headers.get(name).map(|value| value.to_str().unwrap_or(""));

    // Against DNS rebinding: a foreign site can point its own name at 127.0.0.1, but the browser
    // then sends that name as the host.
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
    // Compare in constant time, so that the time taken does not reveal a prefix of the token.
    if !bool::from(given.as_bytes().ct_eq(token.as_bytes())) {
        return refuse("the token is wrong: open the address that the program gives now");
    }
    let lens = headers.iter().map(|(name, value)| name.as_str().len() + value.len());
    let head = uri.path_and_query().map_or(0, |url| url.as_str().len()) + lens.sum::<usize>();
    let body = header(header::CONTENT_LENGTH).map_or(0, |len| len.parse().unwrap_or(usize::MAX));
    if head.max(body) > MAX_BYTES { Err(TOO_LARGE) } else { Ok(path) }
}
