//! The HTTP server, which runs on a thread of its own. Every request goes through [`route`], which
//! first passes it to the *guard*, [`admit`], to check its host, origin, token and size.
//!
//! The *page* is the viewer's code in the browser. It asks *questions*, which read a run, and posts
//! *actions*, which steer a live program. Its *panels* show the tick in view.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use axum::body::to_bytes;
use axum::extract::{Query, Request};
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use super::Parameters;
use super::api::{Answer, Api, MAX_IDLE};
use super::assets::asset;
use super::connections::{Service, accept_all};
use super::guard::{MAX_BYTES, Refusal, TOO_LARGE, admit};
use crate::debug::{STACK_BYTES, explained};

/// The headers of every response. They keep the page from loading foreign code or being framed, and
/// keep the token and the answers out of caches and referrers.
const HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, "default-src 'self'; img-src data:; frame-ancestors 'none'"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
    (header::REFERRER_POLICY, "same-origin"),
];

/// A running server. It serves until it is dropped.
pub struct Server {
    url: String,
    /// Dropping this sender tells the thread to end.
    stop: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

/// The state that all requests share.
struct Site {
    api: Api,
    /// The secret first segment of every URL.
    token: String,
    /// A pool of one thread, which answers all the questions of the panels. A memory allocator
    /// caches freed memory for each thread, so reading worlds on many threads would take more.
    panel_pool: Handle,
}

impl Server {
    /// Starts a server on 127.0.0.1, whose [`url`](Self::url) has a new random token. Port 0 picks
    /// any free port.
    pub fn start(api: Api, port: u16) -> io::Result<Self> {
        let mut token = [0; 16];
        getrandom::fill(&mut token).map_err(io::Error::other)?;
        let token = hex::encode(token);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot listen on port {port}: {error}"))
        })?;
        listener.set_nonblocking(true)?;
        let url = format!("http://{}/{token}/", listener.local_addr()?);

        let mut builder = Builder::new_current_thread();
        let runtime = builder.thread_stack_size(STACK_BYTES).enable_all().build()?;
        // This second runtime is used only for its pool of blocking threads.
        let panel_runtime = builder.max_blocking_threads(1).build()?;
        let site = Arc::new(Site { api, token, panel_pool: panel_runtime.handle().clone() });
        // `from_std` registers the socket with the runtime that has been entered.
        let entered = runtime.enter();
        runtime.spawn(accept_all(tokio::net::TcpListener::from_std(listener)?, site.clone()));
        drop(entered);
        runtime.spawn(keep_closing_idle_readers(site));

        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new().name("stillframe viewer".into()).spawn(move || {
            // Nothing is ever sent. This returns an error when the sender is dropped.
            _ = runtime.block_on(stopped);
            // Dropping the runtimes would wait for any long question that is being answered.
            runtime.shutdown_background();
            panel_runtime.shutdown_background();
        })?;
        Ok(Self { url, stop: Some(stop), thread: Some(thread) })
    }

    /// The address of the page, with the token.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Waits for the server's thread to end. A panic of that thread is not passed on.
    pub(super) fn join_thread(&mut self) {
        if let Some(thread) = self.thread.take() {
            _ = thread.join();
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop = None;
        self.join_thread();
    }
}

/// Frees the memory of readers that the page no longer uses, for as long as the server runs.
async fn keep_closing_idle_readers(site: Arc<Site>) {
    loop {
        tokio::time::sleep(MAX_IDLE).await;
        let site = site.clone();
        // Freeing worlds can take long, so keep it off the thread that serves the connections.
        _ = tokio::task::spawn_blocking(move || site.api.close_idle_readers()).await;
    }
}

impl Service for Site {
    fn admits(&self, request: &Request) -> bool {
        admit(request.uri(), request.headers(), &self.token).is_ok()
    }

    async fn respond(self: Arc<Self>, request: Request) -> Response {
        let mut response = route(self, request).await.into_response();
        for (name, value) in HEADERS {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
    }
}

/// Answers one request: a GET of a file of the page, a GET of a question, or a POST of an action.
async fn route(site: Arc<Site>, request: Request) -> Result<Response, Refusal> {
    let (request, body) = request.into_parts();
    let path = admit(&request.uri, &request.headers, &site.token)?;
    let api_name = path.strip_prefix("/api/").map(String::from);
    let malformed = (StatusCode::BAD_REQUEST, "the parameters are malformed");
    Ok(match (&request.method, api_name) {
        // The page's relative URLs keep the token only if a slash follows it.
        (&Method::GET | &Method::HEAD, None) if path.is_empty() => {
            Redirect::temporary(&format!("{}/", request.uri.path())).into_response()
        }
        (&Method::GET | &Method::HEAD, None) => {
            let not_found = (StatusCode::NOT_FOUND, "there is no such page");
            let (media_type, text) = asset(path).ok_or(not_found)?;
            ([(header::CONTENT_TYPE, media_type)], text).into_response()
        }
        (&Method::GET | &Method::HEAD, Some(question)) => {
            let Query::<Parameters>(query) =
                Query::try_from_uri(&request.uri).or(Err(malformed))?;
            let is_for_panel = Api::is_panel_question(&question);
            let pool = if is_for_panel { site.panel_pool.clone() } else { Handle::current() };
            let answer = move || match question.as_str() {
                "report" => {
                    site.api.host.encode_report(query.run()?, query.optional("tick")?).map(download)
                }
                _ => site.api.answer(&question, &query).map(with_revisions),
            };
            respond_on(pool, answer).await
        }
        (&Method::POST, Some(action)) if site.api.host.is_steerable() => {
            // The guard has checked only the declared length, and a chunked body declares none.
            let body = to_bytes(body, MAX_BYTES).await.or(Err(TOO_LARGE))?;
            let parameters = serde_json::from_slice(&body).or(Err(malformed))?;
            let act = move || Ok(json(site.api.host.act(&action, &parameters)?.to_string()));
            respond_on(Handle::current(), act).await
        }
        _ => (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "GET,HEAD")]).into_response(),
    })
}

/// Runs `make` on a blocking thread of `pool`. An error becomes status 400, and a panic 500.
///
/// The whole response is made before any of it is sent, so a browser that stalls holds no lock.
async fn respond_on(
    pool: Handle,
    make: impl FnOnce() -> anyhow::Result<Response> + Send + 'static,
) -> Response {
    match pool.spawn_blocking(make).await {
        Ok(Ok(response)) => response,
        Ok(Err(error)) => (StatusCode::BAD_REQUEST, explained(&error)).into_response(),
        Err(panic) => (StatusCode::INTERNAL_SERVER_ERROR, panic.to_string()).into_response(),
    }
}

fn json(answer: String) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], answer).into_response()
}

fn with_revisions(answer: Answer) -> Response {
    let revisions = Vec::from_iter(answer.revisions.iter().map(u64::to_string)).join(",");
    ([("stillframe-revisions", revisions)], json(answer.json)).into_response()
}

fn download(bytes: Vec<u8>) -> Response {
    ([(header::CONTENT_DISPOSITION, "attachment; filename=\"report.rec\"")], bytes).into_response()
}
