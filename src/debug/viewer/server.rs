//! HTTP, on a thread of its own. Every request goes through one function, and first to the guard.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use axum::body::{Body, to_bytes};
use axum::extract::{Query, Request};
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use super::api::{Api, MAX_IDLE};
use super::assets::asset;
use super::connections::{Service, accept_all};
use super::guard::{MAX_BYTES, Refusal, TOO_LARGE, admit};
use super::host::Host;
use super::parameters::Parameters;
use crate::debug::{STACK_BYTES, explained};

const HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, "default-src 'self'; img-src data:; frame-ancestors 'none'"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
    (header::REFERRER_POLICY, "same-origin"),
];

/// It serves until it is dropped. Port 0 stands for any that is free.
pub struct Server {
    url: String,
    /// Dropping it ends the thread.
    stop: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

struct Site {
    api: Api,
    token: String,
    /// A pool of one thread. An allocator keeps freed memory for each thread that has read worlds.
    panels: Handle,
}

impl Server {
    /// Only those who know its address can use it.
    pub fn private(host: impl Host, port: u16) -> io::Result<Self> {
        Self::start(Api::new(host), port)
    }

    pub(super) fn start(api: Api, port: u16) -> io::Result<Self> {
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
        let panels = builder.max_blocking_threads(1).build()?;
        let site = Arc::new(Site { api, token, panels: panels.handle().clone() });
        let tidying = keep_tidy(site.clone());
        let entered = runtime.enter();
        runtime.spawn(accept_all(tokio::net::TcpListener::from_std(listener)?, site));
        drop(entered);
        runtime.spawn(tidying);

        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new().name("stillframe viewer".into()).spawn(move || {
            _ = runtime.block_on(stopped);
            // Nobody need wait for a long question to be answered.
            runtime.shutdown_background();
            panels.shutdown_background();
        })?;
        Ok(Self { url, stop: Some(stop), thread: Some(thread) })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Serves until the process ends.
    #[cfg(feature = "cli")]
    pub fn wait(mut self) {
        _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}

async fn keep_tidy(site: Arc<Site>) {
    loop {
        tokio::time::sleep(MAX_IDLE).await;
        let site = site.clone();
        _ = tokio::task::spawn_blocking(move || site.api.close_idle_readers()).await;
    }
}

impl Service for Site {
    fn admits(&self, request: &Request) -> bool {
        admit(request.uri(), request.headers(), &self.token).is_ok()
    }

    async fn respond(self: Arc<Self>, request: Request) -> Response {
        let (request, body) = request.into_parts();
        let mut response = route(self, request, body).await.into_response();
        for (name, value) in HEADERS {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
    }
}

async fn route(site: Arc<Site>, request: Parts, body: Body) -> Result<Response, Refusal> {
    let path = admit(&request.uri, &request.headers, &site.token)?;
    let name = path.strip_prefix("/api/").map(String::from);
    let malformed = (StatusCode::BAD_REQUEST, "the parameters are malformed");
    Ok(match (&request.method, name) {
        (&Method::GET | &Method::HEAD, None) if path.is_empty() => {
            Redirect::temporary(&format!("{}/", request.uri.path())).into_response()
        }
        (&Method::GET | &Method::HEAD, None) => {
            let (kind, text) =
                asset(path).ok_or((StatusCode::NOT_FOUND, "there is no such page"))?;
            ([(header::CONTENT_TYPE, kind)], text).into_response()
        }
        (&Method::GET | &Method::HEAD, Some(question)) => {
            let Query(asked) =
                Query::<Parameters>::try_from_uri(&request.uri).or(Err(malformed))?;
            let pool =
                if Api::is_of_a_panel(&question) { site.panels.clone() } else { Handle::current() };
            work(pool, move || match &*question {
                "report" => site.api.host.report(asked.run()?).map(download),
                _ => site.api.answer(&question, &asked).map(json),
            })
            .await
        }
        (&Method::POST, Some(action)) if site.api.host.is_steerable() => {
            let body = to_bytes(body, MAX_BYTES).await.or(Err(TOO_LARGE))?;
            let asked = serde_json::from_slice(&body).or(Err(malformed))?;
            let act = move || site.api.host.act(&action, &asked).map(|it| json(it.to_string()));
            work(Handle::current(), act).await
        }
        _ => (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "GET,HEAD")]).into_response(),
    })
}

/// The whole answer is made before any of it is sent, so a browser that stalls holds no lock.
async fn work(
    pool: Handle,
    make: impl FnOnce() -> anyhow::Result<Response> + Send + 'static,
) -> Response {
    match pool.spawn_blocking(make).await {
        Ok(Ok(response)) => response,
        Ok(Err(error)) => (StatusCode::BAD_REQUEST, explained(&error)).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

fn json(answer: String) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], answer).into_response()
}

fn download(bytes: Vec<u8>) -> Response {
    ([(header::CONTENT_DISPOSITION, "attachment; filename=\"report.rec\"")], bytes).into_response()
}
