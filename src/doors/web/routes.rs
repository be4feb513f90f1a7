//! The one way to add a route. It logs each at the debug level, which is where the access test gets its list from.

use axum::Router;
use axum::handler::Handler;
use axum::routing::{MethodRouter, get, post, put};

pub trait Routes<S: Clone + Send + Sync + 'static>: Sized {
    fn add(self, method: &str, path: &str, handler: MethodRouter<S>) -> Self;

    fn get<T: 'static>(self, path: &str, handler: impl Handler<T, S>) -> Self {
        self.add("GET", path, get(handler))
    }

    fn post<T: 'static>(self, path: &str, handler: impl Handler<T, S>) -> Self {
        self.add("POST", path, post(handler))
    }

    fn put<T: 'static>(self, path: &str, handler: impl Handler<T, S>) -> Self {
        self.add("PUT", path, put(handler))
    }
}

impl<S: Clone + Send + Sync + 'static> Routes<S> for Router<S> {
    #[expect(clippy::disallowed_methods)]
    fn add(self, method: &str, path: &str, handler: MethodRouter<S>) -> Self {
        tracing::debug!(method, path, "route");
        self.route(path, handler)
    }
}
