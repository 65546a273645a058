//! `view`: serves the viewer and its data, read-only and to this machine alone.

mod api;
mod worlds;

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::{Path, Query, Request, State};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderValue};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use serde_json::json;

use self::api::{Api, Parameters};
use crate::arguments::View;
use crate::commands::Verdict;
use crate::output::Output;

macro_rules! assets {
    ($($name:literal)*) => { [$((concat!("/", $name), include_str!(concat!("assets/", $name)))),*] };
}

const ASSETS: [(&str, &str); 9] = assets!("style.css" "main.js" "api.js" "dom.js" "timeline.js" "tree.js" "inspector.js" "plot.js" "map.js");

pub fn serve(arguments: &View, out: &mut Output) -> Result<Verdict> {
    let api = Arc::new(Api::open(&arguments.file)?);
    let page =
        ([(header::CONTENT_TYPE, "text/html; charset=utf-8")], include_str!("assets/index.html"));
    let mut router = Router::new().route("/", get(page)).route("/api/{question}", get(answer));
    for (path, text) in ASSETS {
        let kind = if path.ends_with(".css") { "text/css" } else { "text/javascript" };
        router = router.route(path, get(([(header::CONTENT_TYPE, kind)], text)));
    }
    let router = router.layer(middleware::from_fn(guard)).with_state(api);

    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let port = arguments.port.unwrap_or(0);
        let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener.with_context(|| format!("cannot listen on port {port}"))?;
        let url = format!("http://{}/", listener.local_addr()?);
        out.either(
            &format!("Open {url} in a browser. Ctrl-C stops the viewer."),
            &json!({"url": url}),
        )?;
        out.flush()?;
        axum::serve(listener, router).await?;
        Ok(Verdict::Fine)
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
    for (name, value) in [
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'self'; img-src data:; frame-ancestors 'none'",
        ),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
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
        Ok(Err(error)) => (StatusCode::BAD_REQUEST, format!("{error:#}")).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}
