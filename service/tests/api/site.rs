//! A web site on loopback.

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    body::Bytes,
    extract::{Path, State},
    http::{HeaderMap, StatusCode},
    response::{Html, Redirect},
    routing::{any, get},
};

#[derive(Default)]
struct Records {
    pages: Vec<String>,
    unanswered: usize,
}

type Shared = Arc<Mutex<Records>>;

pub struct Site {
    pub origin: String,
    records: Shared,
}

impl Site {
    pub async fn start() -> Self {
        let records = Shared::default();
        let page = async |Path(index): Path<usize>, State(records): State<Shared>| {
            Html(records.lock().unwrap().pages[index].clone())
        };
        let never = async |State(records): State<Shared>| {
            records.lock().unwrap().unanswered += 1;
            std::future::pending::<()>().await
        };
        let header = async |Path(name): Path<String>, headers: HeaderMap| {
            headers.get(name).map_or("none", |value| value.to_str().unwrap()).to_owned()
        };
        let router = Router::new()
            .route("/page/{index}", get(page))
            .route("/never", any(never))
            .route("/header/{name}", get(header))
            .route("/echo", any(async |body: Bytes| ([("content-type", "application/json")], body)))
            .route(
                "/status/{code}",
                any(async |Path(code)| (StatusCode::from_u16(code).unwrap(), format!("status {code}"))),
            )
            .route("/moved", get(async || Redirect::temporary("/status/200")))
            .route("/login", get(async || ([("set-cookie", "sid=made-up-id; HttpOnly; Max-Age=3600")], "welcome")))
            .route(
                "/report",
                get(async || {
                    ([("content-disposition", "attachment; filename=\"report.csv\"")], "a,b\n".repeat(100_000))
                }),
            )
            .with_state(records.clone());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(async { axum::serve(listener, router).await });
        Self { origin, records }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    /// The URL of a new page with this markup.
    pub fn page(&self, html: &str) -> String {
        let pages = &mut self.records.lock().unwrap().pages;
        pages.push(format!("<!doctype html>{html}"));
        self.url(&format!("/page/{}", pages.len() - 1))
    }

    /// The same, on another site.
    pub fn foreign_page(&self, html: &str) -> String {
        self.page(html).replace("127.0.0.1", "localhost")
    }

    /// How many requests `/never` has had.
    pub fn unanswered(&self) -> usize {
        self.records.lock().unwrap().unanswered
    }
}
