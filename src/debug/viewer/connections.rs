//! Accepts HTTP connections. Their number and their wait for a request are limited, so that other
//! local processes cannot use up the program's file descriptors.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

/// A browser opens up to six connections, so this leaves room for several.
const MAX_CONNECTIONS: usize = 32;
/// A connection is closed if it takes longer than this to send the headers of its next request.
const MAX_SILENCE: Duration = Duration::from_secs(10);
/// An error such as running out of descriptors repeats at once, so the loop must not spin on it.
const PAUSE_AFTER_AN_ERROR: Duration = Duration::from_millis(100);

/// Handles the requests of all connections.
pub trait Service: Send + Sync + 'static {
    /// Whether a request passes the access checks, which shows that its sender knows the secret
    /// token in the viewer's URL.
    fn admits(&self, request: &Request) -> bool;

    /// Answers any request, whether or not it is admitted.
    fn respond(self: Arc<Self>, request: Request) -> impl Future<Output = Response> + Send;
}

struct Connection {
    task: JoinHandle<()>,
    /// Whether any request on this connection has been admitted.
    is_admitted: Arc<AtomicBool>,
}

/// Accepts and serves connections for ever. At the limit, a new connection evicts an old one.
pub async fn accept_all(listener: TcpListener, service: Arc<impl Service>) {
    // The open connections, oldest first.
    let mut connections = Vec::<Connection>::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE_AFTER_AN_ERROR).await;
            continue;
        };
        connections.retain(|connection| !connection.task.is_finished());
        if connections.len() == MAX_CONNECTIONS {
            // Evict a connection that has not shown the token if there is one, so that such
            // connections cannot push out those of the page. Otherwise evict the oldest.
            let lacks_token = |open: &Connection| !open.is_admitted.load(Ordering::Relaxed);
            let evicted = connections.remove(connections.iter().position(lacks_token).unwrap_or(0));
            evicted.task.abort();
            // Its socket is closed only when the task has ended.
            _ = evicted.task.await;
        }
        connections.push(Connection::serve(stream, service.clone()));
        // The first request may have arrived already. Let the new task read it, so that the
        // connection counts as admitted before the next one can evict it.
        tokio::task::yield_now().await;
    }
}

impl Connection {
    /// Spawns a task that answers the requests on `stream`.
    fn serve(stream: TcpStream, service: Arc<impl Service>) -> Self {
        let is_admitted = Arc::new(AtomicBool::new(false));
        let admission = is_admitted.clone();
        let answer = service_fn(move |request: hyper::Request<_>| {
            let request = request.map(Body::new);
            admission.fetch_or(service.admits(&request), Ordering::Relaxed);
            let response = service.clone().respond(request);
            async { Ok::<_, Infallible>(response.await) }
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(MAX_SILENCE);
        let served = http.serve_connection(TokioIo::new(stream), answer);
        // An error here is caused by the client, and ends only this connection.
        Self { task: tokio::spawn(async { _ = served.await }), is_admitted }
    }
}
