//! Accepts connections, and sees to it that idle ones cannot use up the program's descriptors.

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

/// A browser opens up to six.
const MAX_CONNECTIONS: usize = 32;
/// A connection is closed if it takes longer to send the head of its next request.
const MAX_SILENCE: Duration = Duration::from_secs(10);
const PAUSE_AFTER_AN_ERROR: Duration = Duration::from_millis(100);

pub trait Service: Send + Sync + 'static {
    /// Whether a request comes from someone who knows the address.
    fn admits(&self, request: &Request) -> bool;
    fn respond(self: Arc<Self>, request: Request) -> impl Future<Output = Response> + Send;
}

struct Connection {
    task: JoinHandle<()>,
    is_admitted: Arc<AtomicBool>,
}

pub async fn accept_all(listener: TcpListener, service: Arc<impl Service>) {
    // Oldest first.
    let mut connections = Vec::<Connection>::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE_AFTER_AN_ERROR).await;
            continue;
        };
        connections.retain(|connection| !connection.task.is_finished());
        if connections.len() == MAX_CONNECTIONS {
            // Strangers go first, so that they cannot keep the page out.
            let is_stranger =
                |connection: &Connection| !connection.is_admitted.load(Ordering::Relaxed);
            let evicted = connections.remove(connections.iter().position(is_stranger).unwrap_or(0));
            evicted.task.abort();
            _ = evicted.task.await;
        }
        connections.push(Connection::serve(stream, service.clone()));
        // Its request may be there already, and is then read before the next one can push it out.
        tokio::task::yield_now().await;
    }
}

impl Connection {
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
        // An error is the client's, and ends only its connection.
        Self { task: tokio::spawn(async { _ = served.await }), is_admitted }
    }
}
