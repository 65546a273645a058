//! Serves the viewer and its data, read-only and to this machine alone.

mod api;
mod worlds;

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::{Path, Query, Request, State};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use self::api::{Api, Parameters};
use super::{STACK_BYTES, Source, explained};

macro_rules! assets {
    ($($name:literal)*) => { [$((concat!("/", $name), include_str!(concat!("assets/", $name)))),*] };
}

const ASSETS: [(&str, &str); 9] = assets!("style.css" "main.js" "api.js" "dom.js" "timeline.js" "tree.js" "inspector.js" "plot.js" "map.js");

const HEADERS: [(HeaderName, &str); 3] = [
    (header::CONTENT_SECURITY_POLICY, "default-src 'self'; img-src data:; frame-ancestors 'none'"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
];

/// Serves until the process ends. `open` gives a reader of the run, and is called again for each
/// long scan. `announce` is given the URL. Port 0 stands for any that is free.
pub fn serve(
    open: impl Fn() -> Result<Source> + Send + Sync + 'static,
    port: u16,
    announce: impl FnOnce(&str) -> Result<()>,
) -> Result<()> {
    let api = Arc::new(Api::new(Box::new(open))?);
    let page =
        ([(header::CONTENT_TYPE, "text/html; charset=utf-8")], include_str!("assets/index.html"));
    let mut router = Router::new().route("/", get(page)).route("/api/{question}", get(answer));
    for (path, text) in ASSETS {
        let kind = if path.ends_with(".css") { "text/css" } else { "text/javascript" };
        router = router.route(path, get(([(header::CONTENT_TYPE, kind)], text)));
    }
    let router = router.layer(middleware::from_fn(guard)).with_state(api);

    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.thread_stack_size(STACK_BYTES).enable_all().build()?.block_on(async {
        let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener.with_context(|| format!("cannot listen on port {port}"))?;
        announce(&format!("http://{}/", listener.local_addr()?))?;
        Ok(axum::serve(listener, router).await?)
    })
}

/// A foreign page can point a name of its own at this address, but the browser then sends that
/// name.
async fn guard(request: Request, next: Next) -> Response {
    let host =
        request.headers().get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or("");
    let name = host.rsplit_once(':').map_or(host, |(name, _)| name);
    if !["127.0.0.1", "localhost"].contains(&name) {
        return (StatusCode::FORBIDDEN, "the viewer answers only as 127.0.0.1 or localhost")
            .into_response();
    }
    let mut response = next.run(request).await;
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn answer(
    State(api): State<Arc<Api>>,
    Path(question): Path<String>,
    Query(parameters): Query<Parameters>,
) -> Response {
    match tokio::task::spawn_blocking(move || api.answer(&question, &parameters)).await {
        Ok(Ok(answer)) => {
            ([(header::CONTENT_TYPE, "application/json")], answer.to_string()).into_response()
        }
        Ok(Err(error)) => (StatusCode::BAD_REQUEST, explained(&error)).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}
